"""Seeded pages of controls whose names and states come about in every way that we know of."""

import itertools
import random

_STYLE = """<style>
.before::before { content: "Pre " } .after::after { content: "post" }
.alt::before { content: "★" / "starred" } .mute::after { content: "›" / "" }
.attr::after { content: " " attr(data-note) } .block::before { content: "Top"; display: block }
.upper { text-transform: uppercase } .title { text-transform: capitalize }
.reader { position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0 0 0 0) }
ol.steps { list-style: none; counter-reset: step 4 }
ol.steps li::before { counter-increment: step; content: "Step " counter(step, upper-roman) ": " }
a, button, [role] { min-width: 9px; min-height: 9px } img, svg { width: 9px; height: 9px }
</style>"""


class RandomPage:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._ids = itertools.count()

    def _one(self, *choices):
        return self._chance.choice(choices)

    def _word(self):
        return f"{self._one('w', 'é', 'Ab')}{next(self._ids)}{self._one('x', '字', 'q')}"

    def _content(self, depth=0):
        return "".join(self._piece(depth) for _ in range(self._chance.randint(1, 3)))

    def _piece(self, depth):
        word = self._word()
        if depth > 1 or self._chance.random() < 0.4:
            return self._one(word, f" {word} ", f"{word} ")
        inner = self._content(depth + 1)
        look = self._one("before", "after", "alt", "mute", "attr", "block", "upper", "reader")
        display = self._one("block", "inline-block", "flex", "none")
        return self._one(
            f"<span>{inner}</span>",
            f"<b>{inner}</b>",
            f"<span class={look} data-note={word}>{inner}</span>",
            f"<span class={look} data-note={word}>{inner}</span>",
            f"<span class=title> {word}</span>",
            f"<span style='display: {display}'>{inner}</span>",
            f"<span style='visibility: hidden'>{word}</span>",
            f"<span aria-hidden=true> {word} </span>",
            f"<span aria-label={word}> {self._word()} </span>",
            f"<span role=img aria-label={word}>*</span>",
            f"<span role=status> {word} </span>",
            f"<abbr title={word}>{self._word()}</abbr>",
            f"<img src=/pixel.svg alt={word}>",
            f"<img src=/pixel.svg title={word}>",
            "<img src=/pixel.svg alt=''>",
            f"<svg><title>{word}</title><rect width=9 height=9 /></svg>",
            f"<q>{word}</q>",
            f" <s>{word}</s> ",
            f"1<sup>{next(self._ids)}</sup> ",
            "<br>",
        )

    def _embedded(self):
        word = self._word()
        return self._one(
            "",
            "",
            f"<input value={word} aria-label={self._word()}>",
            f"<select aria-label={self._word()}><option>No<option selected>{word}</select>",
            f"<input type=range value=7 aria-label={word}>",
            f"<span role=slider tabindex=0 aria-valuenow=3 aria-valuetext={word} aria-label=Size>-</span>",
        )

    def _naming(self):
        """Attributes that name a control, and whatever they refer to."""
        first, second = (f"id{next(self._ids)}" for _ in range(2))
        hiding = self._one("", "", "hidden", "style='visibility: hidden'")
        source = f"<div id={first} {hiding}>{self._word() if hiding else self._content()}"
        source += f" <b>{self._word()}</b> {'' if hiding else self._embedded()}</div>"
        return self._one(
            ("", ""),
            ("", ""),
            ("", ""),
            (f"title={self._word()}", ""),
            (f"aria-label={self._word()}", ""),
            ("aria-label=' '", ""),
            (f"aria-labelledby={first}", source),
            (f"aria-labelledby='{first} missing {second}' id={second} aria-label=Own", source),
        )

    def _control(self):
        naming, source = self._naming()
        content = self._content()
        state = self._one("", "", "disabled", "required", "aria-invalid=true")
        ticked = self._one("true", "false", "mixed")
        flag = self._one("true", "false")
        field = self._one(
            f"<input {naming} {state} value={self._word()} data-for>",
            f"<input {naming} readonly placeholder={self._word()} data-for>",
            f"<input type=checkbox {naming} {state} {self._one('', 'checked')} data-for>",
            f"<textarea {naming} {state} data-for>{self._word()}</textarea>",
            f"<select {naming} {state} data-for><option>{self._word()}</select>",
        )
        name = f"id{next(self._ids)}"
        apart = field.replace("data-for", "" if " id=" in field else f"id={name}")
        return source + self._one(
            f"<a href=# {naming}>{content}</a>",
            f"<a href=# {naming}>{content}</a>",
            f"<button {naming} {self._one('', 'disabled')} aria-pressed={ticked}>{content}</button>",
            f"<div role=checkbox tabindex=0 {naming} aria-checked={ticked}>{content}</div>",
            f"<div role=tablist><div role=tab {naming} aria-selected={flag}>{content}</div></div>",
            f"<div role=listbox {naming}><div role=option aria-selected={flag}>{content}</div></div>",
            f"<ul role=tree><li role=treeitem {naming} aria-expanded=true>{content}"
            f"<ul role=group><li role=treeitem>{self._content()}</ul></ul>",
            f"<ul role=tablist><li role=tab><a href=#>{self._word()}</a></ul>",
            f"<div aria-disabled=true><button {naming}>{content}</button></div>",
            f"<details {self._one('', 'open')}><summary {naming}>{content}</summary>{self._word()}</details>",
            f"<input type=submit {naming} {self._one('', f'value={self._word()}')}>",
            f"<label>{content}{field}{self._embedded()}</label>",
            f"<label for={name}>{content}{self._embedded()}</label>{apart}",
            f"<ol {self._one('', 'reversed', 'start=98', 'type=a', 'type=I', 'class=steps')}>"
            f"<li>{content}<li><p>{self._content()}</ol>",
            field,
        )

    def html(self, controls):
        return _STYLE + "".join(f"<div>{self._control()}</div>\n" for _ in range(controls))
