"""Declares `session act`."""

import functools
from typing import Any

import click

from ...core import acting, values
from ...core.steps import VERBS
from ...transport.invocation import Invocation
from .. import steps
from ..declaring import command, flags_of, given
from ..output import show
from ..program import Command


class ActCommand(Command):
    """Parses its own arguments, since click ends options at `--` and knows none of the verbs'."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        own = {name: not option.is_flag for option in options for name in option.opts}
        flags, words = steps.separate(args, own)
        rest = super().parse_args(ctx, flags)
        ctx.params["words"] = words
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "VERB ARG...", "[, VERB ARG...]..."]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Verbs"):
            forms = [(form.usage, form.summary) for verb in VERBS for form in verb.forms]
            formatter.write_dl(forms, col_max=44)
        super().format_options(ctx, formatter)


@command(
    "act",
    """session act click 12
    session act fill 3 ada , fill 4 --env PASSWORD , click 5 --until Welcome
    session act fill 7 -- --not-an-option""",
    ActCommand,
)
@flags_of(acting.act)
def act(invocation: Invocation, words: list[str], **flags: Any) -> None:
    """Perform steps, and print what they changed.

    N is an element's number, or its whole name, which is waited for: text=Save, button=Save, or
    with * for any text, 'button=Save*'. 'A >> B' is the B in A's row, and 'A >> column=HEADING' a
    cell of it. N may also be css=SELECTOR, focus, a screenshot's pixel at=X,Y, or N@X,Y from the
    corner of N. A lone comma separates steps, which stop at the first failure.
    `--` makes the next argument plain text. Text from --env or --stdin is kept out of every reply.
    """
    parsed = steps.parse(words, functools.cache(functools.partial(values.secret, invocation)))
    show(invocation, acting.act(invocation, parsed, **given(flags)))
