"""Implements BrowserService, by handing each call to the caller's registry or to an operation."""

import contextlib
from collections.abc import AsyncIterator, Iterator
from typing import AnyStr

from browserd.v1 import (
    act_pb2,
    control_pb2,
    files_pb2,
    inspect_pb2,
    run_pb2,
    session_pb2,
    snapshot_pb2,
    state_pb2,
    tunnel_pb2,
)
from browserd.v1.browser_pb2_grpc import BrowserServiceServicer
from browserd.v1.event_pb2 import Event

from ..errors import BadRequest, NoSuchSession, SessionDamaged
from ..page.tabs.deadline import Deadline
from ..sessions import videos
from ..sessions.operations import calls, controlling, inspecting, login_state, scripting
from ..sessions.persistence import profiles
from ..sessions.registry import valid_name
from . import caller
from .paging import page_of
from .status import Context, translating_errors

# The bytes or characters in one streamed message. This is well under gRPC's limit of 4 MiB a
# message, even for characters of four bytes.
_CHUNK_SIZE = 1 << 19


def _chunks_with_events(whole: AnyStr, events: list[Event]) -> Iterator[tuple[AnyStr, list[Event]]]:
    """Splits a reply into chunks for a stream. Only the first chunk carries the events."""
    for start in range(0, len(whole), _CHUNK_SIZE):
        yield whole[start : start + _CHUNK_SIZE], [] if start else events


