import contextlib
import functools
import shlex
import signal
import tempfile
import zlib
from pathlib import Path

import pytest

from support.agent import Agent
from support.cli import BROWSER_ARGS, BROWSERS, DEFAULTS, Cli
from support.models import ModelServer
from support.replays import Script
from support.shared import SharedBroker
from support.site import Site


def pytest_addoption(parser):
    parser.addoption("--rechecks", type=int, default=1, help="times to recheck an unchanged app")
    parser.addoption("--long", action="store_true", help="run the long forms, on both builds")


def pytest_configure():
    # A run that a script puts in the background ignores Ctrl-C, and so would all that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_on_its_build(item):
    """Whether this is the build on which a case runs, if it runs on one only. Its name decides."""
    builds = list(BROWSERS)
    named = item.callspec.id.split("-")
    [build] = [one for one in item.callspec.params.values() if one in builds]
    named.remove(build)
    return build == builds[zlib.crc32(f"{item.originalname}{named}".encode()) % len(builds)]


def pytest_collection_modifyitems(config, items):
    if config.getoption("--long"):
        return
    sampled = [item for item in items if item.get_closest_marker("sampled")]
    repeats = {item for item in sampled if zlib.crc32(item.name.encode()) % 3}
    if all(BROWSERS.values()):
        marked = [item for item in items if item.get_closest_marker("one_build")]
        repeats |= {item for item in marked if not _is_on_its_build(item)}
    config.hook.pytest_deselected(items=list(repeats))
    items[:] = [item for item in items if item not in repeats]


@pytest.fixture(scope="session")
def long(request):
    """Whether a test that has a short form and a long one takes the long one."""
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture(autouse=True)
def _no_page_of_an_earlier_test(request):
    site = request.getfixturevalue("site") if "site" in request.fixturenames else None
    yield
    if site:
        site.forget_test()


@pytest.fixture(scope="session")
def bundles(tmp_path_factory, worker_id):
    """The folder in which all the workers of this run keep the bundles of library pages."""
    own = tmp_path_factory.getbasetemp()
    (folder := (own if worker_id == "master" else own.parent) / "bundles").mkdir(exist_ok=True)
    return folder


@contextlib.contextmanager
def _home(folder):
    # pytest's own folders are too deep to hold a socket.
    with tempfile.TemporaryDirectory(dir=Path("/tmp").resolve()) as short:
        cli = Cli(Path(short, "home"), folder)
        yield cli
        cli.close()
        cli.assert_no_new_traceback()


@pytest.fixture
def fresh(tmp_path):
    """A home of its own, with nothing running."""
    with _home(tmp_path) as cli:
        yield cli


@pytest.fixture(params=BROWSERS)
def either_build(request, fresh):
    """The same, on each build of Chromium."""
    if not BROWSERS[request.param]:
        pytest.skip(f"no {request.param} Chromium is installed")
    # What a killed Chromium leaves in its temporary folder then goes with the home.
    (temporary := fresh.home.with_name("tmp")).mkdir()
    fresh.environment |= {"BROWSERD_CHROMIUM": BROWSERS[request.param], "TMPDIR": str(temporary)}
    return fresh


@pytest.fixture(scope="session")
def shared_homes():
    """The homes that outlive a test, and that have been made so far."""
    return []


@pytest.fixture(autouse=True)
def _no_traceback_in_a_shared_log(shared_homes):
    yield
    for home in shared_homes:
        home.assert_no_new_traceback()


@pytest.fixture(scope="session")
def home_named(shared_homes, tmp_path_factory):
    """Gives the shared home that has a name, which it makes the first time."""

    @functools.cache
    def home_named(name):
        shared_homes.append(stack.enter_context(_home(tmp_path_factory.mktemp(name))))
        return shared_homes[-1]

    with contextlib.ExitStack() as stack:
        yield home_named


@pytest.fixture(scope="session")
def shared_home(home_named):
    return home_named("work")


def _session(shared_home, tmp_path, site, **variables):
    cli = Cli(shared_home.home, tmp_path, **variables)

    def visit(html, **options):
        """Starts the session on a page with this content, or goes there if it is running."""
        url = html if html.startswith("http") else site.page(html, **options)
        if cli.commands:
            return cli.act("goto", url)
        return cli("start", "--url", url)

    cli.visit = visit
    yield cli
    cli("end", code=None)


@pytest.fixture
def cli(shared_home, tmp_path, site):
    """A session of its own, on a broker that other tests share."""
    yield from _session(shared_home, tmp_path, site)


def _session_with_defaults(build, home_named, folder, site, **variables):
    if not (browser := BROWSERS[build]):
        pytest.skip(f"no {build} Chromium is installed")
    # Each build has its own broker, so that every spare browser suits the next session.
    home = home_named(build)
    yield from _session(home, folder, site, BROWSERD_CHROMIUM=browser, **DEFAULTS, **variables)


@pytest.fixture(params=BROWSERS)
def each_browser(request, home_named, tmp_path, site):
    """A session of its own on each build of Chromium, with the product's default settings."""
    yield from _session_with_defaults(request.param, home_named, tmp_path, site)


@pytest.fixture
def with_defaults(home_named, tmp_path, site):
    """The same, on one build."""
    build = "shell" if BROWSERS["shell"] else "full"
    yield from _session_with_defaults(build, home_named, tmp_path, site)


@pytest.fixture(scope="module")
def pages(shared_home, tmp_path_factory, site):
    """One session for all of a module's tests, where they only go from page to page."""
    yield from _session(
        shared_home, tmp_path_factory.mktemp("pages"), site, BROWSERD_SESSION="pages"
    )


@pytest.fixture(scope="module", params=BROWSERS)
def pages_on_each_browser(request, home_named, tmp_path_factory, site):
    folder = tmp_path_factory.mktemp("pages")
    yield from _session_with_defaults(
        request.param, home_named, folder, site, BROWSERD_SESSION="pages"
    )


@pytest.fixture(scope="module")
def playwright_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = BROWSERS["shell"] or BROWSERS["full"]
        yield playwright.chromium.launch(executable_path=path, args=shlex.split(BROWSER_ARGS))


@pytest.fixture
def script(playwright_browser, tmp_path, monkeypatch):
    """The script that the test distills to flow.py, which runs in a browser that tests share."""
    monkeypatch.chdir(tmp_path)
    return Script(playwright_browser, tmp_path)


@pytest.fixture
def shared(fresh):
    """Call its `serve` first."""
    broker = SharedBroker(fresh)
    yield broker
    broker.stop("--end-sessions")


@pytest.fixture
def model(request):
    """Its wire format is the test's parameter `model`, if it has one."""
    server = ModelServer(getattr(request, "param", "chat"))
    yield server
    server.close()


@pytest.fixture
def agent(shared_home, tmp_path, site, model):
    return Agent(shared_home.home, tmp_path, site, model)


@pytest.fixture
def here(agent, monkeypatch):
    """Gives this process the environment of the agent's commands."""
    agent.cli.lend_environment(monkeypatch)
