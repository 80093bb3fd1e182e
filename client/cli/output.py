"""Prints replies and failures, as text or as JSON."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from google.protobuf.message import Message

from browserd.v1.event_pb2 import Event

from ..core.rendering import as_dict, stderr_lines_of, sys_lines, text_of
from ..transport.errors import Failure
from ..transport.invocation import Invocation
from . import colour
from .terminal import supports_ansi


def show(invocation: Invocation, reply: Message, text: str | None = None) -> None:
    """Prints the reply as JSON or as `text`, which by default is the core's rendering."""
    if invocation.json:
        return invocation.print(json.dumps(as_dict(reply), ensure_ascii=False))
    invocation.warn("\n".join(stderr_lines_of(reply)))
    text = text_of(reply) if text is None else text
    invocation.print(
        colour.of_reply(text, reply) if supports_ansi(invocation, invocation.stdout) else text
    )


def print_events(invocation: Invocation, events: Iterable[Event]) -> None:
    """Prints events on stderr, for commands whose stdout is one value."""
    if not invocation.json:
        invocation.warn("\n".join(sys_lines(events)))


def show_saved(invocation: Invocation, path: Path, events: Sequence[Event]) -> None:
    """Prints the path of a saved file, with the events that came with it."""
    print_events(invocation, events)
    facts = {"path": str(path), "events": list(map(as_dict, events))}
    invocation.print(json.dumps(facts, ensure_ascii=False) if invocation.json else str(path))


def show_failure(invocation: Invocation, failure: Failure) -> None:
    """Prints what was done before the failure, and then the error."""
    # Events go to stderr even with --json, whose errors have no place for events.
    invocation.warn("\n".join(sys_lines(failure.events)))
    if invocation.json:
        error = {"reason": failure.reason, "message": failure.message, "metadata": failure.facts}
        done = as_dict(failure.partial) if failure.partial else {}
        invocation.print(json.dumps({"error": error, **done}, ensure_ascii=False))
    elif failure.partial:
        show(invocation, failure.partial)
    invocation.warn(
        colour.of_failure(failure) if supports_ansi(invocation, invocation.stderr) else failure.line
    )
