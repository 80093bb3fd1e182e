"""Times browserd and agent-browser side by side on a folder of saved pages.

Prints the results as Markdown tables and draws a chart. Exits 1 if `snapshot --all` lacks anything
that an independent walk of a page can see.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from urllib.parse import quote

import pages
import scale
from bare import bare_chromium
from harness import Row, private_browserd, serving
from matplotlib.figure import Figure
from peer import private_peer

from browserd.broker.chromium.locate import locate

# Saved pages still name outside images and frames.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:"
# Each row's label, our measure, that of the peer and the floor, and its aim.
_SPEEDS = (
    ("`act goto`, against the peer's `open` and `snapshot`", "goto", "goto", "1.6×"),
    ("`snapshot` after a small change, against the peer's", "snapshot", "snapshot", "5×"),
    ("`snapshot --all`, against the same", "--all", "snapshot", "4×"),
    ("`act click`, against its `click` and `snapshot`", "step", "step", "3.5×"),
)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def page_row(result: pages.PageResult) -> list[object]:
    times = [
        f"{result.seconds[name] * 1000:.0f}"
        for name in ("goto", "peer goto", "snapshot", "--all", "peer snapshot", "step", "peer step")
    ]
    sizes = [f"{result.sizes[name] / 1000:.1f}" for name in ("snapshot", "--all", "peer snapshot")]
    return [result.name, *times, *sizes]


def summary(results: list[pages.PageResult]) -> Iterable[Row]:
    for label, mine, shared, aim in _SPEEDS:
        ours, peer, floor = (
            1000 * geometric_mean(one.seconds[name] for one in results)
            for name in (mine, f"peer {shared}", f"{shared} floor")
        )
        result = f"{peer / ours:.1f}× faster ({ours:.0f} ms, {peer:.0f} ms)"
        yield Row(label, result, aim, f"{floor:.0f} ms, or {peer / floor:.1f}×")
    share = geometric_mean(one.sizes["--all"] / one.sizes["peer snapshot"] for one in results)
    yield Row("Bytes of `--all`, against the peer's snapshot", f"{share:.2f}×", "at most 0.5×")
    largest = max(one.sizes["snapshot"] for one in results)
    yield Row("The largest default snapshot", f"{largest:,} bytes", "at most 8,000")
    missing = sum(len(one.missing) for one in results)
    yield Row("Visible links, controls and text missing from `--all`", str(missing), "0")


def draw(results: list[pages.PageResult], path: Path) -> None:
    figure = Figure(figsize=(13, 1.5 + 0.4 * len(results)), layout="constrained")
    panels = {
        "Open, and see the page": {"goto": "browserd", "peer goto": "agent-browser"},
        "Snapshot": {
            "snapshot": "browserd",
            "--all": "browserd --all",
            "peer snapshot": "agent-browser",
        },
        "Click, and see the result": {"step": "browserd", "peer step": "agent-browser"},
    }
    colours = {"browserd": "#1f5fa8", "browserd --all": "#8ab6e6", "agent-browser": "#d9822b"}
    for axes, (title, measures) in zip(
        figure.subplots(1, 3, sharey=True), panels.items(), strict=True
    ):
        for name, label in measures.items():
            ms = [one.seconds[name] * 1000 for one in results]
            axes.plot(ms, [one.name for one in results], "o", label=label, color=colours[label])
        axes.set(title=title, xscale="log", xlabel="milliseconds for the whole command")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="y", alpha=0.3)
        axes.legend()
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the pages, as .html files")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--commands", type=int, default=5000, help="for the test of memory")
    parser.add_argument("--pages-only", action="store_true", help="skip starts, memory and scale")
    parser.add_argument("--chart", type=Path, default=Path("comparison.svg"))
    parser.add_argument("--ours", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not (files := sorted(options.folder.glob("*.htm*"))):
        parser.error(f"{options.folder} holds no .html files")
    chromium, rounds = locate(os.environ, needs_full=False), options.rounds
    with (
        tempfile.TemporaryDirectory() as made,
        serving(Path(made)) as own,
        serving(options.folder, _POLICY) as saved,
        private_browserd(options.ours, BROWSERD_CHROMIUM=chromium) as ours,
        private_peer(options.peer, chromium) as peer,
        bare_chromium(chromium) as bare,
    ):
        ours("start")
        results = [
            pages.measure(ours, peer, bare, f"{saved}/{quote(file.name)}", rounds) for file in files
        ]
        times = ["goto ms", "peer goto ms", "snapshot ms", "--all ms", "peer ms"]
        times += ["step ms", "peer step ms"]
        table(["Page", *times, "snapshot KB", "--all KB", "peer KB"], map(page_row, results))
        draw(results, options.chart)
        rows = list(summary(results))
        if not options.pages_only:
            bare.load("about:blank")
            scale.write_pages(Path(made))
            rows += scale.starts(ours, peer, chromium, own, rounds)
            for measure in (scale.huge, scale.frames, scale.fills):
                rows += measure(ours, peer, bare, own, rounds)
            peer("close")
            rows += scale.tiny(ours, own, rounds)
            rows += [*scale.memory(ours, own, options.commands), *scale.crowd(ours, own)]
        table(["Measure", "Result", "Aim", "Floor"], rows)
    for result in results:
        for thing in result.missing:
            print(f"missing from {result.name}: {thing}", file=sys.stderr)
    sys.exit(any(result.missing for result in results))


if __name__ == "__main__":
    main()
