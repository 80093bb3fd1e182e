"""A long random walk that checks every reply, as tests/oracle/walk.py describes.

It walks the apps whose URLs are given, or else the tests' pages in all their variants and the
component libraries. It exits 1 if a reply was untrue.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import private_browserd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracle import variants
from oracle.devtools import devtools
from oracle.walk import Walked, Walker
from support.libraries import library_page
from support.site import PAGES, Site

_STEPS_ON_A_PAGE = 6
_STEPS_IN_AN_APP = 25
_SHARE_OF_APPS = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urls", nargs="*", help="apps on loopback that may be clicked at random")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, walked, site = random.Random(options.seed), Walked(), Site()
    paths = sorted(str(page.relative_to(PAGES)) for page in PAGES.glob("*/*.html"))
    paths = [path for path in paths if not re.search(variants.UNWALKABLE, path)]
    with tempfile.TemporaryDirectory() as folder, private_browserd() as session:

        def run(*words: str) -> Any:
            command = [str(session.program), "--json", *words]
            return json.loads(
                subprocess.run(command, env=session.environment, capture_output=True).stdout
            )

        libraries = sorted(PAGES.glob("libraries/*.jsx"))
        apps = options.urls or [library_page(one.stem, site, Path(folder)) for one in libraries]
        session("start")
        with devtools(session("cdp-url")) as tab:
            walker, told = Walker(run, tab, chance, walked, late_ms=700), 0
            while walked.tally["steps"] < options.steps:
                if options.urls or chance.random() < _SHARE_OF_APPS:
                    walker.walk(where := chance.choice(apps), _STEPS_IN_AN_APP)
                else:
                    surroundings = chance.choice([(), (), *variants.SURROUNDINGS])
                    where = f"{(path := chance.choice(paths))} {surroundings}"
                    walker.walk(site.among(path, surroundings), _STEPS_ON_A_PAGE)
                for problem in walked.untrue[told:]:
                    print(f"step {walked.tally['steps']}, {where}: {problem}\n", flush=True)
                told = len(walked.untrue)
    print(*(f"{name}: {count}" for name, count in walked.tally.items()), sep="\n")
    print(f"untrue replies: {len(walked.untrue)}")
    sys.exit(bool(walked.untrue))


if __name__ == "__main__":
    main()
