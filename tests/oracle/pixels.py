"""Judges the text of `snapshot --all`, and the order of its lines, by screenshots.

ink.py measures what each text paints. Each deliberate exception is one function here.
"""

import bisect
import itertools
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from . import ink
from .agreement import Difference
from .ink import MAX_FAINT_CONTRAST, overlap

MIN_HEIGHT = 4
_ELEMENT = re.compile(r"\*?(?<!\\)\[\d+\]<[\w-]+((?:(?!(?<!\\)\[\d+\]<).)*?) />")
_STATES = re.compile(r'((?:"(?:\\.|[^"\\])*"|[^">])*)>(.*)')
_IMAGE = re.compile(r"\(image: ((?:[^()]|\([^()]*\))*)\)")


@dataclass
class Findings:
    checked: Counter = field(default_factory=Counter)
    # How often each named rule decided a case.
    exceptions: Counter = field(default_factory=Counter)
    faults: list[Difference] = field(default_factory=list)

    def check(self, measure, problem):
        self.checked[measure] += 1
        if problem:
            self.faults.append(Difference(measure, problem))


class Verdict(Enum):
    READ = "visible texts read"
    UNREAD = "unseen texts left out"
    EITHER = "either"


def _words(text):
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def _letters(text):
    return "".join(_words(text))


class Snapshot:
    """The top document's lines, with the ordinary text apart from the names and values."""

    def __init__(self, text):
        self.has_scroll_note = False
        self._ordinary, self._named, lines = [], [], []
        in_frame = False
        for line in text.partition("[Start of page]\n")[2].splitlines():
            if (in_frame and line.startswith("  ")) or line == "[End of page]":
                continue
            in_frame = bool(re.search(r"(?<!\\)\[\d+\]<iframe", line))
            if re.match(r"(· )*… ", line):
                self.has_scroll_note |= "scroll" in line.lower()
            else:
                lines.append(self._take(line))
        self._ends = list(itertools.accumulate(map(len, lines)))
        self.letters = "".join(lines)
        self.ordinary = " ".join(_words(" ".join(self._ordinary)))
        self.named = _letters("".join(self._named))

    def _take(self, line):
        """Gives the line's letters, less those of the grammar."""
        parts = _ELEMENT.split(line)
        for index in range(1, len(parts), 2):
            states, name = _STATES.match(parts[index]).groups()
            values = re.findall(r'"((?:\\.|[^"\\])*)"', states)
            parts[index] = " ".join([*values, name]).replace("\\n", " ")
        plain = " ".join(parts[::2])
        self._named += parts[1::2] + _IMAGE.findall(plain)
        self._ordinary.append(_IMAGE.sub(" ", plain))
        return _letters("".join(parts))

    def line_of(self, letters):
        """The index of the line that has these letters, or None unless they occur just once."""
        if self.letters.count(letters) != 1:
            return None
        return bisect.bisect_right(self._ends, self.letters.index(letters))


@dataclass
class Context:
    snapshot: Snapshot
    visible_rows: set


def _height(text):
    return max((bottom - top for _, top, _, bottom in text.rects), default=0)


def _best_ink(text):
    return max(text.ink, text.uncovered_ink)


def _is_legible(text):
    return text.ink.contrast > MAX_FAINT_CONTRAST and _height(text) >= MIN_HEIGHT


def changed_meanwhile(text, context):
    """The page rewrote or removed the text while the screenshots were taken."""
    return text.has_changed and Verdict.EITHER


def inert(text, context):
    """Inert parts are not read."""
    return text.is_inert and Verdict.UNREAD


def behind_modal(text, context):
    """The page behind a modal is not read. What is drawn above the modal is."""
    is_behind = text.is_under_backdrop and text.is_outside_dialog
    return (is_behind or text.is_outside_native_modal) and Verdict.UNREAD


def behind_possible_modal(text, context):
    """A backdrop with no dialog, or a modal with no backdrop, may or may not hide the page."""
    is_beside = text.is_outside_aria_modal and text.overlay is None and not text.absolutes
    return (text.is_under_backdrop or is_beside) and _best_ink(text).contrast and Verdict.EITHER


