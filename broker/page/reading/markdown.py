"""Converts between Markdown and the plain HTML that payloads/data/markup.js writes.

Its libraries are slow to import, so import this module only where Markdown is asked for.
"""

import html
import re
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdownify import MarkdownConverter

# Markdown has no other way to write these. Any other HTML in it is only text.
_BARE_TAG = re.compile(r"</?(?:u|sub|sup|br|em|strong|s)>")
_BLANK_HEADER = re.compile(r"<thead>\s*<tr>(?:\s*<th[^>]*></th>)+\s*</tr>\s*</thead>")
_TICK_BOX = r"\[[ x]\](?= |$)"
_SYNTAX = re.compile(_TICK_BOX + r"|[\\`\[\]]|[*~]+|<(?=\S|$)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_MARKER = re.compile(r"^(\d{1,9}(?=[.)](?: |$))|(?=>|(?:#{1,6}|[-+])(?: |$)|[-=][-=| ]*$))")
_BETWEEN_BLOCKS = re.compile(r"^\n|(?<=<br>)\n|\n(?=</?(?:[uo]l|li|p|h\w|t\w+|blockquote)\b|$)")
_MARKERS = {"strong": "**", "em": "*", "s": "~~"}
_INLINE = frozenset({*_MARKERS, "a", "u", "sub", "sup"})


def _escaped(node: NavigableString, text: str) -> str:
    """Escapes only what a parser could take for syntax, so that the text stays easy to read."""
    following, holders = node.next_sibling, {parent.name for parent in node.parents}
    padded = text if following or holders & _INLINE else f"{text} "

    def escape(found: re.Match[str]) -> str:
        around = text[found.start() - 1 : found.start()] + padded[found.end() : found.end() + 1]
        # A `*` or `~` between spaces is not emphasis, nor a bullet unless it begins the text.
        is_loose = found[0][0] in "*~" and around == "  " and text[: found.start()].strip()
        is_text = is_loose or re.fullmatch(_TICK_BOX, found[0])
        return found[0] if is_text else "".join(f"\\{character}" for character in found[0])

    escaped = _SYNTAX.sub(escape, text)
    if not isinstance(previous := node.previous_sibling, Tag) or previous.name == "br":
        # The text may begin a line, where `#`, `-`, `>` or `1.` would start a block.
        escaped = _BLOCK_MARKER.sub(r"\1\\", escaped)
    if isinstance(following, Tag) and following.name == "a":
        # A `!` just before a link would make it an image.
        escaped = re.sub(r"!$", r"\\!", escaped)
    if not following and any(re.fullmatch(r"h\d", name) for name in holders):
        # A parser drops the `#` signs at the end of a heading.
        escaped = re.sub(r"(?<= )#+$", r"\\\g<0>", escaped)
    return escaped


def _destination(el: Tag, attribute: str) -> str:
    """Returns the `(address "title")` part of a Markdown link or image."""
    address = re.sub(r"[\s<>\\|]", lambda found: quote(found[0]), str(el.get(attribute, "")))
    address = re.sub(r"[()]|&(?=#?\w+;)", r"\\\g<0>", address)
    title = re.sub(r'["\\]', r"\\\g<0>", str(el.get("title", "")))
    return f'({address} "{title}")' if title else f"({address})"


def _wrap(text: str, before: str, after: str) -> str:
    """Puts `before` and `after` around the text. Spaces at either end stay outside."""
    return re.sub(r"(?s)\S(?:.*\S)?", lambda found: f"{before}{found[0]}{after}", text)


def _can_be_marked(el: Tag, text: str) -> bool:
    """Returns whether `*` or `~` markers would be parsed around this element.

    CommonMark sees no emphasis between a letter and punctuation, or right after another.
    """
    for neighbour, side in ((el.previous_sibling, -1), (el.next_sibling, 0)):
        outer, inner = neighbour.get_text() if neighbour else "", text[-1 - side]
        if not outer or outer[side].isspace() or inner.isspace():
            continue
        if isinstance(neighbour, Tag):
            if side and neighbour.name in _MARKERS:
                return False
        elif outer[side].isalnum() and not inner.isalnum():
            return False
    return True


class _Converter(MarkdownConverter):
    """The library's conversions, made exact where a parser would not give the same HTML back."""

    def convert_strong(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if text and _can_be_marked(el, text):
            return _wrap(text, _MARKERS[el.name], _MARKERS[el.name])
        return self.convert_u(el, text, parent_tags)

    def convert_u(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _wrap(text, f"<{el.name}>", f"</{el.name}>")

    convert_em = convert_s = convert_strong
    convert_sub = convert_sup = convert_u

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _wrap(text, "[", f"]{_destination(el, 'href')}")

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        description = re.sub(r"[\\`*_\[\]<&~]", r"\\\g<0>", str(el.get("alt", "")))
        return f"![{description}]{_destination(el, 'src')}"

    def convert_br(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return "<br>" if "_inline" in parent_tags else "\\\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " {} |".format(text.strip().replace("|", "\\|"))

    convert_th = convert_td

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        code = text.strip("\n")
        return f"\n\n{fence}{el.get('lang', '')}\n{code}\n{fence}\n\n"


def from_html(markup: str, mask: Callable[[str], str]) -> str:
    """Converts HTML to Markdown.

    `mask` gets each text and address before anything in it is escaped.
    """
    soup = BeautifulSoup(markup, "html.parser")
    for el in soup.find_all(["a", "img"]):
        el.attrs = {name: mask(str(value)) for name, value in el.attrs.items()}
    for node in [*soup.descendants]:
        if isinstance(node, NavigableString):
            text = mask(str(node))
            is_code = node.parent is not None and node.parent.name in ("code", "pre")
            node.replace_with(text if is_code else _escaped(node, text))
    converter = _Converter(
        heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False
    )
    return str(converter.convert_soup(soup))


def _inline_html(_: object, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """Renders a tag that Markdown has no syntax for as it is, and escapes any other."""
    tag = tokens[at].content
    return tag if _BARE_TAG.fullmatch(tag) else html.escape(tag)


def to_html(markdown: str) -> str:
    """Converts Markdown to HTML.

    The parser makes no link of a `javascript:` address. Distilled scripts convert alike.
    """
    parser = MarkdownIt("js-default", {"html": True}).disable("html_block")
    parser.add_render_rule("html_inline", _inline_html)
    rendered = _BLANK_HEADER.sub("", parser.render(markdown))
    # An editor that keeps white space would show the line ends between the tags.
    parts = re.split(r"(?s)(<pre>.*?</pre>)", rendered)
    return "".join(
        part.replace("\n</code>", "</code>")
        if part.startswith("<pre>")
        else _BETWEEN_BLOCKS.sub("", part).replace("\n", " ")
        for part in parts
    )
