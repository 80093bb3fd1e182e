"""Puts text in fields, and reads it back."""

from typing import Protocol

from browserd.v1.act_pb2 import TextEntry

from ..cdp.connection import Json
from ..errors import InputRejected, ReadOnly
from . import keys
from .acting import Acting, Done, Subject, after_input
from .aiming import aim
from .choices import confirm, require
from .keyboard import BACKSPACE, SELECT_ALL, TO_END, strike
from .pointer import click_on
from .settle import settle

# Beyond this, a text that a field refuses is not tried again key by key.
_LONGEST_RETYPED = 100


class Gate(Protocol):
    """For text that must reach its own field or none. Its methods raise if it would not."""

    # Keys go wherever the focus is when they arrive, so no check of them is watertight.
    allows_keys: bool

    async def insert(self, text: str) -> None: ...

    async def before_key(self, index: int) -> None: ...


async def fill(acting: Acting, step: TextEntry, gate: Gate | None = None) -> Done:
    subject = await acting.take(step.target)
    facts = await require(subject, "fill", "text", "picked")
    if facts["takes"] == "picked" and not gate:
        return await _pick(acting, subject, facts, step.text)
    entry = _Entry(acting, subject, step, replace=True, gate=gate)
    await entry.begin(facts)
    with after_input():
        await entry.insert()
        if await entry.read_back() == "rejected" and entry.may_retype():
            await entry.retype()
        elif entry.field["code"] and entry.verdict == "rejected":
            await entry.insert(paste=False)
    return await entry.finish("filled")


async def type_text(acting: Acting, step: TextEntry, gate: Gate | None = None) -> Done:
    subject = await acting.take(step.target)
    entry = _Entry(acting, subject, step, replace=False, gate=gate)
    await entry.begin(await require(subject, "type", "text"))
    with after_input():
        if entry.field["needsKeys"] and not entry.field["empty"]:
            await strike(acting, TO_END)
        await entry.keys()
    return await entry.finish("typed into")


async def _pick(acting: Acting, subject: Subject, facts: Json, text: str) -> Done:
    if facts["readonly"]:
        raise ReadOnly(element=subject.text)
    await aim(acting, subject)
    await acting.arm()
    await confirm(acting, subject, subject.frame.call("pick", subject.number, text))
    return Done(f"filled {subject.text}", subject)


class _Entry:
    def __init__(
        self, acting: Acting, subject: Subject, step: TextEntry, replace: bool, gate: Gate | None
    ) -> None:
        self._gate = gate
        self._acting = acting
        self._subject = subject
        self._secret = step.secret
        self._text = step.text.replace("\r\n", "\n")
        self._replace = replace
        self._multiline = False
        self._unsent = 0
        self._spread = False
        # What the page is expected to hold.
        self._expected = self._text
        self.field: Json = {}
        self.verdict = ""

    async def begin(self, facts: Json) -> None:
        acting, subject = self._acting, self._subject
        if facts["readonly"]:
            raise ReadOnly(element=subject.text)
        self._multiline = facts["multiline"]
        if facts["focused"]:
            # A second click might close the field's list, or select a word.
            await aim(acting, subject, anyPart=True)
            await acting.arm()
        else:
            await click_on(acting, subject)
        self._unsent = len(self._text) or 1
        await self._prepare()
        if self._secret or self.field["secret"]:
            acting.shared.secrets.add(self._text)

    async def _prepare(self) -> None:
        options = {"replace": self._replace, "secret": self._secret}
        self.field = await self._subject.frame.call("beginEntry", self._subject.number, options)

    async def _select_all(self) -> None:
        if self.field["needsKeys"]:
            # Editors learn of the click's caret from an event that comes a little later.
            await self._subject.frame.call("nextFrame")
            await strike(self._acting, SELECT_ALL)

    async def insert(self, paste: bool = True) -> None:
        await self._select_all()
        self._unsent = 0
        if not self._text:
            await strike(self._acting, BACKSPACE)
        elif self._gate:
            await self._gate.insert(self._text)
        elif paste and self.field["code"]:
            await self._subject.frame.call("paste", self._text)
            await self._subject.frame.call("nextFrame")
        else:
            await self._acting.input("insertText", text=self._text)

    def may_retype(self) -> bool:
        """Masks and code boxes act on keys. Enter and Tab would do more than enter text."""
        plain = self._text.isprintable() and 0 < len(self._text) <= _LONGEST_RETYPED
        return plain and not self._multiline and (not self._gate or self._gate.allows_keys)

    async def retype(self) -> None:
        await self._subject.frame.call("selectEntered")
        await strike(self._acting, BACKSPACE)
        await self.keys()

    async def keys(self) -> None:
        frame = self._subject.frame
        boxed = 0 < self.field["room"] < len(self._text)
        self._unsent = len(self._text)
        if not self._multiline:
            self._expected = self._text.partition("\n")[0]
        for index, character in enumerate(self._text):
            if index == len(self._expected):
                await self.read_back()
            if self._gate:
                await self._gate.before_key(index)
            self._unsent -= 1
            await strike(self._acting, keys.Chord((), keys.for_character(character)))
            if self._unsent and self._acting.tab.navigation:
                return
            if boxed:
                await frame.call("nextFrame")
        if self._expected == self._text:
            await self.read_back()

    async def read_back(self) -> str:
        expectation = {"text": self._expected, "replace": self._replace}
        found = await self._subject.frame.call("readBack", expectation)
        if found:
            self._subject.update(found)
            self.verdict, self._spread = found["verdict"], found["fields"] > 1
        return self.verdict

    async def finish(self, verb: str) -> Done:
        acting, subject = self._acting, self._subject
        if self._unsent:
            advice = f"The page moved on with {self._unsent} characters still to send."
            raise InputRejected(element=subject.text, advice=advice)
        acting.sent = True
        await settle(acting)
        # A page may undo input later. After Enter, or the last box of a code, it may clear it.
        if self._expected == self._text and not self._spread:
            with after_input():
                await self.read_back()
        if self.verdict == "rejected":
            limit = self.field["room"]
            advice = "Check the format it asks for."
            if 0 <= limit < len(self._text):
                advice = f"It takes {limit} characters at most."
            raise InputRejected(element=subject.text, advice=advice)
        notes = {
            "reformatted": ", as the page reformatted it",
            "": ", which could not be read back",
        }
        note = " and the fields after it" if self._spread else notes.get(self.verdict, "")
        return Done(f"{verb} {subject.text}{note}", subject)
