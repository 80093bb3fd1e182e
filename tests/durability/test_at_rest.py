"""What is stored comes back exactly, costs what has changed, and is not lost in silence."""

import copy
import json
import random
import shutil

import psutil
import pytest

from browserd.broker.sessions.persistence import checkpoints
from browserd.broker.sessions.persistence.checkpoints import Checkpoint, SavedTab
from support import faults
from support.cli import numbers
from support.faults import kill
from support.waiting import until

# Halves of pairs, a NUL, a BOM and characters that Unicode leaves out are all likely.
UNITS = [*range(0xD7FE, 0xE002, 97), 0, 10, 34, 92, 117, 0xFEFF, 0xFFFE, 0xFFFF, 0xFDD0, 0xE9]
DUMP = """[localStorage, sessionStorage].map((area) =>
    Object.entries(area).sort().map((item) => item.map(escape)))"""


def text(chance, most):
    units = chance.choices(UNITS, k=chance.randrange(1, most))
    return json.loads(json.dumps("".join(map(chr, units))))


def test_any_string_in_storage_comes_back(fresh, site):
    chance, url = random.Random(1), site.page("<p>Here")

    def store():
        items = json.dumps([[text(chance, 6), text(chance, 60)] for _ in range(40)])
        fresh.eval(
            f"{items}.forEach(([k, v], n) => [localStorage, sessionStorage][n % 2].setItem(k, v))"
        )
        return fresh.eval(DUMP)

    fresh("start", "--url", url)
    for fault in (lambda cli: cli("hibernate"), faults.everything):
        stored = store()
        fault(fresh)
        assert fresh.eval(DUMP) == stored
    fresh("state", "save", "state.json")
    fresh("start", "other")
    fresh("-s", "other", "state", "load", "state.json")
    fresh("-s", "other", "act", "goto", url)
    assert fresh("-s", "other", "eval", DUMP).json[0] == stored[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_log_of_changes_gives_the_last_checkpoint(tmp_path, seed):
    chance, writer = random.Random(seed), checkpoints.Writer(tmp_path, False)
    now = Checkpoint(local_storage={"http://big": {"all": "x" * 9000}})
    for turn in range(60):
        now, name = copy.deepcopy(now), chance.choice("abc")
        items = now.local_storage.setdefault(f"http://{name}", {})
        items[text(chance, 2)] = text(chance, 90)
        items.pop(text(chance, 2), None)
        now.local_storage.pop(f"http://{chance.choice('abcdefg')}", None)
        now.cookies = [
            {"domain": "d", "path": "/", "name": one, "value": chance.choice("xy")}
            for one in sorted(chance.sample("abcd", chance.randrange(4)))
        ]
        now.tabs = [
            SavedTab(number, name, name == "a", {"http://s": {name: "1"}})
            for number in sorted(chance.sample([1, 2, 10], 2))
        ]
        now.saved_at = turn
        writer.write(now)
        assert checkpoints.load(tmp_path, "") == now


def logged_checkpoints(folder):
    writer = checkpoints.Writer(folder, False)
    for title in ("whole", "logged", "last"):
        writer.write(Checkpoint(local_storage={"http://big": {"all": "x" * 9000}}, title=title))
    return folder / "checkpoint.changes.jsonl"


def test_a_log_that_was_cut_anywhere_is_known_to_be(tmp_path):
    log = logged_checkpoints(tmp_path)
    whole = log.read_bytes()
    assert not checkpoints.load(tmp_path, "").is_fallback
    for size in range(len(whole)):
        log.write_bytes(whole[:size])
        assert checkpoints.load(tmp_path, "").is_fallback
    log.write_bytes(whole[:-5])
    assert checkpoints.load(tmp_path, "").title == "logged"
    log.unlink()
    # This is the copy that a fleet stores.
    assert checkpoints.decode(checkpoints.encode(checkpoints.load(tmp_path, ""))).is_fallback


def test_a_log_with_no_stored_length_opens(tmp_path):
    log, path = logged_checkpoints(tmp_path), tmp_path / "checkpoint.json"
    fields = json.loads(path.read_text())
    del fields["log_bytes"], fields["is_fallback"], fields["lacks_browser_files"]
    path.write_text(json.dumps(fields))
    last = checkpoints.load(tmp_path, "")
    assert last.title == "last" and not last.is_fallback
    for cut in (log.read_bytes()[:-5], b""):
        log.write_bytes(cut)
        assert checkpoints.load(tmp_path, "").is_fallback


def test_the_reply_says_that_a_cut_log_cost_cookies(fresh, site):
    fresh("start", "--url", site.page("<script>localStorage.big = 'x'.repeat(20_000)</script>"))
    for name in ("early", "late"):
        fresh.eval(f"document.cookie = '{name}=1'")
    faults.everything(fresh)
    [log] = fresh.home.glob("sessions/*/checkpoint.changes.jsonl")
    log.write_text("".join(line for line in log.read_text().splitlines(True) if "late" not in line))
    assert "the changes to cookies, storage and tabs after 20" in fresh.snapshot()
    assert fresh.eval("document.cookie") == "early=1"
    fresh("hibernate")
    assert "could not be restored" not in fresh.snapshot()


@pytest.mark.skipif(not psutil.LINUX, reason="counts what another process writes")
def test_a_small_change_costs_little_however_much_is_stored(fresh, site):
    fresh("start", "--url", site.page("<p>Here"))
    fresh.eval("void (localStorage.big = 'x'.repeat(5_000_000))")

    def is_saved(key, value):
        [folder] = fresh.home.glob("sessions/*")
        stored = checkpoints.load(folder, "").local_storage.values()
        return any(items.get(key, "").startswith(value) for items in stored)

    until(lambda: is_saved("big", "x"))
    broker = psutil.Process(fresh.broker_pid())
    before = broker.io_counters().write_chars
    for tick in range(10):
        fresh.eval(f"document.cookie = 'tick={tick}'; localStorage.tick = {tick}")
    until(lambda: is_saved("tick", "9"))
    assert broker.io_counters().write_chars - before < 300_000
    faults.everything(fresh)
    held = fresh.eval("[localStorage.big.length, localStorage.tick, document.cookie]")
    assert held == [5_000_000, "9", "tick=9"]


def test_pruning_spares_the_trace_of_a_live_session(fresh):
    fresh("start", "Idle")
    [trace] = fresh.home.glob("traces/*")
    for number in range(205):
        shutil.copy(trace, trace.with_stem(f"ended{number}"))
    fresh("start", "new")
    assert trace.exists() and len([*trace.parent.iterdir()]) == 202
    trace.unlink()
    fresh("-s", "Idle", "act", "reload")
    assert "reload" in fresh("-s", "Idle", "trace")


def test_downloads_through_a_restart_and_a_crash_and_forgotten_secrets(fresh, site):
    def begin(name):
        gate = site.gate()
        headers = {"Content-Disposition": f"attachment; filename={name}", "X-Linger": gate}
        # With no length, it ends as the connection does.
        file = site.file(b"x" * 5000, headers | {"Content-Length": "", "Content-Type": "a/b"})
        fresh.act("goto", site.page(f"<a href={file}>Get</a><input type=password>"))
        fresh.act("click", "css=a", "--timeout", 1500, code=None)
        until(lambda: [*fresh.home.glob("downloads/*/*.crdownload")])
        return gate

    fresh("start")
    gate = begin("report.bin")
    kill(fresh.broker_pid())
    site.open(gate)
    until(lambda: not [*fresh.home.glob("downloads/*/*.crdownload")])
    assert "report.bin (5000 bytes)" in fresh.snapshot()
    kill(fresh.broker_pid())
    assert "download" not in fresh.snapshot()

    begin("late.bin")
    fresh.act("fill", "css=input", "tr0ub4dor")
    kill(fresh.broker_pid())
    fresh.snapshot()
    kill(fresh.browser_pid())
    reply = fresh.snapshot()
    assert "download of late.bin failed" in reply and "no longer masked" not in reply
    assert [path.name for path in fresh.home.glob("downloads/*/*")] == ["report.bin"]
    faults.everything(fresh)
    assert "no longer masked" not in fresh.snapshot()


def test_too_much_is_refused_at_once(cli):
    cli.visit("<input type=file>")
    with (cli.folder / "huge.bin").open("wb") as file:
        file.truncate((1 << 30) + 1)
    assert "huge.bin is over the limit" in cli.act("upload", "css=input", "huge.bin", code=2)
    [number] = numbers(cli.snapshot().out, "file")
    assert cli("eval", "(...all) => all.length", *[number] * 1000).json == 1000
    assert "up to 1,000 elements" in cli("eval", "() => 1", *[number] * 1001, code=2)
