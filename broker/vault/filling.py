"""Fills in a site's login and sign-up forms from an entry of the vault.

A form's `user`, `password` and `submit` are element numbers, or 0 if it has no such element. `code`
lists its fields for a one-time code, and `fresh` those for a new password, whose greatest length is
`room`. Its origin is "null" if it is in a sandboxed frame.
"""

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
from ..polling import poll
from . import forms
from .entries import Entry, checked_origin, choose, generator
from .forms import FieldGuard, Form
from .store import Vault

# How long a page that has settled is given to show its next form, or to take the last away.
_NEXT_FORM_SECONDS = 2
_POLL_SECONDS = 0.2
# A code with less time than this to live might expire on its way.
_MIN_CODE_LIFE_SECONDS = 2
_READ_PAGE_ADVICE = "Read what the page says."


class Filling:
    def __init__(self, runner: Runner, vault: Vault) -> None:
        self._runner = runner
        self._browser = runner.browser
        self._vault = vault
        # The kinds of value entered so far, in order: "user name", "password" or "code".
        self._entered: list[str] = []
        # The `user_hints` of the last form that asked for the user name alone. They identify its
        # field, and so show whether that form is still there.
        self._user_only_field_hints: str | None = None

    async def log_in(self, user: str) -> None:
        """Fills and submits each form of a login, from the entry for the form's origin."""
        entries = await self._vault.entries()
        found = await self._wait_for_forms(bool)
        if not found:
            raise NoLoginForm(form="login form")
        origins = {candidate.origin for candidate in entries if user in ("", candidate.user)}
        form = next((candidate for candidate in found if candidate.origin in origins), None)
        if not form and found[0].origin == "null":
            raise NoSuchEntry(wanted="entry for a sandboxed form, which has no origin")
        entry = choose(entries, (form or found[0]).origin, user)
        self._register_secrets(entries, entry.origin)
        while form:
            await self._fill_and_submit(form, entry)
            form = await self._next_form(entry.origin)
        if not entry.password:
            self._hint_pending(entry, "if the site took it")

    async def sign_up(self, user: str) -> None:
        """Fills a sign-up form with a generated password, saved as pending. It submits nothing."""
        found = [
            candidate
            for candidate in await self._wait_for_forms(bool, sign_up=True)
            if candidate.origin != "null"
        ]
        if not found:
            raise NoLoginForm(form="form for a new password")
        form = next(
            (candidate for candidate in found if candidate.frame is self._runner.step.tab.main),
            found[0],
        )
        entry = await self._vault.ensure_pending_password(
            checked_origin(form.origin), user, form.room
        )
        self._register_secrets(await self._vault.entries(), entry.origin)
        self._hint_pending(entry, "nothing was submitted; once the site has taken it")
        if form.user:
            await self._enter(form, [form.user], "user name", user)
        if form.password and entry.password:
            await self._enter(form, [form.password], "password", entry.password)
        for field in form.fresh:
            await self._enter(form, [field], "password", entry.pending)

    def _register_secrets(self, entries: list[Entry], origin: str) -> None:
        """Has the session mask the passwords and seeds of all the entries for this origin."""
        for entry in entries:
            for secret in entry.secrets() if entry.origin == origin else ():
                self._browser.secrets.add(secret)

    def _hint_pending(self, entry: Entry, when: str) -> None:
        """Tells the caller how to confirm a generated password. `when` says when to do so."""
        hint = f"the password of {entry} is pending: {when}, run `session vault confirm "
        self._browser.journal.add(event_pb2.EVENT_KIND_HINT, f"{hint}{entry.origin}`")

    async def _wait_for_forms(
        self, is_enough: Callable[[list[Form]], bool], sign_up: bool = False
    ) -> list[Form]:
        """Returns the page's forms once `is_enough` accepts them, or after a short wait."""

        async def check(is_last: bool) -> list[Form] | None:
            found = await forms.find(self._browser, sign_up)
            return found if is_last or is_enough(found) else None

        seconds = self._runner.deadline.remaining(_NEXT_FORM_SECONDS)
        return await poll(check, pause=_POLL_SECONDS, seconds=seconds) or []

    async def _fill_and_submit(self, form: Form, entry: Entry) -> None:
        """Enters the user name, password or code that the form asks for, and submits it."""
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
            self._user_only_field_hints = form.user_hints
        if form.code and entry.totp:
            await self._enter(
                form, form.code, "code", await _current_code(entry.totp, len(form.code))
            )
        await self._submit(form)

    async def _enter(self, form: Form, fields: list[int], what: str, value: str) -> None:
        """Enters a value in one field or a row of boxes, as a step that can reach no other field.

        `what` is "user name", "password" or "code". Raises LoginDiverted if the page or its focus
        moves.
        """
        guard = FieldGuard(form, fields, what)
        entry = TextEntry(target=Target(number=fields[0]), text=value, secret=what != "user name")
        entry.variable = what.upper() if entry.secret else ""
        asked, verb = (
            (Step(type=entry), text.type_text) if len(fields) > 1 else (Step(fill=entry), text.fill)
        )
        try:
            await self._runner.perform(asked, lambda step: verb(step, entry, guard))
        except (FocusRefused, NotHere, PageChanged, StaleNumber):
            raise guard.diverted() from None
        self._entered.append(what)

    async def _submit(self, filled: Form) -> None:
        """Submits the form, unless the page has moved on, as many do at a code's last digit."""
        for form in await forms.find(self._browser, sign_up=False):
            if _same_step(form, filled):
                click = Click(target=Target(number=form.submit))
                asked = Step(click=click) if form.submit else Step(press=Press(key="Enter"))
                await self._runner.perform(asked, partial(_click_or_press_submit, form, asked))

    def _asks_for(self, form: Form) -> str:
        """Returns the kind of value that a form wants, or "" if it is no part of this login."""
        if form.password or form.code:
            return "password" if form.password else "code"
        return "user name" if form.user_hints == self._user_only_field_hints else ""

    async def _next_form(self, origin: str) -> Form | None:
        """Returns the login's next form, or None once a secret was sent and no more is asked.

        It raises if the login has stalled, or has moved to another origin.
        """
        has_sent_secret = bool({"password", "code"} & {*self._entered})

        def own_form(found: list[Form]) -> Form | None:
            return next(
                (
                    candidate
                    for candidate in found
                    if candidate.origin == origin and self._asks_for(candidate)
                ),
                None,
            )

        def has_moved_on(found: list[Form]) -> bool:
            form = own_form(found)
            return self._asks_for(form) not in self._entered if form else has_sent_secret

        found = await self._wait_for_forms(has_moved_on)
        if form := own_form(found):
            if self._asks_for(form) not in self._entered:
                return form
            problem = f"the login form is still there after the {self._entered[-1]}"
            raise LoginIncomplete(problem=problem, advice=_READ_PAGE_ADVICE)
        main = (await self._browser.current()).main
        for form in found:
            if (form.password or form.code) and (form.frame is main or not has_sent_secret):
                what = f"the next form belongs to {inline(form.origin)}"
                raise LoginDiverted(what=what, secret=self._asks_for(form), origin=origin)
        if not has_sent_secret:
            problem = "no password field followed the user name"
            raise LoginIncomplete(
                problem=problem, advice=f"{_READ_PAGE_ADVICE} Run it again once one shows."
            )
        return None


