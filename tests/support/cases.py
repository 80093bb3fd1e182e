"""Runs the cases of the folders of pages that have any. Success titles a page PASS.

A step is the arguments of `session act`, or of another command after `!`. In them, `@regex` is the
first element of a fresh snapshot that matches, and `@@regex` the same in the first snapshot.
`until` waits for an expression of the page to hold.
"""

import json
import re

from .site import PAGES
from .waiting import until


def _cases(*folders):
    return [
        case | {"path": f"{folder}/{case['page']}"}
        for folder in folders
        for case in json.loads((PAGES / folder / "cases.json").read_text())
    ]


CASES = _cases("hard", "wild")
REPLY_CASES = _cases("replies")
HAND_CASES = _cases("hands")
TARGET_CASES = _cases("targets")
READING_CASES = _cases("reading")


def _check(text, has, lacks):
    for pattern in has:
        assert re.search(pattern, text), f"{pattern!r} is not in:\n{text}"
    for pattern in lacks:
        assert not re.search(pattern, text), f"{pattern!r} is in:\n{text}"


def _find(snapshot, pattern):
    """A pattern that begins with ^ is for the name alone."""
    pattern = re.sub(r"\$$", " />", pattern)
    return snapshot.number(f">{pattern[1:]}" if pattern.startswith("^") else pattern)


def check_snapshot(case, text):
    _check(text, case.get("snapshot_has", []), case.get("snapshot_lacks", []))


def solve(cli, case, first):
    """`first` is the page's first snapshot."""
    cli.write({"note.txt": "a note", **case.get("files", {})})

    folder = re.search(r" \| (\S+/)", first.out)[1]

    def argument(word):
        if word.startswith("@@"):
            return _find(first, word[2:])
        if word.startswith("@"):
            return _find(cli.snapshot("--all"), word[1:])
        return word.replace("FILE", "note.txt").replace("URL/", folder)

    printed = ""
    for index, step in enumerate(case["steps"]):
        # Replies wait for the page, so the pauses that the cases allow are not needed.
        if step[0] == "until":
            until(lambda: cli.eval(step[1]))  # noqa: B023
        elif step[0] != "sleep":
            words = step[1:] if step[0] == "!" else ["act", *step]
            code = (
                None if index == case.get("may_refuse") else int(index == case.get("must_refuse"))
            )
            reply = cli(*map(argument, words), code=code, env=case.get("env"))
            printed += reply.out + reply.err
    print(printed)
    _check(printed, case.get("replies_have", []), case.get("replies_lack", []))
    if "last_has" in case:
        _check(reply.out + reply.err, case["last_has"], case.get("last_lacks", []))
    if case.get("title", "PASS"):
        title = until(lambda: re.match("PASS|FAIL.*", cli.eval("document.title")), what=printed)
        assert title[0] == "PASS", printed
    else:
        assert not cli.eval("document.title").startswith("FAIL")
