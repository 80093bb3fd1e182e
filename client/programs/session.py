"""The `session` program."""

import click

from ..cli import completing
from ..cli.commands import (
    act,
    approval,
    capture,
    clipboard,
    completion,
    cookies,
    emulate,
    guide,
    inspecting,
    lifecycle,
    reading,
    route,
    scripts,
    state,
    tracing,
    vault,
    view,
)
from ..cli.program import Group, json_option, run, session_option, timeout_option, version_option
from ..cli.terminal import spinner, supports_ansi
from ..transport.invocation import Invocation
from . import agent_commands, doctor, install_browser, mcp_command


@click.group(
    cls=Group,
    epilog="""session start --url example.com
    session act click 1
    session snapshot --find price
    session end""",
    commands=[
        lifecycle.start,
        reading.snapshot,
        act.act,
        lifecycle.end,
        lifecycle.list_sessions,
        scripts.evaluate,
        scripts.run,
        inspecting.inspect,
        capture.screenshot,
        capture.pdf,
        capture.record,
        clipboard.clipboard,
        emulate.emulate,
        route.route,
        cookies.cookies,
        vault.login,
        vault.vault,
        approval.downloads,
        approval.writes,
        tracing.trace,
        tracing.distill,
        tracing.recheck,
        view.view,
        view.handoff,
        state.hibernate,
        state.state,
        state.profile,
        lifecycle.cdp_url,
        guide.guide,
        guide.skill,
        mcp_command.mcp,
        agent_commands.execute,
        agent_commands.models,
        completion.completion,
        doctor.doctor,
        install_browser.install_browser,
    ],
)
@session_option
@json_option
@timeout_option
@version_option
def session() -> None:
    """Drive a real browser, one command at a time. It stays alive between commands.

    Exit codes: 0 it happened; 1 it was refused or failed on the page; 2 the command line is
    wrong; 3 no such session, no broker or browser, or not allowed.
    """


def execute(invocation: Invocation, is_long_lived: bool = False) -> int:
    """Runs one `session` command line, or answers a completion, and returns the exit code.

    A long-lived command has the terminal to itself, and so gets no spinner.
    """
    if not invocation.arguments and completing.VARIABLE in invocation.environment:
        completing.answer(session, invocation)
        return 0
    # Colouring needs the reply's structured fields, so they are requested on a terminal.
    invocation.wants_data = supports_ansi(invocation, invocation.stdout)
    if is_long_lived:
        return run(session, invocation)
    with spinner(invocation):
        return run(session, invocation)
