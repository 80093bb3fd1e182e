"""BrowserService."""

import asyncio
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

from ..errors import BadRequest, NoSuchSession
from ..page.tabs.deadline import Deadline
from ..sessions import calls, controlling, inspecting, login_state, profiles, scripting, videos
from ..sessions.registry import valid_name
from . import caller
from .paging import page_of
from .status import Context, translating

# Well under gRPC's limit of 4 MiB a message, even for characters of four bytes.
_CHUNK = 1 << 19


def _pieces(whole: AnyStr, events: list[Event]) -> Iterator[tuple[AnyStr, list[Event]]]:
    for start in range(0, len(whole), _CHUNK):
        yield whole[start : start + _CHUNK], [] if start else events


class BrowserService(BrowserServiceServicer):
    async def StartSession(
        self, request: session_pb2.StartSessionRequest, context: Context
    ) -> session_pb2.StartSessionResponse:
        async with translating(context):
            return await caller.registry().start(request)

    async def GetSession(
        self, request: session_pb2.GetSessionRequest, context: Context
    ) -> session_pb2.GetSessionResponse:
        async with translating(context):
            described = await caller.registry().describe(request.session or "default")
            return session_pb2.GetSessionResponse(session=described)

    async def ListSessions(
        self, request: session_pb2.ListSessionsRequest, context: Context
    ) -> session_pb2.ListSessionsResponse:
        async def described(name: str) -> session_pb2.Session | None:
            try:
                return await caller.registry().describe(name)
            except NoSuchSession:
                return None

        async with translating(context):
            names, token = page_of(caller.registry().names(), request.page_size, request.page_token)
            sessions = filter(None, await asyncio.gather(*map(described, names)))
            return session_pb2.ListSessionsResponse(sessions=sessions, next_page_token=token)

    async def EndSession(
        self, request: session_pb2.EndSessionRequest, context: Context
    ) -> session_pb2.EndSessionResponse:
        async with translating(context):
            registry = caller.registry()
            ended = (
                await registry.end_all() if request.all else [await registry.end(request.session)]
            )
            return session_pb2.EndSessionResponse(ended_sessions=ended)

    async def HibernateSession(
        self, request: session_pb2.HibernateSessionRequest, context: Context
    ) -> session_pb2.HibernateSessionResponse:
        async with translating(context):
            session = await caller.registry().ready(request.session)
            lost = await calls.hibernate(session, request.timeout_ms)
            described = await session.describe()
            return session_pb2.HibernateSessionResponse(session=described, events=lost)

    async def Snapshot(
        self, request: snapshot_pb2.SnapshotRequest, context: Context
    ) -> snapshot_pb2.SnapshotResponse:
        async with translating(context):
            session = await caller.registry().ready(request.session)
            return await calls.take_snapshot(session, request, Deadline.of(request.timeout_ms))

    async def Act(self, request: act_pb2.ActRequest, context: Context) -> act_pb2.ActResponse:
        async with translating(context):
            return await calls.perform(await caller.registry().ready(request.session), request)

    async def Run(
        self, request: run_pb2.RunRequest, context: Context
    ) -> AsyncIterator[run_pb2.RunResponse]:
        async with translating(context):
            reply = await scripting.run(await caller.registry().ready(request.session), request)
        for piece, events in _pieces(reply.json, list(reply.events)):
            yield run_pb2.RunResponse(json=piece, events=events)

    async def FinishScript(
        self, request: run_pb2.FinishScriptRequest, context: Context
    ) -> run_pb2.FinishScriptResponse:
        async with translating(context):
            events = await scripting.finish_script(
                await caller.registry().ready(request.session), request
            )
            return run_pb2.FinishScriptResponse(events=events)

    async def Mask(
        self, request_iterator: AsyncIterator[run_pb2.MaskRequest], context: Context
    ) -> AsyncIterator[run_pb2.MaskResponse]:
        async with translating(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream names no session")
            session = await caller.registry().ready(first.session)
            masked = await scripting.mask(session, first, pieces)
        for piece, _ in _pieces(masked, []):
            yield run_pb2.MaskResponse(text=piece)

    async def Inspect(
        self, request: inspect_pb2.InspectRequest, context: Context
    ) -> inspect_pb2.InspectResponse:
        async with translating(context):
            return await inspecting.inspect(await caller.registry().ready(request.session), request)

    async def ExportHar(
        self, request: inspect_pb2.ExportHarRequest, context: Context
    ) -> AsyncIterator[inspect_pb2.ExportHarResponse]:
        async with translating(context):
            made = await inspecting.export_har(
                await caller.registry().ready(request.session), request
            )
        for piece, events in _pieces(*made):
            yield inspect_pb2.ExportHarResponse(har=piece, events=events)

    async def Emulate(
        self, request: control_pb2.EmulateRequest, context: Context
    ) -> control_pb2.EmulateResponse:
        async with translating(context):
            return await controlling.emulate(
                await caller.registry().ready(request.session), request
            )

    async def UpdateRoutes(
        self, request: control_pb2.UpdateRoutesRequest, context: Context
    ) -> control_pb2.UpdateRoutesResponse:
        async with translating(context):
            return await controlling.update_routes(
                await caller.registry().ready(request.session), request
            )

    async def SetCookie(
        self, request: control_pb2.SetCookieRequest, context: Context
    ) -> control_pb2.SetCookieResponse:
        async with translating(context):
            return await controlling.set_cookie(
                await caller.registry().ready(request.session), request
            )

    async def ClearCookies(
        self, request: control_pb2.ClearCookiesRequest, context: Context
    ) -> control_pb2.ClearCookiesResponse:
        async with translating(context):
            return await controlling.clear_cookies(
                await caller.registry().ready(request.session), request
            )

    async def Clipboard(
        self, request: control_pb2.ClipboardRequest, context: Context
    ) -> control_pb2.ClipboardResponse:
        async with translating(context):
            return await controlling.use_clipboard(
                await caller.registry().ready(request.session), request
            )

    async def Screenshot(
        self, request: files_pb2.ScreenshotRequest, context: Context
    ) -> AsyncIterator[files_pb2.ScreenshotResponse]:
        async with translating(context):
            made = await calls.screenshot(await caller.registry().ready(request.session), request)
        for piece, events in _pieces(*made):
            yield files_pb2.ScreenshotResponse(png=piece, events=events)

    async def PrintPdf(
        self, request: files_pb2.PrintPdfRequest, context: Context
    ) -> AsyncIterator[files_pb2.PrintPdfResponse]:
        async with translating(context):
            made = await calls.print_pdf(await caller.registry().ready(request.session), request)
        for piece, events in _pieces(*made):
            yield files_pb2.PrintPdfResponse(pdf=piece, events=events)

    async def StartRecording(
        self, request: files_pb2.StartRecordingRequest, context: Context
    ) -> files_pb2.StartRecordingResponse:
        async with translating(context):
            (registry := caller.registry()).use_disk(0)
            session = await registry.ready(request.session)
            events = await videos.start(session, request.timeout_ms, registry.disk_room)
            return files_pb2.StartRecordingResponse(events=events)

    async def StopRecording(
        self, request: files_pb2.StopRecordingRequest, context: Context
    ) -> AsyncIterator[files_pb2.StopRecordingResponse]:
        async with translating(context):
            registry, name = caller.registry(), valid_name(request.session or "default")
            session = next((one for one in registry.sessions() if one.name == name), None)
            async for piece in videos.stop(registry.tenant, name, session, request.format or "mp4"):
                yield piece

    async def FetchDownload(
        self, request: files_pb2.FetchDownloadRequest, context: Context
    ) -> AsyncIterator[files_pb2.FetchDownloadResponse]:
        async with translating(context):
            session = await caller.registry().ready(request.session)
            async for chunk in inspecting.read_download(session, request.name, _CHUNK):
                yield files_pb2.FetchDownloadResponse(data=chunk)

    async def StageFile(
        self, request_iterator: AsyncIterator[files_pb2.StageFileRequest], context: Context
    ) -> files_pb2.StageFileResponse:
        async with translating(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream holds no file")

            async def chunks() -> AsyncIterator[tuple[str, bytes]]:
                registry.use_disk(len(first.data))
                yield first.path, first.data
                async for piece in pieces:
                    registry.use_disk(len(piece.data))
                    yield piece.path, piece.data

            registry = caller.registry()
            session = await registry.ready(first.session)
            async with session.until_ended():
                return files_pb2.StageFileResponse(
                    file_id=await session.shared.uploads.add(first.name, chunks())
                )

    async def SupplyFiles(
        self, request: files_pb2.SupplyFilesRequest, context: Context
    ) -> files_pb2.SupplyFilesResponse:
        async with translating(context):
            # Not `ready`, since a session that is starting needs its first page.
            return await controlling.supply_files(caller.registry().find(request.session), request)

    async def GetCdpUrl(
        self, request: session_pb2.GetCdpUrlRequest, context: Context
    ) -> session_pb2.GetCdpUrlResponse:
        async with translating(context):
            registry = caller.registry()
            reply = await scripting.cdp_url(await registry.ready(request.session), request.ready)
            if registry.tenant.is_remote:
                reply.ClearField("url")
            return reply

    async def TunnelCdp(  # type: ignore[override]
        self, request_iterator: AsyncIterator[tunnel_pb2.TunnelCdpRequest], context: Context
    ) -> None:
        # Most brokers never need its WebSocket client.
        from ..sessions import tunnel

        async with translating(context):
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
        async with translating(context):
            saved = await login_state.save_state(
                await caller.registry().ready(request.session), request
            )
        for piece, events in _pieces(*saved):
            yield state_pb2.SaveStateResponse(json=piece, events=events)

    async def LoadState(
        self, request: state_pb2.LoadStateRequest, context: Context
    ) -> state_pb2.LoadStateResponse:
        async with translating(context):
            return await login_state.load_state(
                await caller.registry().ready(request.session), request
            )

    async def ListProfiles(
        self, request: state_pb2.ListProfilesRequest, context: Context
    ) -> state_pb2.ListProfilesResponse:
        async with translating(context):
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
        async with translating(context):
            caller.registry().delete_profile(request.profile)
            return state_pb2.DeleteProfileResponse()
