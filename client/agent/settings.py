"""What a caller decides about a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .conversation import Tool
from .results import Turn


@dataclass(frozen=True, kw_only=True)
class Settings:
    # 0 for no limit.
    max_steps: int = 0
    timeout_ms: int = 30 * 60 * 1000
    model_timeout_ms: int = 3 * 60 * 1000
    max_transcript: int = 1_000_000
    workspace: Path | None = None
    # The variables that the model may have filled into a page.
    secrets: Sequence[str] = ()
    vision: bool = False
    flash: bool = False
    human: bool = True
    confirm_purchases: bool = False
    script: bool = False
    save: Path | None = None
    resume: Path | None = None
    tools: Sequence[Tool] = ()
    # Without it, a person is asked in the live view.
    ask: Callable[[str], str] | None = None
    on_step: Callable[[Turn], object] | None = None
    # Gets each line of progress.
    tell: Callable[[str], None] = lambda _: None
