"""What to do about a browser that does not start, or is too old."""

import os
import re
import shlex
import sys
from pathlib import Path

from ..errors import NoBrowser
from .locate import INSTALL

OLDEST_VERSION = 126
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def require_supported(product: str) -> None:
    """`product` is as `Browser.getVersion` gives it, such as `Chrome/140.0.1.2`."""
    if (found := re.search(r"/(\d+)\.", product)) and int(found[1]) < OLDEST_VERSION:
        problem = f"the browser is version {found[1]}, and browserd needs {OLDEST_VERSION} or later"
        raise NoBrowser(problem=problem, fix=f"Update it. {INSTALL}")


def fix_for(browser: str, cause: str, apparmor_switch: Path = _APPARMOR_SWITCH) -> str:
    """`cause` is what the browser printed."""
    if "error while loading shared" in cause:
        command = f"sudo {shlex.quote(sys.executable)} -m playwright install-deps chromium"
        return f"Install the libraries that it needs: `{command}`."
    if "sandbox" not in cause.lower():
        return "Check BROWSERD_CHROMIUM and BROWSERD_CHROMIUM_ARGS, and run `session doctor`."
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
