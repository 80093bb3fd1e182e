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

    # How the flag is written, such as `--in N`. Without dashes it is an argument, which brackets
    # make optional.
    usage: str
    help: str = ""
    aliases: tuple[str, ...] = ()
    # The minimum and the maximum, for an integer.
    limits: tuple[int, int] | None = None
    # The function that turns the word that was typed into the parameter's type.
    parse: Callable[[str], object] | None = None
    # The parameter's name in a tool, if that is not the flag's own name.
    tool_name: str = ""


class Kind(enum.Enum):
    """The type of a parameter's value.

    SWITCH is a boolean, AMOUNT a float, POINT a pair of floats, and TARGET an element.
    """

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
    def of(
        cls, keyword: str, annotation: Any, default_flag: Flag | None = None
    ) -> "Parameter | None":
        """Returns the parameter for an annotation, or None if it has no flag.

        A parameter with no flag is offered only to Python callers. `default_flag` is used if the
        annotation is not `Annotated`.
        """
        annotation, flag = (
            get_args(annotation)
            if get_origin(annotation) is Annotated
            else (annotation, default_flag)
        )
        if not flag:
            return None
        members = _members(annotation)
        lists = [
            member for member in members if get_origin(member) in (list, collections.abc.Sequence)
        ]
        members = _members(get_args(lists[0])[0]) if lists else members
        choices = [
            word for member in members if get_origin(member) is Literal for word in get_args(member)
        ]
        kind = Kind.TEXT if flag.parse else _kind_of(members)
        return cls(keyword, flag, kind, tuple(choices), bool(lists))

    @property
    def option(self) -> str:
        """The option's name, such as `--in`, or "" for an argument."""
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
        """Returns the value that a word stands for. Raises Misuse."""
        if self.flag.parse:
            return self.flag.parse(word)
        if self.choices and word not in self.choices:
            *others, last = self.choices
            allowed = f"{', '.join(others)} or {last}" if others else last
            raise Misuse(f"the {self.keyword} must be {allowed}")
        if self.kind is Kind.INTEGER and self.flag.limits:
            minimum, maximum = self.flag.limits
            if not minimum <= int(word) <= maximum:
                raise Misuse(f"{self.tool_name} must be from {minimum} to {maximum}")
            return int(word)
        return _READERS.get(self.kind, str)(word)


_READERS: dict[Kind, Callable[[str], object]] = {
    Kind.INTEGER: targets.read_number,
    Kind.AMOUNT: targets.read_amount,
    Kind.POINT: targets.read_amount,
    Kind.TARGET: targets.read_target,
}


def _members(annotation: Any) -> tuple[Any, ...]:
    """Returns the types of a union, or else the one type."""
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation) if is_union else (annotation,)


def _kind_of(members: tuple[Any, ...]) -> Kind:
    if Element in members:
        return Kind.TARGET
    kinds = {bool: Kind.SWITCH, int: Kind.INTEGER, float: Kind.AMOUNT, tuple: Kind.POINT}
    return kinds.get(get_origin(members[0]) or members[0], Kind.TEXT)


def parameters_of(declaration: object) -> list[Parameter]:
    """Returns the parameters of a function or a TypedDict that have a Flag."""
    found = (Parameter.of(*item) for item in declaration.__annotations__.items())
    return [parameter for parameter in found if parameter]
