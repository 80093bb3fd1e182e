"""Forwards the live view page's calls to the broker, within the limits of the page's link."""

import contextlib
from collections.abc import Iterable, Iterator

from google.protobuf import json_format

from browserd.v1.approval_pb2 import ApproveWriteRequest, DenyWriteRequest
from browserd.v1.approval_pb2_grpc import ApprovalServiceStub
from browserd.v1.files_pb2 import StageFileRequest
from browserd.v1.session_pb2 import GetSessionRequest, ListSessionsRequest
from browserd.v1.view_pb2 import ControlRequest, WatchRequest
from browserd.v1.view_pb2_grpc import ViewServiceStub

from ..core.rendering import as_dict
from ..transport.connection import Broker, connect
from ..transport.errors import Failure
from ..transport.invocation import Invocation
from .links import Link
from .wording import Fields

_UPLOAD_SECONDS = 600
_LISTED_FIELDS = ("name", "title", "state", "handoff_reason", "held_writes")


class Relay:
    def __init__(self, invocation: Invocation, link: Link) -> None:
        self._invocation = invocation
        self._link = link

    def _broker(self) -> Broker:
        return connect(self._invocation, start=False)

    def cancel(self) -> None:
        """Makes its calls raise Abandoned."""
        self._invocation.cancel()

    def _restrict_to_link(self, request: WatchRequest | ControlRequest) -> None:
        """Overwrites the request's session and hand-off with the link's, if it is limited."""
        if self._link.session:
            request.session, request.handoff_id = self._link.session, self._link.handoff_id

    def has_waiting_handoff(self) -> bool:
        """Returns whether the link's session is known to have a hand-off that is waiting."""
        with contextlib.suppress(Failure):
            broker, request = self._broker(), GetSessionRequest(session=self._link.session)
            return bool(broker.call(broker.browser.GetSession, request).session.handoff_reason)
        return False

    def sessions(self) -> Fields:
        """Returns the list of sessions, or for a hand-off's link the only one that it opens."""
        if self._link.session:
            return {"sessions": [], "only": self._link.session}
        broker = self._broker()
        listed = broker.all_pages(broker.browser.ListSessions, ListSessionsRequest())
        sessions = map(as_dict, listed.sessions)
        return {"sessions": [{name: one[name] for name in _LISTED_FIELDS} for one in sessions]}

    def watch(self, session: str, viewer: str) -> Iterator[Fields]:
        """Yields the broker's updates of a session."""
        self._restrict_to_link(request := WatchRequest(session=session, viewer=viewer))
        broker = self._broker()
        yield from map(as_dict, broker.stream(ViewServiceStub(broker.channel).Watch, request, None))

    def control(self, body: bytes) -> None:
        """Sends the broker the ControlRequest in `body`, such as a person's click or key press."""
        self._restrict_to_link(request := json_format.Parse(body, ControlRequest()))
        broker = self._broker()
        broker.call(ViewServiceStub(broker.channel).Control, request)

    def _allowed_session(self, broker: Broker, asked: str) -> str:
        """Returns the session to act on. A limited link fails unless its hand-off is waiting."""
        if self._link.session:
            watch = WatchRequest(session=self._link.session, handoff_id=self._link.handoff_id)
            next(broker.stream(ViewServiceStub(broker.channel).Watch, watch))
        return self._link.session or asked

    def decide_write(self, approve: bool, body: bytes) -> None:
        """Approves or denies the held write that `body` names by its session and id."""
        request = ApproveWriteRequest() if approve else DenyWriteRequest()
        json_format.Parse(body, request)
        service = ApprovalServiceStub((broker := self._broker()).channel)
        request.session = self._allowed_session(broker, request.session)
        if isinstance(request, ApproveWriteRequest):
            broker.call(service.ApproveWrite, request)
        else:
            broker.call(service.DenyWrite, request)

    def stage(
        self, session: str, name: str, files: Iterable[tuple[str, Iterator[bytes]]]
    ) -> Fields:
        """Sends the broker a folder's files by their paths, or one file whose path is empty."""
        broker = self._broker()
        session = self._allowed_session(broker, session)

        def pieces() -> Iterator[StageFileRequest]:
            for path, chunks in files:
                yield StageFileRequest(session=session, name=name, path=path)
                yield from (StageFileRequest(data=chunk) for chunk in chunks)

        return as_dict(broker.call(broker.browser.StageFile, pieces(), _UPLOAD_SECONDS))
