"""Snapshots and steps on saved pages, by both tools in turn."""

import json
import re
import secrets
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urljoin

from bare import Bare, as_a_command
from harness import Browserd, Failed, Tool, quiet_moment

_VISIBLE = Path(__file__).with_name("visible.js").read_text()
# Puts a fresh word at the top of the page, and a button that puts another there.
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
    missing: list[str]


def _change(tool: Tool | Bare) -> tuple[str, str]:
    words = tuple("".join(secrets.choice("bcdfghjk") for _ in range(10)) for _ in range(2))
    if isinstance(tool, Bare):
        tool.evaluate(_CHANGE % words)
    else:
        tool("eval", _CHANGE % words)
    return words[0], words[1]


def _fresh(tool: Tool, word: str, *command: object) -> tuple[float, str]:
    seconds, text = tool.timed(*command)
    if word not in text:
        raise Failed(f"{tool.program.name} {command} did not show the latest change:\n{text[:500]}")
    return seconds, text


def measure(ours: Browserd, peer: Tool, bare: Bare, url: str, rounds: int) -> PageResult:
    times: dict[str, list[float]] = defaultdict(list)
    sizes = {}
    for _ in range(rounds):
        ours("act", "goto", "about:blank", "--quiet")
        peer("open", "about:blank")
        quiet_moment()
        times["peer goto"].append(peer.timed("open", url)[0] + peer.timed("snapshot")[0])
        quiet_moment()
        times["goto"].append(_fresh(ours, "[End of page]", "act", "goto", url)[0])
        bare.load("about:blank")
        quiet_moment()
        times["goto floor"].append(as_a_command(partial(bare.open, url), ""))
    for _ in range(rounds):
        texts = {}
        for name, tool, *command in (
            ("peer snapshot", peer, "snapshot"),
            ("--all", ours, "snapshot", "--all"),
            ("snapshot", ours, "snapshot"),
        ):
            seconds, texts[name] = _fresh(tool, _change(tool)[0], *command)
            times[name].append(seconds)
            sizes[name] = max(sizes.get(name, 0), len(texts[name].encode()))

        ref = re.findall(r'"Benchmark step" \[ref=(\w+)', texts["peer snapshot"])[0]
        _, word = _change(peer)
        times["peer step"].append(
            peer.timed("click", f"@{ref}")[0] + _fresh(peer, word, "snapshot")[0]
        )
        number = re.findall(r"\[(\d+)\]<button>Benchmark step", texts["snapshot"])[0]
        _, word = _change(ours)
        times["step"].append(_fresh(ours, word, "act", "click", number)[0])

        times["snapshot floor"].append(as_a_command(bare.read, _change(bare)[0]))
        click = partial(bare.click, *bare.centre_of("bar.lastChild"))
        times["step floor"].append(as_a_command(click, _change(bare)[1]))
    medians = {name: statistics.median(values) for name, values in times.items()}
    return PageResult(url.rpartition("/")[2], medians, sizes, missing_from_all(ours, url))


def _squeezed(text: str) -> str:
    """A snapshot has the case that is drawn, which a style may have changed."""
    return re.sub(r"[\W_]+", "", text).casefold()


def missing_from_all(ours: Browserd, url: str) -> list[str]:
    """What an independent walk finds, and `snapshot --all` lacks."""
    visible = json.loads(ours("eval", _VISIBLE))
    reply = json.loads(ours("snapshot", "--all", "--urls", "--json"))
    elements = reply["snapshot"]["elements"]
    shown = _squeezed(re.sub(r'\[\d+\]<\w+| (?:href="(?:\\.|[^"])*")', "", reply["text"]))
    missing = [
        f"text {text.strip()[:60]!r}" for text in visible["texts"] if _squeezed(text) not in shown
    ]
    links = Counter(
        urljoin(url, one["states"]["href"]).rstrip("#?")
        for one in elements
        if "href" in one["states"]
    )
    wanted = Counter(urljoin(url, link).rstrip("#?") for link in visible["links"])
    missing += [f"link {link[:80]}" for link in (wanted - links).elements()]
    fields = (
        "button input textarea password combobox select checkbox radio switch file tab menuitem"
    )
    pickers = "date time datetime-local month week color range"
    others = sum(one["kind"] in f"{fields} {pickers}".split() for one in elements)
    return missing + ["a control"] * (visible["others"] - others)
