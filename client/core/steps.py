"""Makes a step from a verb's words, as the command line and the tools give them."""

from collections.abc import Callable, Mapping, Sequence
from typing import cast

from . import verbs
from .misuse import Misuse
from .verb_words import TABLE, Verb, find

__all__ = ["VERBS", "ReadSecret", "find", "step_of"]

# Importing `verbs` has filled the table.
VERBS = tuple(TABLE.values())
# A function that returns the value of a variable, or standard input if given None.
ReadSecret = Callable[[str | None], str]


def step_of(
    verb: Verb, words: list[str], options: Mapping[str, Sequence[str]], read_secret: ReadSecret
) -> verbs.Step:
    """Builds a step from its words.

    `options` are among the verb's own, and each has its values. Raises Misuse.
    """
    form, words = verb.form_of(words)
    if not options.keys() & {"--env", "--stdin"}:
        arguments, keywords = form.bind(words, options)
        return cast(verbs.Step, form.method(verbs.step, *arguments, **keywords))
    if "--env" in options and "--stdin" in options:
        raise Misuse("--env and --stdin do not go together")
    variable = options["--env"][-1] if "--env" in options else None
    # An empty word stands in for the secret, so that the words are checked before it is read, and
    # no error can quote it. The secret then replaces that last argument.
    arguments, keywords = form.bind(words and [*words, ""], options)
    secret = read_secret(variable)
    step = form.method(verbs.step, *arguments[:-1], secret, secret=True, **keywords)
    getattr(step._message, verb.name).variable = variable or ""
    return cast(verbs.Step, step)
