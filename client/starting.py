"""Starts a session, and a broker for it if need be."""

from browserd.v1.session_pb2 import StartSessionRequest, StartSessionResponse

from .connection import connect, local_environment
from .errors import Failure
from .invocation import Invocation

_ATTEMPTS = 3
_BROKER_LEAVING = ("NO_BROKER", "BROKER_STOPPING", "BROKER_LOST")


def start_session(invocation: Invocation, settings: StartSessionRequest) -> StartSessionResponse:
    request = StartSessionRequest(environment=local_environment(invocation))
    request.MergeFrom(settings)
    attempts_left = _ATTEMPTS
    while True:
        attempts_left -= 1
        try:
            broker = connect(invocation, start=True)
            return broker.call(broker.browser.StartSession, request)
        except Failure as failure:
            # An idle broker may have been on its way out. A second start at worst attaches.
            if not (failure.reason in _BROKER_LEAVING and attempts_left):
                raise
