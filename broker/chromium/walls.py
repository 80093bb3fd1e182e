"""The walls around a tenant's browser: whether the host has them, and bubblewrap's command line.

Within them, a browser sees the system's programs and fonts, its own folders, and its own processes.
`keeper/confinement.py` gives it a network whose only way out is its keeper.
"""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..config import BadConfig, Config
from ..confined_folders import INNER_DATA, INNER_TMP, INNER_UPLOADS, UPLOADS, ConfinedFolders
from .keeper import confinement

# A browser can read those of these that exist. The rest of /etc may hold keys and passwords.
_SYSTEM_PATHS = """/usr /bin /sbin /lib /lib32 /lib64 /nix/store /var/cache/fontconfig
    /sys/bus /sys/class /sys/dev /sys/devices
    /etc/alternatives /etc/ld.so.cache /etc/fonts /etc/localtime /etc/timezone /etc/os-release
    /etc/passwd /etc/group /etc/nsswitch.conf /etc/chromium /etc/chromium.d /etc/opt/chrome
    /etc/ssl/certs /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs /etc/crypto-policies
    """.split()  # noqa: SIM905
_ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent", "--seccomp", str(confinement.FILTER_FD)),
    *("--proc", "/proc", "--dev", "/dev", "--setenv", "HOME", str(INNER_TMP), "--chdir", "/"),
)
# A folder that has this file is a Chromium's own, all of which the browser needs.
_CHROMIUM_FILE = "icudtl.dat"
# Chromium writes this folder into an unpacked extension that has rules for requests.
_EXTENSION_METADATA = "_metadata"
_NEEDS_NAMESPACES = (
    "Let the broker's user make user, mount, PID and network namespaces, and mount /proc in them; "
    "docs/sharing.md says how."
)


@dataclass(frozen=True)
class NoWalls:
    """Why a shared broker's browsers are not confined, and what would confine them."""

    cause: str
    fix: str
    # Whether the config turns the walls off.
    is_chosen: bool = False


@dataclass(frozen=True)
class Walls:
    bubblewrap: str
    # The broker's own files and folders, which are covered if they lie among the system's.
    secrets: tuple[Path, ...]
    # The folders of the extensions that the browser will load.
    extensions: tuple[str, ...] = ()

    def prepare(self, line: list[str], folder: Path, data: Path) -> list[str]:
        """Makes a browser's folders, and returns the command that runs `line` within the walls.

        `folder` is the session's. The browser finds `data` at `INNER_DATA`.
        """
        (folders := ConfinedFolders(folder)).create()
        data.mkdir(exist_ok=True)
        program = Path(line[0]).resolve()
        options: list[str | Path] = [*_ISOLATION, "--bind", folders.tmp, INNER_TMP]
        options += ["--bind", data, INNER_DATA, "--ro-bind", folder / UPLOADS, INNER_UPLOADS]
        shown = [Path(path) for path in _SYSTEM_PATHS]
        if not any(map(program.is_relative_to, shown)):
            shown.append(program.parent if program.with_name(_CHROMIUM_FILE).exists() else program)
        for path in shown:
            options += self._showing(path)
        for number, name in enumerate(self.extensions):
            # Every tenant may share an extension, so only a private folder around its files is
            # writable.
            extension = Path(name).resolve()
            options += ["--bind", folders.create_for_extension(number), extension]
            for path in extension.iterdir():
                options += self._showing(path) if path.name != _EXTENSION_METADATA else []
        # These two are in memory, which no quota would count.
        options += ["--remount-ro", "/dev", "--remount-ro", "/"]
        return [self.bubblewrap, *map(str, options), "--", str(program), *line[1:]]

    def _showing(self, path: Path) -> list[str | Path]:
        """Returns the options that let the browser read a path, less any secrets beneath it."""
        if path.is_symlink():
            return ["--symlink", path.readlink(), path]
        if not os.path.exists(path):
            return []
        options: list[str | Path] = ["--ro-bind", path, path]
        for secret in self.secrets:
            if secret.is_relative_to(path) and secret.is_dir():
                options += ["--tmpfs", secret, "--remount-ro", secret]
            elif secret.is_relative_to(path) and secret.exists():
                options += ["--ro-bind", os.devnull, secret]
        return options


def for_tenants(home: Path, config: Config) -> Walls | NoWalls:
    """Returns the walls for a shared broker's tenants, after trying them, or why there are none.

    Raises BadConfig if there are none and a tenant has raw CDP, unless the config accepts that.
    """
    walls = _find(home, config)
    tables = {"defaults": config.defaults}
    tables |= {f"tenants.{name}": limits for name, limits in config.tenants.items()}
    with_cdp = [key for key, limits in tables.items() if limits.cdp]
    if isinstance(walls, NoWalls) and with_cdp and not config.host.cdp_without_walls:
        raise BadConfig(
            f"{with_cdp[0]}.cdp: raw CDP would reach every tenant's logins, since browsers are not "
            f"confined: {walls.cause}. {walls.fix} Or accept that, with `cdp_without_walls = true` "
            "under [host]"
        )
    return walls


def _find(home: Path, config: Config) -> Walls | NoWalls:
    """Returns the walls if the config wants them and a trial within them works."""
    if not config.host.walls:
        return NoWalls("the config has `walls = false`", "Remove that line.", is_chosen=True)
    if platform.system() != "Linux" or platform.machine() not in confinement.ARCHITECTURES:
        cause = f"this is {platform.system()} on {platform.machine()}"
        return NoWalls(cause, "Run the broker on Linux, on x86-64 or ARM64.")
    if not (bubblewrap := shutil.which("bwrap")):
        fix = "Install it, as by `apt install bubblewrap`, and restart the broker."
        return NoWalls("bubblewrap (bwrap) is not on PATH", fix)
    paths = {Path(path).resolve() for path in (str(home), *config.private_paths())}
    # A secret that is within another is covered along with it.
    outermost = sorted(path for path in paths if paths.isdisjoint(path.parents))
    walls = Walls(os.path.abspath(bubblewrap), tuple(outermost))
    cause = _failure_of_trial(walls, home)
    return NoWalls(cause, _NEEDS_NAMESPACES) if cause else walls


def _failure_of_trial(walls: Walls, home: Path) -> str:
    """Runs a shell within the walls, and returns why that failed, or "" if it worked."""
    with tempfile.TemporaryDirectory(dir=home) as folder:
        line = walls.prepare(["/bin/sh", "-c", ":"], Path(folder), Path(folder, "data"))
        trial = subprocess.run(
            [sys.executable, "-P", "-m", confinement.__name__, *line],
            capture_output=True,
            check=False,
        )
    if not trial.returncode:
        return ""
    printed = trial.stderr.decode(errors="replace").strip().splitlines()
    return printed[-1].rstrip(".") if printed else f"bubblewrap exited with {trial.returncode}"
