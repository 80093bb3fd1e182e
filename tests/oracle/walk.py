"""Takes random steps on a page, and checks each reply against what the browser shows and was sent.

- The last snapshot, with the reply's changes, is a fresh snapshot.
- After "no change seen", the pixels are the same, apart from tickers, the focus and the hover.
- After "ok" for a click or a key, the page has had a trusted event, on that element for a click.
- After a reply that names nothing as pending, the text of a page that was at rest stays as it is.
- After "Nothing was done", it has had no press, key or input.
"""

import base64
import contextlib
import io
import re
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field

from PIL import Image, ImageChops, ImageDraw

from .devtools import DevToolsError

_WORLD = "oracle"
_RECORD = """globalThis.heard ??= (() => {
  globalThis.roots = new Set();
  globalThis.watch = (root) => {
    if (roots.has(root)) return;
    roots.add(root);
    for (const type of ["pointerdown", "keydown", "beforeinput", "input"]) {
      root.addEventListener(type, (event) => event.isTrusted && heard.push({type, path: event.composedPath(), x: event.x, y: event.y}), true);
    }
    new MutationObserver((records) => {
      if (records.some(({target}) => target !== document.documentElement && !/^Ticker/.test(target.textContent))) globalThis.changedAt = Date.now();
    }).observe(root, {subtree: true, childList: true, attributes: true, characterData: true});
  };
  watch(document);
  return [];
})(); heard.length = 0"""
# A field's bubble goes with its focus, so one that may have a bubble counts as restless.
# The boxes of the ticker, and of what has the focus or is under the pointer, short of a whole panel.
_STATE = """(() => {
  const deep = (root, selector) => [...root.querySelectorAll(selector)].flatMap((el) => [el, ...el.shadowRoot ? deep(el.shadowRoot, selector) : []]);
  const lit = [...globalThis.roots ?? [document]].flatMap((root) => deep(root, ":hover, :focus-within, html > footer")).flatMap((el) => [el, ...el.labels ?? []]);
  const boxes = lit.map((el) => [el, el.getBoundingClientRect()]).filter(([el, box]) => box.height < 130 || el.matches(":focus, footer"));
  return {boxes: boxes.map(([, box]) => [box.left, box.top, box.right, box.bottom]), scroll: [scrollX, scrollY],
    heard: globalThis.heard?.map(({type}) => type) ?? null, changedAt: globalThis.changedAt ?? 0,
    restless: lit.some((el) => el.matches(":focus:user-invalid")) || [...globalThis.roots ?? [document]].some((root) => root.getAnimations().some((one) => one.playState === "running"))};
})()"""
_PRESSED = """function () {
  const box = (this.matches("input") ? this.parentElement?.parentElement ?? this : this).getBoundingClientRect();
  const hidden = this.getRootNode().mode === "closed" || this.matches("input, select, textarea");
  const within = ({x, y}) => x >= box.left - 20 && x <= box.right + 20 && y >= box.top - 20 && y <= box.bottom + 20;
  return heard.some((one) => one.type === "pointerdown" && ([this, ...this.labels ?? []].some((el) => one.path.includes(el)) || (hidden && within(one))))
    || (hidden && !this.isConnected);
}"""
_TYPED = {"input", "textarea", "combobox", "editor", "number", "password"}
_TICKED = {"checkbox", "radio", "switch"}
_HOLDERS = {"table", "nav", "form", "region", "dialog", "pane", "listbox", "iframe", "file"}
_KEYS = ("Enter", "Escape", "Tab", "ArrowDown", "ArrowRight", "Space", "x")
_PADDING = 24
# The edge of a circle differs by up to about 31 of 255 when Chromium draws its layer again.
_ANTIALIASING = 36
_HEADER = re.compile(r"<(?:listbox|dialog|region|form|nav|pane)\b[^>]*>[^<]* />")
# A page that changes by itself this soon before or after a step is taken to be a ticker.
_TICKER_MS = 400


@dataclass
class Walked:
    # How many times each check was made, or could not be.
    tally: Counter = field(default_factory=Counter)
    untrue: list[str] = field(default_factory=list)


def _plain(line):
    line = re.sub(r" (?:above|below|left|right)=[\d.]+", "", line)
    return re.sub(r"\*?(?<!\\)\[\d+\]<", "<", line).replace(" focused", "").strip()


def _lines(text):
    lines = [_plain(line) for line in text.splitlines()[1:]]
    noise = r"<sys>|\[(Start|End) of page\]$|Tick(er|s:) \d+$"
    return [line for line in lines if not re.match(noise, line)]


def _stateless(line):
    return re.sub(r'<[\w-]+(?: [\w-]+(?:=(?:"(?:\\.|[^"])*"|[^ >]+))?)*>', "<>", line)


