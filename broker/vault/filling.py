"""Takes an entry through a site's forms."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Click, Press, Step, Target, TextEntry

from ..actions.runner import Runner
from ..actions.step import Outcome, StepContext
from ..actions.verbs import clicking, pressing, text
from ..errors import FocusRefused, NotHere, PageChanged, StaleNumber
from ..errors.vault import LoginDiverted, LoginIncomplete, NoLoginForm, NoSuchEntry
from ..page.reporting.grammar import inline
from . import forms
from .entries import Entry, checked_origin, choose, generator
from .forms import FieldGuard, Form
from .store import Vault

# How long a page that has settled is given to show its next form, or to take the last away.
_PATIENCE_SECONDS = 2
_POLL_SECONDS = 0.2
# A code with less time than this to live might expire on its way.
_FRESH_SECONDS = 2
_READ_IT = "Read what the page says."


class Filling:
    def __init__(self, runner: Runner, vault: Vault) -> None:
        self._runner = runner
        self._browser = runner.browser
        self._vault = vault
        # Of "user name", "password" and "code".
        self._entered: list[str] = []
        # The field of a form that asked for the user name alone.
        self._first_step: str | None = None

    async def log_in(self, user: str) -> None:
        entries = await self._vault.entries()
        found = await self._forms(bool)
        if not found:
            raise NoLoginForm(form="login form")
        origins = {one.origin for one in entries if user in ("", one.user)}
        form = next((one for one in found if one.origin in origins), None)
        if not form and found[0].origin == "null":
            raise NoSuchEntry(wanted="entry for a sandboxed form, which has no origin")
        entry = choose(entries, (form or found[0]).origin, user)
        self._mask(entries, entry.origin)
        while form:
            await self._complete(form, entry)
            form = await self._next_form(entry.origin)
        if not entry.password:
            self._hint_pending(entry, "if the site took it")

    async def sign_up(self, user: str) -> None:
        found = [one for one in await self._forms(bool, sign_up=True) if one.origin != "null"]
        if not found:
            raise NoLoginForm(form="form for a new password")
        form = next((one for one in found if one.frame is self._runner.step.tab.main), found[0])
        entry = await self._vault.with_pending(checked_origin(form.origin), user, form.room)
        self._mask(await self._vault.entries(), entry.origin)
        self._hint_pending(entry, "nothing was submitted; once the site has taken it")
        if form.user:
            await self._enter(form, [form.user], "user name", user)
        if form.password and entry.password:
            await self._enter(form, [form.password], "password", entry.password)
        for field in form.fresh:
            await self._enter(form, [field], "password", entry.pending)

    def _mask(self, entries: list[Entry], origin: str) -> None:
        for entry in entries:
            for secret in entry.secrets() if entry.origin == origin else ():
                self._browser.shared.secrets.add(secret)

    def _hint_pending(self, entry: Entry, when: str) -> None:
        hint = f"the password of {entry} is pending: {when}, run `session vault confirm "
        self._browser.shared.journal.add(event_pb2.EVENT_KIND_HINT, f"{hint}{entry.origin}`")

    async def _forms(
        self, enough: Callable[[list[Form]], bool], sign_up: bool = False
    ) -> list[Form]:
        ends = time.monotonic() + self._runner.deadline.spare(_PATIENCE_SECONDS)
        while True:
            found = await forms.find(self._browser, sign_up)
            if enough(found) or time.monotonic() >= ends:
                return found
            await asyncio.sleep(_POLL_SECONDS)

    async def _complete(self, form: Form, entry: Entry) -> None:
        if form.code and not entry.totp and not form.password:
            raise LoginIncomplete(
                problem=f"the page asks for a code, and {entry} has no TOTP seed",
                advice="Enter it with `session act fill`.",
            )
        if form.user:
            await self._enter(form, [form.user], "user name", entry.user)
        if form.password:
            await self._enter(form, [form.password], "password", entry.password or entry.pending)
        elif form.user:
            self._first_step = form.user_hints
        if form.code and entry.totp:
            await self._enter(form, form.code, "code", await _code(entry.totp, len(form.code)))
        await self._submit(form)

    async def _enter(self, form: Form, fields: list[int], what: str, value: str) -> None:
        guard = FieldGuard(form, fields, what)
        entry = TextEntry(target=Target(number=fields[0]), text=value, secret=what != "user name")
        entry.variable = what.upper() * entry.secret
        asked, verb = (
            (Step(type=entry), text.type_text) if len(fields) > 1 else (Step(fill=entry), text.fill)
        )
        try:
            await self._runner.perform(asked, lambda step: verb(step, entry, guard))
        except (FocusRefused, NotHere, PageChanged, StaleNumber):
            raise guard.diverted() from None
        self._entered.append(what)

    async def _submit(self, filled: Form) -> None:
        """Unless the page has moved on by itself, as many do at a code's last digit."""
        for form in await forms.find(self._browser, sign_up=False):
            if _same_step(form, filled):
                click = Click(target=Target(number=form.submit))
                asked = Step(click=click) if form.submit else Step(press=Press(key="Enter"))
                await self._runner.perform(asked, partial(_send, form, asked))

    def _asks_for(self, form: Form) -> str:
        """Empty if it is no part of this login."""
        if form.password or form.code:
            return "password" if form.password else "code"
        return "user name" if form.user_hints == self._first_step else ""

    async def _next_form(self, origin: str) -> Form | None:
        """None once a secret has been sent and nothing more is asked."""
        has_proved = bool({"password", "code"} & {*self._entered})

        def own(found: list[Form]) -> Form | None:
            return next(
                (one for one in found if one.origin == origin and self._asks_for(one)), None
            )

        def has_moved_on(found: list[Form]) -> bool:
            form = own(found)
            return self._asks_for(form) not in self._entered if form else has_proved

        found = await self._forms(has_moved_on)
        if form := own(found):
            if self._asks_for(form) not in self._entered:
                return form
            problem = f"the login form is still there after the {self._entered[-1]}"
            raise LoginIncomplete(problem=problem, advice=_READ_IT)
        main = (await self._browser.current()).main
        for form in found:
            if (form.password or form.code) and (form.frame is main or not has_proved):
                what = f"the next form belongs to {inline(form.origin)}"
                raise LoginDiverted(what=what, secret=self._asks_for(form), origin=origin)
        if not has_proved:
            problem = "no password field followed the user name"
            raise LoginIncomplete(
                problem=problem, advice=f"{_READ_IT} Run it again once one shows."
            )
        return None


async def _send(form: Form, asked: Step, step: StepContext) -> Outcome:
    if form.submit:
        return await clicking.click(step, asked.click)
    last = form.code[-1] if form.code else form.password or form.user
    if not await form.frame.page.admit(last, form.origin, True, ""):
        raise LoginIncomplete(problem="the form was not submitted", advice=_READ_IT)
    step.frame = form.frame
    return await pressing.press(step, asked.press)


def _same_step(now: Form, before: Form) -> bool:
    """Whatever its numbers, since a page may render a form anew as it is filled."""

    def essence(form: Form) -> tuple[object, ...]:
        return form.frame, form.document, form.origin, bool(form.password), bool(form.code)

    return essence(now) == essence(before)


async def _code(totp: str, fields: int) -> str:
    seed = generator(totp)
    if fields not in (1, seed.digits):
        raise LoginIncomplete(
            problem=f"the page asks for {fields} digits, and the seed gives {seed.digits}",
            advice="Check the entry's seed.",
        )
    if (left := seed.interval - time.time() % seed.interval) < _FRESH_SECONDS:
        await asyncio.sleep(left)
    return seed.at(int(time.time()))
