"""The table of verbs that `@verb` fills, and how the words of a step become a call of one."""

import difflib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from ..transport.errors import Usage
from .misuse import Misuse
from .parameters import Flag, Kind, Parameter
from .public_errors import raising_public_errors
from .targets import quoted

Method = TypeVar("Method", bound=Callable[..., Any])

_VALUES_TAKEN = {Kind.SWITCH: 0, Kind.POINT: 2}
# A verb with a `secret` parameter gets these options in place of --secret. They supply its `text`,
# and set `secret`. Each number is how many values the option takes.
_SECRET_OPTIONS = {"--env": 1, "--stdin": 0}


@dataclass(frozen=True)
class Form:
    """One way to write a verb, and the method that it calls. `tab` has several."""

    usage: str
    method: Callable[..., Any]
    # The word after the verb that chooses this form, if there is one.
    keyword: str

    @property
    def summary(self) -> str:
        return (self.method.__doc__ or "").partition("\n")[0]

    @functools.cached_property
    def _parameters(self) -> list[tuple[inspect.Parameter, Parameter]]:
        """The method's parameters. A keyword-only one is an option, and any other an argument."""
        pairs = []
        for declared in [*inspect.signature(self.method).parameters.values()][1:]:
            usage = (
                f"--{declared.name.replace('_', '-')}"
                if declared.kind is declared.KEYWORD_ONLY
                else declared.name
            )
            pairs.append(
                (
                    declared,
                    cast(Parameter, Parameter.of(declared.name, declared.annotation, Flag(usage))),
                )
            )
        return pairs

    @functools.cached_property
    def options(self) -> dict[str, int]:
        """Each option, and how many values it takes."""
        own = {
            parameter.option: _VALUES_TAKEN.get(parameter.kind, 1)
            for _, parameter in self._parameters
            if parameter.option
        }
        return own | _SECRET_OPTIONS if own.pop("--secret", None) is not None else own

    def bind(
        self, words: list[str], options: Mapping[str, Sequence[str]]
    ) -> tuple[list[object], dict[str, object]]:
        """Returns the positional and keyword arguments for the form's method, or raises Misuse."""
        arguments: list[object] = []
        keywords: dict[str, object] = {}
        for declared, parameter in self._parameters:
            if parameter.option:
                if parameter.option in options:
                    keywords[parameter.keyword] = _value_of(parameter, options[parameter.option])
            elif declared.kind is declared.VAR_POSITIONAL:
                arguments += map(parameter.read, words)
                words = []
            elif words:
                arguments.append(parameter.read(words[0]))
                words = words[1:]
            elif declared.default is declared.empty or self._lacks_argument_or_option(
                arguments, options
            ):
                what = "element's number" if parameter.kind is Kind.TARGET else parameter.keyword
                raise Misuse(f"the {what} is missing")
        if words:
            raise Misuse("too many arguments; quote text with spaces, and put ` , ` between steps")
        return arguments, keywords

    def _lacks_argument_or_option(
        self, arguments: list[object], options: Mapping[str, object]
    ) -> bool:
        """Returns whether a verb that takes either an argument or an option was given neither."""
        return not (arguments or options) and "|" in self.usage


def _value_of(parameter: Parameter, words: Sequence[str]) -> object:
    """Returns an option's value from its words. Unless it repeats, the last use counts."""
    values = [*map(parameter.read, words)]
    if parameter.kind is Kind.SWITCH:
        return True
    if parameter.kind is Kind.POINT:
        return tuple(values[-2:])
    return values if parameter.repeats else values[-1]


@dataclass
class Verb:
    name: str
    forms: list[Form] = field(default_factory=list)
    aliases: tuple[str, ...] = ()

    @property
    def arguments(self) -> str:
        return " | ".join(form.usage.removeprefix(self.name).strip() for form in self.forms)

    @property
    def usage(self) -> str:
        return f"{self.name} {self.arguments}".strip()

    @property
    def options(self) -> dict[str, int]:
        return {name: count for form in self.forms for name, count in form.options.items()}

    def form_of(self, words: list[str]) -> tuple[Form, list[str]]:
        """Returns the form that the words choose, and the words that are left for it."""
        forms = {form.keyword: form for form in self.forms}
        if words and words[0] and words[0] in forms:
            return forms[words[0]], words[1:]
        if "" not in forms or (len(forms) > 1 and not words):
            raise Misuse(f"it needs one of: {', '.join(filter(None, forms))}")
        return forms[""], words

    def misused(self, misuse: Misuse) -> Usage:
        """Returns a usage error that gives the problem with the verb's name and usage."""
        return Usage(f"{self.name}: {misuse.problem}. Nothing was done. Usage: {self.usage}")


TABLE: dict[str, Verb] = {}


def verb(usage: str, *, keyword: str = "", alias: str = "") -> Callable[[Method], Method]:
    """Makes a method of `Verbs` a verb. `usage` begins with its name, and is what help shows.

    The method's parameters say how its words are read, and the first line of its docstring is its
    summary. Methods that share a name tell themselves apart by `keyword`, the word after it.
    """

    def declare(method: Method) -> Method:
        name = usage.split()[0]
        declared = TABLE.setdefault(name, Verb(name, aliases=(alias,) if alias else ()))
        declared.forms.append(Form(usage, method, keyword))

        @functools.wraps(method)
        def for_python_callers(*arguments: Any, **keywords: Any) -> Any:
            with raising_public_errors():
                return method(*arguments, **keywords)

        return cast(Method, for_python_callers)

    return declare


def find(name: str) -> Verb:
    """Returns the verb with this name or alias, or raises Usage with the nearest name."""
    names = {
        spelling: known for known in TABLE.values() for spelling in (known.name, *known.aliases)
    }
    if name in names:
        return names[name]
    near = difflib.get_close_matches(name.lower(), names, 1)
    hint = f"Did you mean {near[0]}?" if near else f"The verbs: {' '.join(TABLE)}."
    raise Usage(f"{quoted(name)} is not a verb. Nothing was done. {hint}")