def _unreported(known, before, after, reply, acted_on_a_field):
    """`known` are all the lines of this page so far: when a modal closes, they are back."""
    said = reply["text"]
    changes = [(one["kind"], _plain(one["text"])) for one in reply.get("changes", [])]
    if "snapshot" in reply:
        return ""
    shown = [text for kind, text in changes if kind.endswith(("ADDED", "UNPROMPTED"))]
    shown = [text for text in shown if not re.match(r"Tick(er|s:) \d+$|\(gone\)", text)]
    for line in shown:
        if line not in after and "…" not in line:
            return f"it gave a line that is not there: {line}"
    is_cut = any(kind.endswith("CUT") for kind, _ in changes)
    modal = "- dialog" in said or any("<dialog" in line for line in shown)
    came = Counter(after) - Counter(before) - Counter(shown)
    # The line that only heads a container goes without saying, along with what it held.
    went = Counter(line for line in before if not _HEADER.fullmatch(line)) - Counter(after)
    for line in came:
        # A field's new state is in the outcome.
        restated = acted_on_a_field and _stateless(line) in map(_stateless, before)
        if not (restated or is_cut or (modal and line in known) or "…" in said):
            return f"it left out a new line: {line}"
    if went.total() > len(changes) + came.total() and not (is_cut or modal):
        return f"it left out that these went: {list(went)[:3]}"
    return ""


