"""The gRPC API, as a program in any language would use it."""

import asyncio

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from browserd.v1 import act_pb2, event_pb2, run_pb2, session_pb2, snapshot_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Click, Step, Target
from browserd.v1.browser_pb2_grpc import BrowserServiceStub

PAGE = "<input aria-label=City value=Oslo required><button onclick='this.after(document.createElement(`select`)); fetch(`/echo?status=500`)'>Save</button>"


@pytest.fixture
async def api(cli):
    """With gRPC's default limits on messages and trailers."""
    cli.visit(PAGE)
    async with grpc.aio.insecure_channel(cli.admin("status", "--json").json["address"]) as channel:
        yield BrowserServiceStub(channel)


def click(number):
    return Step(click=Click(target=Target(number=number)))


async def failure_of(call):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    status = Status.FromString(raised.value.trailing_metadata()["grpc-status-details-bin"])
    info, partial = ErrorInfo(), ActResponse()
    for detail in status.details:
        detail.Unpack(info) or detail.Unpack(partial)
    assert info.domain == "browserd"
    return raised.value.code(), info, partial


async def test_replies_need_no_parsing(api):
    city, save = (await api.Snapshot(snapshot_pb2.SnapshotRequest())).snapshot.elements
    assert (city.kind, city.name, dict(city.states)) == (
        "input",
        "City",
        {"value": "Oslo", "required": ""},
    )
    reply = await api.Act(ActRequest(steps=[click(save.number)]))
    assert reply.outcomes[0].element.number == save.number
    [change], [event] = reply.changes, reply.events
    assert change.kind == act_pb2.CHANGE_KIND_ADDED
    assert [element.kind for element in change.elements if element.is_new] == ["select"]
    assert (event.kind, event.facts["reason"]) == (
        event_pb2.EVENT_KIND_REQUEST_FAILED,
        "status 500",
    )


async def test_errors_carry_their_reason_and_facts(api):
    code, info, _ = await failure_of(
        api.GetSession(session_pb2.GetSessionRequest(session="nobody"))
    )
    assert (code, info.reason, info.metadata["name"]) == (
        grpc.StatusCode.NOT_FOUND,
        "NO_SUCH_SESSION",
        "nobody",
    )
    for call in (
        api.StartSession(session_pb2.StartSessionRequest(session="../x")),
        api.Act(ActRequest()),
        api.Act(ActRequest(steps=[Step()])),
        api.Act(ActRequest(steps=[Step(click=Click())])),
        api.Act(ActRequest(steps=[Step(wait=act_pb2.Wait(seconds=float("nan")))])),
        api.Act(
            ActRequest(
                steps=[Step(upload=act_pb2.Upload(target=Target(number=1), file_ids=["../../x"]))]
            )
        ),
    ):
        assert (await failure_of(call))[0] == grpc.StatusCode.INVALID_ARGUMENT


async def test_a_long_act_that_fails_still_says_what_ran(api):
    waits = [Step(wait=act_pb2.Wait(text="Save"))] * 199
    code, info, partial = await failure_of(api.Act(ActRequest(steps=[*waits, click(999)])))
    assert (code, info.reason, len(partial.outcomes)) == (
        grpc.StatusCode.FAILED_PRECONDITION,
        "UNKNOWN_NUMBER",
        199,
    )


async def test_a_large_value_is_streamed(api):
    pieces = [piece.json async for piece in api.Run(run_pb2.RunRequest(source="'😀'.repeat(3e6)"))]
    assert "".join(pieces) == f'"{"😀" * 3_000_000}"'


async def test_sessions_are_listed_in_pages(api, cli):
    cli("start", "second")
    first = await api.ListSessions(session_pb2.ListSessionsRequest(page_size=1))
    rest = await api.ListSessions(session_pb2.ListSessionsRequest(page_token=first.next_page_token))
    await api.EndSession(session_pb2.EndSessionRequest(session="second"))
    assert [one.name for one in (*first.sessions, *rest.sessions)] == ["default", "second"]
    assert not rest.next_page_token


async def test_answering_a_dialog_does_not_wait_its_turn(api, site):
    gate = site.gate()
    script = f"void fetch('/echo?gate={gate}').then(() => alert('Hi'))"
    _ = [piece async for piece in api.Run(run_pb2.RunRequest(source=script))]
    stuck = api.Act(ActRequest(steps=[Step(wait=act_pb2.Wait(seconds=600))]))
    busy = snapshot_pb2.SnapshotRequest(timeout_ms=200)
    while (await asyncio.gather(api.Snapshot(busy), return_exceptions=True))[
        0
    ].__class__ is not grpc.aio.AioRpcError:
        pass
    site.open(gate)
    answer = ActRequest(steps=[Step(dialog=act_pb2.DialogAnswer(accept=True))])
    while isinstance(
        reply := (await asyncio.gather(api.Act(answer), return_exceptions=True))[0], Exception
    ):
        assert "no alert" in reply.details()
    assert reply.text == "ok accepted the alert" and not stuck.done()
    stuck.cancel()
