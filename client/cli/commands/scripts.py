"""Declares the commands eval and run."""

from typing import Any

from ...core import scripting
from ...transport.invocation import Invocation
from ..declaring import command, flags_of, given
from ..output import show


@command(
    "eval",
    """session eval document.title
    session eval '(link) => link.href' 31""",
)
@flags_of(scripting.evaluate)
def evaluate(invocation: Invocation, **flags: Any) -> None:
    """Run JavaScript in the page, and print its value as JSON.

    JS is an expression or a function, and is awaited. A function gets the elements N.
    """
    show(invocation, scripting.evaluate(invocation, **given(flags)))


@command(
    "run",
    """session run totals.js
    session run orders.py --params '{"pages": 3}'
    session run found.py --params @order.json --verify""",
)
@flags_of(scripting.run_file)
def run(invocation: Invocation, **flags: Any) -> None:
    """Run a script on the session, and print its value as JSON.

    FILE.js holds one function, `async (params) => { … }`, which runs in the page. FILE.py defines
    `run(page, params)`, sync or async, which gets the current tab as a Playwright page.

    FILE must be under the working folder, or a .claude/skills or .agents/skills folder. It may
    take 60,000 ms, or from 1,000 to 120,000 with --timeout.
    """
    show(invocation, scripting.run_file(invocation, **given(flags)))