def held_by_canvas(text, context):
    """What a canvas holds for screen readers may be read. No pixel can say which part is meant."""
    return text.is_in_canvas and Verdict.EITHER


def over_canvas(text, context):
    """A text over a canvas is read, since it stands for what the canvas has painted."""
    applies = text.is_over_canvas and text.is_styled_visible and not _is_legible(text)
    return applies and _height(text) >= MIN_HEIGHT and Verdict.READ


def cell_clipped_sideways(text, context):
    """The cells of a visible table row are read even if they are clipped sideways."""
    applies = text.is_clipped_sideways and text.row in context.visible_rows
    return applies and text.is_styled_visible and not _is_legible(text) and Verdict.READ


def fades_in_on_scrolling(text, context):
    """A cut that mentions scrolling stands for a block that appears only when it is scrolled to."""
    appeared = _is_legible(text) and not text.is_styled_visible
    return appeared and context.snapshot.has_scroll_note and Verdict.EITHER


def line_number(text, context):
    """The numbers in a code editor's gutter may be left out."""
    return text.is_in_gutter and text.data.strip().isdigit() and Verdict.EITHER


def tiny(text, context):
    """A text under 4 px high is unseen, though it changes a pixel."""
    return _best_ink(text).contrast and _height(text) < MIN_HEIGHT and Verdict.UNREAD


def at_a_threshold(text, context):
    """Antialiasing and rounding leave a measurement this close to a limit undecided."""
    best = _best_ink(text)
    is_nearly_faint = MAX_FAINT_CONTRAST - 2 <= best.contrast <= MAX_FAINT_CONTRAST + 1
    is_nearly_tiny = _height(text) < MIN_HEIGHT + 1 or best.extent < MIN_HEIGHT - 1
    is_undecided = is_nearly_faint or (best.contrast > MAX_FAINT_CONTRAST and is_nearly_tiny)
    return is_undecided and Verdict.EITHER


def faint(text, context):
    """A text within 10/255 of its backdrop on every channel is unseen, though it changes a pixel."""
    return 0 < _best_ink(text).contrast <= MAX_FAINT_CONTRAST and Verdict.UNREAD


def covered(text, context):
    """A text that is merely covered by another element is still read."""
    return text.ink.contrast <= MAX_FAINT_CONTRAST < text.uncovered_ink.contrast and Verdict.READ


def name_or_value(text, context):
    """Names and values of controls, and descriptions of images, are not ordinary text."""
    return _letters(text.data) in context.snapshot.named


def partly_visible(text, context):
    """A text that is partly visible is read whole, so one changed pixel requires all its words."""
    return text.is_partly_clipped and _is_legible(text) and Verdict.READ


def ruby_reading(text):
    """A ruby reading comes at the end of its line, though it is drawn above it."""
    return text.is_ruby_reading


# The first rule that applies decides.
RULES = [
    changed_meanwhile,
    inert,
    behind_modal,
    behind_possible_modal,
    held_by_canvas,
    over_canvas,
    cell_clipped_sideways,
    fades_in_on_scrolling,
    line_number,
    tiny,
    at_a_threshold,
    faint,
    covered,
    partly_visible,
]


def _decide(text, context):
    """Gives the verdict, and the name of the rule that gave it, if one did."""
    for rule in RULES:
        if verdict := rule(text, context):
            return verdict, rule.__name__
    return Verdict.READ if text.ink.contrast else Verdict.UNREAD, ""


def _describe(text):
    evidence = f"contrast {text.ink.contrast}, {_height(text):.0f} px high"
    if text.rects:
        evidence += f", at {text.rects[0][0]:.0f},{text.rects[0][1]:.0f}"
    if text.rule:
        evidence += f", {text.rule}"
    return f"{text.data.strip()[:60]!r} ({evidence}) in {''.join(reversed(text.where))}"


def _check_visible(texts, snapshot, findings):
    """Each occurrence of a word in the snapshot serves only one text."""
    used = Counter()
    # Texts that are there whole go first, so that a shortage is blamed on one that is not.
    for text in sorted(texts, key=lambda one: _letters(one.data) not in snapshot.letters):
        words = Counter(_words(text.data))
        used += words
        lacking = [word for word in words if used[word] > snapshot.letters.count(word)]
        findings.check(Verdict.READ.value, lacking and f"lacks {lacking[:3]} of {_describe(text)}")


