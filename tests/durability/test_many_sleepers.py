"""A session with no browser stays on disk until it is named, and is whole when it is."""

import psutil

from support.fleet import listed, log_in, require_login
from support.sleepers import drop_summary, multiply
from support.waiting import until

SECRET = "correct horse 7 battery"


def test_a_start_and_a_list_leave_the_checkpoints_unread(shared, site):
    ada, top = shared.serve(sessions=0).tenant("ada"), shared.operator.home / "tenants/ada"
    log_in(ada, site, "s")
    ada("-s", "s", "eval", "void (localStorage.notes = 'x'.repeat(5e5))")
    ada("-s", "s", "hibernate")
    shared.stop()
    names = multiply(top, "s", 520)
    shared.serve(sessions=0)
    sessions = listed(ada)
    assert list(sessions) == ["s", *names]
    assert all(one | {"name": "s"} == sessions["s"] for one in sessions.values())
    assert sessions["s"]["title"] == "Test"
    # The checkpoints hold 260 MB in all, and the broker's own code is far less.
    assert psutil.Process(shared.operator.broker_pid()).io_counters().read_chars < 100e6
    require_login(ada, names[-1], of="s")
    assert len(ada("end", "--all").lines) == len(sessions)
    assert not [*top.glob("sessions/*")]


def test_a_session_that_nobody_has_named_keeps_its_secrets_profile_and_expiry(fresh, site):
    page = site.page("<input aria-label=Key oninput='document.title = `Key ${value}`'>")
    fresh("start", "holder", "--profile", "work", "--url", page)
    fresh("-s", "holder", "act", "fill", "text=Key", "--env", "KEY", env={"KEY": SECRET})
    fresh("-s", "holder", "hibernate")
    line = fresh("list").out
    assert "Key " in line and SECRET not in line
    fresh("start", "brief", "--expire", "3s")
    fresh("-s", "brief", "hibernate")
    fresh.admin("stop")
    assert SECRET not in next(fresh.home.glob("sessions/holder.*/record.json")).read_text()
    until(lambda: fresh("list").out == line)
    assert "PROFILE_IN_USE" in fresh("profile", "delete", "work", code=1)
    fresh.admin("stop")
    drop_summary(fresh.home, "holder")
    assert fresh("list").out == line


def test_the_sessions_that_were_named_longest_ago_leave_memory_and_come_back_whole(shared, site):
    ada, top = shared.serve().tenant("ada"), shared.operator.home / "tenants/ada"
    log_in(ada, site, "s")
    ada("-s", "s", "hibernate")
    shared.stop()
    names = multiply(top, "s", 50)
    shared.serve()
    require_login(ada, "s")
    ada("start", "new", "--viewport", "800x600", "--allow-host", "127.0.0.1")
    for name in ("s", "new", *names):
        ada("-s", name, "hibernate")
    # Only a session that has left memory is listed from its record.
    record = next(top.glob("sessions/new.*/record.json"))

    def is_listed_as_damaged():
        whole = record.read_bytes()
        record.write_text("{")
        state = listed(ada)["new"]["state"]
        record.write_bytes(whole)
        return state == "SESSION_STATE_DAMAGED"

    until(is_listed_as_damaged)
    record.write_text("{")
    assert "SESSION_DAMAGED" in ada("-s", "new", "snapshot", code=3)
    ada("end", "new")
    assert "woke from hibernation" in require_login(ada, "s")


def test_the_disk_quota_counts_sessions_that_nobody_has_named(shared, site):
    ada, top = shared.serve().tenant("ada"), shared.operator.home / "tenants/ada"
    (ada.folder / "big.bin").write_bytes(b"x" * 30_000_000)
    ada("start", "--url", site.page("<input type=file>"))
    ada.act("upload", "css=input", "big.bin")
    ada("hibernate")
    shared.serve(disk_mb=20)
    assert "OVER_DISK_QUOTA" in ada("start", "other", code=3)
    shared.stop()
    drop_summary(top, "default")
    shared.serve(disk_mb=20)
    assert "OVER_DISK_QUOTA" in ada("start", "other", code=3)
    ada("end")
    until(lambda: ada("start", "other", code=None).code == 0)
