"""Builds a Debian root that can boot, and runs the Containerfile's steps in it.

apt and pip fetch from wherever they do on the host. Nothing is mounted.
"""

import ast
import hashlib
import os
import shutil
import ssl
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
_SUITE = "bookworm"
# These let the root boot and run a container. All that browserd needs comes from the Containerfile.
_PACKAGES = (
    "crun,dbus,dbus-user-session,libpam-systemd,linux-image-cloud-amd64,podman,systemd-sysv,udev"
)
_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# The host's certificate authorities are copied to this path, which a boot covers with a fresh /run.
_AUTHORITIES = "/run/authorities.pem"


@dataclass(frozen=True)
class Step:
    """One instruction of the Containerfile, such as RUN, and the rest of its line."""

    instruction: str
    value: str


def containerfile_steps() -> list[Step]:
    text = (CHECKOUT / "deploy" / "Containerfile").read_text().replace("\\\n", "")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return [Step(*line.split(maxsplit=1)) for line in lines]


def _output(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout


def _apt_sources() -> list[str]:
    """Returns source lines for the host's Debian mirrors. With none, mmdebstrap has its own."""
    sources = []
    for label, suite in (("Debian", _SUITE), ("Debian-Security", f"{_SUITE}-security")):
        mirrors = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
        sources += [f"deb {mirror} {suite} main" for mirror in mirrors.split()[:1]]
    return sources


def _apt_options() -> list[str]:
    """Returns mmdebstrap's options for the host's apt settings for HTTP, such as a proxy."""
    settings = _output("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https")
    return [f"--aptopt={line}" for line in settings.splitlines()]


def _pip_settings() -> dict[str, str]:
    """Returns the host's pip settings by name. Those from variables override those from files."""
    lines = _output(sys.executable, "-m", "pip", "config", "list").splitlines()
    lines.sort(key=lambda line: line.startswith(":env:"))
    pairs = (line.split("=", 1) for line in lines)
    return {key.rpartition(".")[2]: ast.literal_eval(value) for key, value in pairs}


def _run_in(root: Path, command: str) -> None:
    """Runs a shell command in the root, with the host's network, proxies and package index."""
    pip = _pip_settings()
    variables = {name: text for name, text in os.environ.items() if name.lower().endswith("_proxy")}
    variables |= {"PATH": _PATH, "DEBIAN_FRONTEND": "noninteractive"}
    for name in pip.keys() & {"index-url", "proxy", "timeout", "trusted-host"}:
        variables[f"PIP_{name.upper().replace('-', '_')}"] = pip[name]
    for path in ("etc/hosts", "etc/resolv.conf"):
        shutil.copyfile(f"/{path}", root / path)
    if authorities := pip.get("cert") or ssl.get_default_verify_paths().cafile:
        shutil.copyfile(authorities, root / _AUTHORITIES.lstrip("/"))
        variables["PIP_CERT"] = _AUTHORITIES
    subprocess.run(
        ["chroot", str(root), "sh", "-ec", command],
        env=variables,
        stdout=sys.stderr,
        check=True,
    )


def _copy(root: Path, step: Step) -> None:
    """Does a COPY step."""
    *sources, destination = step.value.split()
    target = root / destination.lstrip("/")
    for source in sources:
        if (CHECKOUT / source).is_dir():
            shutil.copytree(CHECKOUT / source, target, dirs_exist_ok=True)
        else:
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / source, target)


def _build(root: Path, steps: list[Step]) -> None:
    shutil.rmtree(root, ignore_errors=True)
    options = ["--variant=minbase", "--architectures=amd64", f"--include={_PACKAGES}"]
    options += ["--mode=root", "--skip=chroot/mount", "--dpkgopt=force-unsafe-io"]
    command = ["mmdebstrap", *options, *_apt_options(), _SUITE, str(root), *_apt_sources()]
    subprocess.run(command, check=True)
    (root / "etc/hostname").write_text("localhost\n")
    # Debian's image has such a file too, so that installing a package starts no service.
    (policy := root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    for step in steps:
        if step.instruction == "RUN":
            _run_in(root, step.value)
        elif step.instruction == "COPY":
            _copy(root, step)


def _reinstall(root: Path, steps: list[Step]) -> None:
    """Replaces the browserd in a root that was built earlier with that of the checkout."""
    shutil.rmtree(root / "source", ignore_errors=True)
    for step in steps:
        if step.instruction == "COPY":
            _copy(root, step)
    _run_in(root, "/opt/browserd/bin/pip install --quiet --no-cache-dir '/source[cluster]'")


def prepare(cache: Path) -> Path:
    """Returns a root with the checkout installed in it.

    The root is kept in `cache`, and is built again only if its packages or a RUN step change.
    """
    root, stamp, steps = cache / "root", cache / "root.built", containerfile_steps()
    recipe = [_SUITE, _PACKAGES, *(step.value for step in steps if step.instruction == "RUN")]
    digest = hashlib.sha256("\n".join(recipe).encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        _reinstall(root, steps)
    else:
        cache.mkdir(parents=True, exist_ok=True)
        stamp.unlink(missing_ok=True)
        _build(root, steps)
        stamp.write_text(digest)
    return root
