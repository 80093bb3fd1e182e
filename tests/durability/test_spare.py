"""The spare browser: launched between calls, used once, and gone with its broker."""

import psutil
import pytest

from support.waiting import until


@pytest.fixture(autouse=True)
def with_a_spare(fresh):
    del fresh.environment["BROWSERD_SPARE"]


def browsers(cli):
    """The ids of the home's keepers, one for each browser."""
    return {one.pid for one in cli.processes("chromium.keeper")}


def keeper_of(cli, name):
    sessions = cli("list", "--json").json["sessions"]
    [pid] = [one["browser_pid"] for one in sessions if one["name"] == name]
    [keeper] = {one.pid for one in psutil.Process(pid).parents()} & browsers(cli)
    return keeper


def spare_beside(cli, *names):
    used = {keeper_of(cli, name) for name in names}
    [spare] = until(lambda: browsers(cli) - used, what="a spare browser")
    return spare


def test_a_new_session_gets_the_spare_and_keeps_its_data_as_any_other(either_build, site):
    cli, url = either_build, site.page("<p>Shop")
    cli("start", "first", "--url", url)
    cli("-s", "first", "eval", "document.cookie = 'who=first'; localStorage.who = 'first'")
    spare = spare_beside(cli, "first")

    assert cli("start").lines[1:] == ["[Start of page]", "[End of page]"]
    assert keeper_of(cli, "default") == spare
    cli.act("goto", url)
    assert cli.eval("[document.cookie, localStorage.length, history.length]") == ["", 0, 2]
    stored = "new Promise((done) => indexedDB.open('kept').onsuccess = () => done(true))"
    assert cli.eval(stored)
    cli.admin("stop")
    assert keeper_of(cli, "default") == spare
    cli("hibernate")
    assert cli.eval("indexedDB.databases().then((all) => all.map(({name}) => name))") == ["kept"]
    cli("end", "--all")
    cli.admin("stop")
    until(lambda: not cli.processes())
    assert [*cli.home.glob("spares/*"), *cli.home.glob("sessions/*")] == []


def test_it_is_not_used_for_other_options_or_a_profile(fresh):
    fresh("start", "first")
    spare = spare_beside(fresh, "first")
    fresh("start", "kept", "--profile", "work")
    fresh("start", "fenced", "--allow-host", "localhost")
    assert spare not in {keeper_of(fresh, name) for name in ("kept", "fenced")}


def test_a_spare_that_has_died_is_no_loss(fresh):
    fresh("start", "first")
    spare = psutil.Process(spare_beside(fresh, "first"))
    spare.terminate()
    until(lambda: spare.pid not in browsers(fresh))
    assert "[End of page]" in fresh("start")


def test_it_leaves_when_its_broker_is_killed(fresh):
    fresh("start")
    spare, used = spare_beside(fresh, "default"), keeper_of(fresh, "default")
    psutil.Process(fresh.broker_pid()).kill()
    until(lambda: spare not in browsers(fresh))
    assert keeper_of(fresh, "default") == used


def test_it_can_be_turned_off(fresh):
    fresh.environment["BROWSERD_SPARE"] = "0"
    fresh("start")
    fresh("start", "other")
    assert len(browsers(fresh)) == 2 and not (fresh.home / "spares").exists()


def test_it_counts_against_the_cap(shared):
    ada = shared.serve("[host]\nlive_sessions = 2").tenant("ada")
    ada("start", "first")
    until(lambda: len(browsers(shared.operator)) == 2)
    ada("start", "kept", "--profile", "work")
    assert len(browsers(shared.operator)) == 2
