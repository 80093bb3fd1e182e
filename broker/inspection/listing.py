"""Fits a list of entries to a budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from browserd.v1.inspect_pb2 import InspectResponse

from ..page.reporting.grammar import count
from ..page.reporting.secrets import Secrets

Entry = TypeVar("Entry")
_OMISSION_NOTES_BYTES = 160


@dataclass(frozen=True)
class InspectOptions:
    """How to print a reply to Inspect.

    `budget` is its greatest size in bytes. `reveal` says that the caller asked to see credentials,
    such as cookies and tokens.
    """

    secrets: Secrets
    budget: int
    reveal: bool

    def mask_traffic(self, text: str, is_sent: bool = True) -> str:
        """Masks secrets, and what looks like a credential, in a URL, header, body or log line.

        `is_sent` is False for a response, which is masked less since it may be source code.
        """
        return self.secrets.mask_traffic(text, self.reveal, is_sent)


def fit(
    reply: InspectResponse,
    options: InspectOptions,
    entries: Sequence[Entry],
    line_of: Callable[[Entry], str],
    empty_text: str,
) -> Sequence[Entry]:
    """Writes as many of the last entries as fit into the reply's text, and returns them.

    `line_of` prints one entry, and `empty_text` is shown if there are none. Notes say how many did
    not fit, and how many the session no longer holds, which the caller sets in `reply.dropped`.
    """
    lines: list[str] = []
    bytes_left = options.budget - _OMISSION_NOTES_BYTES
    for line in map(line_of, reversed(entries)):
        bytes_left -= len(line.encode()) + 1
        if bytes_left < 0:
            break
        lines.append(line)
    reply.omitted = len(entries) - len(lines)
    notes = [f"… {count(reply.dropped, 'older line')} no longer held"] if reply.dropped else []
    if reply.omitted:
        notes.append(f"… {count(reply.omitted, 'line')} left out: filter, or raise --max-bytes")
    reply.text = "\n".join(notes + (lines[::-1] if entries else [f"({empty_text})"]))
    return entries[reply.omitted :]


def format_size(size: float) -> str:
    if size < 1e4:
        return f"{size:.0f} B"
    return f"{size / 1e3:.0f} kB" if size < 1e7 else f"{size / 1e6:.0f} MB"
