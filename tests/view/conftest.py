import pytest

from support.cli import Cli
from support.people import person_at, persons_browser


@pytest.fixture(scope="module")
def browser():
    with persons_browser() as launched:
        yield launched


@pytest.fixture(params=["desk", "phone"])
def person(request, browser):
    with person_at(browser, request.param) as page:
        yield page


@pytest.fixture
def desk(browser):
    with person_at(browser, "desk") as page:
        yield page


@pytest.fixture
def people(browser, desk):
    """One person at each size, by the name of their session, so that they can share a long wait."""
    with person_at(browser, "phone") as phone:
        yield {"desk": desk, "phone": phone}


@pytest.fixture(scope="module")
def viewed_home(home_named):
    yield (home := home_named("viewed"))
    home("view", "--stop")


@pytest.fixture
def cli(viewed_home, tmp_path):
    """A home with no sessions, whose broker and view other tests share."""
    yield (cli := Cli(viewed_home.home, tmp_path))
    if cli("end", "--all", code=None).code:
        # A test has failed while its person had control.
        cli.admin("stop", "--end-sessions")
