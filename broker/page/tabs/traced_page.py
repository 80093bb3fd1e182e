"""What the trace last knew of a tab, against which a step's effects are worked out."""

import time
from collections import Counter
from dataclasses import dataclass, field

from ..values import PageFacts


@dataclass(frozen=True)
class TracedPage:
    # These are the facts of each frame, by its id, with the top document's first.
    frames: dict[str, PageFacts] = field(default_factory=dict)
    # This is the count of the tab's documents when it was read.
    document: int = -1
    # Whether it may show what a person typed.
    is_private: bool = False
    # This is when it was read, on the monotonic clock.
    read_at: float = field(default_factory=time.monotonic)

    @property
    def title(self) -> str:
        return next((facts.title for facts in self.frames.values()), "")

    def counts(self) -> Counter[tuple[str, str]]:
        """Returns how many times the page shows each fact, which is a kind and a text."""
        return Counter(
            (kind, text)
            for facts in self.frames.values()
            for kind, texts in facts.texts.items()
            for text in texts
        )

    def messages(self) -> set[str]:
        return {line for facts in self.frames.values() for line in facts.messages}

    def unprompted(self) -> set[str]:
        return {text for facts in self.frames.values() for text in facts.unprompted}
