"""Checks that installing browserd compiles nothing, wherever docs/platforms.md says that it runs.

It asks the package index, so it is one of CI's checks and not a test.
"""

import itertools
import os
import subprocess
import sys
import tomllib
from pathlib import Path

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
]
OLDEST_MACOS = "13.0"


def without_wheels(requirements: list[str], platform: str, python: str) -> list[str]:
    """Returns the releases that pip would have to build.

    uv resolves for another platform as pip would there: to the newest release, wheel or not.
    """
    resolve = sys.executable, "-m", "uv", "pip", "compile", "-", "--format", "pylock.toml"
    target = "--python", sys.executable, "--python-platform", platform, "--python-version", python
    resolved = subprocess.run(
        [*resolve, *target, "--system-certs"],
        input="\n".join(requirements),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        text=True,
    )
    if resolved.returncode:
        sys.exit(f"{platform}, Python {python}: {resolved.stderr}")
    packages = tomllib.loads(resolved.stdout)["packages"]
    return [f"{one['name']} {one['version']}" for one in packages if not one.get("wheels")]


def main() -> None:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"].values()
    requirements = [*itertools.chain(project["dependencies"], *extras)]
    problems = [
        f"{platform}, Python {python}: no wheel of {', '.join(lacking)}"
        for platform, python in itertools.product(PLATFORMS, PYTHONS)
        if (lacking := without_wheels(requirements, platform, python))
    ]
    if problems:
        sys.exit("\n".join([*problems, "Give each an upper bound there, in pyproject.toml."]))


if __name__ == "__main__":
    main()
