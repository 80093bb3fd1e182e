"""The `session` program."""

import click

from .commands import (
    act,
    capture,
    cookies,
    doctor,
    emulate,
    inspecting,
    lifecycle,
    reading,
    route,
    scripts,
    state,
)
from .program import Group, json_option, session_option, timeout_option, version_option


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
        emulate.emulate,
        route.route,
        cookies.cookies,
        state.hibernate,
        state.state,
        state.profile,
        lifecycle.cdp_url,
        doctor.doctor,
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
