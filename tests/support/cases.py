"""Runs the cases of pages/hard and pages/wild. A page titles itself PASS when its task was done.

A step is the arguments of `session act`, or of another command after `!`. In them, `@regex` is the
first element of a fresh snapshot that matches, and `@@regex` the same in the first snapshot.
"""

import json
import re

from .site import PAGES
from .waiting import until

CASES = [
    case | {"path": f"{folder}/{case['page']}"}
    for folder in ("hard", "wild")
    for case in json.loads((PAGES / folder / "cases.json").read_text())
]


def _check(text, has, lacks):
    for pattern in has:
        assert re.search(pattern, text), f"{pattern!r} is not in:\n{text}"
    for pattern in lacks:
        assert not re.search(pattern, text), f"{pattern!r} is in:\n{text}"


def _find(snapshot, pattern):
    """A pattern that begins with ^ is for the name alone."""
    return snapshot.number(f">{pattern[1:]}" if pattern.startswith("^") else pattern)


def check_snapshot(case, text):
    _check(text, case.get("snapshot_has", []), case.get("snapshot_lacks", []))


def solve(cli, case, first):
    """`first` is the page's first snapshot."""
    (cli.folder / "note.txt").write_text("a note")

    def argument(word):
        if word.startswith("@@"):
            return _find(first, word[2:])
        if word.startswith("@"):
            return _find(cli.snapshot("--all"), word[1:])
        return word.replace("FILE", "note.txt")

    printed = ""
    for index, step in enumerate(case["steps"]):
        # Replies wait for the page, so the pauses that the cases allow are not needed.
        if step[0] != "sleep":
            words = step[1:] if step[0] == "!" else ["act", *step]
            reply = cli(*map(argument, words), code=int(index == case.get("must_refuse")))
            printed += reply.out + reply.err
    _check(printed, case.get("replies_have", []), case.get("replies_lack", []))
    if case.get("title", "PASS"):
        title = until(lambda: re.match("PASS|FAIL.*", cli.eval("document.title")), what=printed)
        assert title[0] == "PASS", printed
    else:
        assert not cli.eval("document.title").startswith("FAIL")
