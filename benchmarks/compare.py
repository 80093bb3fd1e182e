"""Times browserd and agent-browser side by side, on live apps or a folder of saved pages.

It prints the results as Markdown tables.
"""

import argparse
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from urllib.parse import quote

import pages
import scale
from harness import Row, private_browserd, serving
from peer import private_peer

from browserd.broker.chromium.locate import locate

# Saved pages still name outside images and frames.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:"
# Each row has its label, the name of our measure, and that of the peer's.
_SPEEDS = (
    ("`act goto`, against the peer's `open` and `snapshot`", "goto", "peer goto"),
    ("`snapshot` after a small change, against the peer's", "snapshot", "peer snapshot"),
    ("`snapshot --all`, against the same", "--all", "peer snapshot"),
    ("`act click`, against its `click` and `snapshot`", "step", "peer step"),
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
    for label, *names in _SPEEDS:
        ours, peer = (1000 * geometric_mean(one.seconds[name] for one in results) for name in names)
        yield Row(label, f"{ours / peer:.2f}× the time ({ours:.0f} ms, {peer:.0f} ms)")
    share = geometric_mean(one.sizes["--all"] / one.sizes["peer snapshot"] for one in results)
    yield Row("Bytes of `--all`, against the peer's snapshot", f"{share:.2f}×")
    largest = max(one.sizes["snapshot"] for one in results)
    yield Row("The largest default snapshot", f"{largest:,} bytes")


def report(results: list[pages.PageResult]) -> None:
    times = ["goto ms", "peer goto ms", "snapshot ms", "--all ms", "peer ms"]
    times += ["step ms", "peer step ms"]
    table(["Page", *times, "snapshot KB", "--all KB", "peer KB"], map(page_row, results))
    table(["Measure", "Result"], summary(results))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds saved pages, as .html files")
    parser.add_argument("--apps", nargs="+", default=[], metavar="URL", help="apps on loopback")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--commands", type=int, default=5000, help="for the test of memory")
    parser.add_argument("--pages-only", action="store_true", help="skip starts, memory and scale")
    parser.add_argument("--ours", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder and not any(options.folder.glob("*.htm*")):
        parser.error(f"{options.folder} holds no .html files")
    return options


def main() -> None:
    options = parse_options()
    chromium, rounds = locate(os.environ, needs_full=False), options.rounds
    with (
        tempfile.TemporaryDirectory() as made,
        serving(Path(made)) as own,
        private_browserd(options.ours, BROWSERD_CHROMIUM=chromium) as ours,
        private_peer(options.peer, chromium) as peer,
    ):
        ours("start")
        if options.apps:
            report([pages.measure(ours, peer, url, url, rounds) for url in options.apps])
        if options.folder:
            with serving(options.folder, _POLICY) as saved:
                files = sorted(options.folder.glob("*.htm*"))
                urls = {file.name: f"{saved}/{quote(file.name)}" for file in files}
                report([pages.measure(ours, peer, *page, rounds) for page in urls.items()])
        if not options.pages_only:
            scale.write_pages(Path(made))
            rows: list[Row] = []
            for measure in (scale.starts, scale.huge, scale.frames, scale.fills):
                rows += measure(ours, peer, own, rounds)
            peer("close")
            rows += scale.tiny(ours, own, rounds)
            rows += [*scale.memory(ours, own, options.commands), *scale.crowd(ours, own)]
            table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
