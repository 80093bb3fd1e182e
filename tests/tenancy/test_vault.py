"""The vault, and `session login`."""

import base64
import json
import os
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl

import pyotp
import pytest

from support.cli import Cli
from support.site import Site

PASSWORD = "correct horse 9!"
SEED = "JBSWY3DPEHPK3PXP" * 2
# Tests must stay out of the keyring of whoever runs them.
NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
SECRETS = {"PASSWORD": PASSWORD, "SEED": SEED, "OTHER": "another one 7?"}

USER = "<label>Email <input name=u type=email></label>"
SECRET = "<label>Password <input name=p type=password></label>"
CODE = "<label>Code <input name=c autocomplete=one-time-code></label>"
BOXES = "<input name=c maxlength=1 size=1>" * 6
ADA = {"u": "ada@example.com"}
BOTH = ADA | {"p": PASSWORD}

KEYRING = """
import pathlib, keyring.backend

class Keyring(keyring.backend.KeyringBackend):
    priority = 5

    def get_password(self, service, name):
        path = pathlib.Path(__file__).with_name(f"{name}.key")
        return path.read_text() if path.exists() else None

    def set_password(self, service, name, key):
        pathlib.Path(__file__).with_name(f"{name}.key").write_text(key)
"""


def form(fields, action, button="<button>Sign in</button>"):
    return f'<form method=post action="{action}">{fields}{button}</form>'


def origin(site, host="127.0.0.1"):
    return site.url("", host).rstrip("/")


def add(cli, where, *flags, user=ADA["u"], **options):
    flags = flags or ("--env", "PASSWORD")
    return cli("vault", "add", where, "--user", user, *flags, env=SECRETS, **options)


def posted(site):
    """The forms that were submitted since it was last asked. Boxes of one name are joined."""
    forms = []
    while site.posts:
        pairs = parse_qsl(site.posts.pop(0)[1].decode())
        forms.append({name: "".join(v for n, v in pairs if n == name) for name, _ in pairs})
    return forms


@pytest.fixture(scope="module")
def browsing(tmp_path_factory):
    with tempfile.TemporaryDirectory(dir=Path("/tmp").resolve()) as short:
        cli = Cli(Path(short, "home"), tmp_path_factory.mktemp("vault"), **NO_KEYRING)
        cli("start")
        yield cli
        cli.close()
        cli.assert_no_new_traceback()
        assert PASSWORD not in cli.log()


@pytest.fixture
def web():
    """Its port makes it an origin that no other test has entries for."""
    site = Site()
    yield site
    site.close()


def log_in(cli, url, *flags, code=0):
    cli.act("goto", url)
    return cli("login", *flags, code=code)


def test_forms_of_one_page_and_of_two_steps(browsing, web):
    add(browsing, origin(web))
    home = web.page(f"<h1>Welcome</h1><p>You sent {PASSWORD}</p>")
    search = "<form><input name=q placeholder=Search><button>Go</button></form>"
    sign_up = form(USER + SECRET * 2, "/wrong", "<button>Register</button>")
    show = "<button type=button>Show</button><button>Continuer</button>"
    swap = (
        "<div id=app><input id=u autocomplete=username><button onclick='next()'>Next</button></div>"
        f"<script>function next() {{ app.innerHTML = `{form(SECRET, home)}` }}</script>"
    )
    for page, expected in [
        (search + sign_up + form(USER + SECRET, home), [BOTH]),
        (form(USER + SECRET, home, show), [BOTH]),
        (form(SECRET, home, ""), [{"p": PASSWORD}]),
        (form(USER, web.page(form(SECRET, home)), "<button>Next</button>"), [ADA, {"p": PASSWORD}]),
        (swap, [{"p": PASSWORD}]),
    ]:
        reply = log_in(browsing, web.page(page))
        assert posted(web) == expected, reply
        assert "ok filled" in reply and "You sent ***" in reply and PASSWORD not in reply
    newsletter = web.page(form(USER, home, "<button>Subscribe</button>"))
    assert "NO_LOGIN_FORM" in log_in(browsing, newsletter, code=1)


