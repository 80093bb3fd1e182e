"""Makes the trace's record of each step of a call."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict

from browserd.v1.act_pb2 import Step, Target

from ..cdp.connection import Json
from ..errors import BrokerError
from ..page.reporting.grammar import head
from ..page.reporting.persons_text import without_query
from ..page.reporting.secrets import Secrets
from ..page.reporting.spellings import MASK
from ..page.storage.web_storage import origin_of
from ..page.tabs.browser import Browser
from ..page.tabs.tab import Tab
from . import keys
from .step import Outcome, StepContext
from .urls import normalize

_MOST_TEXT_BYTES = 64 << 10
_MOST_SHOWN_BYTES = 2500
_ELEMENTS = ("target", "source", "onto", "via", "within", "to", "file_ids")


def scrubbed(args: Json, secrets: Secrets) -> Json:
    """With `cut`, if they can no longer be replayed."""
    texts = {
        key: head(secrets.mask_traffic(value), _MOST_TEXT_BYTES)
        for key, value in args.items()
        if isinstance(value, str)
    }
    return args | texts | ({"cut": True} if args | texts != args else {})


class Recording:
    def __init__(self, browser: Browser) -> None:
        self._shared = browser.shared
        self._steps: list[Json] = []
        # Whether the last step was on a page that may show what a person typed.
        self._is_private = False

    def _said(self, text: str) -> str:
        """Masks a text that came from the page."""
        return self._shared.persons_text.mask(self._shared.secrets.mask_traffic(text))

    def _named(self, text: str) -> str:
        """Masks a text that names an element, which a replay has to find by it."""
        return self._shared.persons_text.mask(self._shared.secrets.mask(text))

    def _url(self, tab: Tab) -> str:
        url = without_query(tab.url) if self._shared.persons_text.may_show(tab.url) else tab.url
        # A person may have typed a word that is in the site's own name.
        origin = origin_of(url) if url.startswith(origin_of(url)) else ""
        return (origin + self._said(url.removeprefix(origin)))[:2000]

    def _masked(self, identity: Json) -> Json:
        mask = self._named
        masked = {
            key: mask(one) if isinstance(one, str) else one for key, one in identity.items() if one
        }
        if mask(str(identity.get("path"))) != str(identity.get("path")) or (
            masked.get("locator", "") != identity.get("locator", "")
        ):
            masked.pop("path", None)
        return masked

    @contextlib.contextmanager
    def step(self, step: StepContext, asked: Step, done: list[Outcome]) -> Iterator[None]:
        """The block appends to `done` if the step is performed."""
        verb = asked.WhichOneof("verb") or ""
        with self.other(step, verb, {}, done) as record:
            try:
                yield
            finally:
                record["args"] = self._arguments(step, verb, getattr(asked, verb))

    @contextlib.contextmanager
    def other(
        self, step: StepContext, verb: str, args: Json, done: list[Outcome]
    ) -> Iterator[Json]:
        shared = self._shared
        tab, tabs_before = step.tab, set(step.browser.tabs)
        began, count, downloads = time.monotonic(), len(done), shared.downloads.begun
        was_private = shared.persons_text.may_show(tab.url)
        documents, dialog = tab.documents, shared.dialog
        record: Json = {"verb": verb, "args": args, "tab": tab.number, "url": self._url(tab)}
        failure = "the caller left, or time ran out"
        try:
            yield record
        except BrokerError as error:
            failure = error.reason
            raise
        finally:
            now = step.browser.tabs.get(shared.current_tab, tab)
            self._is_private = was_private or shared.persons_text.may_show(now.url)
            caused = {
                "tab": now.number,
                "url": self._url(now),
                "navigated": now is tab and tab.documents != documents,
                "opened": sorted(set(step.browser.tabs) - tabs_before),
                "closed": sorted(tabs_before - set(step.browser.tabs)),
                "dialog": shared.dialog.type
                if shared.dialog and shared.dialog is not dialog
                else "",
                "download": shared.downloads.begun > downloads,
            }
            ok = len(done) > count
            record |= {
                "elements": [self._masked(one) for one in step.identities],
                "ok": ok,
                "outcome": self._named(done[count].text) if ok else f"{verb}: {failure}",
                "caused": {key: value for key, value in caused.items() if value},
                "ms": round((time.monotonic() - began) * 1000),
            }
            if ok and done[count].manner:
                record["manner"] = done[count].manner
            problems, shared.journal.problems = shared.journal.problems, {}
            for problem, is_own in problems.items():
                errors = record.setdefault("errors" if is_own else "other_errors", [])
                errors.append(self._said(problem))
            if ok and step.hovered:
                self._steps.append(self._hover_before(record, *step.hovered))
            self._steps.append(record)

    def _hover_before(self, record: Json, text: str, identity: Json) -> Json:
        """A hover that a step made for itself is traced as a step of its own."""
        place = {"tab": record["tab"], "url": record["url"]}
        outcome = self._named(f"hovered over {text}")
        hover = {"verb": "hover", "args": {}, "elements": [self._masked(identity)], "ok": True}
        return hover | place | {"outcome": outcome, "caused": dict(place), "ms": 0}

    def _arguments(self, step: StepContext, verb: str, given: Any) -> Json:
        """Text is kept only once it is known to be no secret."""
        secrets = self._shared.secrets
        if isinstance(given, Target):
            return {}
        args = MessageToDict(given, preserving_proto_field_name=True)
        args = {key: value for key, value in args.items() if key not in _ELEMENTS}
        if verb in ("fill", "type"):
            field = step.identities[0] if step.identities else {"secret": not step.input.sent}
            text = args.pop("text", "")
            if args.get("secret") or field["secret"] or secrets.mask(text) != text:
                return args | {"secret": True}
            if "path" in args:
                return args
            cut = {"cut": True} if len(text.encode()) > _MOST_TEXT_BYTES else {}
            return args | {"text": head(text, _MOST_TEXT_BYTES), **cut}
        if verb == "press":
            key = str(keys.parse(args["key"], step.input.on_mac))
            return {"secret": True} if step.secret_key else args | {"key": key}
        if verb == "expect":
            states = [scrubbed(state, secrets) for state in args["states"]]
            return {"states": states} | ({"cut": True} if states != args["states"] else {})
        if verb == "click" and "modifiers" in args:
            on_mac = step.input.on_mac
            args["modifiers"] = [keys.modifier(name, on_mac) for name in args["modifiers"]]
        if verb == "drag" and step.held_seconds:
            args["hold_seconds"] = round(step.held_seconds, 3)
        if verb == "upload" and "paths" not in args:
            with contextlib.suppress(BrokerError):
                args["paths"] = [self._shared.uploads.path(one).name for one in given.file_ids]
        for key in ("url", "open") if verb in ("goto", "tab") else ():
            if args.get(key):
                args[key] = normalize(args[key])
        return scrubbed(args, secrets)

    def note_page(self, title: str, news: list[str]) -> None:
        """Adds a new title, and the texts that have appeared, to the last step."""
        if not self._steps or not self._steps[-1]["ok"] or self._is_private:
            return
        caused, mask = self._steps[-1]["caused"], self._said
        if title:
            caused["title"] = mask(title)[:200]
        if texts := [text for text in news if mask(text) == text and MASK not in text]:
            caused["text"] = texts

    def note_lines(self, lines: list[tuple[str, str]], is_whole_page: bool) -> None:
        """Adds the reply's changes to the last step, each with its kind, for `recheck`."""
        if not self._steps or self._is_private:
            return
        shown: Json = {"whole": is_whole_page}
        room = _MOST_SHOWN_BYTES
        for kind, line in lines:
            room -= len(line.encode())
            if kind == "cut" or room < 0:
                shown["cut"] = True
            else:
                shown.setdefault(kind, []).append(self._said(line))
        self._steps[-1]["shown"] = shown

    def write(self) -> None:
        if self._steps:
            self._steps[-1]["last"] = True
        for step in self._steps:
            self._shared.trace.add(step)
        self._steps.clear()
