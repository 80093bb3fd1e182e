"""What the trials do on the page of guest/website.py, and what they ask a broker."""

import json
from typing import Any

from machine import Machine, Shell, expect, expect_text

_SITE = "http://127.0.0.1:8000"


def tenant(machine: Machine, name: str, token: str) -> Shell:
    """Returns a shell in which `session` calls the broker as a tenant."""
    variables = {
        "BROWSERD_ADDRESS": "127.0.0.1:7443",
        "BROWSERD_TOKEN": token,
        "BROWSERD_HOME": f"/tmp/{name}",
    }
    return Shell(machine, "root", variables)


def log_in(caller: Shell, name: str) -> None:
    """Starts the caller's session, and logs in there under a name."""
    page = caller.session("start", "--url", f"{_SITE}/login?{name}")
    expect_text(f"a browser starts, and {name} logs in", page, f"Signed in as {name}")


def log_in_again(caller: Shell, name: str) -> None:
    caller.session("act", "goto", f"{_SITE}/login?{name}")


def described(caller: Shell) -> dict[str, Any]:
    """Returns the caller's first session, as `session list` describes it."""
    first: dict[str, Any] = json.loads(caller.session("list", "--json"))["sessions"][0]
    return first


def expect_hibernated_with_login(caller: Shell, name: str) -> None:
    """Checks that the session was closed in good order, and still has its login when it wakes."""
    state = described(caller)["state"]
    expect(f"{name}'s session was hibernated", state == "SESSION_STATE_HIBERNATED", state)
    page = caller.session("snapshot")
    expect_text(f"{name} is still logged in", page, "woke from hibernation", f"Signed in as {name}")
