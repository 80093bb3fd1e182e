import os
import signal
import tempfile
from pathlib import Path

import pytest

from support.agent import Agent
from support.cli import BROWSERS, Cli
from support.models import ModelServer
from support.shared import SharedBroker
from support.site import Site


def pytest_addoption(parser):
    parser.addoption("--rechecks", type=int, default=1, help="times to recheck an unchanged app")


def pytest_configure():
    # A run that a script puts in the background ignores Ctrl-C, and so would all that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def site():
    site = Site()
    yield site
    site.close()


def _home(folder):
    # pytest's own folders are too deep to hold a socket.
    with tempfile.TemporaryDirectory(dir=Path("/tmp").resolve()) as short:
        cli = Cli(Path(short, "home"), folder)
        yield cli
        cli.close()
        assert '"stack"' not in cli.log() and "Traceback" not in cli.log(), cli.log()


@pytest.fixture
def fresh(tmp_path):
    """A home of its own, with nothing running."""
    yield from _home(tmp_path)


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
def shared_home(tmp_path_factory):
    yield from _home(tmp_path_factory.mktemp("work"))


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


@pytest.fixture(params=BROWSERS)
def each_browser(request, shared_home, tmp_path, site):
    if not (browser := BROWSERS[request.param]):
        pytest.skip(f"no {request.param} Chromium is installed")
    yield from _session(shared_home, tmp_path, site, BROWSERD_CHROMIUM=browser)


@pytest.fixture(scope="module")
def pages(shared_home, tmp_path_factory, site):
    """One session for all of a module's tests, where they only go from page to page."""
    yield from _session(
        shared_home, tmp_path_factory.mktemp("pages"), site, BROWSERD_SESSION="pages"
    )


@pytest.fixture(scope="module", params=BROWSERS)
def pages_on_each_browser(request, shared_home, tmp_path_factory, site):
    if not (browser := BROWSERS[request.param]):
        pytest.skip(f"no {request.param} Chromium is installed")
    variables = {"BROWSERD_CHROMIUM": browser, "BROWSERD_SESSION": f"pages-{request.param}"}
    yield from _session(shared_home, tmp_path_factory.mktemp("pages"), site, **variables)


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
    for name in os.environ.keys() - agent.cli.environment.keys():
        monkeypatch.delenv(name)
    for name, value in agent.cli.environment.items():
        monkeypatch.setenv(name, value)
