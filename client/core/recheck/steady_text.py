"""Takes out of a line whatever differs from one run to the next by itself."""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_UNIT = r"(?:[mnµ]?s|sec|second|min|minute|hour|day|week|month|year)s?"
_NAMES_AN_ID = "id|no\\.|number|order|invoice|ticket|request|job|session|ref|reference|code|token"
# What browserd adds to the page's own text.
_OURS = re.compile(
    r"\*?\[\d+\](?=<)|(?<=\S) focused(?=[ >])| \(its twin: [^)]*\)"
    r"|(?<=<)\w+ (?:above|below|left|right)=[^>]*"
)
_VARYING = re.compile(
    "|".join(
        [
            r"\b\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?",
            r"\b\d{1,4}[/.]\d{1,2}[/.]\d{2,4}\b",
            rf"\b{_DAY}(?:\d\d?(?:st|nd|rd|th)? {_MONTH}"
            rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?\b)(?:,? \d{{4}})?",
            r"\b\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[ap]\.?m\b\.?)?",
            rf"\b(?:just now|(?:an?|a few|\d+) ?(?:{_UNIT}|[mhd]) ago)\b",
            r"\b\d+(?:\.\d+)? ?(?:[mnµ]?s|secs?|seconds?)\b",
            r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b",
            # A random word of letters and digits, a long number, or a fraction that is no price.
            r"\b(?=[a-z_]{0,200}\d)(?=[\d_]{0,200}[a-z])\w{5,200}\b",
            r"(?<![\d$€£.,])\d{5,}\b(?![.,]\d)|\b\d\.\d{4,}",
            r"(?<=[#/])\d+\b|(?<=\blocalhost:)\d+|\b[a-z]+-\d+\b",
        ]
    ),
    re.I,
)
# Whatever follows such a word, if it has a digit, or a colon says that it is the id.
_ID = re.compile(rf"\b({_NAMES_AN_ID})(?: ?[:#=] ?[\w-]+| [\w-]{{0,60}}\d[\w-]*)", re.I)


def readable(line: str) -> str:
    return " ".join(_OURS.sub("", line).split())


def steady(line: str) -> str:
    return _VARYING.sub("…", _ID.sub(r"\1 …", readable(line))).rstrip("… ")


def shape(line: str) -> str:
    """With no number at all."""
    return re.sub(r"[\d.,]*\d", "…", steady(line)).rstrip("… ")
