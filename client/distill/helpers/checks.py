"""Checks that each step of a script has the effects that it had when it was recorded."""

import contextlib
import difflib
import enum
import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from types import EllipsisType
from urllib.parse import parse_qsl, unquote, urlsplit

from playwright.sync_api import Dialog, Error, Page, Request, Response, expect

WORD = re.compile(r"(\w+(?:[-:.,]\w+)*)")
READ_PAGE = r"""(kind) => {
  const found = { value: [], label: [] };
  function textOf(node, isPre) {
    if (node instanceof Text) return isPre ? node.data : node.data.replaceAll("\n", " ");
    if (!(node instanceof Element)) return "";
    const isShown = Element.prototype.checkVisibility.call(node, { opacityProperty: true, visibilityProperty: true });
    const tag = `${node.localName}`, { display } = getComputedStyle(node);
    if (!isShown && display !== "contents") return "";
    if (tag === "select") found.value.push(...[...node.selectedOptions].map(({ label }) => label));
    else if (/^(input|textarea)$/.test(tag) && !/^(password|checkbox|radio)$/.test(node.type)) found.value.push(node.value, node.value.replace(/\s+/g, " "));
    if (tag !== "form") found.label.push(node.ariaLabel ?? node.getAttribute("alt") ?? "");
    if (tag === "select" || tag === "textarea") return "";
    const moment = tag.includes("time") && node.getAttribute("datetime");
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = slotted.length ? slotted : Reflect.get(Node.prototype, "childNodes", node.shadowRoot?.host ? node.shadowRoot : node);
    const text = moment || [...children].map((child) => textOf(child, isPre || tag === "pre")).join("");
    const isBlock = (isShown && /^(div|p|li|[uo]l|t[dhr]|h\d|br|button)$/.test(tag)) || !/^(inline|contents|ruby)$/.test(display);
    return isBlock ? `\n${text}\n` : text;
  }
  const text = textOf(document.body ?? document.documentElement, false);
  return kind === "text" ? text : found[kind].join("\n");
}"""


def spellings_of(value: str) -> str:
    """Returns a regex for a value with any separators. A number keeps its sign and its point."""
    number = re.fullmatch(r"(-?)(\d+)(?:\.(\d+)|,(\d\d?))?", value)
    if number and not value.isdigit():
        sign, fraction = "[-−]" if number[1] else "", number[3] or number[4]
        return sign + number[2] + (f"[-.,]{fraction}" if fraction else "")
    return r"[\W_]*".join(re.findall(r"[^\W_]+", value))


class Like:
    """A parameter's value in a check. A page may respell it, as it does in a slug."""

    def __init__(self, value: object) -> None:
        self.text = " ".join(str(value).split())
        spelled = spellings_of(self.text)
        self.pattern = rf"[\W_]*{spelled}[\W_]*" if spelled else re.escape(self.text)


class Varying(enum.Enum):
    """A part of a check that differs in every run, with the pattern of what may stand there."""

    NUMBER = r"[\w:.,-]*\d[\w:.,-]*"
    # An id may happen to have no digit.
    ID = r"[\w:.,-]*\d[\w:.,-]*|[\w-]{4,}"
    TIME = (
        r"(?:(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w*\W+){0,2}"
        r"\d.*?|just now|an? .*? ago"
    )


# A check's text is given in pieces: literal text, `Like(value)`, a `Varying`, or `...` for any text.
Piece = str | Like | Varying | EllipsisType


class Expected:
    """The text that a check looks for. `loose` also matches it with other numbers."""

    def __init__(self, pieces: Iterable[Piece]) -> None:
        self.text, exact, loose = "", "", ""
        self.numbers: list[str] = []
        for piece in pieces:
            if not isinstance(piece, str):
                if isinstance(piece, Like):
                    source = piece.pattern
                else:
                    source = ".*?" if piece is ... else f"(?:{piece.value})"
                self.text += piece.text if isinstance(piece, Like) else "…"
                exact, loose = exact + source, loose + source
                continue
            self.text += piece
            for part in WORD.split(piece):
                source = r"\s*".join(map(re.escape, part.split(" ")))
                exact += source
                if re.search(r"\d", part):
                    self.numbers.append(part)
                    source = r"([\w:.,-]+)" if re.search(r"[^\W\d]", part) else r"(\d[\w:.,-]*)"
                loose += source
        self.exact, self.loose = re.compile(exact, re.I), re.compile(loose, re.I)


