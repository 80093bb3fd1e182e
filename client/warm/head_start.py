"""For a `session start` with nothing running: starts the broker while the client imports."""

import contextlib
import re

from ..transport.browser_variables import browser_variables
from ..transport.errors import Failure
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.spawning import is_served, start_broker_ahead

# Only a command line that is sure to be right, since a wrong one must start nothing, and that
# leaves the browser's options as they are by default.
_NAME = r"\w[\w-]{0,62}"
_OPTIONS = rf"(?:\0--json|\0(?:-s|--session)\0{_NAME})*"
_PLAIN_START = re.compile(
    rf"{_OPTIONS}\0start(?:\0{_NAME})?{_OPTIONS}(?:\0--url[\0=][^\0-][^\0]*)?{_OPTIONS}", re.ASCII
)


def give_head_start(invocation: Invocation) -> bool:
    """Says whether it has begun to start a broker."""
    line = "".join(f"\0{word}" for word in invocation.arguments)
    if not _PLAIN_START.fullmatch(line) or invocation.environment.get("BROWSERD_ADDRESS"):
        return False
    home = Home.of(invocation)
    # The command itself meets the same failure, and reports it.
    with contextlib.suppress(Failure):
        if not is_served(home.socket):
            start_broker_ahead(home, invocation.environment, browser_variables(invocation))
            return True
    return False
