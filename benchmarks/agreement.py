"""How far `snapshot --all` agrees with Chromium's own accessibility tree, and with the pixels.

It reads random pages, the test pages, the component libraries and any folder of pages, and gives
figures for each. A folder's pages are also read in a same-origin frame and in a cross-site one, and
must read the same there.
"""

import argparse
import contextlib
import difflib
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from harness import Browserd, Failed, private_browserd, serving

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracle import agreement, pixels, toggles, variants
from oracle.devtools import DevToolsError, devtools
from support.libraries import library_page
from support.painted_pages import PaintedPage
from support.site import PAGES, Site

# Saved pages still name outside images, styles and frames.
_POLICY = "default-src 'self' 'unsafe-inline' data: http://127.0.0.1:*"
_QUIET_SECONDS = 0.6
_RANDOM_SECTIONS, _RANDOM_TOGGLES = 30, 3

# Each page is given as a name that says how to find it again, and a URL.
Pages = Iterator[tuple[str, str]]


@dataclass
class Figures:
    pages: int = 0
    checked: Counter[str] = field(default_factory=Counter)
    differing: Counter[str] = field(default_factory=Counter)
    exceptions: Counter[str] = field(default_factory=Counter)

    def add(
        self, page: str, oracle: str, checked: Counter[str], differences: list[agreement.Difference]
    ) -> None:
        self.checked.update({f"{oracle}: {measure}": count for measure, count in checked.items()})
        for one in differences:
            self.differing[f"{oracle}: {one.measure}"] += 1
            print(f"{page}: {oracle}: {one.measure}: {one.detail} {one.rule and f'({one.rule})'}")

    def show(self, source: str) -> None:
        print(f"\n{source}: {self.pages} pages")
        for measure, total in sorted(self.checked.items()):
            agreeing = total - self.differing[measure]
            print(f"{measure}: {agreeing} of {total} ({100 * agreeing / total:.2f}%)")
        for rule, count in self.exceptions.most_common():
            print(f"pixels: exception {rule}: {count}")


def _steady_snapshot(session: Browserd) -> str:
    """Some pages add to themselves a while after they have loaded."""
    before, now = "", session("snapshot", "--all")
    for _ in range(5):
        if before == now:
            break
        session("act", "wait", _QUIET_SECONDS, "--quiet")
        before, now = now, session("snapshot", "--all")
    return now


def _frame_differences(session: Browserd, top: str, holder_url: str) -> list[str]:
    session("act", "goto", holder_url, "--quiet")
    inside = variants.content(_steady_snapshot(session), in_frame=True)
    changes = difflib.unified_diff(variants.content(top), inside, n=0, lineterm="")
    return [line[:200] for line in list(changes)[2:] if not line.startswith("@@")]


def _check_frames(
    session: Browserd, page: str, top: str, holder_url: str, figures: Figures
) -> None:
    for kind, host in variants.FRAME_HOSTS.items():
        lines = _frame_differences(session, top, holder_url.replace("127.0.0.1", host))
        measure = f"pages alike in a {kind}"
        differences = [agreement.Difference(measure, "\n  ".join(lines[:6]))] if lines else []
        figures.add(page, "frames", Counter([measure]), differences)


def _json_reply(session: Browserd, *words: str) -> Any:
    """A step that is refused has a reply too, which follows the command in the error."""
    try:
        return json.loads(session(*words, "--json"))
    except Failed as failure:
        return json.JSONDecoder().raw_decode(str(failure).partition("\n")[2])[0]