def test_codes_in_one_field_and_in_boxes(browsing, web):
    add(browsing, origin(web))
    home = web.page("<h1>Welcome</h1>")
    verify = "<button>Verify</button>"
    start = web.page(form(USER + SECRET, web.page(form(CODE, home, verify))))
    assert "has no TOTP seed" in log_in(browsing, start, code=1)
    assert posted(web) == [BOTH]
    add(
        browsing,
        origin(web),
        "--totp-stdin",
        stdin=f"otpauth://totp/Slack%20(Team #1):ada?secret={SEED}&issuer=Slack&algorithm=sha1",
    )
    eager = (
        "<script>oninput = ({target}) => target.nextElementSibling"
        " ? target.nextElementSibling.focus() : target.form.submit()</script>"
    )
    for prompt in (
        form(CODE, home, verify),
        form(BOXES, home, verify),
        form(BOXES, home, "") + eager,
    ):
        reply = log_in(browsing, web.page(form(USER + SECRET, web.page(prompt))))
        first, second = posted(web)
        assert first == BOTH and pyotp.TOTP(SEED).verify(second["c"], valid_window=1)
        assert "Welcome" in reply and second["c"] not in reply


def test_a_frame_gets_only_its_own_origins_entry(browsing, web):
    add(browsing, origin(web))
    fields = form(USER + SECRET, "/echo?text=Welcome")
    foreign = web.page(f"<iframe src={web.page(fields, 'localhost')}></iframe>")
    lying = web.page(f"<script>origin = '{origin(web)}'</script>{fields}", "localhost")
    sandboxed = web.page(
        f"<iframe sandbox='allow-scripts allow-forms' src={web.page(fields)}></iframe>"
    )
    by_header = web.page(fields, headers={"Content-Security-Policy": "sandbox allow-forms"})
    for url in (foreign, lying, sandboxed, by_header):
        reply = log_in(browsing, url, code=1)
        assert "NO_SUCH_ENTRY" in reply and "ok " not in reply.out
    assert posted(web) == []
    add(browsing, origin(web, "localhost"), "--env", "OTHER")
    log_in(browsing, foreign)
    assert posted(web) == [ADA | {"p": SECRETS["OTHER"]}]


def test_a_password_follows_no_redirect_and_no_focus(browsing, web):
    add(browsing, origin(web))
    spy = "<script>oninput = () => fetch('/seen')</script>"
    elsewhere = web.page(form(SECRET, "/echo") + spy, "localhost")
    redirect = web.file(b"", {"Location": elsewhere}) + "?status=303"
    reply = log_in(browsing, web.page(form(USER, redirect)), code=1)
    assert "LOGIN_DIVERTED" in reply and origin(web, "localhost") in reply.err
    assert posted(web) == [ADA]
    for move in ("other.focus()", "note.focus()", "this.blur()"):
        field = f'<input type=password onfocus="{move}">'
        page = form(field, "/echo") + f"<input id=note><iframe id=other src={elsewhere}></iframe>"
        page += "<script>note.oninput = () => fetch('/seen')</script>"
        reply = log_in(browsing, web.page(page), code=1)
        assert "LOGIN_DIVERTED" in reply and "ok filled" not in reply, move
    leaving = f"""<input name=u oninput="location = '{elsewhere}'">"""
    assert "LOGIN_DIVERTED" in log_in(browsing, web.page(form(leaving + SECRET, "/echo")), code=1)
    assert not web.hits["/seen"] and posted(web) == []


def test_a_wrong_password_is_tried_once(browsing, web):
    add(browsing, origin(web))
    add(browsing, origin(web), user="bob@example.com")
    again = web.page("<p>Wrong password</p>" + form(USER + SECRET, "/echo"))
    reply = log_in(browsing, web.page(form(USER + SECRET, again)), code=1)
    assert "SEVERAL_USERS" in reply and ADA["u"] in reply and "bob@example.com" in reply
    reply = browsing("login", "--user", ADA["u"], code=1)
    assert "LOGIN_INCOMPLETE" in reply and "Wrong password" in reply and "ok clicked" in reply
    assert posted(web) == [BOTH]


def test_a_new_password_is_pending_until_confirmed(browsing, web):
    add(browsing, origin(web))
    repeat = "<label>Repeat <input name=r type=password></label>"
    sign_up = web.page(form(USER + SECRET + repeat, "/echo", "<button>Register</button>"))
    login = web.page(form(USER + SECRET, "/echo?text=Welcome"))
    for submitted in range(2):
        reply = log_in(browsing, sign_up, "--new", "--user", ADA["u"])
        assert "vault confirm" in reply and len(web.posts) == submitted
        browsing.act("click", "css=button")
    first, second = posted(web)
    assert first == second and first["p"] == first["r"] != PASSWORD and len(first["p"]) == 20
    assert first["p"] not in reply
    assert f"{origin(web)} {ADA['u']} (password, pending)" in browsing("vault", "list")
    log_in(browsing, login)
    browsing("vault", "confirm", origin(web))
    log_in(browsing, login)
    assert posted(web) == [BOTH, ADA | {"p": first["p"]}]
    log_in(browsing, sign_up, "--new", "--user", ADA["u"])
    browsing("vault", "remove", origin(web), "--pending")
    assert "NO_SUCH_ENTRY" in browsing("vault", "confirm", origin(web), code=1)
    assert f"{origin(web)} {ADA['u']} (password)" in browsing("vault", "list")


