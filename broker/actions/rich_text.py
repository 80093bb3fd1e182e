"""Fills a rich editor from Markdown, and reads the formatting back."""

import asyncio
import itertools

from browserd.v1.act_pb2 import TextEntry

from ..errors import BadRequest, InputRejected, WrongVerb
from ..errors.targets import FormattingLost
from ..page.reading import markdown
from ..page.reporting.grammar import inline
from . import formatting
from .keyboard import BACKSPACE, press_chord, select_all
from .step import Outcome, StepContext, Subject, after_input

_BLANK_PARAGRAPH = "<p><br></p>"
_QUOTED_BYTES = 60
_CONTEXT_CHARACTERS = 20


def require_rich_editor(subject: Subject, asked: TextEntry) -> None:
    """Raises unless the element is an editor of formatted text, and the text is no secret."""
    if asked.secret:
        raise BadRequest(problem="a secret cannot be given as Markdown, which would alter it")
    if not subject.field.is_rich:
        advice = "It is no rich editor: leave out --as to give it the text as it is."
        raise WrongVerb(verb="fill --as markdown", element=subject.text, advice=advice)


class RichEntry:
    """Pastes formatted text into an editor, on which `begin_entry` must have been called."""

    def __init__(self, step: StepContext, subject: Subject, outcome: Outcome) -> None:
        self._step = step
        self._subject = subject
        self._outcome = outcome
        self._html = ""
        self._difference: formatting.Difference | None = None

    async def insert(self, text: str) -> None:
        """Replaces the editor's content with this Markdown, converted to HTML."""
        self._html = await asyncio.to_thread(markdown.to_html, text)
        self._outcome.verify = self._verify
        await self._select_all()
        await (self._paste(self._html, text) if self._html else self._erase())
        if self._html and self._difference and self._difference.added:
            await self._paste_into_plain_block(text)

    async def _paste_into_plain_block(self, source: str) -> None:
        """Clears the editor and its block's formatting, and pastes again.

        Some editors give a paste, or its last line, the formatting of the block that it replaces. A
        second Backspace usually resets an empty block to plain text. In case it does not, a blank
        paragraph is pasted last to receive that formatting, and is then deleted.
        """
        self._outcome.manner = "repaste"
        await self._select_all()
        await self._erase()
        await self._erase()
        await self._paste(self._html + _BLANK_PARAGRAPH, source)
        if await self._subject.page.is_on_blank_line():
            await self._erase()

    async def _select_all(self) -> None:
        # Editors learn of the caret, and of the selection, from events that come a little later.
        await self._subject.page.next_frame()
        await select_all(self._step.input)
        await self._subject.page.next_frame()

    async def _paste(self, html: str, source: str) -> None:
        """Pastes the HTML, with `source` as its plain text, and reads the result back."""
        await self._step.input.in_page(self._subject.page.paste_formatted(html, source))
        await self._subject.page.next_frame()
        await self._read_back()

    async def _erase(self) -> None:
        await press_chord(self._step.input, BACKSPACE)
        await self._read_back()

    async def _read_back(self) -> None:
        """Reads the editor's content, and stores how it differs from what was pasted."""
        held = await self._subject.page.entered_markup()
        self._difference = await asyncio.to_thread(
            formatting.compare, self._html, held.html, held.base_url
        )

    def _quoted(self, text: str, start: int = 0) -> str:
        """Returns the text masked and quoted from index `start`, or "nothing" if it is empty."""
        shown = inline(self._step.secrets.mask(text)[start:], _QUOTED_BYTES)
        return f'"{"…" if start else ""}{shown}"' if text else "nothing"

    def _describe_changes(self, verb: str, examples: dict[str, str]) -> list[str]:
        """Returns a phrase such as `lost bold (at "word")` in a list, or an empty list."""
        kinds = [f"{name} (at {self._quoted(word)})" for name, word in sorted(examples.items())]
        return [f"{verb} {', '.join(kinds)}"] if kinds else []

    async def _verify(self) -> None:
        """Raises if the editor did not keep the text or its formatting."""
        with after_input():
            await self._read_back()
            await self._subject.page.end_entry()
        difference, element = self._difference, self._subject.text
        if difference is None:
            self._outcome.notes.append(", and the page moved on before it could be read back")
        elif difference.line:
            pairs = zip(*map(self._step.secrets.mask, difference.line), strict=False)
            common_length = sum(
                1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)
            )
            start = max(0, common_length - _CONTEXT_CHARACTERS)
            wanted, actual = (self._quoted(line, start) for line in difference.line)
            advice = f"It has {actual} in place of {wanted}. See it with `snapshot --as markdown`."
            raise InputRejected(element=element, advice=advice)
        elif difference.lost or difference.added:
            changes = self._describe_changes("lost", difference.lost)
            changes += self._describe_changes("added", difference.added)
            raise FormattingLost(element=element, changes=", and ".join(changes))
        else:
            self._outcome.notes.append(" from Markdown, and it kept the formatting")