async def _click_or_press_submit(form: Form, asked: Step, step: StepContext) -> Outcome:
    """Clicks the form's submit button, or if it has none, presses Enter in its last field."""
    if form.submit:
        return await clicking.click(step, asked.click)
    last = form.code[-1] if form.code else form.password or form.user
    # This focuses the field, and checks that a key would reach it in the form's origin.
    if not await form.frame.page.admit(last, form.origin, True, ""):
        raise LoginIncomplete(problem="the form was not submitted", advice=_READ_PAGE_ADVICE)
    step.frame = form.frame
    return await pressing.press(step, asked.press)


def _same_step(now: Form, before: Form) -> bool:
    """Returns whether two forms are the same stage of a login.

    It ignores their numbers, since a page may render a form anew as it is filled.
    """

    def signature(form: Form) -> tuple[object, ...]:
        return form.frame, form.document, form.origin, bool(form.password), bool(form.code)

    return signature(now) == signature(before)


async def _current_code(totp: str, fields: int) -> str:
    """Returns the one-time code, waiting for the next if this one is about to expire.

    `fields` is how many the form has for it, which must be one, or one for each digit.
    """
    seed = generator(totp)
    if fields not in (1, seed.digits):
        raise LoginIncomplete(
            problem=f"the page asks for {fields} digits, and the seed gives {seed.digits}",
            advice="Check the entry's seed.",
        )
    if (left := seed.interval - time.time() % seed.interval) < _MIN_CODE_LIFE_SECONDS:
        await asyncio.sleep(left)
    return seed.at(int(time.time()))
