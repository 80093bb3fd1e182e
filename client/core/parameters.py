"""Reads a function's parameters, so that flags and tool schemas follow from its signature."""

import collections.abc
import enum
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from browserd.v1.snapshot_pb2 import Element

from . import targets
from .misuse import Misuse


@dataclass(frozen=True)
class Flag:
    """Put in `Annotated`, it offers a parameter on the command line and to tools."""

    # Such as `--in N`. Without dashes it is an argument, which brackets make optional.
    usage: str
    help: str = ""
    aliases: tuple[str, ...] = ()
    # The least and the most, for an integer.
    limits: tuple[int, int] | None = None
    # Turns the word that was typed into the parameter's type.
    parse: Callable[[str], object] | None = None
    # Where a tool does not call it by the flag's own name.
    tool_name: str = ""


class Kind(enum.Enum):
    SWITCH = enum.auto()
    INTEGER = enum.auto()
    AMOUNT = enum.auto()
    POINT = enum.auto()
    TEXT = enum.auto()
    TARGET = enum.auto()


@dataclass(frozen=True)
class Parameter:
    keyword: str
    flag: Flag
    kind: Kind
    choices: tuple[str, ...] = ()
    repeats: bool = False

    @classmethod
    def of(cls, keyword: str, annotation: Any, otherwise: Flag | None = None) -> "Parameter | None":
        """None if it has no flag, and so is for Python callers alone."""
        annotation, flag = (
            get_args(annotation) if get_origin(annotation) is Annotated else (annotation, otherwise)
        )
        if not flag:
            return None
        members = _members(annotation)
        lists = [one for one in members if get_origin(one) in (list, collections.abc.Sequence)]
        members = _members(get_args(lists[0])[0]) if lists else members
        choices = [word for one in members if get_origin(one) is Literal for word in get_args(one)]
        kind = Kind.TEXT if flag.parse else _kind_of(members)
        return cls(keyword, flag, kind, tuple(choices), bool(lists))

    @property
    def option(self) -> str:
        """Empty for an argument."""
        return self.flag.usage.split()[0] if self.flag.usage.startswith("-") else ""

    @property
    def metavar(self) -> str:
        return self.flag.usage.removeprefix(self.option).strip()

    @property
    def is_required(self) -> bool:
        return not self.flag.usage.startswith(("-", "["))

    @property
    def tool_name(self) -> str:
        return self.flag.tool_name or self.option[2:].replace("-", "_") or self.keyword

    def read(self, word: str) -> object:
        """The value that a word stands for. Raises Misuse."""
        if self.flag.parse:
            return self.flag.parse(word)
        if self.choices and word not in self.choices:
            *others, last = self.choices
            raise Misuse(f"the {self.keyword} must be {', '.join(others)} or {last}")
        if self.kind is Kind.INTEGER and self.flag.limits:
            least, most = self.flag.limits
            if not least <= int(word) <= most:
                raise Misuse(f"{self.tool_name} must be from {least} to {most}")
            return int(word)
        return _READERS.get(self.kind, str)(word)


_READERS: dict[Kind, Callable[[str], object]] = {
    Kind.INTEGER: targets.read_number,
    Kind.AMOUNT: targets.read_amount,
    Kind.POINT: targets.read_amount,
    Kind.TARGET: targets.read_target,
}


def _members(annotation: Any) -> tuple[Any, ...]:
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation) if is_union else (annotation,)


def _kind_of(members: tuple[Any, ...]) -> Kind:
    if Element in members:
        return Kind.TARGET
    kinds = {bool: Kind.SWITCH, int: Kind.INTEGER, float: Kind.AMOUNT, tuple: Kind.POINT}
    return kinds.get(get_origin(members[0]) or members[0], Kind.TEXT)


def parameters_of(declaration: object) -> list[Parameter]:
    """Those that have a Flag, of a function or a TypedDict."""
    found = (Parameter.of(*one) for one in declaration.__annotations__.items())
    return [parameter for parameter in found if parameter]