def _check_unseen(texts, readable, context, findings):
    """An unseen text has leaked if each of its words is printed more often than others explain."""
    ordinary = context.snapshot.ordinary
    for text in texts:
        has_leaked = all(ordinary.count(word) > readable.count(word) for word in _words(text.data))
        findings.check(Verdict.UNREAD.value, has_leaked and f"has {_describe(text)}")
        if not has_leaked and name_or_value(text, context):
            findings.exceptions[name_or_value.__name__] += 1


def _generated_text(devtools):
    """What style sheets draw is in no text node, and so is not judged, but it explains words."""
    captured = devtools("DOMSnapshot.captureSnapshot", computedStyles=[])
    document = captured["documents"][0]
    pseudo = set(document["nodes"]["pseudoType"]["index"])
    drawn = zip(document["layout"]["nodeIndex"], document["layout"]["text"], strict=True)
    return " ".join(
        captured["strings"][text] for node, text in drawn if node in pseudo and text >= 0
    )


def _bounds(text):
    lefts, tops, rights, bottoms = zip(*text.rects, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _layers(texts):
    """Groups texts by overlay. An absolute box is an overlay if it lies over a text outside it."""
    boxes = {one["id"]: one["box"] for text in texts for one in text.absolutes}
    floating = {
        box_id
        for box_id, box in boxes.items()
        for text in texts
        if overlap(box, text.bounds, -2) and all(one["id"] != box_id for one in text.absolutes)
    }
    layers = {}
    for text in texts:
        inner = next((one["id"] for one in text.absolutes if one["id"] in floating), None)
        layers.setdefault((text.overlay, inner), []).append(text)
    return layers.values()


def _is_above(first, second):
    """A text in a pane that the other is not in may be scrolled anywhere, so the pane stands for it."""
    upper, lower = (
        next((pane["box"] for pane in one.panes if pane not in other.panes), one.bounds)
        for one, other in ((first, second), (second, first))
    )
    return upper[3] <= lower[1] + 0.5 and min(upper[2], lower[2]) - max(upper[0], lower[0]) > 1


def _check_order(texts, everything, snapshot, findings):
    """Only a text that occurs once, on the page and in the snapshot, can be placed."""
    for text in texts:
        letters = _letters(text.data)
        text.bounds = _bounds(text)
        text.line = snapshot.line_of(letters) if everything.count(letters) == 1 else None
        if ruby_reading(text):
            findings.exceptions[ruby_reading.__name__] += 1
            text.line = None
    for layer in _layers(texts):
        placed = [text for text in layer if text.line is not None]
        for text in placed:
            earlier = (one for one in placed if one.line < text.line)
            lower = next((one for one in earlier if _is_above(text, one)), None)
            problem = (
                lower and f"{_describe(text)} comes after {lower.data.strip()[:60]!r} below it"
            )
            findings.check("texts in order", problem)


def judge(devtools, texts, snapshot_text):
    """`texts` are those that `ink.measure` gave. Each gets its `verdict` and its `rule`."""
    snapshot, findings = Snapshot(snapshot_text), Findings()
    texts = [text for text in texts if _words(text.data)]
    context = Context(snapshot, {text.row for text in texts if _is_legible(text)})
    for text in texts:
        text.verdict, text.rule = _decide(text, context)
    findings.exceptions.update(text.rule for text in texts if text.rule)
    visible = [text for text in texts if text.verdict is Verdict.READ]
    unseen = [text for text in texts if text.verdict is Verdict.UNREAD]
    readable = "".join(text.data for text in texts if text.verdict is not Verdict.UNREAD)
    _check_visible(visible, snapshot, findings)
    _check_unseen(unseen, _letters(readable + _generated_text(devtools)), context, findings)
    everything = _letters("".join(text.data for text in texts))
    _check_order([text for text in visible if _is_legible(text)], everything, snapshot, findings)
    return findings


def compare(devtools, snapshot_text):
    """`snapshot_text` is what `snapshot --all` has just printed for the page in the tab."""
    return judge(devtools, ink.measure(devtools), snapshot_text)
