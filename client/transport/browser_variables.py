"""The environment variables that decide which browser is launched, its display and its proxy.

A broker that is started on demand gets them with each request, so that the first caller's settings
do not apply to later callers.
"""

import os
import re

from .invocation import Invocation

_NAMES = re.compile(
    r"BROWSERD_(CHROMIUM|CHROMIUM_ARGS|SPARE)|PATH|PLAYWRIGHT_BROWSERS_PATH|(WAYLAND_)?DISPLAY"
    r"|XAUTHORITY|(?i:(https?|all|no)_proxy)"
)


def browser_variables(invocation: Invocation) -> dict[str, str]:
    """Returns those variables of the caller's, with a relative browser path made absolute."""
    variables = {
        name: value
        for name, value in invocation.environment.items()
        if _NAMES.fullmatch(name) and value.isprintable()
    }
    if "/" in variables.get("BROWSERD_CHROMIUM", ""):
        browser = os.path.expanduser(variables["BROWSERD_CHROMIUM"])
        variables["BROWSERD_CHROMIUM"] = str(invocation.folder / browser)
    return variables
