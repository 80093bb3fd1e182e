"""Plays MiniWoB++ tasks with scripted solvers, and prints how many episodes each won.

    python benchmarks/miniwob_run.py [--seeds 10] [TASK...]

The pages come from the PyPI package `miniwob`. Only this file evaluates scripts, to seed an
episode and to read its reward. Exits 1 if fewer than 95% are won.
"""

import argparse
import importlib.util
import json
import sys
from pathlib import Path

from harness import Browserd, Failed, private_browserd, serving
from miniwob_solvers import SOLVERS, Player

_TARGET = 0.95


def play(session: Browserd, url: str, task: str, seed: int) -> tuple[bool, Player]:
    player = Player(session)
    player.act("goto", f"{url}/miniwob/{task}.html")
    session("eval", f"Math.seedrandom('{seed}')")
    try:
        player.act("click", player.one("START"))
        player.look()
        SOLVERS[task](player)
    except (Failed, LookupError) as error:
        player.transcript.append(repr(error) if isinstance(error, LookupError) else str(error))
    return json.loads(session("eval", "WOB_RAW_REWARD_GLOBAL")) == 1, player


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", default=list(SOLVERS))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    package = importlib.util.find_spec("miniwob")
    if not package or not package.origin:
        sys.exit("The pages are missing. Run: pip install --no-deps miniwob")
    won = 0
    with serving(Path(package.origin).with_name("html")) as url, private_browserd() as session:
        session("start")
        for task in options.tasks:
            episodes = [play(session, url, task, seed) for seed in range(options.seeds)]
            wins = sum(win for win, _ in episodes)
            won += wins
            print(f"{task:24} {wins}/{options.seeds}", flush=True)
            for seed, (win, player) in enumerate(episodes):
                if not win:
                    print(
                        f"lost {task}, seed {seed}:",
                        *player.transcript[2:],
                        sep="\n",
                        file=sys.stderr,
                    )
    played = len(options.tasks) * options.seeds
    print(f"{len(options.tasks)} tasks: won {won} of {played} ({won / played:.1%})")
    sys.exit(won < _TARGET * played)


if __name__ == "__main__":
    main()
