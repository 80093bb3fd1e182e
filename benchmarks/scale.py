"""Starts, tiny and huge pages, memory, and many sessions at once."""

import json
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from harness import Browserd, Failed, Row, Tool, quiet_moment

TINY = (
    "<!doctype html><title>Tiny</title><button onclick='p.textContent++'>Add</button><p id=p>0</p>"
)
_FRAMES = 200
_THINKING_SECONDS = 1
_SESSIONS = 20
_STEPS_EACH = 25
_MEGABYTE = 1e6


def write_pages(folder: Path) -> None:
    (folder / "tiny.html").write_text(TINY)
    (folder / "field.html").write_text("<!doctype html><textarea rows=20 cols=80></textarea>")
    frames = (f"<iframe srcdoc='<button>Part {n}</button>'></iframe>" for n in range(_FRAMES))
    (folder / "frames.html").write_text(f"<!doctype html>{''.join(frames)}")
    for elements in (5_000, 50_000):
        cells = "<tr><td><a href=/{0}>Item {0}</a><td><button>Edit</button>"
        rows = "".join(cells.format(n) for n in range(elements // 5))
        (folder / f"{elements}.html").write_text(
            f"<!doctype html><p id=p>0</p><table>{rows}</table>"
        )


def _ms(seconds: list[float]) -> float:
    return statistics.median(seconds) * 1000


def _against(mine: list[float], other: list[float]) -> str:
    return f"{_ms(mine) / _ms(other):.2f}× the time ({_ms(mine):.0f} ms, {_ms(other):.0f} ms)"


def _changed_snapshot(ours: Browserd, *flags: str) -> float:
    count = json.loads(ours("eval", "++p.textContent"))
    seconds, text = ours.timed("snapshot", *flags)
    if str(count) not in text.splitlines():
        raise Failed(f"the snapshot is stale:\n{text[:300]}")
    return seconds


def tiny(ours: Browserd, url: str, rounds: int) -> Iterator[Row]:
    ours("act", "goto", f"{url}/tiny.html")
    python = Tool(ours.program.with_name("python"))
    pairs = [(_changed_snapshot(ours), python.timed("-c", "pass")[0]) for _ in range(rounds * 10)]
    mine, bare = (list(times) for times in zip(*pairs, strict=True))
    yield Row("Snapshot of a tiny page, against `python -c pass`", _against(mine, bare))


def huge(ours: Browserd, peer: Tool, url: str, rounds: int) -> Iterator[Row]:
    ms = {}
    for elements in (5_000, 50_000):
        ours("act", "goto", f"{url}/{elements}.html", "--quiet")
        # The first is the slowest, since it numbers every element.
        ms[elements] = 1000 * max(_changed_snapshot(ours, "--all") for _ in range(rounds))
    ours("act", "goto", "about:blank")
    peer("open", f"{url}/50000.html")
    theirs = 1000 * peer.timed("snapshot")[0]
    peer("open", "about:blank")
    result = f"{ms[50_000]:.0f} ms (the peer, {theirs:.0f} ms)"
    yield Row("`--all` on 50,000 elements, the slowest run", result)
    yield Row("The same, against 5,000", f"{ms[50_000] / ms[5_000]:.1f}× the time")


def frames(ours: Browserd, peer: Tool, url: str, rounds: int) -> Iterator[Row]:
    mine, theirs = list[float](), list[float]()
    for _ in range(min(rounds, 3)):
        for tool, times, opening, flags in (
            (ours, mine, ("act", "--quiet", "goto"), ("--all",)),
            (peer, theirs, ("open",), ()),
        ):
            tool(*opening, f"{url}/frames.html")
            quiet_moment()
            seconds, text = tool.timed("snapshot", *flags)
            if tool is ours and text.count("Part ") != _FRAMES:
                raise Failed(f"some frames were not read:\n{text[:300]}")
            times.append(seconds)
            tool(*opening, "about:blank")
    result = f"{_ms(mine):.0f} ms (the peer, {_ms(theirs):.0f} ms)"
    yield Row(f"The first `--all` of {_FRAMES} small frames", result)


def fills(ours: Browserd, peer: Tool, url: str, rounds: int) -> Iterator[Row]:
    ms = {}
    for lines in (200, 2_000):
        text = "\n".join(f"Line {n} of a long text" for n in range(lines))
        mine = []
        for _ in range(min(rounds, 3)):
            ours("act", "goto", f"{url}/field.html")
            mine.append(ours.timed("act", "fill", "css=textarea", text)[0])
        peer("open", f"{url}/field.html")
        ms[lines], theirs = _ms(mine), 1000 * peer.timed("fill", "textarea", text)[0]
        result = f"{ms[lines]:.0f} ms (the peer, {theirs:.0f} ms)"
        yield Row(f"`fill` of a textarea with {lines:,} lines", result)
    yield Row("The second, against the first", f"{ms[2_000] / ms[200]:.1f}× the time")


def starts(ours: Browserd, peer: Tool, url: str, rounds: int) -> Iterator[Row]:
    cold, warm, theirs = [], [], []
    page = f"{url}/tiny.html"
    for _ in range(rounds):
        peer("close")
        ours.admin("stop", "--end-sessions")
        quiet_moment()
        theirs.append(peer.timed("open", page)[0])
        quiet_moment()
        cold.append(ours.timed("start", "--url", page)[0])
        ours("end")
        # As an agent would pause to think. The broker launches its spare browser meanwhile.
        time.sleep(_THINKING_SECONDS)
        quiet_moment()
        warm.append(ours.timed("start", "--url", page)[0])
    yield Row(
        "`start --url` with nothing running, against the peer's `open`", _against(cold, theirs)
    )
    yield Row("`start --url` with a broker and its spare browser running", f"{_ms(warm):.0f} ms")


def _pss(processes: list[psutil.Process]) -> float:
    """Where there is no PSS, as on macOS, memory that is not shared."""
    sizes = [process.memory_full_info() for process in processes]
    return float(sum(getattr(size, "pss", size.uss) for size in sizes)) / _MEGABYTE


def _keepers(ours: Browserd) -> list[psutil.Process]:
    browsers = [
        psutil.Process(one["browser_pid"]) for one in json.loads(ours("list", "--json"))["sessions"]
    ]
    return [
        next(up for up in browser.parents() if "keeper" in " ".join(up.cmdline()[:4]))
        for browser in browsers
    ]


def _button(page: str) -> str:
    return str(re.findall(r"\[(\d+)\]<button", page)[0])


def memory(ours: Browserd, url: str, commands: int) -> Iterator[Row]:
    broker = [psutil.Process(json.loads(ours.admin("status", "--json"))["pid"])]
    sizes = []
    for _ in range(commands // 50):
        button = _button(ours("act", "goto", f"{url}/tiny.html"))
        for index in range(49):
            ours(*[("act", "click", button), ("snapshot",), ("eval", "1")][index % 3])
        sizes.append(_pss(broker))
    tenth, half, end = sizes[len(sizes) // 10], sizes[len(sizes) // 2], sizes[-1]
    result = f"{tenth:.1f}, {half:.1f} and {end:.1f} MB"
    yield Row(f"Broker memory after a tenth, half and all of {commands:,} commands", result)
    yield Row("Keeper memory after those", f"{_pss(_keepers(ours)):.1f} MB")


def crowd(ours: Browserd, url: str) -> Iterator[Row]:
    def steps(name: str) -> list[float]:
        button = _button(ours("-s", name, "snapshot"))
        return [ours.timed("-s", name, "act", "click", button)[0] for _ in range(_STEPS_EACH)]

    names = ["default", *(f"s{index}" for index in range(1, _SESSIONS))]
    ours("act", "goto", f"{url}/tiny.html")
    lone = steps("default") + steps("default")
    for name in names[1:]:
        ours("start", name, "--url", f"{url}/tiny.html")
    quiet_moment()
    among_idle = steps("default") + steps("default")
    began = time.perf_counter()
    with ThreadPoolExecutor(_SESSIONS) as pool:
        times = [seconds for some in pool.map(steps, names) for seconds in some]
    rate = len(times) / (time.perf_counter() - began)
    p99 = statistics.quantiles(times, n=100)[98] * 1000
    keepers = _keepers(ours)
    each = (
        _pss([one for keeper in keepers for one in (keeper, *keeper.children(recursive=True))])
        / _SESSIONS
    )
    for name in names[1:]:
        ours("end", name)
    result = f"{rate:.0f} steps/s, p50 {_ms(times):.0f} ms, p99 {p99:.0f} ms"
    result += f", {each:.0f} MB a session"
    yield Row(f"{_SESSIONS} sessions stepping at once", result)
    result = _against(among_idle, lone)
    yield Row(f"A step with {_SESSIONS - 1} sessions idle, against a lone one", result)
