"""Parses element targets and numbers, from Python values or from words on the command line."""

import json
import math
import re
from typing import TypeAlias

from browserd.v1 import act_pb2
from browserd.v1.snapshot_pb2 import Element, Name, Pixel, Scope

from .misuse import Misuse

# An element, its number, or a text: "text=NAME", "KIND=NAME", "css=SELECTOR", "focus", "at=X,Y",
# "N@X,Y", or a chain such as "text=Ada >> button=Edit".
Target: TypeAlias = Element | int | str

_NUMBER = re.compile(r"\*?\[(\d{1,9})\]|\*?(\d{1,9})", re.A)
_POINT = r"(-?\d{1,9}(?:\.\d{1,20})?),(-?\d{1,9}(?:\.\d{1,20})?)"
# Matches the `>>` between two targets of a chain. A name may contain `>>` too, so it counts only if
# `KIND=` follows.
_LINK = re.compile(r" ?>> *(?=[a-z][a-z-]*=)")
# The broker states the real limit. This one keeps the message within what protobuf can nest.
_MAX_LINKS = 50
_FORMS = "an element's number, or a target such as text=Save, button=Save, focus or at=X,Y"


def number_of(element: Element | int) -> int:
    """Returns an element's number, or the given number if it is valid. Raises Misuse."""
    if isinstance(element, Element):
        return element.number
    if type(element) is not int or not 0 < element < 1 << 32:
        raise Misuse("that is not an element, or a number from a snapshot; `find` gives one")
    return element


def target_of(target: Target) -> act_pb2.Target:
    """Returns the API's message for a target. For `A >> B`, that is B with A as its `anchor`."""
    if not isinstance(target, str):
        return act_pb2.Target(number=number_of(target))
    first, *links = _LINK.split(target)
    if len(links) > _MAX_LINKS:
        raise Misuse("a chain of targets has too many links")
    chain = _link_of(first)
    for link in links:
        anchor, chain = chain, _link_of(link)
        chain.anchor.CopyFrom(anchor)
    return chain


def _link_of(target: str) -> act_pb2.Target:
    """Parses one link of a chain, such as css=…, at=X,Y, button=Save, focus or a number."""
    if target.startswith("css="):
        return act_pb2.Target(css=target.removeprefix("css="))
    if target.startswith("at="):
        if not (point := re.fullmatch(f"at={_POINT}", target)):
            raise Misuse("a point is written at=X,Y, with no space")
        return act_pb2.Target(at=Pixel(x=float(point[1]), y=float(point[2])))
    offset = None
    if point := re.search(rf"@{_POINT}\Z", target):
        target, offset = target[: point.start()], Pixel(x=float(point[1]), y=float(point[2]))
    if named := re.fullmatch(r"([a-z][a-z-]*)=(.*)", target, re.S):
        name = Name(text=named[2], kind="" if named[1] == "text" else named[1])
        return act_pb2.Target(name=name, offset=offset)
    if target == "focus":
        return act_pb2.Target(focus=True, offset=offset)
    return act_pb2.Target(number=read_number(target, _FORMS), offset=offset)


def scope_of(target: act_pb2.Target) -> Scope:
    """Returns a target that is not a number as a snapshot's Scope, which has the same fields."""
    return Scope.FromString(target.SerializeToString())


def quoted(word: str) -> str:
    return json.dumps(word[:40], ensure_ascii=False)


def read_number(word: str, what: str = "a whole number") -> int:
    """Parses a number, which may be in brackets or after a star, as in a snapshot."""
    if not (match := _NUMBER.fullmatch(word.strip())):
        spacing = "; a comma between steps needs a space on each side" if word.endswith(",") else ""
        raise Misuse(f"{quoted(word)} is not {what}{spacing}")
    return int(match[1] or match[2])


def read_target(word: str) -> Target:
    """Checks a target's word, and returns an Element for a plain number, or else the word."""
    target = target_of(word)
    is_number = target.HasField("number") and not target.HasField("offset")
    return Element(number=target.number) if is_number else word


def read_amount(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise Misuse(f"{quoted(word)} is not a number")
