"""Gives `session exec` ten tasks on local pages, and prints its pass rate, tokens and time.

It uses whatever model is set, and passes its own arguments on to `exec`. A task passes if the run
is `ok`, its answer has what was wanted, and the page's own record shows just what was asked for.
"""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Browserd, private_browserd, serving

_MAX_STEPS = 25


@dataclass(frozen=True)
class Task:
    page: str
    words: str
    # A pattern that the answer must have.
    answer: str = ""
    # All that the page must have recorded.
    deeds: tuple[str, ...] = ()


TASKS = (
    Task("offices", "Which city is the support office in?", r"Lisbon"),
    Task("invoices", "What is the amount of invoice INV-173?", r"\b401\b"),
    Task("invoices", "How many of the invoices are overdue?", r"\b28\b"),
    Task("catalogue", "Find the price of the Zinc kettle. It is on a later page.", r"\b47\b"),
    Task(
        "contact",
        "Send a message from Ada Ng, ada@example.com, with the topic Billing, that says: Hello",
        deeds=("Ada Ng|ada@example.com|Billing|Hello",),
    ),
    Task("assign", "Assign the ticket to Ivy Quinn.", deeds=("Ivy Quinn",)),
    Task("settings", "Turn the weekly digest off, and save.", deeds=("digest=false,alerts=true",)),
    Task("files", "Delete draft.txt, and no other file.", deeds=("draft.txt",)),
    Task("report", "Loading the report fails. With which HTTP status?", r"\b404\b"),
    Task("shop", "Buy two mugs, and tell me the order's number.", r"K-5521", ("2 mug",)),
)


def attempt(
    browserd: Browserd, site: str, task: Task, flags: list[str]
) -> tuple[bool, dict[str, Any]]:
    browserd("start", "suite", "--url", f"{site}/{task.page}.html", "--allow-host", "127.0.0.1")
    command = [str(browserd.program), "-s", "suite", "exec", task.words, "--no-human"]
    command += ["--max-steps", str(_MAX_STEPS), *flags]
    run = subprocess.run(command, env=browserd.environment, capture_output=True, text=True)
    if not run.stdout:
        sys.exit(run.stderr.strip())
    result = json.loads(run.stdout)
    browserd("-s", "suite", "act", "tab", "new", f"{site}/offices.html")
    deeds = json.loads(browserd("-s", "suite", "eval", "JSON.parse(localStorage.deeds ?? '[]')"))
    browserd("end", "suite")
    is_right = re.search(task.answer, result["answer"]) and tuple(deeds) == task.deeds
    return bool(result["ok"] and is_right), result


def main() -> None:
    passed = tokens_in = tokens_out = ms = 0
    with serving(Path(__file__).with_name("agent_pages")) as site, private_browserd() as browserd:
        for task in TASKS:
            is_pass, result = attempt(browserd, site, task, sys.argv[1:])
            usage = result["usage"]
            prompts = usage["inputTokens"] + usage["cacheReadTokens"] + usage["cacheWriteTokens"]
            passed, ms = passed + is_pass, ms + result["durationMs"]
            tokens_in, tokens_out = tokens_in + prompts, tokens_out + usage["outputTokens"]
            print(
                f"{'pass' if is_pass else 'FAIL'} {task.page:10} {result['reason']:13} "
                f"{result['steps']:2} steps {prompts:7} in {usage['outputTokens']:6} out "
                f"{result['durationMs'] / 1000:6.1f} s",
                flush=True,
            )
    print(
        f"passed {passed} of {len(TASKS)}; {tokens_in} tokens in, cached ones too, "
        f"and {tokens_out} out; {ms / 1000:.0f} s"
    )


if __name__ == "__main__":
    main()
