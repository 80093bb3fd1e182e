"""Grows each shape of page tenfold, and exits with 1 if the time of a command grows faster."""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness import Browserd, Failed, private_browserd, quiet_moment, serving

GROWTH = 10
_LAST_WORD = "zebra"
# Each click changes the page, so that the reply has to read it again.
_BUTTON = '<button onclick="this.nextSibling.textContent++">Count</button><span>0</span>'


class Shape(NamedTuple):
    # The smaller of the two sizes.
    size: int
    content: Callable[[int], str]
    # Chromium shows a JSON document by itself, with no button of ours to click.
    suffix: str = "html"


def _repeat(pattern: str, count: int) -> str:
    return "".join(pattern.format(index) for index in range(count))


def _json(count: int) -> str:
    records = [{"id": index, "name": f"Item {index}"} for index in range(count)]
    return json.dumps([*records, _LAST_WORD], indent=2)


def _nested(depth: int) -> str:
    """The HTML parser stops nesting at 512 levels, so a script builds them."""
    return (
        f"<div id=root></div><script>let last = root; for (let level = 0; level < {depth}; level++)"
        "{ last.append(`Level ${level}`); last = last.appendChild(document.createElement('div')) }"
        "</script>"
    )


SHAPES = {
    "preformatted": Shape(2000, lambda n: "<pre>" + _repeat("  line {} of a log\n", n) + "</pre>"),
    "paragraphs": Shape(
        1000, lambda n: _repeat("<p>Paragraph {0} has <a href=#{0}>a link</a>.", n)
    ),
    "rows": Shape(
        500,
        lambda n: (
            "<table><tr><th>Ref<th>Name<th>Action"
            + _repeat("<tr><td>{0}<td>Customer {0}<td><button>Edit</button>", n)
            + "</table>"
        ),
    ),
    "depth": Shape(90, _nested),
    "select": Shape(
        1000, lambda n: f"<select aria-label=City>{_repeat('<option>City {}', n)}</select>"
    ),
    "listbox": Shape(
        1000,
        lambda n: (
            "<div role=listbox aria-label=City style='height: 200px; overflow: auto'>"
            + _repeat("<div role=option>City {}</div>", n)
            + "</div>"
        ),
    ),
    "frames": Shape(8, lambda n: _repeat("<iframe srcdoc='<a href=#>Frame {}</a>'></iframe>", n)),
    "line": Shape(10_000, lambda n: f"<p>{_repeat('word{} ', n)}</p>"),
    "json": Shape(500, _json, "json"),
}


def _write(shape: Shape, size: int, path: Path) -> None:
    content = shape.content(size)
    if shape.suffix == "html":
        content = f"<!doctype html><title>Growth</title>{_BUTTON}{content}<p>{_LAST_WORD}"
    path.write_text(content)


def _best_times(session: Browserd, url: str, repeats: int) -> dict[str, float]:
    """The least of several times is the one that other work on the machine has disturbed least."""
    session("act", "goto", url, "--quiet")
    whole = session("snapshot", "--all")
    if _LAST_WORD not in whole:
        raise Failed(f"snapshot --all did not reach the end of {url}")
    button = re.search(r"\[(\d+)\]<button[^>]*>Count", whole)
    commands = {
        "snapshot": ["snapshot"],
        "snapshot --all": ["snapshot", "--all"],
        "snapshot --find": ["snapshot", "--find", _LAST_WORD],
        "click": ["act", "click", button[1] if button else "at=200,200"],
    }
    quiet_moment()
    return {
        name: min(session.timed(*words)[0] for _ in range(repeats))
        for name, words in commands.items()
    }


def _grows_in_proportion(session: Browserd, name: str, urls: dict[int, str], repeats: int) -> bool:
    try:
        small, large = (_best_times(session, url, repeats) for url in urls.values())
    except Failed as failure:
        print(f"| {name} | failed: {' '.join(str(failure).split())[:300]} |", flush=True)
        # The page may still be busy, and would slow the next shape down.
        session("end")
        session("start")
        return False
    sizes = " and ".join(f"{size:,}" for size in urls)
    ratios = {command: large[command] / small[command] for command in small}
    for command, ratio in ratios.items():
        times = f"{small[command] * 1000:.0f} ms | {large[command] * 1000:.0f} ms"
        verdict = " (too steep)" if ratio > GROWTH else ""
        print(f"| {name} | {sizes} | {command} | {times} | {ratio:.1f}{verdict} |", flush=True)
    return max(ratios.values()) <= GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="grow only these")
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--repeats", type=int, default=3, help="times to run each command")
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent)
    options = parser.parse_args()
    if options.scale <= 0 or options.repeats < 1:
        parser.error("--scale and --repeats must be positive")
    too_steep = []
    with (
        tempfile.TemporaryDirectory() as root,
        serving(Path(root)) as base,
        private_browserd(options.bin) as session,
    ):
        session("start")
        print("| Shape | Sizes | Command | Small | Large | Ratio |\n|---|---|---|---|---|---|")
        for name in options.shape or SHAPES:
            shape, urls = SHAPES[name], {}
            smaller = max(1, round(shape.size * options.scale))
            for size in (smaller, smaller * GROWTH):
                path = Path(root, f"{name}-{size}.{shape.suffix}")
                _write(shape, size, path)
                urls[size] = f"{base}/{path.name}"
            if not _grows_in_proportion(session, name, urls, options.repeats):
                too_steep.append(name)
    if too_steep:
        sys.exit(f"Time grew faster than size, or a command failed, for: {', '.join(too_steep)}")


if __name__ == "__main__":
    main()
