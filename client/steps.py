"""Reads the command line of `session act`."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from browserd.v1.act_pb2 import Step

from . import verbs
from .errors import Usage
from .verbs import Misuse, Verb, Words

_LOOKS_LIKE_AN_OPTION = re.compile(r"--?[a-zA-Z][\w-]*(=.*)?", re.S)
_HELP = ("-h", "--help")


class Plain(str):
    """A word that came after `--`, and so is never an option or a comma."""


@dataclass
class Parsed:
    step: Step
    files: list[str]


def separate(arguments: list[str], own: Mapping[str, bool]) -> tuple[list[str], list[str]]:
    """The command's own options, which may stand anywhere, and the words of its steps.

    `own` says of each option whether it takes a value.
    """
    options: list[str] = []
    words: list[str] = []
    queue = deque(arguments)

    def next_word() -> str:
        word = queue.popleft()
        if word != "--":
            return word
        if not queue:
            raise Usage(
                "nothing follows `--`. Nothing was done. Write `-- --` for the text itself."
            )
        return Plain(queue.popleft())

    while queue:
        word = next_word()
        name = word.partition("=")[0]
        # Where a step's text would stand, this is no call for help, which would exit 0.
        is_text = name in _HELP and len(words) > 1
        if isinstance(word, Plain) or name not in own or is_text:
            words.append(word)
        else:
            options += [word, next_word()] if own[name] and name == word and queue else [word]
    return options, words


def parse(words: list[str], secret: Callable[[str | None], str]) -> list[Parsed]:
    phrases: list[list[str]] = [[]]
    for word in words:
        if word == "," and not isinstance(word, Plain):
            phrases.append([])
        else:
            phrases[-1].append(word)
    if not any(phrases):
        raise Usage("act needs a step, such as `click 5`. See `session act --help`.")
    return [_parse_one(verbs.find(name), rest, secret) for name, *rest in filter(None, phrases)]


def _parse_one(verb: Verb, given: list[str], secret: Callable[[str | None], str]) -> Parsed:
    words = Words([], {}, secret)
    queue = deque(given)
    try:
        while queue:
            word = queue.popleft()
            if isinstance(word, Plain) or not _LOOKS_LIKE_AN_OPTION.fullmatch(word):
                words.plain.append(str(word))
                continue
            name, joined, value = word.partition("=")
            if name not in verb.options:
                # Not repeated, since it may be a password.
                raise Misuse("it has no such option; put `--` before text that starts with `-`")
            if joined:
                queue.appendleft(value)
            if len(queue) < verb.options[name]:
                raise Misuse(f"{name} needs a value")
            values = [str(queue.popleft()) for _ in range(verb.options[name])]
            words.options.setdefault(name, []).extend(values)
        step = verb.build(words)
        if words.plain:
            raise Misuse("too many arguments; quote text with spaces, and put ` , ` between steps")
    except Misuse as misuse:
        raise Usage(f"{verb.name}: {misuse}. Nothing was done. Usage: {verb.usage}") from None
    return Parsed(step, words.files)
