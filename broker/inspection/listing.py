"""Fits a list of entries to a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from browserd.v1.inspect_pb2 import InspectResponse

from ..page.reporting.grammar import count
from ..page.reporting.secrets import Secrets

Entry = TypeVar("Entry")
_NOTES_BYTES = 160


@dataclass(frozen=True)
class Asking:
    secrets: Secrets
    budget: int
    reveal: bool

    def mask_traffic(self, text: str, is_sent: bool = True) -> str:
        return self.secrets.mask_traffic(text, self.reveal, is_sent)


def fit(
    reply: InspectResponse,
    asking: Asking,
    entries: Sequence[Entry],
    line_of: Callable[[Entry], str],
    nothing: str,
) -> Sequence[Entry]:
    """Writes the reply's text from the last of `entries`, and gives those that it shows."""
    lines: list[str] = []
    room = asking.budget - _NOTES_BYTES
    for line in map(line_of, reversed(entries)):
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    reply.omitted = len(entries) - len(lines)
    notes = [f"… {count(reply.dropped, 'older line')} no longer held"] * bool(reply.dropped)
    if reply.omitted:
        notes.append(f"… {count(reply.omitted, 'line')} left out: filter, or raise --max-bytes")
    reply.text = "\n".join(notes + (lines[::-1] if entries else [f"({nothing})"]))
    return entries[reply.omitted :]


def size_text(size: float) -> str:
    if size < 1e4:
        return f"{size:.0f} B"
    return f"{size / 1e3:.0f} kB" if size < 1e7 else f"{size / 1e6:.0f} MB"
