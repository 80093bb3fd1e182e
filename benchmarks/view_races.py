"""Runs each race of the live view many times, and exits 1 if the picture or a click was missed."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / "tests")]
from support.cli import Cli
from support.people import RACES, persons_browser
from support.site import Site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=30)
    times = parser.parse_args().times
    with tempfile.TemporaryDirectory() as folder, persons_browser() as browser:
        cli, site, person = Cli(Path(folder, "home"), folder), Site(), browser.new_page()
        try:
            cli("start")
            person.goto(cli("view").out.strip())
            for name, race in RACES.items():
                for turn in range(times):
                    race(cli, site, person, turn)
                print(f"{name}: no miss in {times}", flush=True)
        finally:
            cli("view", "--stop")
            cli.close()


if __name__ == "__main__":
    main()
