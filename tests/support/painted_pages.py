"""Seeded pages that hide text, seem to hide it, reorder it, and draw toggles by style alone.

The ways are nested and mixed at random, so nothing here knows what is visible. Every word is unique.
"""

import itertools
import random

_STYLE = """<style>
body { font: 16px/1.4 sans-serif; margin: 12px 40px } section { margin: 8px 0; width: 720px }
.plate, .veil { position: relative; isolation: isolate }
.plate::before, .veil::after { content: ""; position: absolute; inset: 0; background: var(--fill) }
.plate::before { z-index: -1 }
.toggle { display: inline-block; cursor: pointer; padding: 4px 8px; border: 2px solid #999; font: inherit; background: #eee; color: #000 }
.toggle i { display: inline-block; width: 28px; height: 14px; background: #bbb; margin-right: 6px }
.toggle i::after { content: ""; display: block; width: 14px; height: 14px; background: #555 }
%s
</style>"""
_TOGGLE_LOOKS = [
    " { background: #036; color: #fff }",
    " { border-color: #c00 }",
    " { box-shadow: inset 0 -4px #06c }",
    " { opacity: .5 }",
    " i { background: #2a4 }",
    " i::after { transform: translateX(14px) }",
    " i::after { margin-left: 14px; transition: margin .1s }",
    " i::after { visibility: hidden }",
]
# Each entry is a style, in which `|` separates choices for what follows the last colon.
_COLOURS = [
    "color: #fff|#fdfdfd|#000|#111|#ccc|#036|transparent|oklch(1 0 0)|rgb(0 0 0 / .02)|rgb(0 0 0 / .5)",
    "background: #fff|#000|#036|rgb(0 0 0 / .5)|linear-gradient(#024, #046)",
    "background: #036; color: #fff|#036|#013467",
    "background: #000; color: #fff|#000|#030303",
    "-webkit-text-fill-color: transparent|#fff|#c00",
    "color-scheme: dark; background: Canvas; color: CanvasText|Canvas|#fff",
    "opacity: 0|.01|.15|.15|.6",
    "filter: opacity(0)|opacity(.15)|opacity(.6)|invert(1)|brightness(0)|grayscale(1)|blur(1px)",
    "visibility: hidden|visible",
]
_EFFECTS = [
    "background: linear-gradient(90deg, #c00, #00c); background-clip: text; color: transparent",
    "background: #063; background-clip: text; -webkit-text-fill-color: transparent",
    "color: transparent; text-shadow: 0 0 0 #000|0 0 1px #c00|none",
    "color: #fff; text-shadow: 1px 1px 1px #000|0 0 2px #000|0 0 1px #fff",
    "color: transparent; -webkit-text-stroke: 1px #000|1px transparent|0 #000",
    "color: #fff; -webkit-text-stroke: 1px #036",
]
_SIZES = [
    "font-size: 0|1px|2px|9px|16px|22px",
    "transform-origin: 0 0; transform: scale(0)|scale(.05)|scale(.8)|scaleY(0)|scaleX(0)",
    "transform-origin: 0 0; scale: 0|.1|.9",
    "backface-visibility: hidden; transform: rotateY(180deg)|rotateX(180deg)|rotateY(360deg)",
    "transform: rotateY(90deg)|rotateY(180deg)|rotateY(20deg)",
]
_CLIPS = [
    "overflow: hidden; height: 0|1px|22px|44px",
    "overflow: clip; max-height: 0|22px|300px",
    "overflow: hidden; white-space: nowrap; width: 0|30px|400px",
    "overflow: hidden; white-space: nowrap; text-overflow: ellipsis; width: 70px",
    "overflow: auto; height: 0|44px|66px",
    "overflow: auto; white-space: nowrap; width: 90px",
    "contain: paint; height: 0|22px",
    "clip-path: inset(50%)|inset(0 100% 0 0)|inset(0)|inset(0 50% 0 0)|circle(0)|polygon(0 0, 0 0, 0 0)",
    "clip: rect(0 0 0 0)",
]
_OFFSETS = [
    "text-indent: -9999px|-20px|30px",
    "overflow: hidden; white-space: nowrap; text-indent: 100%|20px",
    "position: relative; left: -9999px|-20px|20px",
    "position: relative; top: -9999px|-2px",
    "margin-left: -9999px|-20px",
    "transform: translateX(-200vw)|translateX(20px)",
]
_FILLS = ["#fff", "#000", "#036"]


