"""The settings of a run. Most are the flags of `session exec` with the same names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .conversation import Tool
from .results import Turn


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The most replies of the model, or 0 for no limit.
    max_steps: int = 0
    timeout_ms: int = 30 * 60 * 1000
    model_timeout_ms: int = 3 * 60 * 1000
    # The limit on the transcript's size, in characters.
    max_transcript: int = 1_000_000
    workspace: Path | None = None
    # The environment variables whose values the model may fill into a page without seeing them.
    secrets: Sequence[str] = ()
    # Whether the model can take screenshots.
    vision: bool = False
    # Whether the model works without keeping a plan.
    flash: bool = False
    # Whether the model can ask a person, or hand the browser to one.
    human: bool = True
    confirm_purchases: bool = False
    # Whether the model writes one Playwright script instead of calling tools.
    script: bool = False
    save: Path | None = None
    resume: Path | None = None
    tools: Sequence[Tool] = ()
    # The function that asks a person. Without it, a person is asked in the live view.
    ask: Callable[[str], str] | None = None
    on_step: Callable[[Turn], object] | None = None
    # The function that gets each line of progress.
    report_progress: Callable[[str], None] = lambda _: None
    # The function that gets the line with a hand-off's URL, if that is not `report_progress`.
    report_handoff: Callable[[str], None] | None = None
