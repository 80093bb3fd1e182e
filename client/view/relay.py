"""Passes what the page asks for on to the broker, within what its link allows."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format

from browserd.v1.files_pb2 import StageFileRequest
from browserd.v1.session_pb2 import ListSessionsRequest
from browserd.v1.view_pb2 import ControlRequest, WatchRequest
from browserd.v1.view_pb2_grpc import ViewServiceStub

from ..core.rendering import as_dict
from ..transport.connection import Broker, connect
from ..transport.errors import Failure
from ..transport.invocation import Invocation

Line = dict[str, Any]

_LIST_SECONDS = 1
_UPLOAD_SECONDS = 600
_STOPPED = "The broker has stopped. The view goes on when a `session` command starts it again."
_GONE = ("NO_BROKER", "BROKER_STOPPING", "BROKER_LOST")


@dataclass(frozen=True)
class Scope:
    """That of a hand-off's link. Both are empty for the owner's."""

    session: str = ""
    handoff_id: str = ""


def line_of(failure: Failure) -> Line:
    return {
        "error": _STOPPED if failure.reason in _GONE else failure.message,
        "reason": failure.reason,
    }


class Relay:
    def __init__(self, invocation: Invocation, scope: Scope) -> None:
        self._invocation = invocation
        self._scope = scope

    def _broker(self) -> Broker:
        return connect(self._invocation, start=False)

    def _kept_to_scope(self, request: WatchRequest | ControlRequest) -> None:
        if self._scope.session:
            request.session, request.handoff_id = self._scope.session, self._scope.handoff_id

    def sessions(self, follow: bool) -> Iterator[Line]:
        """With `follow`, again and again: a hidden page's own timers are slowed to a minute."""
        if self._scope.session:
            yield {"sessions": [], "only": self._scope.session}
            return
        while True:
            try:
                broker = self._broker()
                yield as_dict(broker.all_pages(broker.browser.ListSessions, ListSessionsRequest()))
            except Failure as failure:
                yield {"sessions": [], "problem": line_of(failure)["error"]}
            if not follow:
                return
            time.sleep(_LIST_SECONDS)

    def watch(self, body: bytes) -> Iterator[Line]:
        self._kept_to_scope(request := json_format.Parse(body, WatchRequest()))
        broker = self._broker()
        yield from map(as_dict, broker.stream(ViewServiceStub(broker.channel).Watch, request, None))

    def control(self, body: bytes) -> None:
        self._kept_to_scope(request := json_format.Parse(body, ControlRequest()))
        broker = self._broker()
        broker.call(ViewServiceStub(broker.channel).Control, request)

    def stage(self, session: str, name: str, chunks: Iterator[bytes]) -> Line:
        broker, session = self._broker(), self._scope.session or session
        if self._scope.session:
            # This fails unless the link's hand-off is waiting.
            watch = WatchRequest(session=session, handoff_id=self._scope.handoff_id)
            next(broker.stream(ViewServiceStub(broker.channel).Watch, watch))

        def pieces() -> Iterator[StageFileRequest]:
            yield StageFileRequest(session=session, name=name)
            yield from (StageFileRequest(data=chunk) for chunk in chunks)

        return as_dict(broker.call(broker.browser.StageFile, pieces(), _UPLOAD_SECONDS))
