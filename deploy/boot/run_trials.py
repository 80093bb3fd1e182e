"""Boots a small Debian under qemu, and tries the systemd units and the Containerfile in it."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

import debian_root
from container_trial import ContainerTrial
from machine import Failed, Machine, Shell, booted, pack
from unit_trial import UnitTrial

_CACHE = debian_root.CHECKOUT / ".cache" / "boot"
_TRIALS: dict[str, Callable[[Machine], None]] = {
    "system": lambda machine: UnitTrial(machine, "system").run(),
    "user": lambda machine: UnitTrial(machine, "user").run(),
    "container": lambda machine: ContainerTrial(machine).run(),
}


def _passes(name: str, root: Path, disk: Path) -> bool:
    """Runs a trial in a guest of its own, and keeps that guest's console and journal."""
    print(f"== {name}", flush=True)
    console, journal = _CACHE / f"{name}.console", _CACHE / f"{name}.journal"
    try:
        with booted(root, disk, console) as machine:
            try:
                _TRIALS[name](machine)
            finally:
                with contextlib.suppress(Failed):
                    journal.write_text(Shell(machine)("journalctl", "--output=short-monotonic"))
    except Failed as failure:
        print(f"FAILED  {failure}\nSee {journal} and {console}.", flush=True)
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/boot", description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"any of {', '.join(_TRIALS)}")
    names = parser.parse_args().trials or list(_TRIALS)
    if unknown := set(names) - _TRIALS.keys():
        parser.error(f"there is no trial {unknown.pop()!r}")
    if os.geteuid():
        parser.error("run this as root, since the guest's files must have their real owners")
    root, disk = debian_root.prepare(_CACHE), _CACHE / "disk.img"
    pack(root, disk)
    failed = [name for name in names if not _passes(name, root, disk)]
    disk.unlink()
    print(f"failed: {', '.join(failed)}" if failed else f"passed: {', '.join(names)}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
