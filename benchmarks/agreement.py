"""How far `snapshot --all` agrees with Chromium's own accessibility tree, on any folder of pages.

Each page is also read in a same-origin frame and in a cross-site one, and must read the same there.
"""

import argparse
import difflib
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import Browserd, private_browserd, serving

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracle import agreement, variants
from oracle.devtools import devtools

# Saved pages still name outside images, styles and frames.
_POLICY = "default-src 'self' 'unsafe-inline' data: http://127.0.0.1:*"
_QUIET_SECONDS = 0.6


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--glob", default="**/*.html", help="which of its files are pages")
    parser.add_argument("--no-frames", action="store_true", help="read each page only on its own")
    parser.add_argument("--bin", type=Path, default=Path(sys.executable).parent)
    options = parser.parse_args()
    pages = sorted(options.folder.glob(options.glob))
    if not pages:
        parser.error(f"nothing in {options.folder} matches {options.glob}")
    checked, differing = Counter[str](), Counter[str]()
    with (
        tempfile.TemporaryDirectory() as root,
        serving(Path(root), _POLICY) as base,
        private_browserd(options.bin) as session,
    ):
        Path(root, "pages").symlink_to(options.folder.resolve())
        session("start")
        for index, page in enumerate(pages):
            name = page.relative_to(options.folder)
            url = f"{base}/pages/{name}"
            session("act", "goto", url, "--quiet")
            _steady_snapshot(session)
            reply = json.loads(session("snapshot", "--all", "--json"))
            with devtools(session("cdp-url")) as tab:
                found = agreement.compare(tab, reply)
            checked += found.checked
            differing.update(one.measure for one in found.differences)
            for one in found.differences:
                print(f"{name}: {one.measure}: {one.detail} {one.rule and f'({one.rule})'}")
            if options.no_frames:
                continue
            Path(root, f"{index}.html").write_text(variants.framed(url))
            for kind, host in variants.FRAME_HOSTS.items():
                holder = f"{base.replace('127.0.0.1', host)}/{index}.html"
                lines = _frame_differences(session, reply["text"], holder)
                checked[f"pages alike in a {kind}"] += 1
                differing[f"pages alike in a {kind}"] += bool(lines)
                for line in lines[:6]:
                    print(f"{name}: in a {kind}: {line}")
    print(f"\n{len(pages)} pages")
    for measure, total in checked.items():
        agreeing = total - differing[measure]
        print(f"{measure}: {agreeing} of {total} ({100 * agreeing / total:.2f}%)")


if __name__ == "__main__":
    main()
