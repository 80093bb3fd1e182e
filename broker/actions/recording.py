"""Makes the trace's record of each step of a call."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict

from browserd.v1 import act_pb2, event_pb2
from browserd.v1.act_pb2 import ActResponse, Step

from ..cdp.connection import Json
from ..errors import BrokerError
from ..page.grammar import head
from ..page.secrets import Secrets
from ..page.tab import Tab
from . import keys
from .acting import Acting, Done, bystander
from .urls import normalize

_MOST_TEXT_BYTES = 64 << 10
_MOST_LINES = 80
_TAG = r'\[\d+\]<(?:"(?:[^"\\]|\\.)*"|[^">])*>'
# An element with no * was there before, so its name is no news.
_MARKUP = re.compile(rf"\*{_TAG}|{_TAG}.*? />| />|\||^[#!]+ ")
_ELEMENTS = ("target", "source", "onto", "within", "to", "number", "css", "file_ids")


def scrubbed(args: Json, secrets: Secrets) -> Json:
    """With `cut`, if they can no longer be replayed."""
    texts = {
        key: head(secrets.scrub_sent(value), _MOST_TEXT_BYTES)
        for key, value in args.items()
        if isinstance(value, str)
    }
    return args | texts | ({"cut": True} if args | texts != args else {})


class Recording:
    def __init__(self, acting: Acting) -> None:
        self._acting = acting
        self._shared = acting.shared
        self._steps: list[Json] = []

    def _url(self, tab: Tab) -> str:
        return self._shared.secrets.scrub_sent(tab.url)[:2000]

    def _masked(self, identity: Json) -> Json:
        mask = self._shared.secrets.mask
        return {
            key: mask(one) if isinstance(one, str) else one for key, one in identity.items() if one
        }

    @contextlib.contextmanager
    def step(self, step: Step, done: list[Done]) -> Iterator[None]:
        """The block appends to `done` if the step is performed."""
        verb = step.WhichOneof("verb") or ""
        with self.other(verb, {}, done) as record:
            try:
                yield
            finally:
                record["args"] = self._arguments(verb, getattr(step, verb))

    @contextlib.contextmanager
    def other(self, verb: str, args: Json, done: list[Done]) -> Iterator[Json]:
        acting, shared = self._acting, self._shared
        tab, tabs_before = acting.tab, set(acting.browser.tabs)
        began, count, downloads = time.monotonic(), len(done), shared.downloads.begun
        documents, dialog = tab.documents, shared.dialog
        identities = acting.identities = []
        record: Json = {"verb": verb, "args": args, "tab": tab.number, "url": self._url(tab)}
        failure = "the caller left, or time ran out"
        try:
            yield record
        except BrokerError as error:
            failure = error.reason
            raise
        finally:
            now = acting.browser.tabs.get(shared.current_tab, tab)
            caused = {
                "tab": now.number,
                "url": self._url(now),
                "navigated": now is tab and tab.documents != documents,
                "opened": sorted(set(acting.browser.tabs) - tabs_before),
                "closed": sorted(tabs_before - set(acting.browser.tabs)),
                "dialog": shared.dialog.type
                if shared.dialog and shared.dialog is not dialog
                else "",
                "download": shared.downloads.begun > downloads,
            }
            ok = len(done) > count
            record |= {
                "elements": [self._masked(one) for one in identities],
                "ok": ok,
                "outcome": shared.secrets.mask(done[count].text) if ok else f"{verb}: {failure}",
                "caused": {key: value for key, value in caused.items() if value},
                "ms": round((time.monotonic() - began) * 1000),
            }
            self._steps.append(record)

    def _arguments(self, verb: str, given: Any) -> Json:
        """Text is kept only once it is known to be no secret."""
        acting, secrets = self._acting, self._shared.secrets
        args = MessageToDict(given, preserving_proto_field_name=True)
        args = {key: value for key, value in args.items() if key not in _ELEMENTS}
        if verb in ("fill", "type"):
            field = acting.identities[0] if acting.identities else {"secret": True}
            text = args.pop("text", "")
            if args.get("secret") or field["secret"] or secrets.mask(text) != text:
                return args | {"secret": True}
            cut = {"cut": True} if len(text.encode()) > _MOST_TEXT_BYTES else {}
            return args | {"text": head(text, _MOST_TEXT_BYTES), **cut}
        if verb == "press":
            return {"secret": True} if acting.secret_key else {"key": str(keys.parse(args["key"]))}
        if verb == "click" and "modifiers" in args:
            args["modifiers"] = [keys.modifier(name) for name in args["modifiers"]]
        if verb == "upload" and "paths" not in args:
            with contextlib.suppress(BrokerError):
                args["paths"] = [self._shared.uploads.path(one).name for one in given.file_ids]
        for key in ("url", "open") if verb in ("goto", "tab") else ():
            if args.get(key):
                args[key] = normalize(args[key])
        return scrubbed(args, secrets)

    async def note_page(self, reply: ActResponse) -> None:
        """Adds what the page shows now to the last step. `reply` is what has been read of it."""
        if not self._steps or not self._steps[-1]["ok"] or self._shared.dialog:
            return
        caused, mask = self._steps[-1]["caused"], self._shared.secrets.scrub
        titles = [
            e.facts["title"]
            for e in self._shared.journal.waiting()
            if e.kind == event_pb2.EVENT_KIND_TITLE_CHANGED
        ]
        if title := reply.snapshot.title or "".join(titles[-1:]):
            caused["title"] = mask(title)[:200]
        added = [one.text for one in reply.changes if one.kind == act_pb2.CHANGE_KIND_ADDED]
        lines = [piece.strip() for line in added[:_MOST_LINES] for piece in _MARKUP.split(line)]
        is_new = reply.HasField("snapshot")
        if is_new or any(lines):
            main = self._acting.frames()[0]
            if texts := await bystander(main.call("shownTexts", None if is_new else lines), 1):
                caused["text"] = [text for text in texts if mask(text) == text]

    def write(self) -> None:
        for step in self._steps:
            self._shared.trace.add(step)
        self._steps.clear()
