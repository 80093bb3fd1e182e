"""Makes the trace's record of each step of a call."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict

from browserd.v1.act_pb2 import Step, Target
from browserd.v1.snapshot_pb2 import DataFormat, SnapshotRequest

from ..cdp.connection import Json
from ..errors import BrokerError
from ..page.network import caused_requests
from ..page.reading import elements
from ..page.reporting.grammar import head
from ..page.reporting.persons_text import without_query
from ..page.reporting.secrets import Secrets
from ..page.storage.web_storage import origin_of
from ..page.tabs.browser import Browser
from ..page.tabs.dialogs import Dialog
from ..page.tabs.locate import locate
from ..page.tabs.tab import Tab
from . import effects, keys
from .step import Outcome, StepContext
from .urls import normalize

_MAX_TEXT_BYTES = 64 << 10
_MAX_WRITES = 20
_MAX_DIALOG_CHARACTERS = 200
_READING_SECONDS = 2
_ELEMENT_ARGUMENTS = ("target", "source", "onto", "via", "within", "to", "file_ids")


def masked_arguments(args: Json, secrets: Secrets) -> Json:
    """Returns the arguments with their strings masked and shortened.

    It adds `cut` if that changed any, since they can then no longer be replayed.
    """
    texts = {
        key: head(secrets.mask_traffic(value), _MAX_TEXT_BYTES)
        for key, value in args.items()
        if isinstance(value, str)
    }
    return args | texts | ({"cut": True} if args | texts != args else {})


class Recording:
    """Collects the trace records of one call, until `write` adds them to the trace."""

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._steps: list[Json] = []
        # Whether the last step was on a page that may show what a person typed.
        self._is_private = False
        # Whether the last step's effects have yet to be noted.
        self._is_unobserved = False
        # Whether the last step sent input, so that the page can tell that step's work from its own.
        self._sent_input = False
        # This is when the last step began, on the monotonic clock.
        self._began = 0.0
        # This is what the page did by itself before the coming step.
        self._meanwhile: Json = {}

    def _mask_page_text(self, text: str) -> str:
        """Masks a text that came from the page."""
        return self._browser.persons_text.mask(self._browser.secrets.mask_traffic(text))

    def _mask_element_name(self, text: str) -> str:
        """Masks a text that names an element, which a replay has to find by it."""
        return self._browser.persons_text.mask(self._browser.secrets.mask(text))

    def _masked_url(self, tab: Tab) -> str:
        url = without_query(tab.url) if self._browser.persons_text.may_show(tab.url) else tab.url
        # A person may have typed a word that is in the site's own name.
        origin = origin_of(url) if url.startswith(origin_of(url)) else ""
        return (origin + self._mask_page_text(url.removeprefix(origin)))[:2000]

    def _masked_identity(self, identity: Json) -> Json:
        """Masks an element's identifying facts, and drops its path if that may hold a secret."""
        mask = self._mask_element_name
        masked = {
            key: mask(value) if isinstance(value, str) else value
            for key, value in identity.items()
            if value
        }
        if mask(str(identity.get("path"))) != str(identity.get("path")) or (
            masked.get("locator", "") != identity.get("locator", "")
        ):
            masked.pop("path", None)
        return masked

    @contextlib.contextmanager
    def step(self, step: StepContext, asked: Step, done: list[Outcome]) -> Iterator[None]:
        """Records the step that the block performs. The block appends to `done` if it succeeds."""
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
        """Records any action that the block performs, with its elements, effects and errors.

        It yields the record. The block appends to `done` if it succeeds.
        """
        tab, tabs_before = step.tab, set(step.browser.tabs)
        began, count, downloads = time.monotonic(), len(done), self._browser.downloads.begun
        self._began, self._meanwhile = began, {}
        was_private = self._browser.persons_text.may_show(tab.url)
        documents, dialog = tab.navigation.documents, self._browser.dialogs.first
        record: Json = {"verb": verb, "args": args, "tab": tab.number, "url": self._masked_url(tab)}
        failure = "the caller left, or time ran out"
        try:
            yield record
        except BrokerError as error:
            failure = error.reason
            raise
        finally:
            now = step.browser.tabs.get(self._browser.current_tab, tab)
            self._is_private = was_private or self._browser.persons_text.may_show(now.url)
            opened = self._browser.dialogs.first
            opened = None if opened is dialog else opened
            caused = {
                "tab": now.number,
                "url": self._masked_url(now),
                "navigated": now is tab and tab.navigation.documents != documents,
                "opened": sorted(set(step.browser.tabs) - tabs_before),
                "closed": sorted(tabs_before - set(step.browser.tabs)),
                "dialog": opened.type if opened else "",
                "dialog_text": self._text_of(opened) if opened and not self._is_private else "",
                "status": self._document_status(now, began),
                "download": self._browser.downloads.begun > downloads,
            }
            ok = len(done) > count
            record |= {
                "elements": [self._masked_identity(identity) for identity in step.identities],
                "ok": ok,
                "outcome": self._mask_element_name(done[count].text)
                if ok
                else f"{verb}: {failure}",
                "caused": {key: value for key, value in caused.items() if value},
                "ms": round((time.monotonic() - began) * 1000),
            }
            outcome = done[count] if ok else step.expected
            record |= effects.without_empty(
                {
                    "manner": outcome and outcome.manner,
                    "sent_input": not ok and step.input.sent,
                    "meanwhile": self._meanwhile,
                }
            )
            record["effects"] = {}
            problems, self._browser.journal.problems = self._browser.journal.problems, {}
            for problem, is_own in problems.items():
                errors = record.setdefault("errors" if is_own else "other_errors", [])
                errors.append(self._mask_page_text(problem))
            if ok and step.hovered:
                self._steps.append(self._hover_before(record, *step.hovered))
            self._steps.append(record)
            self._is_unobserved = True
            # What follows the answer to a dialog is the work of the step that opened it.
            self._sent_input = step.input.sent and verb != "dialog"

    def _text_of(self, dialog: Dialog) -> str:
        return " ".join(self._mask_page_text(dialog.message).split())[:_MAX_DIALOG_CHARACTERS]

    def _document_status(self, tab: Tab, since: float) -> int:
        """Returns the HTTP status of the last page that the tab has opened since then, or 0."""
        statuses = [
            request.status
            for request in self._browser.network.all()
            if request.seen_at >= since
            and (request.type, request.frame_id) == ("document", tab.main.id)
        ]
        return statuses[-1] if statuses else 0

    def _hover_before(self, record: Json, text: str, identity: Json) -> Json:
        """Returns a record of its own for a hover that a step made to reveal its element."""
        place = {"tab": record["tab"], "url": record["url"]}
        outcome = self._mask_element_name(f"hovered over {text}")
        hover = {
            "verb": "hover",
            "args": {},
            "elements": [self._masked_identity(identity)],
            "ok": True,
            "effects": {},
        }
        return hover | place | {"outcome": outcome, "caused": dict(place), "ms": 0}

    def _arguments(self, step: StepContext, verb: str, given: Any) -> Json:
        """Returns a step's arguments for the trace.

        Text is kept only if it is known to be no secret.
        """
        secrets = self._browser.secrets
        if isinstance(given, Target):
            return {}
        args = MessageToDict(given, preserving_proto_field_name=True)
        args = {key: value for key, value in args.items() if key not in _ELEMENT_ARGUMENTS}
        if step.times_done:
            args["times"] = step.times_done
        if verb in ("fill", "type"):
            field = step.identities[0] if step.identities else {"secret": not step.input.sent}
            text = args.pop("text", "")
            if args.get("secret") or field["secret"] or secrets.mask(text) != text:
                return args | {"secret": True}
            if "path" in args:
                return args
            cut = {"cut": True} if len(text.encode()) > _MAX_TEXT_BYTES else {}
            return args | {"text": head(text, _MAX_TEXT_BYTES), **cut}
        if verb == "press":
            key = str(keys.parse(args["key"], step.input.on_mac))
            return {"secret": True} if step.secret_key else args | {"key": key}
        if verb == "expect":
            states = [masked_arguments(state, secrets) for state in args["states"]]
            return {"states": states} | ({"cut": True} if states != args["states"] else {})
        if verb == "click" and "modifiers" in args:
            on_mac = step.input.on_mac
            args["modifiers"] = [keys.modifier(name, on_mac) for name in args["modifiers"]]
        if verb == "drag" and step.held_seconds:
            args["hold_seconds"] = round(step.held_seconds, 3)
        if verb == "upload" and "paths" not in args:
            with contextlib.suppress(BrokerError):
                args["paths"] = [
                    self._browser.uploads.path(file_id).name for file_id in given.file_ids
                ]
        for key in ("url", "open") if verb in ("goto", "tab") else ():
            if args.get(key):
                args[key] = normalize(args[key])
        return masked_arguments(args, secrets)

    async def note_meanwhile(self, step: StepContext, reads_page: bool) -> None:
        """Records what the page has done since the last step, which is not this one's doing."""
        tab, before = step.tab, step.tab.traced
        seconds = min(_READING_SECONDS, step.deadline.remaining() / 4)
        is_private = self._browser.persons_text.may_show(tab.url)
        after = None
        if reads_page:
            after = await effects.read_page(tab, seconds, is_private, only_if_changed=True)
        tab.traced = after or before
        if not (is_private or before.is_private):
            self._meanwhile = self._writes(tab, before.read_at)
        if after and not is_private:
            self._meanwhile |= effects.page_changes(before, after, self._mask_page_text, False)
        self._began = time.monotonic()

    async def note_effects(self, seconds_left: float) -> None:
        """Adds to the last step how the page has changed, and the writes that it sent."""
        tab = self._browser.tabs.get(self._browser.current_tab)
        if not (self._is_unobserved and tab):
            return
        self._is_unobserved = False
        record, before = self._steps[-1], tab.traced
        is_private = self._is_private or self._browser.persons_text.may_show(tab.url)
        seconds = min(_READING_SECONDS, seconds_left / 2)
        after = await effects.read_page(tab, seconds, is_private, only_if_changed=False)
        tab.traced = after or before
        if self._browser.policy.network.gates_writes:
            self._note_withheld(record)
        if is_private:
            return
        record["effects"] = self._writes(tab, self._began, self._sent_input)
        if after:
            # The page may have spread a secret over several fields, where no mask finds it.
            with_values = not record["args"].get("secret")
            changes = effects.page_changes(
                before, after, self._mask_page_text, with_values, self._sent_input
            )
            record["effects"] |= changes | {"observed": True}
            if after.title and (after.title, after.document) != (before.title, before.document):
                record["caused"]["title"] = self._mask_page_text(after.title)
            if record["caused"].get("tab") == tab.number:
                record["caused"]["url"] = self._masked_url(tab)

    def _note_withheld(self, record: Json) -> None:
        """Marks a step's record if the gate has held or refused one of its writes."""
        requests = self._browser.requests_of_current_tab()
        withheld = caused_requests.writes(requests, self._began, withheld=True)
        if own := [write for write in withheld if not write.is_unprompted]:
            is_held = any(map(self._browser.writes.holds, own))
            record["caused"]["withheld"] = "held" if is_held else "refused"

    def _writes(self, tab: Tab, since: float, follows_input: bool = False) -> Json:
        """Returns the writes since that time, and the earlier ones that have now been answered."""
        requests, pending = self._browser.requests_of_current_tab(), self._browser.trace.pending
        sent = caused_requests.writes(requests, since)[:_MAX_WRITES]
        answered = [
            request
            for request in requests
            if request.id in pending and (request.status or request.finished)
        ]
        pending.difference_update(request.id for request in answered)
        pending.update(request.id for request in sent if not (request.status or request.finished))
        return {
            name: [
                effects.describe_write(write, tab.url, self._mask_page_text, since, follows_input)
                for write in writes
            ]
            for name, writes in (("writes", sent), ("answered", answered))
            if writes
        }

    async def write_read(self, request: SnapshotRequest) -> None:
        """Adds a `snapshot --as` or `--find` to the trace, for a script to end with."""
        tab, identities = await self._browser.current(), []
        if request.scope.css and not request.scope.HasField("anchor"):
            identities.append(elements.identity_by("locator", request.scope.css))
        elif request.HasField("within"):
            try:
                place = await locate(self._browser, tab, request.within)
                locator = await elements.locator_of(place, request.within)
            except BrokerError:
                # The number is that of a cut, or its element has gone since.
                return
            identities.append({"locator": locator.code, "locator_note": locator.note})
        form = DataFormat.Name(request.format).removeprefix("DATA_FORMAT_").lower()
        args = {"format": form} if request.format else {"find": self._mask_page_text(request.find)}
        self._browser.trace.note_read(
            {
                "verb": "snapshot",
                "args": masked_arguments(args, self._browser.secrets),
                "tab": tab.number,
                "elements": [self._masked_identity(identity) for identity in identities],
                "ok": True,
                "outcome": "read the page",
                "effects": {},
            }
        )

    def write(self) -> None:
        """Adds the collected records to the session's trace, and marks the last of the call."""
        if self._steps:
            self._steps[-1]["last"] = True
        for step in self._steps:
            self._browser.trace.add(step)
        self._steps.clear()
        self._is_unobserved = False
