"""BrowserService."""

import asyncio
from collections.abc import AsyncIterator

from browserd.v1 import act_pb2, files_pb2, inspect_pb2, run_pb2, session_pb2, snapshot_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceServicer

from ..errors import BadRequest, BrowserLost
from ..page import history
from ..sessions.registry import Registry
from .status import Context, translating

# Well under gRPC's limit of 4 MiB a message, even for characters of four bytes.
_CHUNK = 1 << 19
_MOST_LISTED = 500


class BrowserService(BrowserServiceServicer):
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def StartSession(
        self, request: session_pb2.StartSessionRequest, context: Context
    ) -> session_pb2.StartSessionResponse:
        async with translating(context):
            return await self._registry.start(request)

    async def GetSession(
        self, request: session_pb2.GetSessionRequest, context: Context
    ) -> session_pb2.GetSessionResponse:
        async with translating(context):
            described = await self._registry.find(request.session).describe()
            return session_pb2.GetSessionResponse(session=described)

    async def ListSessions(
        self, request: session_pb2.ListSessionsRequest, context: Context
    ) -> session_pb2.ListSessionsResponse:
        async with translating(context):
            rest = [one for one in self._registry.all() if one.name > request.page_token]
            page = rest[: min(request.page_size or _MOST_LISTED, _MOST_LISTED)]
            return session_pb2.ListSessionsResponse(
                sessions=await asyncio.gather(*(session.describe() for session in page)),
                next_page_token=page[-1].name if len(page) < len(rest) else "",
            )

    async def EndSession(
        self, request: session_pb2.EndSessionRequest, context: Context
    ) -> session_pb2.EndSessionResponse:
        async with translating(context):
            if request.all:
                return session_pb2.EndSessionResponse(ended_sessions=await self._registry.end_all())
            session = self._registry.find(request.session)
            await self._registry.end(session)
            return session_pb2.EndSessionResponse(ended_sessions=[session.name])

    async def Snapshot(
        self, request: snapshot_pb2.SnapshotRequest, context: Context
    ) -> snapshot_pb2.SnapshotResponse:
        async with translating(context):
            return await (await self._registry.ready(request.session)).snapshot(request)

    async def Act(self, request: act_pb2.ActRequest, context: Context) -> act_pb2.ActResponse:
        async with translating(context):
            return await (await self._registry.ready(request.session)).act(request)

    async def Run(
        self, request: run_pb2.RunRequest, context: Context
    ) -> AsyncIterator[run_pb2.RunResponse]:
        async with translating(context):
            value, events = await (await self._registry.ready(request.session)).run(request)
        for start in range(0, len(value), _CHUNK):
            yield run_pb2.RunResponse(
                json=value[start : start + _CHUNK], events=[] if start else events
            )

    async def Inspect(
        self, request: inspect_pb2.InspectRequest, context: Context
    ) -> inspect_pb2.InspectResponse:
        async with translating(context):
            return history.inspect(self._registry.find(request.session).browser.shared, request)

    async def Screenshot(
        self, request: files_pb2.ScreenshotRequest, context: Context
    ) -> AsyncIterator[files_pb2.ScreenshotResponse]:
        async with translating(context):
            session = await self._registry.ready(request.session)
            png, events = await session.screenshot(request.timeout_ms)
        for start in range(0, len(png), _CHUNK):
            yield files_pb2.ScreenshotResponse(
                png=png[start : start + _CHUNK], events=[] if start else events
            )

    async def StageFile(
        self, request_iterator: AsyncIterator[files_pb2.StageFileRequest], context: Context
    ) -> files_pb2.StageFileResponse:
        async with translating(context):
            pieces = aiter(request_iterator)
            if (first := await anext(pieces, None)) is None:
                raise BadRequest(problem="the stream holds no file")

            async def chunks() -> AsyncIterator[bytes]:
                yield first.data
                async for piece in pieces:
                    yield piece.data

            session = await self._registry.ready(first.session)
            async with session.until_ended():
                return files_pb2.StageFileResponse(
                    file_id=await session.staging.add(first.name, chunks())
                )

    async def GetCdpUrl(
        self, request: session_pb2.GetCdpUrlRequest, context: Context
    ) -> session_pb2.GetCdpUrlResponse:
        async with translating(context):
            session = await self._registry.ready(request.session)
            if not session.live:
                raise BrowserLost
            return session_pb2.GetCdpUrlResponse(url=session.record.keeper.cdp_url)
