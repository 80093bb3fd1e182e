"""Extensions, init scripts, passkeys, headers, client hints, and IndexedDB in a storage state."""

import json
import shlex

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import sync_playwright

from support.cli import BROWSERS, OFFLINE
from support.faults import kill

PASSKEYS = """<button onclick="register().catch(say)">Register</button><button onclick="logIn().catch(say)">Log in</button>
<p id=said></p><script>
const say = (text) => (said.textContent = text), bytes = (buffer) => [...new Uint8Array(buffer)];
const challenge = new Uint8Array(16), user = {id: new Uint8Array([7]), name: 'ada', displayName: 'Ada'};
async function register() {
  const {response} = await navigator.credentials.create({publicKey: {challenge, user, rp: {name: 'Shop'},
    pubKeyCredParams: [{type: 'public-key', alg: -7}], authenticatorSelection: {residentKey: 'required'}}});
  window.key = bytes(response.getPublicKey()); say('Registered');
}
async function logIn() {
  const {response} = await navigator.credentials.get({publicKey: {challenge, userVerification: 'required'}});
  const hash = await crypto.subtle.digest('SHA-256', response.clientDataJSON);
  window.proof = [response.authenticatorData, hash, response.signature].map(bytes); say('Signed');
}</script>"""
STORE = """new Promise((done) => { const opening = indexedDB.open('app', 3);
  opening.onupgradeneeded = () => {
    const users = opening.result.createObjectStore('users', {keyPath: 'id'});
    users.createIndex('by', ['a', 'b'], {unique: true});
    const loop = {id: 2, at: new Date(5), raw: new Uint8Array([1, 255]), none: undefined, n: NaN}; loop.self = loop;
    users.put({id: 1, token: 'é✓', list: [null, 1.5]}); users.put(loop);
    opening.result.createObjectStore('pairs').put('value', ['key', 1]);
  };
  opening.onsuccess = () => done(opening.result.close() ?? 0) })"""
READ = """new Promise((done) => { indexedDB.open('app').onsuccess = async ({target: {result: db}}) => {
  const get = (store, key) => new Promise((got) => (db.transaction(store).objectStore(store).get(key).onsuccess = (e) => got(e.target.result)));
  const [plain, odd] = [await get('users', 1), await get('users', 2)];
  done([db.version, plain, +odd.at, [...odd.raw], odd.self === odd, 'none' in odd, `${odd.n}`, await get('pairs', ['key', 1]),
    db.transaction('users').objectStore('users').index('by').keyPath]) } })"""
STORED = [
    3,
    {"id": 1, "token": "é✓", "list": [None, 1.5]},
    5,
    [1, 255],
    True,
    True,
    "NaN",
    "value",
    ["a", "b"],
]


def test_a_passkey_is_kept_as_a_cookie_is(either_build, site):
    cli, url, counts = either_build, site.page(PASSKEYS, "localhost"), []

    def log_in():
        """As a server checks it."""
        cli.act("click", "text=Log in", "--until", "Signed")
        data, digest, signature = map(bytes, cli.eval("proof"))
        key.verify(signature, data + digest, ec.ECDSA(hashes.SHA256()))
        counts.append(int.from_bytes(data[33:37]))

    cli("start", "--passkeys", "--profile", "keys", "--url", url)
    assert "Registered" in cli.act("click", "text=Register")
    key = serialization.load_der_public_key(bytes(cli.eval("key")))
    cli.act("tab", "new", url)
    log_in()
    cli.act("tab", 1)
    log_in()
    for fault in (lambda: cli("hibernate"), lambda: kill(cli.browser_pid())):
        fault()
        assert "1 passkey" in cli.snapshot()
        log_in()
    kill(cli.broker_pid())
    cli.act("reload")
    log_in()
    cli("end")
    refused = cli("start", "--profile", "keys", "--url", url) and cli.act("click", "text=Log in")
    assert "--passkeys" in refused and "NotAllowedError" in refused
    cli("end")
    cli("start", "--passkeys", "--profile", "keys", "--url", url)
    log_in()
    assert counts == sorted(set(counts))