class Walker:
    """`run` takes the arguments of `session`, and gives the JSON that the command printed."""

    def __init__(self, run, devtools, chance, walked, late_ms=0):
        """`late_ms` is how long it watches for a late change after each reply."""
        self._late_ms = late_ms
        self._run, self._tab, self._chance, self._walked = run, devtools, chance, walked
        self._replied_at = 0

    def _picture(self):
        shot = self._tab("Page.captureScreenshot", optimizeForSpeed=True)["data"]
        return Image.open(io.BytesIO(base64.b64decode(shot))).convert("RGB")

    def _states(self):
        frames = self._tab.frames()
        return [
            self._tab.evaluate(one, _WORLD, _STATE, returnByValue=True)["value"] for one in frames
        ]

    def _watch_shadow_roots(self):
        """Those that a variant has put the page in. From outside, a closed one tells nothing."""
        top = self._tab("DOM.getDocument", depth=4, pierce=True)["root"]
        context = self._tab(
            "Page.createIsolatedWorld", frameId=self._tab.frames()[0], worldName=_WORLD
        )
        nodes = [top]
        for node in nodes:
            nodes += node.get("children", [])
            for root in node.get("shadowRoots", []):
                if root["shadowRootType"] != "user-agent":
                    found = self._tab(
                        "DOM.resolveNode", backendNodeId=root["backendNodeId"], **context
                    )
                    call = {
                        "objectId": found["object"]["objectId"],
                        "functionDeclaration": "function () { watch(this) }",
                    }
                    self._tab("Runtime.callFunctionOn", **call)
        self._tab("DOM.disable")

    def _find(self, number):
        for frame in self._tab.frames():
            self._tab.evaluate(frame, _WORLD, _RECORD)
        self._watch_shadow_roots()
        nodes = (
            (frame, self._tab.numbered_nodes(frame).get(number)) for frame in self._tab.frames()
        )
        return next(((frame, node) for frame, node in nodes if node), (None, None))

    def _was_pressed(self, frame, node):
        context = self._tab("Page.createIsolatedWorld", frameId=frame, worldName=_WORLD)
        handle = self._tab("DOM.resolveNode", backendNodeId=node, **context)["object"]["objectId"]
        call = {"objectId": handle, "functionDeclaration": _PRESSED, "returnByValue": True}
        return self._tab("Runtime.callFunctionOn", **call)["result"]["value"]

    def _choose(self, elements):
        chance = self._chance
        usable = [one for one in elements if one["kind"] not in _HOLDERS]
        # Links far outnumber the rest, and mostly lead away.
        usable = [one for one in usable if one["kind"] != "a" or chance.random() < 0.1] or usable
        if not usable or chance.random() < 0.12:
            return None, ["press", chance.choice(_KEYS)]
        one = chance.choice(usable)
        kind, number = one["kind"], str(one["number"])
        if kind in _TYPED and chance.random() < 0.7:
            return one, [
                chance.choice(["fill", "type"]),
                number,
                chance.choice(["Ada", "12", "li"]),
            ]
        if kind in _TICKED and chance.random() < 0.5:
            return one, [chance.choice(["check", "uncheck"]), number]
        if kind == "select":
            return one, [
                "select",
                number,
                chance.choice(one["states"]["options"].split("|")) or "-",
            ]
        return one, [chance.choice(["click"] * 6 + ["hover"]), number]

    def _changed_pixels(self, picture, before, after):
        changed = ImageChops.difference(picture, later := self._picture()).convert("L")
        for left, top, right, bottom in (box for one in before + after for box in one["boxes"]):
            area = left - _PADDING, top - _PADDING, right + _PADDING, bottom + _PADDING
            ImageDraw.Draw(changed).rectangle(area, fill=0)
        if not (area := changed.point(lambda level: 255 * (level > _ANTIALIASING)).getbbox()):
            return ""
        with tempfile.NamedTemporaryFile(suffix=".png", delete=False) as film:
            picture.save(film, save_all=True, append_images=[later])
        return f"{area}, as the two frames of {film.name} show"

    def _step(self, page, known):
        """Gives the fresh snapshot, or None if the page has been left."""
        element, words = self._choose(page["snapshot"].get("elements", []))
        frame, node = self._find(element and element["number"])
        if node:
            with contextlib.suppress(DevToolsError):
                self._tab("DOM.scrollIntoViewIfNeeded", backendNodeId=node)
                page = self._run("snapshot", "--all")
        before = self._states()
        picture = self._picture() if words[0] in ("click", "press", "hover") else None
        began_at = time.time() * 1000
        reply = self._run("act", *words)
        previous_reply, replied_at = self._replied_at, time.time() * 1000
        self._replied_at = replied_at
        tally, said = self._walked.tally, reply.get("text", "")
        kinds = {event["kind"].removeprefix("EVENT_KIND_") for event in reply.get("events", [])}
        if "DIALOG" in kinds:
            self._run("act", "dialog", "dismiss")
        if "TAB_OPENED" in kinds:
            self._run("act", "tab", "close")
        if kinds & {"DIALOG", "TAB_OPENED", "NAVIGATED", "RECOVERED"}:
            tally["left the page, and so not checked"] += 1
            return None
        checked = []

        def check(name, problem):
            tally[name] += 1
            tally["steps"] += not checked
            checked.append(name)
            if problem:
                where = page["snapshot"]["url"]
                error = reply.get("error", {}).get("message", "")
                self._walked.untrue.append(f"{where}: act {words}: {problem}\n{said[:3000]}{error}")

        after = self._states()
        heard = [kind for state in after for kind in state["heard"] or []]
        # What happens in another process, or in a frame that has only just come, is not heard.
        audible = (node or not element) and all(one["heard"] is not None for one in after)
        if "Nothing was done" in reply.get("error", {}).get("message", "") and audible:
            check("refusals", heard and f"the page had {heard}")
        elif "error" not in reply and words[0] == "click" and audible:
            elsewhere = reply["outcomes"][0].get("used_twin") or "screen reader" in said
            check("clicks", not (elsewhere or self._was_pressed(frame, node)) and "it had no press")
        elif "error" not in reply and words[0] == "press" and "<iframe" not in page["text"]:
            check("keys", "keydown" not in heard and "the page had no key")
        still = [one["scroll"] for one in before] == [one["scroll"] for one in after]
        quiet = not any(one["restless"] for one in before) and "PENDING" not in kinds
        if (
            "no change seen" in said
            and still
            and quiet
            and audible
            and "<iframe" not in page["text"][90:]
        ):
            area = self._changed_pixels(picture, before, after)
            time.sleep(_TICKER_MS / 1000 * bool(area))
            late = any(one["changedAt"] > replied_at for one in self._states())
            early = any(
                one["changedAt"] > max(previous_reply, began_at - _TICKER_MS) for one in before
            )
            check("pictures", area and not (late or early) and f"the pixels changed in {area}")
        fresh = self._run("snapshot", "--all")
        old, new = _lines(page["text"]), _lines(fresh["text"])
        known.update(old)
        has_changed = any(one["changedAt"] > replied_at for one in self._states())
        if self._late_ms and "PENDING" not in kinds and "error" not in reply:
            time.sleep(max(0, replied_at + self._late_ms - time.time() * 1000) / 1000)
            later = self._run("snapshot", "--all")
            was_at_rest = not any(
                one["changedAt"] > max(previous_reply, began_at - _TICKER_MS) for one in before
            )
            if was_at_rest:
                came = list(Counter(_lines(later["text"])) - Counter(new))
                check("late changes", came and f"these came late, with no warning: {came[:3]}")
            fresh = later
        if "PENDING" in kinds or has_changed:
            tally["changed again after the reply"] += 1
        elif "error" not in reply or reply.get("changes"):
            on_a_field = words[0] in ("fill", "type", "check", "uncheck", "select")
            check("changes", _unreported(known, old, new, reply, on_a_field))
        return fresh

    def walk(self, url, steps):
        page, known = None, set()
        for _ in range(steps):
            if not page:
                if "beforeunload" in self._run("act", "goto", url, "--quiet").get("text", ""):
                    self._run("act", "dialog", "accept")
                page, known = self._run("snapshot", "--all"), set()
            try:
                page = self._step(page, known)
            except DevToolsError:
                self._walked.tally["cut short by a frame that went"] += 1
                page = None
