"""Says whether a person has control of a session. Only `Handover` passes control on."""

import secrets
from typing import Literal

import msgspec


def new_prompt_id() -> str:
    """Returns an id for something that a person answers, which no other in any session has."""
    return secrets.token_hex(8)


class Handoff(msgspec.Struct):
    """An agent's request that a person take control."""

    # The caller chose `id`, and may use it again.
    id: str
    reason: str
    timeout_ms: int
    # It is given up at this time, in seconds since the epoch.
    ends_at: float
    prompt_id: str = msgspec.field(default_factory=new_prompt_id)
    outcome: Literal["", "done", "abandoned"] = ""
    answer: str = ""


class ControlState(msgspec.Struct):
    # Whether a person has taken control without a hand-off.
    taken: bool = False
    # The id of the viewer in control, if any. A viewer is one window of the live view.
    holder: str = ""
    # The latest hand-off, which may have ended, and how many there have been.
    last_handoff: Handoff | None = None
    handoffs: int = 0
    # Whether a person has taken control since that hand-off ended.
    taken_since: bool = False
    # What the person in control has done, for the trace.
    user_actions: list[str] = []

    @property
    def waiting_handoff(self) -> Handoff | None:
        last = self.last_handoff
        return last if last and not last.outcome else None

    @property
    def is_with_person(self) -> bool:
        """Whether a person has taken control, or a hand-off is waiting for one."""
        return self.taken or bool(self.waiting_handoff)
