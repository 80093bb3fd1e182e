"""Secrets reach no reply or file, and masking them changes nothing else."""

import json
import random
import re
import string

import pytest

from support import faults

ECHO = """<title>Sign in</title><input type=password aria-label=Key id=key>
<button onclick="out.textContent = 'You sent ' + key.value + ' today'">Send</button><p id=out></p>"""


def sign_in(cli, secret, *flags, **options):
    return cli.act(
        "fill",
        "password=Key",
        "--env",
        "KEY",
        ",",
        "click",
        "button=Send",
        *flags,
        env={"KEY": secret},
        **options,
    )


def every_report(cli):
    """Gives all that the session says of itself, and all that it exports."""
    said = [cli("list"), cli("list", "--json"), cli("trace"), cli.act("tab", "list")]
    said += [cli.snapshot("--all", "--urls"), cli.snapshot("--json")]
    said += [cli("inspect", subject, "--json") for subject in ("console", "storage", "network")]
    said += [cli("inspect", "network", one["id"]) for one in said[-1].json["network"]]
    for name in ("all.har", "flow.py"):
        (cli.folder / name).unlink(missing_ok=True)
    cli("inspect", "network", "--har", "all.har")
    said.append(cli("distill", "-o", "flow.py"))
    files = [(cli.folder / name).read_text() for name in ("all.har", "flow.py")]
    return "\n".join([*(one.out + one.err for one in said), *files])


def test_the_password_in_a_url_is_masked_and_the_script_reads_it_from_the_environment(fresh, site):
    url = site.url("private").replace("://", "://ada:open%20sesame@")
    said = fresh("start", "--url", url).out
    assert "Welcome" in said
    said += fresh.act("goto", url.replace("private", "echo?status=500")).out
    said += repr(fresh.act("wait", "--url", "*/never", "--timeout", 500, code=1).err)
    assert "sesame" not in said + every_report(fresh)
    assert 'page.goto(os.environ["URL_1"])' in (fresh.folder / "flow.py").read_text()


def test_tokens_are_masked_in_urls_bodies_and_storage_unless_revealed(fresh, site):
    granted = {"access_token": "tok-1", "refresh_token": "tok-2", "token_type": "Bearer"}
    grant = site.file(json.dumps(granted).encode(), {"Content-Type": "application/json"})
    code = "const url = (key) => `/x?api_key=${key}`; if (url&&url.password==1) url({secret: 'a'})"
    script = site.file(code.encode(), {"Content-Type": "text/javascript"})
    fresh("start", "--url", site.page(f"<script src={script}></script><button>Go</button>"))
    fresh.write(
        {
            "flow.js": f"""async () => {{
      const got = await (await fetch('{grant}?api_key=tok-' + 3 + '&page=2')).json();
      await fetch('/echo', {{method: 'POST', body: new URLSearchParams({{client_secret: 'tok-' + 4, scope: 'read'}})}});
      await fetch('/echo', {{method: 'POST', body: JSON.stringify({{apiKey: 'tok-' + 5, max_tokens: '9'}})}});
      localStorage.user = JSON.stringify({{name: 'ada', auth: JSON.stringify(got)}});
      location.hash = 'id_token=tok-' + 6; console.log(got) }}"""
        }
    )
    fresh("run", "flow.js")
    fresh.act("click", "button=Go")
    said = every_report(fresh)
    assert not re.findall(r".{0,40}tok-\d", said)
    for kept in ("&page=2", "scope=read", '"max_tokens":"9"', '"token_type": "Bearer"', code):
        assert kept in said
    fresh("inspect", "network", "--har", "clear.har", "--reveal")
    clear = (fresh.folder / "clear.har").read_text()
    assert all(f"tok-{number}" in clear for number in range(1, 6))
    assert "tok-2" in fresh("inspect", "storage", "--reveal")