def test_a_storage_state_names_the_passkeys_and_files_that_it_leaves_out(cli, site):
    url, origin = site.page(PASSKEYS, "localhost"), f"http://localhost:{site.port}"
    make_file = "navigator.storage.getDirectory().then((root) => root.getFileHandle('a', {create: true})).then(() => 1)"
    cli("start", "--passkeys", "--url", url)
    assert "not saved" not in cli("state", "save", "ours.json")
    cli.act("click", "text=Register", "--until", "Registered")
    cli.eval(make_file)
    saved = cli("state", "save", "ours.json")
    assert "not saved: 1 passkey for localhost" in saved and f"(OPFS) of {origin}" in saved
    assert "not saved" not in cli("state", "save", "ours.json", "--host", "127.0.0.1")
    with sync_playwright() as playwright:
        path = BROWSERS["shell"] or BROWSERS["full"]
        browser = playwright.chromium.launch(executable_path=path, args=shlex.split(OFFLINE))
        context = browser.new_context()
        context.credentials.create("localhost")
        (page := context.new_page()).goto(url)
        page.evaluate(make_file)
        context.storage_state(path=cli.folder / "theirs.json", opfs=True, credentials=True)
        browser.close()
    left_out = f'not loaded: 1 passkey in "credentials"; the files in "opfs" of {origin}<'
    assert left_out in cli("state", "load", "theirs.json")


@pytest.mark.skipif(not BROWSERS["full"], reason="only full Chromium takes an extension")
def test_an_extension_and_an_init_script(fresh, site):
    manifest = {"manifest_version": 3, "name": "Marker", "version": "1"}
    manifest["content_scripts"] = [{"matches": ["<all_urls>"], "js": ["mark.js"]}]
    fresh.write(
        {
            "my ext/manifest.json": json.dumps(manifest),
            "my ext/mark.js": "document.body.append('Marked')",
            "bad/manifest.json": "{",
            "first.js": "\ufeffwindow.runs = (window.runs ?? 0) + 1 // no line end",
        }
    )
    assert "no manifest.json" in fresh("start", "--extension", ".", code=2)
    assert "did not load" in fresh("start", "--extension", "bad", code=2)
    counted = "<script>document.write(`<p>Runs: ${runs}</p>`)</script>"
    url = site.page(f"{counted}<iframe src={site.page(counted, 'localhost')}></iframe>")
    fresh("start", "--extension", "my ext", "--init-script", "first.js", "--url", url)
    for fault in (lambda: kill(fresh.broker_pid()), lambda: fresh("hibernate")):
        fault()
        page = fresh.act("reload", "--until", "Marked")
        assert page.out.count("Runs: 1") == 2
    refused = fresh("start", "other", "--init-script", "first.js", "--scripts", "none", code=3)
    assert "SCRIPTS_NOT_ALLOWED" in refused


def test_a_header_for_one_origin_and_the_hints_of_a_device(cli, site):
    cli.visit("Hello")
    flags = "--header-env", "X-Key=KEY", "--header", "X-Team: qa", "--origin", site.url("")
    shown = cli("emulate", *flags, "--device", "Pixel 7", env={"KEY": "k3y-0f-ours"})
    assert f"header: X-Key: *** at {site.url('')[:-1]}" in shown.lines
    here = cli.act("goto", site.url("headers"))
    assert "X-Team: qa" in here and "X-Key: ***" in here
    assert "sec-ch-ua-mobile: ?1" in here and 'sec-ch-ua-platform: "Android"' in here
    assert "Headless" not in here
    assert cli.eval("navigator.userAgentData.getHighEntropyValues(['model'])")["model"] == "Pixel 7"
    away = site.file(b"", {"Location": site.url("headers", "localhost")})
    assert "X-Team" not in cli.act("goto", f"{away}?status=302")
    cli("emulate", "--header", "x-team:", "--origin", site.url(""), "--device", "iPhone 15")
    here = cli.act("goto", site.url("headers"))
    assert "X-Team" not in here and "X-Key" in here and "sec-ch-ua" not in here


def test_indexeddb_goes_to_playwright_and_comes_back(cli, site):
    url = site.page("Hello")
    cli.visit(url)
    cli.eval(STORE)
    cli.act("goto", "about:blank")
    cli("state", "save", "ours.json")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=BROWSERS["shell"] or BROWSERS["full"], args=shlex.split(OFFLINE)
        )
        context = browser.new_context(storage_state=cli.folder / "ours.json")
        (page := context.new_page()).goto(url)
        assert page.evaluate(READ) == STORED
        context.storage_state(path=cli.folder / "theirs.json", indexed_db=True)
    cli("end")
    cli("start", "--url", url)
    assert "not loaded" not in cli("state", "load", "theirs.json")
    assert cli.eval(READ) == STORED
    cli.eval(STORE.replace("'app'", "'files'").replace("'value'", "new Blob([])"))
    assert "not saved: values of the type Blob" in cli("state", "save", "ours.json")