class PaintedPage:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._ids = itertools.count()
        self._rules = []

    def _one(self, *choices):
        return self._chance.choice(choices)

    def _word(self):
        """The closing letter keeps one word from being the start of another."""
        return f"{self._one('Wb', 'hk', 'Md')}{next(self._ids)}x"

    def _style(self, *families):
        fixed, _, choices = self._one(*self._one(*families)).rpartition(": ")
        return f"{fixed}: {self._one(*choices.split('|'))}"

    def _line(self):
        words = " ".join(self._word() for _ in range(self._chance.randint(1, 3)))
        if self._chance.random() < 0.25:
            words += f' <span style="{self._style(_COLOURS, _EFFECTS)}">{self._word()}</span>'
        return f"<div>{words}</div>"

    def _blocks(self, depth):
        return "".join(self._block(depth) for _ in range(self._chance.randint(1, 2)))

    def _block(self, depth):
        if depth == 0 or self._chance.random() < 0.15:
            return self._line()
        ways = [self._on_backdrop, self._positioned, self._reordered, self._composite]
        return self._one(*ways, *[self._styled] * 6)(depth - 1)

    def _styled(self, depth):
        style = self._style(_COLOURS, _COLOURS, _EFFECTS, _SIZES, _CLIPS, _OFFSETS)
        return f'<div style="{style}">{self._blocks(depth)}</div>'

    def _on_backdrop(self, depth):
        fill, colour, inner = self._one(*_FILLS), self._one(*_FILLS), self._blocks(depth)
        spread = "position: absolute; inset: 0; width: 100%; height: 100%"
        svg = f"<svg xmlns='http://www.w3.org/2000/svg' style='background:%23{fill[1:]}'/>"
        sibling = self._one(
            f'<img alt="" style="{spread}" src="data:image/svg+xml,{svg}">',
            f'<div style="{spread}; background: {fill}"></div>',
        )
        holder = f'<div style="position: relative; color: {colour}">'
        return self._one(
            f'{holder}{sibling}<div style="position: relative">{inner}</div></div>',
            f'{holder}{sibling}<div style="position: relative">{inner}</div></div>',
            f"{holder}{inner}{sibling}</div>",
            f'<div class=plate style="--fill: {fill}; color: {colour}">{inner}</div>',
            f'<div class=veil style="--fill: {fill}">{inner}</div>',
        )

    def _positioned(self, depth):
        """An absolute box escapes a clipping box that is not its containing block."""
        containing = self._one("", "", "position: relative", "transform: translateX(0)")
        clip = self._one(
            "", "", "clip: rect(0 0 0 0)", "clip: rect(0 300px 22px 0)", "left: -9999px"
        )
        return (
            f'<div style="position: relative; height: 30px"><div style="overflow: hidden; height: 0; {containing}">'
            f'{self._blocks(depth)}<div style="position: absolute; top: 0; {clip}">{self._line()}</div></div></div>'
        )

    def _reordered(self, depth):
        count = self._chance.randint(2, 3)
        places = self._chance.sample(range(count), count)
        holder, item = self._one(
            ("display: flex; flex-direction: column", "order: {row}"),
            ("display: flex; flex-direction: column-reverse", ""),
            ("display: flex; flex-wrap: wrap-reverse", "width: 100%"),
            ("display: grid", "order: {row}"),
            ("display: grid", "grid-row: {row}"),
            (f"position: relative; height: {count * 28}px", "position: absolute; top: {top}px"),
            (
                f"position: relative; height: {count * 28}px",
                "position: absolute; translate: 0 {top}px",
            ),
        )
        # An absolute row has room for only one line.
        inner_depth = 0 if "absolute" in item else depth
        items = (
            f'<div style="{item.format(row=place + 1, top=place * 28)}">{self._block(inner_depth)}</div>'
            for place in places
        )
        return f'<div style="{holder}">{"".join(items)}</div>'

    def _composite(self, depth):
        first, second = self._line(), self._line()
        face = "grid-area: 1 / 1; backface-visibility: hidden"
        turn, slide = self._one(0, 180), self._one(0, -100)
        cells = "".join(f"<td style='min-width: 150px'>{self._word()}" for _ in range(3))
        return self._one(
            f'<div style="display: grid; transform-style: preserve-3d; transform: rotateY({turn}deg)">'
            f'<div style="{face}">{first}</div><div style="{face}; transform: rotateY(180deg)">{second}</div></div>',
            f'<div style="overflow: hidden; width: 300px"><div style="display: flex; translate: {slide}%">'
            f'<div style="flex: 0 0 100%">{first}</div><div style="flex: 0 0 100%">{second}</div></div></div>',
            f'<div style="overflow: hidden"><div style="margin-top: {self._one(-23, -400)}px">{first}{second}</div></div>',
            f'<div data-scrolled style="overflow: auto; height: 44px">{first}{self._blocks(depth)}{second}</div>',
            f'<div style="overflow: hidden; width: 200px"><table><tr>{cells}</table></div>',
            f"<div {self._one('inert', 'hidden', 'aria-hidden=true')}>{first}</div>",
            f"<div><ruby>{self._word()}<rt>{self._word()}</ruby> {self._word()}</div>",
            f"<ul><li>{self._word()}<ul><li>{self._blocks(depth)}</ul></ul>",
        )

    def _toggle(self):
        name, state = f"t{next(self._ids)}", self._one("on", "active", "is-checked", "css-9f3k")
        selector, script = self._one(
            (f".{state}", f"this.classList.toggle('{state}')"),
            ("[data-v]", "this.toggleAttribute('data-v')"),
        )
        self._rules.append(f"#{name}{selector}{self._one(*_TOGGLE_LOOKS)}")
        tag = self._one("div", "span", "button")
        return f'<div><{tag} id={name} class=toggle onclick="{script}"><i></i>{self._word()}</{tag}></div>'

    def html(self, sections, toggles=0):
        parts = [self._block(3) for _ in range(sections)] + [self._toggle() for _ in range(toggles)]
        self._chance.shuffle(parts)
        scheme = self._one("light", "light", "dark")
        return (
            _STYLE % "\n".join([f":root {{ color-scheme: {scheme} }}", *self._rules])
            + "".join(f"<section>{part}</section>\n" for part in parts)
            + "<script>for (const pane of document.querySelectorAll('[data-scrolled]')) pane.scrollTop = 30</script>"
        )