class Checks:
    """Raises AssertionError, and names the step, if one of its effects does not come.

    Words must be as they were recorded. So must numbers if `numbers_are_steady`, and otherwise a
    number that differs is only reported. `secrets` are the variables that no message may show.
    """

    def __init__(self, page: Page, numbers_are_steady: bool, secrets: Iterable[str] = ()) -> None:
        self._context = page.context
        self.numbers_are_steady = numbers_are_steady
        self._secrets = [os.environ[name] for name in secrets if os.environ.get(name)]
        self._number, self._seconds = 0, 0.0
        self._before: Counter[str] = Counter()
        # This has the status of each write: 0 until it is answered, and -1 if it failed.
        self._writes: dict[Request, int] = {}
        # These writes were sent before the step began, and those have already met a check.
        self._earlier: set[Request] = set()
        self._checked: set[Request] = set()
        # These are the texts of the step's dialogs, and whether it has opened a new document.
        self._dialogs: list[str] = []
        self._has_navigated = False
        self._context.on("request", self._on_request)
        self._context.on("response", self._on_response)
        self._context.on("requestfailed", self._on_failure)

    def _on_request(self, request: Request) -> None:
        self._has_navigated |= request.is_navigation_request()
        if request.method not in ("GET", "HEAD", "OPTIONS"):
            self._writes[request] = 0

    def _on_response(self, response: Response) -> None:
        if response.request in self._writes:
            self._writes[response.request] = response.status

    def _on_failure(self, request: Request) -> None:
        if self._writes.get(request) == 0:
            self._writes[request] = -1

    @contextlib.contextmanager
    def step(self, number: int, page: Page | None = None, seconds: float = 5) -> Iterator[None]:
        """Runs a step on `page`. One that only waits has no page, and goes on from the last."""
        self._number, self._seconds = number, seconds
        expect.set_options(timeout=1000 * seconds)
        if page:
            self._before = Counter(self._lines(page, "text"))
            self._writes = {it: got for it, got in self._writes.items() if it not in self._checked}
            self._earlier = set(self._writes)
            self._dialogs, self._has_navigated = [], False
        try:
            yield
        except (AssertionError, Error) as error:
            error.args = (self._masked(f"step {number}: {error}"),)
            raise

    def note(self, dialog: Dialog) -> Dialog:
        """Keeps a dialog's text for `shows`, and returns the dialog."""
        self._dialogs.append(" ".join(dialog.message.split()))
        return dialog

    def loaded(self, response: Response | None) -> None:
        """Checks that the server did not answer a `goto` with an error."""
        if response and response.status >= 400:
            raise AssertionError(f"the page came with the status {response.status}")

    def pause(self, page: Page, seconds: float) -> None:
        """Gives the page's own timers the time that they had in the recording."""
        page.wait_for_load_state("domcontentloaded")
        page.wait_for_timeout(1000 * seconds)

    def sent(self, *pieces: Piece, status: int | None = None, early: bool = False) -> None:
        """Checks that a write was sent, and got this status, or without one, that it succeeded.

        With `early`, it may have come before the step, unless an earlier check has counted it.
        """
        expected = Expected(pieces)

        def name_of(request: Request) -> str:
            return f"{request.method} {unquote(urlsplit(request.url).path)}"

        def eligible() -> dict[Request, int]:
            return {it: got for it, got in self._writes.items() if early or it not in self._earlier}

        def writes(accepts: Callable[[int], bool]) -> list[str]:
            return [name_of(request) for request, got in eligible().items() if accepts(got)]

        def is_wanted(got: int) -> bool:
            return 0 < got < 400 if status is None else got == status

        def describe() -> str:
            names = {0: "unanswered", -1: "failed"}
            sent = [f"{name_of(it)} {names.get(got, got)}" for it, got in eligible().items()]
            wanted = f"{expected.text} {status or 'with success'}"
            return f"it did not send `{wanted}`; it sent {', '.join(sent[-10:]) or 'nothing'}"

        limit = time.monotonic() + 30
        while time.monotonic() < limit and any(map(expected.loose.fullmatch, writes((0).__eq__))):
            self._pause()
        self._await(expected, lambda: writes(is_wanted), describe)
        self._checked.update(it for it in eligible() if expected.loose.fullmatch(name_of(it)))

    def at(self, page: Page, *pieces: Piece) -> None:
        """Checks the address: its path with any route in its fragment, or a pair of its query."""

        def parts() -> list[str]:
            url = urlsplit(page.url)
            route, _, more = url.fragment.partition("?")
            path = (url.path or "/") + (f"#{route}" if re.match("!?/", route) else "")
            return [unquote(path), *map("=".join, parse_qsl(f"{url.query}&{more}"))]

        expected = Expected(pieces)
        self._await(expected, parts, lambda: f"it led to `{parts()[0]}`, not `{expected.text}`")

    def shows(
        self,
        page: Page,
        *pieces: Piece,
        kind: str = "text",
        again: bool = False,
        early: bool = False,
    ) -> None:
        """Checks that the page has a line, or with `again`, one more of it.

        With a `kind`, it looks for a `value`, a `label`, a `title` or a `dialog` instead. With
        `early`, the line may have come before the step.
        """
        if not (expected := Expected(pieces)).text.strip():
            return
        opens = {piece for piece in pieces if not isinstance(piece, str | Like)}

        def candidates() -> list[str]:
            # A line that was there before the step is no evidence, unless it is the very one. A new
            # page may show the same time as the last.
            lines = Counter(self._lines(page, kind))
            is_literal = not again and opens <= ({Varying.TIME} if self._has_navigated else set())
            same = filter(expected.exact.fullmatch, lines) if is_literal else ()
            return [*(lines | self._before)] if early else [*same, *(lines - self._before)]

        def describe() -> str:
            lines = self._lines(page, kind)
            found = difflib.get_close_matches(expected.text, lines, 1, 0.5) + candidates()
            shown = " and ".join(f"`{line[:160]}`" for line in [*dict.fromkeys(found)][:3])
            return f"the page does not show `{expected.text}`; it shows {shown or 'nothing new'}"

        self._await(expected, candidates, describe)

    def lacks(self, page: Page, *pieces: Piece) -> None:
        """Checks that a line has gone from the page."""
        expected, deadline = Expected(pieces), time.monotonic() + self._seconds
        while any(map(expected.exact.fullmatch, self._lines(page, "text"))):
            if time.monotonic() > deadline:
                raise AssertionError(f"the page still shows `{expected.text}`")
            self._pause()

    def _await(
        self, expected: Expected, read: Callable[[], list[str]], describe: Callable[[], str]
    ) -> None:
        """Waits until `read` gives the expected text, or raises with what `describe` says."""
        deadline = time.monotonic() + self._seconds
        # These are the matches with other numbers, and when each was first seen.
        others: dict[tuple[str, ...], float] = {}
        while not any(map(expected.exact.fullmatch, texts := read())):
            now = time.monotonic()
            found = [match.groups() for match in map(expected.loose.fullmatch, texts) if match]
            if found:
                others.setdefault(found[0], now)
            has_waited = bool(others) and now > min(others.values()) + 1
            # A number that keeps changing by itself is a ticker's, and was never steady.
            is_ticking = len(others) > 2 and now > deadline
            if (has_waited and not self.numbers_are_steady) or is_ticking:
                return self._report_numbers(expected, [*others][-1])
            if now > deadline and (self.numbers_are_steady or not others):
                raise AssertionError(describe())
            self._pause()

    def _report_numbers(self, expected: Expected, found: tuple[str, ...]) -> None:
        for recorded, number in zip(expected.numbers, found, strict=True):
            if recorded != number:
                note = f"step {self._number}: `{expected.text}` now has {number} for {recorded}"
                print(note, file=sys.stderr)
                # `distill --verify` learns from this file which numbers vary.
                if path := os.environ.get("BROWSERD_VARIED"):
                    with open(path, "a", encoding="utf-8") as file:
                        print(json.dumps([self._number, recorded]), file=file)

    def _lines(self, page: Page, kind: str) -> list[str]:
        if kind == "dialog":
            return [*map(self._masked, self._dialogs)]
        text = ""
        for frame in [page.main_frame] if kind == "title" else page.frames:
            with contextlib.suppress(Error):
                if frame.url:
                    text += frame.title() if kind == "title" else frame.evaluate(READ_PAGE, kind)
                    text += "\n"
        return [" ".join(line.split()) for line in self._masked(text).split("\n") if line.strip()]

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def _pause(self) -> None:
        """Lets a moment pass in the browser, since Playwright hands over events only in a call."""
        with contextlib.suppress(Error):
            self._context.pages[-1].evaluate("new Promise((done) => setTimeout(done, 50))")
