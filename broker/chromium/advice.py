"""Says what to do about a browser that does not start, or is too old."""

import enum
import os
import re
import shlex
import sys
from pathlib import Path

from ..errors import NoBrowser
from .locate import INSTALL

# Before this version, CDP gives a cookie's `partitionKey` as a string, and takes no other form.
MIN_VERSION = 127
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def require_supported(product: str) -> None:
    """Raises NoBrowser if the browser is too old.

    `product` is as `Browser.getVersion` gives it, such as `Chrome/140.0.1.2`.
    """
    if (found := re.search(r"/(\d+)\.", product)) and int(found[1]) < MIN_VERSION:
        problem = f"the browser is version {found[1]}, and browserd needs {MIN_VERSION} or later"
        raise NoBrowser(problem=problem, fix=f"Update it. {INSTALL}")


class Fault(enum.Enum):
    """A known reason why a browser did not start. Its value is a part of what is then printed.

    Chromium has no exit code for any of these, so only its log can tell.
    """

    LIBRARY = "error while loading shared"
    SANDBOX = "sandbox"
    DISPLAY = "missing x"


def fault_in(line: str) -> Fault | None:
    """Returns the known fault that a line of the browser's log reports, if any."""
    return next((fault for fault in Fault if fault.value in line.lower()), None)


def fix_for(browser: str, cause: str, apparmor_switch: Path = _APPARMOR_SWITCH) -> str:
    """Returns advice on a failed launch, given `cause`, which the browser printed."""
    fault = fault_in(cause)
    if fault is Fault.LIBRARY:
        command = f"sudo {shlex.quote(sys.executable)} -m playwright install-deps chromium"
        return f"Install the libraries that it needs: `{command}`."
    if fault is not Fault.SANDBOX:
        return "Check BROWSERD_CHROMIUM and BROWSERD_CHROMIUM_ARGS, and run `session doctor`."
    # The file holds 1 if AppArmor restricts the user namespaces that the sandbox needs.
    if not (apparmor_switch.exists() and apparmor_switch.read_text().strip() == "1"):
        return (
            "Its sandbox needs unprivileged user namespaces. Allow them, or install the "
            "chromium-sandbox package. In a coding agent's sandbox, run `session` outside that."
        )
    profile = (
        f'abi <abi/4.0>, profile browserd "{os.path.realpath(browser)}" '
        "flags=(unconfined) { userns, }"
    )
    return (
        "AppArmor keeps it from starting its sandbox. Install Google Chrome's .deb, or allow this "
        f"browser: `echo {shlex.quote(profile)} | sudo tee /etc/apparmor.d/browserd && "
        "sudo apparmor_parser -r /etc/apparmor.d/browserd`."
    )
