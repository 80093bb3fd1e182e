"""Toasts and alerts that came and went before any reply could show them."""

from browserd.v1 import event_pb2

from .grammar import inline
from .journal import Journal


def event_for(text: str) -> event_pb2.Event:
    description = f"shown briefly, and gone again: {inline(text, 300)}"
    return event_pb2.Event(
        kind=event_pb2.EVENT_KIND_SHOWN_BRIEFLY, text=description, facts={"message": text}
    )


def note_missed(journal: Journal, texts: list[str]) -> None:
    """Adds an event to the journal for each toast that no reply showed."""
    for event in map(event_for, map(journal.mask, texts)):
        journal.add(event.kind, event.text, None, **event.facts)
