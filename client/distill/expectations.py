"""What a replay should see after a step: what the recording saw, less what differs each time."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote_plus, urlsplit

from ..core.trace_format import Step
from .source import literal

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
# Any word with a digit in it may be an id, a count or a time; *** was a secret.
_PASSING = re.compile(
    rf"(?i)(?:\b(?:{_MONTHS})[a-z]*\.? )?[^\s“”\"']*\d[^\s“”\"']*"
    rf"(?: [ap]\.?m\b\.?| (?:{_MONTHS})[a-z]*\b| \w+ ago)?"
    r"|\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|just now|noon|midnight)\b|\*{3}"
)
_GENERATED = re.compile(r"\d|[\w-]{24}|\*{3}")
_MOST_TEXTS = 2
# Playwright's own patience for `expect` is five seconds.
_SLOW_MS = 1500


def _lasting(text: str, typed: Iterable[str]) -> str:
    for value in filter(None, typed):
        text = text.replace(value, " 0 ")
    pieces = (piece.strip(" \"'“”:,;|-–—()#") for piece in _PASSING.split(text))
    longest = max(pieces, key=len)
    return longest if re.search(r"[^\W\d]{3}", longest) else ""


def _escaped(text: str) -> str:
    """`re.escape` would put a backslash before every hyphen."""
    return re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", text)


def _pattern(source: str) -> str:
    raw = source.isprintable() and '"' not in source
    return f"re.compile({f'r{chr(34)}{source}{chr(34)}' if raw else literal(source)})"


def place_of(url: str) -> str:
    """A pattern for its path, and for a route in its fragment."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""

    def steady(path: str) -> str:
        return "/".join(
            "[^/]+" if _GENERATED.search(part) else _escaped(part) for part in path.split("/")
        )

    if parts.scheme not in ("http", "https"):
        return ""
    path = steady(parts.path) if parts.path != "/" else "//[^/]+/"
    if re.match("!?/", parts.fragment):
        return f"{path}(\\?.*)?#{steady(parts.fragment.partition('?')[0])}(\\?|$)"
    return f"{path}([?#]|$)"


def patience(step: Step) -> str:
    return f"timeout={(step.ms * 4 // 10_000 + 1) * 10_000}" if step.ms > _SLOW_MS else ""


def shows(page: str, text: str) -> str:
    return f"{page}.get_by_text({text}).filter(visible=True)"


def _page_has(page: str, what: str, wanted: str, step: Step) -> str:
    return f"expect({page}).to_have_{what}({', '.join(filter(None, [wanted, patience(step)]))})"


def url_matches(page: str, pattern: str, step: Step) -> str:
    return _page_has(page, "url", _pattern(pattern), step)


def glob_pattern(glob: str) -> str:
    return ".*".join(map(_escaped, re.split(r"\*+", glob))) + "$"


def _new_query(step: Step, typed: Collection[str]) -> str:
    """A pattern for a part of the query that the step added, and that will be the same again."""
    before, now = (re.findall(r"[?&]([^&#]+)", url) for url in (step.url, step.caused.url))
    steady = (one for one in now if one not in before and not re.search(r"[\d%*]", one))
    lasting = (one for one in steady if unquote_plus(one.partition("=")[2]) not in typed)
    return next((f"[?&]{_escaped(one)}" for one in lasting), "")


def after(step: Step, page: str, typed: Collection[str], old_title: str) -> list[str]:
    """`typed` are the values that may differ in a replay."""
    caused, lines = step.caused, []
    place = place_of(caused.url)
    asked_for = place_of(str(step.args.get("url") or step.args.get("open") or ""))
    if place and place != (asked_for or place_of(step.url)):
        lines.append(url_matches(page, place, step))
    elif not asked_for and (query := _new_query(step, typed)):
        lines.append(url_matches(page, query, step))
    title = _lasting(caused.title, typed)
    texts = list(dict.fromkeys(filter(None, (_lasting(text, typed) for text in caused.text))))
    if title and caused.title != old_title:
        wanted = literal(title) if title == caused.title else _pattern(_escaped(title))
        lines.append(_page_has(page, "title", wanted, step))
    news = sorted((text for text in texts if text not in title), key=len, reverse=True)
    for text in news[:_MOST_TEXTS]:
        lines.append(f"expect({shows(page, literal(text))}.first).to_be_visible({patience(step)})")
    return lines
