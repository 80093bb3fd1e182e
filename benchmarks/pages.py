"""Snapshots and steps on apps and saved pages, by both tools in turn."""

import re
import secrets
import statistics
from collections import defaultdict
from dataclasses import dataclass

from harness import Browserd, Failed, Tool, quiet_moment

# This puts a fresh word at the top of the page, and a button that puts another there.
_CHANGE = """(() => {
  const bar = window.bar ??= document.createElement("div");
  if (!bar.isConnected) document.body.prepend(bar);
  bar.style = "position: fixed; top: 0; left: 0; z-index: 2147483647; background: white";
  if (!bar.firstChild) bar.innerHTML = "<p></p><button>Benchmark step</button>";
  bar.firstChild.textContent = "%s";
  bar.lastChild.onclick = () => bar.firstChild.textContent = "%s";
})()"""


@dataclass
class PageResult:
    name: str
    # Medians, by the name of the measure.
    seconds: dict[str, float]
    sizes: dict[str, int]


def _change(tool: Tool) -> tuple[str, str]:
    words = tuple("".join(secrets.choice("bcdfghjk") for _ in range(10)) for _ in range(2))
    tool("eval", _CHANGE % words)
    return words[0], words[1]


def _fresh(tool: Tool, word: str, *command: object) -> tuple[float, str]:
    seconds, text = tool.timed(*command)
    if word not in text:
        raise Failed(f"{tool.program.name} {command} did not show the latest change:\n{text[:500]}")
    return seconds, text


def measure(ours: Browserd, peer: Tool, page: str, url: str, rounds: int) -> PageResult:
    times: dict[str, list[float]] = defaultdict(list)
    sizes: dict[str, int] = {}
    for _ in range(rounds):
        ours("act", "goto", "about:blank", "--quiet")
        peer("open", "about:blank")
        quiet_moment()
        times["peer goto"].append(peer.timed("open", url)[0] + peer.timed("snapshot")[0])
        quiet_moment()
        times["goto"].append(_fresh(ours, "[End of page]", "act", "goto", url)[0])
    for _ in range(rounds):
        texts, after_click = {}, {}
        for name, tool, *command in (
            ("peer snapshot", peer, "snapshot"),
            ("--all", ours, "snapshot", "--all"),
            ("snapshot", ours, "snapshot"),
        ):
            word, after_click[tool] = _change(tool)
            seconds, texts[name] = _fresh(tool, word, *command)
            times[name].append(seconds)
            sizes[name] = max(sizes.get(name, 0), len(texts[name].encode()))

        ref = re.findall(r'"Benchmark step" \[ref=(\w+)', texts["peer snapshot"])[0]
        times["peer step"].append(
            peer.timed("click", f"@{ref}")[0] + _fresh(peer, after_click[peer], "snapshot")[0]
        )
        number = re.findall(r"\[(\d+)\]<button>Benchmark step", texts["snapshot"])[0]
        times["step"].append(_fresh(ours, after_click[ours], "act", "click", number)[0])
    medians = {name: statistics.median(values) for name, values in times.items()}
    return PageResult(page, medians, sizes)
