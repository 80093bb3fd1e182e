"""A site with accounts, and many sleeping sessions that are each logged in to one of them.

One session logs in through the site's form and hibernates. The others are copies of its stored
files, in which the name, the cookie and the token have been replaced.
"""

import contextlib
import json
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

from crowd import shared
from harness import Browserd, Failed, Tool, private_browserd

# These lines of `[defaults]` keep a tenant's browsers on loopback, and let it hold any number of
# sessions. The disk quota is large, and not off, so that the broker goes on measuring.
LIMITS = """[defaults]
allow_hosts = ["127.0.0.1"]
exempt_addresses = ["127.0.0.1"]
calls_per_second = 0
sessions = 1000000
disk_mb = 1000000
"""
_FIRST = "the-first-user"
_PASSWORD = "correct horse 7 battery"
_FORM = """<title>Sign in</title><form method=post action=/login><label>User <input name=user>
</label><label>Password <input name=password type=password></label><button>Sign in</button>"""
_ACCOUNT = """<title>Account</title><p id=who></p><script>
fetch("/who", {headers: {"X-Token": localStorage.token}})
  .then((reply) => reply.text()).then((text) => who.textContent = text)
</script>"""


@dataclass(frozen=True)
class Login:
    """An HttpOnly session cookie, and a token in local storage. The site needs both."""

    cookie: str = field(default_factory=lambda: secrets.token_hex(16))
    token: str = field(default_factory=lambda: secrets.token_hex(16))


class Site(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.users: dict[Login, str] = {}
        # The users whose cookie and token have come together in a request.
        self.seen: set[str] = set()
        self._latest: dict[str, Login] = {}

    def new_login(self, user: str) -> Login:
        """Logs the user in, and makes any earlier login of theirs worthless."""
        if earlier := self._latest.get(user):
            del self.users[earlier]
        self._latest[user] = login = Login()
        self.users[login] = user
        return login


class _Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        if self.path != "/who":
            return self._reply(_ACCOUNT if self.path == "/account" else _FORM)
        cookie = SimpleCookie(self.headers["Cookie"]).get("sid")
        if user := cookie and self.server.users.get(Login(cookie.value, self.headers["X-Token"])):
            self.server.seen.add(user)
        self._reply(f"Signed in as {user}." if user else "Signed out.")

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form.get("password") != [_PASSWORD]:
            return self._reply(_FORM)
        login = self.server.new_login(form["user"][0])
        script = f"localStorage.token = '{login.token}'; location.replace('/account')"
        self._reply(f"<script>{script}</script>", f"sid={login.cookie}; HttpOnly; Path=/")

    def _reply(self, text: str, cookie: str = "") -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Cache-Control", "no-store")
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def running_site() -> Iterator[Site]:
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


def sign_in(session: Tool, user: str) -> None:
    """Fills in the form, which the session that is named after the user must be showing."""
    session.environment["PASSWORD"] = _PASSWORD
    session("-s", user, "act", "fill", "text=User", user)
    session("-s", user, "act", "fill", "text=Password", "--env", "PASSWORD")
    session("-s", user, "act", "click", "button=Sign in", "--until", f"Signed in as {user}.")


def require_login(session: Tool, site: Site, user: str) -> float:
    """Returns how long the session took to show its account, or raises Failed.

    The site must have been sent the user's latest cookie and token.
    """
    site.seen.discard(user)
    goto = "goto", f"{site.url}/account", "--until", f"Signed in as {user}."
    seconds, _ = session.timed("-s", user, "act", *goto, "--timeout", 90_000)
    if user not in site.seen:
        raise Failed(f"the site did not see the login of {user}")
    return seconds


def require_listed(listing: str, site: Site, names: list[str]) -> None:
    """Raises Failed unless `session list` showed just these sessions, each on its account."""
    if [line.split()[0] for line in listing.splitlines() if f"{site.url}/account" in line] != names:
        raise Failed("the list is not that of the sessions")


def _log_in(browserd: Browserd, address: str, site: Site) -> None:
    """Logs a tenant's session in with a secret password, and hibernates it."""
    token = browserd.admin("token", "create", "first").strip()
    where = {"BROWSERD_HOME": str(browserd.home), "BROWSERD_ADDRESS": address}
    session = Tool(browserd.program, BROWSERD_TOKEN=token, **where)
    session("start", _FIRST, "--url", site.url)
    sign_in(session, _FIRST)
    session("-s", _FIRST, "hibernate")


class Cloner:
    """Copies the session of the tenant whose folder is `original`."""

    def __init__(self, site: Site, original: Path) -> None:
        self._site = site
        (self._login,) = site.users
        self._original = original
        (self._folder,) = original.glob("sessions/*")
        inner = [(str(path.relative_to(self._folder)), path) for path in self._folder.rglob("*")]
        self._folders = sorted(name for name, path in inner if path.is_dir())
        self._files = [name for name, path in inner if path.is_file() and "/" in name]
        self._texts = {name: path.read_text() for name, path in inner if path.match("*.json")}
        self._trace = (original / "traces" / f"{_FIRST}.jsonl").read_text()

    def prepare(self, home: Path) -> None:
        """Gives a home the key with which the session's password was stored."""
        home.mkdir(mode=0o700, exist_ok=True)
        shutil.copy(self._original.parents[1] / "session-key", home)

    def clone(self, home: Path, tenant: str, name: str, will_wake: bool) -> None:
        """Adds a session to the home, logged in as the user `name`.

        Unless it will wake, it has hard links to Chromium's files, which saves a megabyte.
        """
        login, top = self._site.new_login(name), home / "tenants" / tenant
        (folder := top / "sessions" / f"{name}.{secrets.token_hex(4)}").mkdir(parents=True)
        for inner in self._folders:
            os.mkdir(f"{folder}/{inner}")
        for inner in self._files:
            (shutil.copy if will_wake else os.link)(f"{self._folder}/{inner}", f"{folder}/{inner}")
        for inner, text in self._texts.items():
            text = text.replace(self._login.cookie, login.cookie)
            text = text.replace(self._login.token, login.token)
            (folder / inner).unlink(missing_ok=True)
            (folder / inner).write_text(text.replace(json.dumps(_FIRST), json.dumps(name)))
        (top / "downloads" / name).mkdir(parents=True)
        (top / "traces").mkdir(exist_ok=True)
        (top / "traces" / f"{name}.jsonl").write_text(self._trace.replace(_FIRST, name))


@contextlib.contextmanager
def cloner_for(site: Site) -> Iterator[Cloner]:
    """Makes the first session on a broker of its own, and gives what copies it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (config := Path(name, "browserd.toml")).write_text(LIMITS)
        with private_browserd() as browserd, shared(browserd, config) as (address, _):
            _log_in(browserd, address, site)
            parts = "tenants/first", "session-key"
            shutil.copytree(browserd.home / parts[0], Path(name, parts[0]))
            shutil.copy(browserd.home / parts[1], name)
        yield Cloner(site, Path(name, parts[0]))