class BrowserService(BrowserServiceServicer):
    """The gRPC methods on sessions. The API's `.proto` files document each one.

    `caller.registry()` holds the calling tenant's sessions. Its `ready` returns one by name, after
    waiting for any start or end that is under way. `translating_errors` turns an exception into the
    call's gRPC status.
    """

    async def StartSession(
        self, request: session_pb2.StartSessionRequest, context: Context
    ) -> session_pb2.StartSessionResponse:
        async with translating_errors(context):
            return await caller.registry().start(request, self._copy_profile)

    async def _copy_profile(self, name: str) -> bytes:
        """Returns a packed copy of one of the calling tenant's profiles."""
        return await caller.registry().copy_profile(name)

    async def GetSession(
        self, request: session_pb2.GetSessionRequest, context: Context
    ) -> session_pb2.GetSessionResponse:
        async with translating_errors(context):
            described = await caller.registry().describe(request.session or "default")
            return session_pb2.GetSessionResponse(session=described)

    async def ListSessions(
        self, request: session_pb2.ListSessionsRequest, context: Context
    ) -> session_pb2.ListSessionsResponse:
        async with translating_errors(context):
            names, token = page_of(caller.registry().names(), request.page_size, request.page_token)
            sessions = await caller.registry().roster.describe(names)
            return session_pb2.ListSessionsResponse(sessions=sessions, next_page_token=token)

    async def EndSession(
        self, request: session_pb2.EndSessionRequest, context: Context
    ) -> session_pb2.EndSessionResponse:
        async with translating_errors(context):
            registry = caller.registry()
            registry.require_agent(*(registry.names() if request.all else [request.session]))
            ended = (
                await registry.end_all() if request.all else [await registry.end(request.session)]
            )
            return session_pb2.EndSessionResponse(ended_sessions=ended)

    async def HibernateSession(
        self, request: session_pb2.HibernateSessionRequest, context: Context
    ) -> session_pb2.HibernateSessionResponse:
        async with translating_errors(context):
            session = await caller.registry().ready(request.session)
            lost = await calls.hibernate(session, request.timeout_ms)
            described = await session.describe()
            return session_pb2.HibernateSessionResponse(session=described, events=lost)

    async def Snapshot(
        self, request: snapshot_pb2.SnapshotRequest, context: Context
    ) -> snapshot_pb2.SnapshotResponse:
        async with translating_errors(context):
            session = await caller.registry().ready(request.session)
            return await calls.take_snapshot(session, request, Deadline.of(request.timeout_ms))

    async def Act(self, request: act_pb2.ActRequest, context: Context) -> act_pb2.ActResponse:
        async with translating_errors(context):
            return await calls.perform(await caller.registry().ready(request.session), request)

    async def Run(
        self, request: run_pb2.RunRequest, context: Context
    ) -> AsyncIterator[run_pb2.RunResponse]:
        async with translating_errors(context):
            reply = await scripting.run(await caller.registry().ready(request.session), request)
        for piece, events in _chunks_with_events(reply.json, list(reply.events)):
            yield run_pb2.RunResponse(json=piece, events=events)

    async def FinishScript(
        self, request: run_pb2.FinishScriptRequest, context: Context
    ) -> run_pb2.FinishScriptResponse:
        async with translating_errors(context):
            events = await scripting.finish_script(
                await caller.registry().ready(request.session), request
            )
            return run_pb2.FinishScriptResponse(events=events)

    async def Mask(
        self, request_iterator: AsyncIterator[run_pb2.MaskRequest], context: Context
    ) -> AsyncIterator[run_pb2.MaskResponse]:
        async with translating_errors(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream names no session")
            session = await caller.registry().ready(first.session)
            masked = await scripting.mask(session, first, pieces)
        for piece, _ in _chunks_with_events(masked, []):
            yield run_pb2.MaskResponse(text=piece)

    async def Inspect(
        self, request: inspect_pb2.InspectRequest, context: Context
    ) -> inspect_pb2.InspectResponse:
        async with translating_errors(context):
            return await inspecting.inspect(await caller.registry().ready(request.session), request)

    async def ExportHar(
        self, request: inspect_pb2.ExportHarRequest, context: Context
    ) -> AsyncIterator[inspect_pb2.ExportHarResponse]:
        async with translating_errors(context):
            made = await inspecting.export_har(
                await caller.registry().ready(request.session), request
            )
        for piece, events in _chunks_with_events(*made):
            yield inspect_pb2.ExportHarResponse(har=piece, events=events)

    async def Emulate(
        self, request: control_pb2.EmulateRequest, context: Context
    ) -> control_pb2.EmulateResponse:
        async with translating_errors(context):
            return await controlling.emulate(
                await caller.registry().ready(request.session), request
            )

    async def UpdateRoutes(
        self, request: control_pb2.UpdateRoutesRequest, context: Context
    ) -> control_pb2.UpdateRoutesResponse:
        async with translating_errors(context):
            return await controlling.update_routes(
                await caller.registry().ready(request.session), request
            )

    async def SetCookie(
        self, request: control_pb2.SetCookieRequest, context: Context
    ) -> control_pb2.SetCookieResponse:
        async with translating_errors(context):
            return await controlling.set_cookie(
                await caller.registry().ready(request.session), request
            )

    async def ClearCookies(
        self, request: control_pb2.ClearCookiesRequest, context: Context
    ) -> control_pb2.ClearCookiesResponse:
        async with translating_errors(context):
            return await controlling.clear_cookies(
                await caller.registry().ready(request.session), request
            )

    async def Clipboard(
        self, request: control_pb2.ClipboardRequest, context: Context
    ) -> control_pb2.ClipboardResponse:
        async with translating_errors(context):
            return await controlling.use_clipboard(
                await caller.registry().ready(request.session), request
            )

    async def Screenshot(
        self, request: files_pb2.ScreenshotRequest, context: Context
    ) -> AsyncIterator[files_pb2.ScreenshotResponse]:
        async with translating_errors(context):
            made = await calls.screenshot(await caller.registry().ready(request.session), request)
        for piece, events in _chunks_with_events(*made):
            yield files_pb2.ScreenshotResponse(png=piece, events=events)

    async def PrintPdf(
        self, request: files_pb2.PrintPdfRequest, context: Context
    ) -> AsyncIterator[files_pb2.PrintPdfResponse]:
        async with translating_errors(context):
            made = await calls.print_pdf(await caller.registry().ready(request.session), request)
        for piece, events in _chunks_with_events(*made):
            yield files_pb2.PrintPdfResponse(pdf=piece, events=events)

    async def StartRecording(
        self, request: files_pb2.StartRecordingRequest, context: Context
    ) -> files_pb2.StartRecordingResponse:
        async with translating_errors(context):
            session = await (registry := caller.registry()).ready(request.session)
            # Using 0 bytes only checks that the tenant's disk quota is not used up.
            registry.disk.use(0)
            events = await videos.start(session, request.timeout_ms, registry.disk.bytes_left)
            return files_pb2.StartRecordingResponse(events=events)

    async def StopRecording(
        self, request: files_pb2.StopRecordingRequest, context: Context
    ) -> AsyncIterator[files_pb2.StopRecordingResponse]:
        async with translating_errors(context):
            registry, name = caller.registry(), valid_name(request.session or "default")
            session = None
            with contextlib.suppress(NoSuchSession, SessionDamaged):
                session = registry.find(name)
            async for piece in videos.stop(registry.tenant, name, session, request.format or "mp4"):
                yield piece

    async def FetchDownload(
        self, request: files_pb2.FetchDownloadRequest, context: Context
    ) -> AsyncIterator[files_pb2.FetchDownloadResponse]:
        async with translating_errors(context):
            session = await caller.registry().ready(request.session)
            async for chunk in inspecting.read_download(session, request, _CHUNK_SIZE):
                yield files_pb2.FetchDownloadResponse(data=chunk)

    async def StageFile(
        self, request_iterator: AsyncIterator[files_pb2.StageFileRequest], context: Context
    ) -> files_pb2.StageFileResponse:
        async with translating_errors(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream holds no file")

            async def chunks() -> AsyncIterator[tuple[str, bytes]]:
                registry.disk.use(len(first.data))
                yield first.path, first.data
                async for piece in pieces:
                    registry.disk.use(len(piece.data))
                    yield piece.path, piece.data

            registry = caller.registry()
            session = await registry.ready(first.session)
            async with session.until_ended():
                return files_pb2.StageFileResponse(
                    file_id=await session.process.uploads.add(first.name, chunks())
                )

    async def SupplyFiles(
        self, request: files_pb2.SupplyFilesRequest, context: Context
    ) -> files_pb2.SupplyFilesResponse:
        async with translating_errors(context):
            # This does not wait for `ready`, since a session that is starting needs its first page.
            return await controlling.supply_files(caller.registry().find(request.session), request)

    async def GetCdpUrl(
        self, request: session_pb2.GetCdpUrlRequest, context: Context
    ) -> session_pb2.GetCdpUrlResponse:
        async with translating_errors(context):
            registry = caller.registry()
            reply = await scripting.cdp_url(await registry.ready(request.session), request.ready)
            # The URL is on the broker's loopback, and holds a secret. A tenant uses TunnelCdp.
            if registry.tenant.is_remote:
                reply.ClearField("url")
            return reply

    async def TunnelCdp(  # type: ignore[override]
        self, request_iterator: AsyncIterator[tunnel_pb2.TunnelCdpRequest], context: Context
    ) -> None:
        # The import is late, since most brokers never need the tunnel's WebSocket client.
        from ..sessions.operations import tunnel

        async with translating_errors(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream names no session")
            await tunnel.carry(
                await caller.registry().ready(first.session),
                first.watch_only,
                (piece.data async for piece in pieces),
                lambda data: context.write(tunnel_pb2.TunnelCdpResponse(data=data)),
            )

    async def SaveState(
        self, request: state_pb2.SaveStateRequest, context: Context
    ) -> AsyncIterator[state_pb2.SaveStateResponse]:
        async with translating_errors(context):
            saved = await login_state.save_state(
                await caller.registry().ready(request.session), request
            )
        for piece, events in _chunks_with_events(*saved):
            yield state_pb2.SaveStateResponse(json=piece, events=events)

    async def LoadState(
        self, request: state_pb2.LoadStateRequest, context: Context
    ) -> state_pb2.LoadStateResponse:
        async with translating_errors(context):
            return await login_state.load_state(
                await caller.registry().ready(request.session), request
            )

    async def ListProfiles(
        self, request: state_pb2.ListProfilesRequest, context: Context
    ) -> state_pb2.ListProfilesResponse:
        async with translating_errors(context):
            registry = caller.registry()
            names, token = page_of(
                profiles.names(registry.home), request.page_size, request.page_token
            )
            listed = [
                state_pb2.Profile(name=name, session=registry.holder_of(name)) for name in names
            ]
            return state_pb2.ListProfilesResponse(profiles=listed, next_page_token=token)

    async def DeleteProfile(
        self, request: state_pb2.DeleteProfileRequest, context: Context
    ) -> state_pb2.DeleteProfileResponse:
        async with translating_errors(context):
            caller.registry().delete_profile(request.profile)
            return state_pb2.DeleteProfileResponse()
