"""How a caller names an element or a number: as a Python value, or as a word."""

import json
import math
import re
from typing import TypeAlias

from browserd.v1 import act_pb2
from browserd.v1.snapshot_pb2 import Element

from .misuse import Misuse

# An element, its number, or "css=SELECTOR".
Target: TypeAlias = Element | int | str

_NUMBER = re.compile(r"\*?\[(\d{1,9})\]|\*?(\d{1,9})", re.A)


def number_of(element: Element | int) -> int:
    if isinstance(element, Element):
        return element.number
    if type(element) is not int or not 0 < element < 1 << 32:
        raise Misuse("that is not an element, or a number from a snapshot; `find` gives one")
    return element


def target_of(target: Target) -> act_pb2.Target:
    if not isinstance(target, str):
        return act_pb2.Target(number=number_of(target))
    if not target.startswith("css="):
        raise Misuse('a target that is text must be "css=SELECTOR"; for a name, use `find`')
    return act_pb2.Target(css=target.removeprefix("css="))


def quoted(word: str) -> str:
    return json.dumps(word[:40], ensure_ascii=False)


def read_number(word: str, what: str = "a whole number") -> int:
    """As it stands in a snapshot too, in brackets or after a star."""
    if not (match := _NUMBER.fullmatch(word.strip())):
        spacing = "; a comma between steps needs a space on each side" * word.endswith(",")
        raise Misuse(f"{quoted(word)} is not {what}{spacing}")
    return int(match[1] or match[2])


def read_element(word: str) -> Element:
    return Element(number=read_number(word, "an element's number"))


def read_target(word: str) -> Target:
    return word if word.startswith("css=") else read_element(word)


def read_amount(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise Misuse(f"{quoted(word)} is not a number")
