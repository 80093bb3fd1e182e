"""For a `session start` with nothing running: starts the broker while the client imports."""

import contextlib
import re

from ..transport.browser_variables import browser_variables
from ..transport.errors import Failure
from ..transport.home import Home
from ..transport.invocation import Invocation
from ..transport.spawning import is_listening, start_broker_ahead

# The pattern matches the arguments, each after a null byte. It accepts only a `start` that is
# certainly valid, since an invalid one must start nothing, and that has no option which changes how
# the browser is launched.
_NAME = r"\w[\w-]{0,62}"
_OPTIONS = rf"(?:\0--json|\0(?:-s|--session)\0{_NAME}|\0--find\0[^\0]*)*"
_PLAIN_START = re.compile(
    rf"{_OPTIONS}\0start(?:\0{_NAME})?{_OPTIONS}(?:\0--url[\0=][^\0-][^\0]*)?{_OPTIONS}", re.ASCII
)


def start_broker_early(invocation: Invocation) -> bool:
    """Starts a broker if this is a plain `start` and none runs. Returns whether it tried."""
    line = "".join(f"\0{word}" for word in invocation.arguments)
    if not _PLAIN_START.fullmatch(line) or invocation.environment.get("BROWSERD_ADDRESS"):
        return False
    home = Home.of(invocation)
    # The command itself meets the same failure, and reports it.
    with contextlib.suppress(Failure):
        if not is_listening(home.socket):
            start_broker_ahead(home, invocation.environment, browser_variables(invocation))
            return True
    return False
