"""Reads the command line of `session act`."""

import re
from collections import deque
from collections.abc import Mapping

from ..core.misuse import Misuse
from ..core.steps import ReadSecret, find, step_of
from ..core.verb_words import Verb
from ..core.verbs import Step
from ..transport.errors import Usage

_LOOKS_LIKE_AN_OPTION = re.compile(r"--?[a-zA-Z][\w-]*(=.*)?", re.S)
_HELP = ("-h", "--help")


class Plain(str):
    """A word that came after `--`, and so is never an option or a comma."""


def separate(
    arguments: list[str], command_options: Mapping[str, bool]
) -> tuple[list[str], list[str]]:
    """Returns the command's own options, which may stand anywhere, and the words of its steps.

    `command_options` says of each option whether it takes a value.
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
        # After a verb and its first argument, -h or --help stays among the step's words. Printing
        # help there would exit 0, as if the step had been done.
        is_text = name in _HELP and len(words) > 1
        if isinstance(word, Plain) or name not in command_options or is_text:
            words.append(word)
        else:
            options += (
                [word, next_word()] if command_options[name] and name == word and queue else [word]
            )
    return options, words


def parse(words: list[str], secret: ReadSecret) -> list[Step]:
    """Splits the words at lone commas, and returns a step for each part.

    `secret` reads the value for a step's --env or --stdin.
    """
    phrases: list[list[str]] = [[]]
    for word in words:
        if word == "," and not isinstance(word, Plain):
            phrases.append([])
        else:
            phrases[-1].append(word)
    if not any(phrases):
        raise Usage("act needs a step, such as `click 5`. See `session act --help`.")
    return [_parse_one(find(name), rest, secret) for name, *rest in filter(None, phrases)]


def _parse_one(verb: Verb, given: list[str], secret: ReadSecret) -> Step:
    """Builds one step from the words that follow its verb."""
    words: list[str] = []
    options: dict[str, list[str]] = {}
    queue = deque(given)
    try:
        while queue:
            word = queue.popleft()
            if isinstance(word, Plain) or not _LOOKS_LIKE_AN_OPTION.fullmatch(word):
                words.append(str(word))
                continue
            name, joined, value = word.partition("=")
            if name not in verb.options:
                # The error does not quote the word, since it may be a password.
                raise Misuse("it has no such option; put `--` before text that starts with `-`")
            if joined:
                queue.appendleft(value)
            if len(queue) < verb.options[name]:
                raise Misuse(f"{name} needs a value")
            values = [str(queue.popleft()) for _ in range(verb.options[name])]
            options.setdefault(name, []).extend(values)
        return step_of(verb, words, options, secret)
    except Misuse as misuse:
        raise verb.misused(misuse) from None