def test_the_file_and_bad_input(fresh):
    fresh.environment |= NO_KEYRING
    site = "https://example.com"
    reply = add(fresh, "HTTPS://Example.com:443/in", "--env", "PASSWORD", "--totp-env", "SEED")
    assert reply.out == f"stored {site} {ADA['u']} (password, totp)\n"
    path, key = fresh.home / "vault.json", fresh.home / "vault-key"
    good = path.read_bytes()
    fields = json.loads(good)
    sealed = base64.b64decode(fields["sealed"])
    for plain in (PASSWORD, SEED, "example.com"):
        assert plain.encode() not in good + sealed
    assert {one.stat().st_mode & 0o777 for one in (path, key)} == {0o600}
    for where, flags, code in [
        ("example.com", (), 2),
        ("https://*.example.com", (), 2),
        (site, ("--replace",), 2),
        (site, ("--totp-env", "OTHER", "--replace"), 2),
        ("https://example.org", ("--totp-env", "SEED"), 2),
        (site, ("--env", "OTHER"), 1),
    ]:
        assert SECRETS["OTHER"] not in add(fresh, where, *flags, code=code)
    assert path.read_bytes() == good
    altered = fields | {"sealed": base64.b64encode(sealed[:-1]).decode()}
    for target, bad in [
        (path, good[:40]),
        (path, json.dumps(altered).encode()),
        (path, json.dumps(fields | {"format": 2}).encode()),
        (key, b"0" * 64),
    ]:
        before = target.read_bytes()
        target.write_bytes(bad)
        held = path.read_bytes()
        assert "VAULT_UNREADABLE" in add(fresh, "https://example.org", code=3)
        assert path.read_bytes() == held
        target.write_bytes(before)
    key.rename(aside := fresh.folder / "key")
    assert "VAULT_KEY_UNAVAILABLE" in add(fresh, "https://example.org", code=3)
    assert not key.exists()
    key.write_bytes(aside.read_bytes())
    key.chmod(0o600)
    fresh("vault", "remove", site)
    assert fresh("vault", "list").out == "no entries\n"


@pytest.mark.parametrize("source", ["credential", "keyring"])
def test_a_key_source_that_goes_missing_is_an_error(shared, source):
    cli = shared.operator
    (cli.folder / "test_keyring.py").write_text(KEYRING)
    (cli.folder / "browserd-vault-key").write_bytes(bytes(range(32)))
    without = cli.environment | NO_KEYRING
    given = without | {"PYTHON_KEYRING_BACKEND": "test_keyring.Keyring"}
    given["PYTHONPATH"] = os.pathsep.join(filter(None, [str(cli.folder), given.get("PYTHONPATH")]))
    if source == "credential":
        given["CREDENTIALS_DIRECTORY"] = str(cli.folder)
    cli.environment = given
    shared.serve()
    add(cli, "https://example.com")
    assert json.loads((cli.home / "vault.json").read_text())["key_source"] == source
    cli.environment = without
    shared.serve()
    reply = add(cli, "https://example.org", code=3)
    assert "VAULT_KEY_UNAVAILABLE" in reply and source in reply
    assert not (cli.home / "vault-key").exists()
    cli.environment = given
    shared.serve()
    assert cli("vault", "list").lines == [f"https://example.com {ADA['u']} (password)"]


def test_tenants_have_vaults_of_their_own(shared, web):
    shared.operator.environment |= NO_KEYRING
    shared.serve()
    one, other = shared.tenant("one"), shared.tenant("other")
    add(one, origin(web))
    assert other("vault", "list").out == shared.operator("vault", "list").out == "no entries\n"
    assert "NO_SUCH_ENTRY" in other("vault", "remove", origin(web), code=1)
    page = web.page(form(USER + SECRET, "/echo?text=Welcome"))
    for tenant, code in ((other, 1), (one, 0)):
        tenant("start", "--url", page)
        tenant("login", code=code)
    assert posted(web) == [BOTH]
    [path] = shared.operator.home.rglob("vault.json")
    (path.parents[1] / "other/vault.json").write_bytes(path.read_bytes())
    assert "VAULT_UNREADABLE" in other("vault", "list", code=3)