def test_a_secret_stays_masked_when_every_process_has_stopped(fresh, site):
    secret = "tr0ub4dor&3"
    echo = site.page(ECHO)
    fresh("start", "--url", echo)
    sign_in(fresh, secret, "--request-id", "once")
    fresh.eval("void (localStorage.kept = key.value)")
    fresh("hibernate")
    fresh.admin("stop")
    assert fresh.eval("localStorage.kept") == "***"
    faults.everything(fresh)
    assert fresh.eval("localStorage.kept") == "***"
    assert "different request" in sign_in(fresh, "an0ther-one", "--request-id", "once", code=2)
    assert "answered before" in sign_in(fresh, secret, "--request-id", "once")
    ours = [*fresh.home.glob("sessions/*/re*.json"), *fresh.home.glob("traces/*")]
    assert len(ours) == 3 and not [path for path in ours if "ub4dor" in path.read_text()]

    fresh.admin("stop")
    faults.kill(*fresh.processes())
    (fresh.home / "session-key").unlink()
    assert "no longer masked" in fresh.snapshot()


def test_what_a_python_script_returns_prints_and_raises_is_masked(cli):
    cli.visit(ECHO)
    sign_in(cli, 'it\'s "p4ss"\\é')
    read = "def run(page, params):\n    text = page.inner_text('#out')\n"
    cli.write(
        {
            "tell.py": f"{read}    print(text, [text], end='')\n    return {{text: [text, 7]}}\n",
            "fail.py": f"{read}    raise ValueError(text)\n",
        }
    )
    told, sent = cli("run", "tell.py"), "You sent *** today"
    assert json.loads(told.out) == {sent: [sent, 7]} and f"{sent} ['{sent}']" in told.err
    assert sent in cli("run", "fail.py", code=1).err


@pytest.mark.parametrize(
    ("secret", "shown"),
    [
        ("marmalades", "***"),
        ("20481024", "***"),
        # These would be given away by the words that they blanked out.
        ("otter", "otter"),
        ("password", "password"),
        ("dashboard", "dashboard"),
    ],
)
def test_a_secret_is_masked_unless_it_is_short_or_common(cli, secret, shown):
    cli.visit(f"{ECHO}<p>Your dashboard has order 920481024001")
    assert f"You sent {shown} today" in sign_in(cli, secret)
    assert "Your dashboard has order 920481024001" in cli.snapshot()


def test_text_that_only_resembles_a_secret_is_kept_and_json_stays_valid(cli):
    cli.visit(f"{ECHO}<table><tr><th>Id<th>Key<tr><td>Invoice2024-001<td>Invoice2024-k…</table>")
    for secret in ("Invoice2024-kq!z", "31415926", 'a","b1'):
        sign_in(cli, secret)
    table = cli.snapshot("--in", "css=table", "--as", "csv")
    assert table.lines == ["Id,Key", "Invoice2024-001,***…"]
    assert cli.eval("[31415926, 314159265, 'a', 'b1', key.value]") == [
        "***",
        314159265,
        "a",
        "b1",
        "***",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_no_secret_shows_anywhere_and_other_text_is_unchanged(fresh, site, seed):
    chance = random.Random(seed)
    core = "".join(chance.choices(string.ascii_letters + string.digits, k=8))
    signs = "".join(chance.choices("!\"#%&'+/<=>?\\ é日", k=3))
    secret = f"Order2024{signs}{core}"
    others = [f"Order2024-{chance.randrange(999)}", f"{core[:5]}-{core[5:]}", "token_type=2"]
    spread = """const p = key.value; document.title = p; localStorage.note = JSON.stringify({p});
      out.textContent = p; link.href = '/echo?text=' + encodeURIComponent(p); link.title = p;
      console.log(p, {p}); history.pushState(0, '', '?' + new URLSearchParams({p}));
      fetch(link.href, {method: 'POST', body: localStorage.note}); throw Error(p)"""
    page = f"""<input type=password aria-label=Key id=key><p id=out></p><a id=link>More</a>
      <button id=send>Send</button><p id=rest>{" ".join(others)}</p>
      <script>send.onclick = () => {{ {spread} }}</script>"""
    fresh("start", "--url", site.page(page))
    said = [sign_in(fresh, secret, "--json"), fresh("eval", "localStorage.note")]
    said += [
        fresh("eval", "throw Error(key.value)", code=1),
        fresh.act("click", "text=Order", code=1),
    ]
    assert core not in "".join(one.out + one.err for one in said) + every_report(fresh)
    assert json.loads(said[1].json) == {"p": "***"}
    assert " ".join(others) in fresh.snapshot()
    assert fresh.eval("rest.textContent") == " ".join(others)