def _check_page(
    session: Browserd, page: str, url: str, options: argparse.Namespace, figures: Figures
) -> str:
    """Gives the page's snapshot from before any click."""
    session("act", "goto", url, "--quiet")
    _steady_snapshot(session)
    reply = json.loads(session("snapshot", "--all", "--json"))
    figures.pages += 1
    with devtools(session("cdp-url")) as tab:
        found = agreement.compare(tab, reply)
        figures.add(page, "Chromium", found.checked, found.differences)
        checks = [
            partial(pixels.compare, tab, reply["text"]),
            partial(toggles.compare, tab, partial(_json_reply, session), options.max_clicks),
        ]
        for check in [] if options.no_pixels else checks:
            try:
                seen = check()
            except DevToolsError as error:
                print(f"{page}: pixels: not judged: {error}")
                figures.exceptions["(a check that could not finish)"] += 1
            else:
                figures.add(page, "pixels", seen.checked, seen.faults)
                figures.exceptions += seen.exceptions
    return str(reply["text"])


def _random_pages(site: Site, options: argparse.Namespace) -> Pages:
    for seed in range(options.seed, options.seed + options.random):
        html = PaintedPage(seed).html(_RANDOM_SECTIONS, _RANDOM_TOGGLES)
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            (options.keep / f"{seed}.html").write_text(f"<!doctype html>{html}")
        yield f"--random 1 --seed {seed}", site.page(html)


def _test_pages(site: Site) -> Pages:
    for folder in ("golden", "hard", "wild"):
        for page in sorted((PAGES / folder).glob("*.html")):
            if page.name != "never-quiet.html":
                yield f"tests/pages/{folder}/{page.name}", site.url(f"{folder}/{page.name}")


def _library_pages(site: Site, folder: Path) -> Pages:
    for source in sorted(PAGES.glob("libraries/*.jsx")):
        yield f"tests/pages/libraries/{source.name}", library_page(source.stem, site, folder)


def _folder_pages(base: str, options: argparse.Namespace) -> Pages:
    for page in sorted(options.folder.glob(options.glob)):
        name = page.relative_to(options.folder)
        yield str(name), f"{base}/pages/{name}"


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--glob", default="**/*.html", help="which of its files are pages")
    parser.add_argument("--random", type=int, default=0, metavar="N", help="read N random pages")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the first random page")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save the random pages here")
    parser.add_argument("--test-pages", action="store_true", help="read the tests' own pages")
    parser.add_argument("--libraries", action="store_true", help="read the component libraries")
    parser.add_argument("--max-clicks", type=int, default=10, help="controls to try on each page")
    parser.add_argument("--no-pixels", action="store_true", help="ask only Chromium's tree")
    parser.add_argument("--no-frames", action="store_true", help="read each page only on its own")
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent)
    options = parser.parse_args()
    if not (options.folder or options.random or options.test_pages or options.libraries):
        parser.error("give a folder, --random, --test-pages or --libraries")
    if options.folder and not any(options.folder.glob(options.glob)):
        parser.error(f"nothing in {options.folder} matches {options.glob}")
    return options


def main() -> None:
    options = _parse_options()
    with (
        tempfile.TemporaryDirectory() as root,
        serving(Path(root), _POLICY) as base,
        contextlib.closing(Site()) as site,
        private_browserd(options.bin) as session,
    ):
        sources: dict[str, Pages] = {}
        if options.random:
            sources["Random pages"] = _random_pages(site, options)
        if options.test_pages:
            sources["Test pages"] = _test_pages(site)
        if options.libraries:
            sources["Component libraries"] = _library_pages(site, Path(root))
        if options.folder:
            Path(root, "pages").symlink_to(options.folder.resolve())
            sources[str(options.folder)] = _folder_pages(base, options)
        session("start")
        figures = {source: Figures() for source in sources}
        for source, pages in sources.items():
            for index, (page, url) in enumerate(pages):
                top = _check_page(session, page, url, options, figures[source])
                if source == str(options.folder) and not options.no_frames:
                    Path(root, f"{index}.html").write_text(variants.framed(url))
                    _check_frames(session, page, top, f"{base}/{index}.html", figures[source])
    for source, found in figures.items():
        found.show(source)


if __name__ == "__main__":
    main()
