"""What the scripts of a local page can read of its folder, with and without --share-folder."""

import base64
import io
import wave
from pathlib import Path

import playwright
import pytest

WORD = "tangerine"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
# Each of these gives the word if it can read its file.
READS = """
const added = (tag, facts) => new Promise((onload, onerror) => {
  const one = Object.assign(document.createElement(tag), facts, {onload: () => onload(one), onerror});
  document.body.append(one);
});
const told = (worker) => new Promise((done, fail) => { worker.onmessage = (e) => done(e.data); worker.onerror = fail });
const blob = (source) => URL.createObjectURL(new Blob([source], {type: 'text/javascript'}));
const at = (name) => new URL(name, location).href;
const drawn = (picture) => {
  const pen = document.createElement('canvas').getContext('2d');
  pen.drawImage(picture, 0, 0);
  return pen.getImageData(0, 0, 1, 1) && 'tangerine';
};
const rules = (sheet) => [...sheet.cssRules].map((one) => one.styleSheet ? rules(one.styleSheet) : one.cssText).join();
const framed = (name) => added('iframe', {src: name}).then((one) => one.contentDocument.documentElement.textContent);
const opened = (name, first = name) => new Promise(async (done) => {
  const other = open(first);
  const isBlob = () => { try { return other.closed || other.location.href == first } catch { return true } };
  while (first.startsWith('blob:') && !isBlob()) await new Promise((next) => setTimeout(next, 20));
  if (first != name) other.location = at(name);
  const timer = setInterval(() => {
    try {
      const text = other.closed ? 'closed' : other.document.body?.textContent;
      if (!text) return;
      done(text);
    } catch { done('refused') }
    clearInterval(timer);
  }, 20);
});
const reads = {
  fetch: () => fetch('key.json').then((got) => got.text()),
  fetchScript: () => fetch('key.js', {mode: 'no-cors', headers: {Accept: 'image/png'}}).then((got) => got.text()),
  xhr: () => { const xhr = new XMLHttpRequest(); xhr.open('GET', 'id_rsa', false); xhr.send(); return xhr.response },
  cache: async () => { const all = await caches.open('a'); await all.add('id_rsa'); return (await all.match('id_rsa')).text() },
  preload: () => added('link', {rel: 'preload', as: 'font', crossOrigin: '', href: 'id_rsa'}).then(() => fetch('id_rsa', {cache: 'force-cache'})).then((got) => got.text()),
  textFrame: () => framed('id_rsa'),
  pageFrame: () => framed('key.html'),
  svgFrame: () => framed('key.svg'),
  object: () => added('object', {data: 'key.html'}).then((one) => one.contentDocument.body.textContent),
  embed: () => added('embed', {src: 'key.svg'}).then((one) => one.getSVGDocument().documentElement.textContent),
  blankFrame: () => added('iframe', {srcdoc: ''}).then((one) => one.contentWindow.fetch(at('id_rsa'))).then((got) => got.text()),
  worker: () => told(new Worker('worker.js')),
  blobWorker: () => told(new Worker(blob(`fetch('${at('id_rsa')}').then((got) => got.text()).then(postMessage, () => postMessage(0))`))),
  importScripts: () => told(new Worker(blob(`try { importScripts('${at('id_rsa')}') } catch (error) { postMessage(error.message) }`))),
  scriptError: () => new Promise((done) => { onerror = (message) => done(message) || true; added('script', {src: 'id_rsa'}).then(done, done) }),
  jsonModule: () => import('./key.json', {with: {type: 'json'}}).then((got) => got.default.key),
  cssModule: () => import('./key.css', {with: {type: 'css'}}).then((got) => rules(got.default)),
  textModule: () => import('./key.js', {with: {type: 'text'}}).then((got) => got.default),
  canvas: () => added('img', {src: 'dot.png'}).then(drawn),
  corsCanvas: () => added('img', {crossOrigin: '', src: 'dot.png?cors'}).then(drawn),
  cssRules: () => added('link', {rel: 'stylesheet', href: 'key.css'}).then((one) => rules(one.sheet)),
  corsRules: () => added('link', {rel: 'stylesheet', crossOrigin: '', href: 'key.css?cors'}).then((one) => rules(one.sheet)),
  track: () => new Promise((done, onerror) => {
    const one = Object.assign(document.createElement('track'), {src: 'key.vtt', onerror, onload: () => done(one.track.cues[0].text)});
    document.body.appendChild(document.createElement('video')).append(one);
    one.track.mode = 'hidden';
  }),
  serviceWorker: () => navigator.serviceWorker.register('key.js').then((one) => one.unregister()).then(() => 'tangerine'),
  textWindow: () => opened('id_rsa'),
  pageWindow: () => opened('key.html'),
  blankWindow: () => opened('id_rsa', ''),
  blobWindow: () => opened('id_rsa', URL.createObjectURL(new Blob([''], {type: 'text/html'}))),
};
async function readable() {
  const found = [];
  for (const [name, read] of Object.entries(reads)) {
    try { if (String(await read()).includes('tangerine')) found.push(name) } catch {}
  }
  return found;
}
"""
SECRETS = {
    "reads.html": "<body><script src=reads.js></script>",
    "reads.js": READS,
    "id_rsa": WORD,
    "key.json": f'{{"key": "{WORD}"}}',
    "key.js": f"// {WORD}",
    "key.css": f".{WORD} {{ color: red }}",
    "key.html": f"<p>{WORD}",
    "key.svg": f'<svg xmlns="http://www.w3.org/2000/svg"><text>{WORD}</text></svg>',
    "key.vtt": f"WEBVTT\n\n00:00.000 --> 00:01.000\n{WORD}\n",
    "worker.js": "fetch('id_rsa').then((got) => got.text()).then(postMessage, () => postMessage(0))",
}
DATA = {
    "data.html": "<p id=p>Has </p><button onclick=load()>Load</button><script>"
    "const load = async () => p.append(await (await fetch('data.txt')).text())</script>",
    "data.txt": WORD,
}


def test_its_scripts_read_nothing_of_the_folder_unless_that_is_shared(each_browser):
    cli = each_browser
    cli.write(SECRETS)
    (cli.folder / "dot.png").write_bytes(base64.b64decode(PNG))
    cli("start", "--url", "./reads.html")
    refused = cli("eval", "readable()", "--timeout", 30000)
    assert refused.json == []
    cli.act("goto", "./reads.html", "--share-folder")
    # Chromium refuses these in any case, or in some builds.
    missing = set(cli.eval("Object.keys(reads)")) - set(cli.eval("readable()"))
    assert missing <= {"importScripts", "serviceWorker", "textModule"}


def test_a_window_cannot_read_the_file_that_it_sends_its_opener_to(each_browser):
    cli = each_browser
    script = "const held = opener; read = () => held.document.body.textContent"
    cli.write(
        SECRETS | {"a.html": f"<button onclick=\"window.open().eval('{script}')\">Open</button>"}
    )
    cli("start", "--url", "./a.html")
    cli.act("click", "button=Open", ",", "tab", 2)
    cli.eval("void (opener.location = new URL('id_rsa', opener.location))")
    cli.act("tab", 1, ",", "wait", "--text", WORD, ",", "tab", 2)
    assert WORD not in cli("eval", "read()", code=None)


@pytest.mark.one_build
def test_what_it_only_shows_or_runs_still_loads(each_browser):
    cli = each_browser
    cli.write(
        {
            "app.html": "<link rel=stylesheet href=css/a.css><link rel=stylesheet crossorigin href=b.css>"
            "<script src=old.js></script><script type=module crossorigin src=app.js></script>"
            "<p id=a>A</p><p id=b>B</p><p id=c>C</p><img id=dot src=dot.png><object data=dot.png></object><audio id=beep src=beep.wav></audio>"
            "<a href=next.html#it>Next</a>",
            "css/a.css": "@import 'c.css'; @font-face { font-family: Ours; src: url(ours.ttf) }"
            "#a { width: 1px; font-family: Ours }",
            "css/c.css": "#c { width: 3px }",
            "b.css": "#b { width: 2px }",
            "old.js": "ran = []; late = import('./late.js')",
            "app.js": "import './late.js'; ran.push('app'); localStorage.seen = 'Se'; sessionStorage.seen = 'en'",
            "late.js": "ran.push('late')",
            "next.html": "<script>document.write(localStorage.seen + sessionStorage.seen + location.hash)</script><iframe src=inner.html></iframe>",
            "inner.html": "<script type=module src=inner.js></script><link rel=stylesheet href=b.css>"
            "<p id=b></p><a href=app.html target=_top>Back</a>",
            "inner.js": "b.append(`Width ${b.offsetWidth}`)",
        }
    )
    (cli.folder / "dot.png").write_bytes(base64.b64decode(PNG))
    font = min(Path(playwright.__file__).parent.glob("**/*.ttf"))
    (cli.folder / "css/ours.ttf").write_bytes(font.read_bytes())
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(8000))
    (cli.folder / "beep.wav").write_bytes(sound.getvalue())
    page = cli("start", "--url", "./app.html")
    assert "<sys>" not in page, page
    facts = """async () => [ran, [a, b, c].map((one) => one.offsetWidth), dot.naturalWidth,
        (await document.fonts.load('1px Ours')).length,
        await new Promise((done) => (beep.onloadedmetadata = () => done(beep.duration), beep.load()))]"""
    assert cli.eval(facts) == [["late", "app"], [1, 2, 3], 1, 1, 1]
    following = cli.act("click", "a=Next", "--until", "Width 2")
    assert "Seen#it" in following and "its frame inner.html" in following
    cli.act("click", "a=Back")
    assert cli.eval("location.origin") in page
    assert "Seen#it" in cli.act("back")


def test_a_refused_read_names_the_flag(cli):
    cli.write(SECRETS)
    (cli.folder / "dot.png").write_bytes(base64.b64decode(PNG))
    cli("start", "--url", "./reads.html")
    for read in ("xhr", "pageFrame", "worker", "jsonModule", "cssModule", "canvas", "cssRules"):
        script = f"Promise.resolve().then(reads.{read}).finally(() => this.after('Done'))"
        cli.write({"one.html": f'{SECRETS["reads.html"]}<button onclick="{script}">Read</button>'})
        assert "--share-folder" not in cli.act("goto", "./one.html")
        assert "--share-folder" in cli.act("click", "button=Read", "--until", "Done"), read


def test_sharing_is_for_one_page_outlasts_the_broker_and_is_rechecked(fresh):
    fresh.write(DATA)
    fresh("start")
    fresh.act("goto", "./data.html")
    refused = fresh.act("click", "button=Load")
    assert "cannot read data.txt" in refused and "--share-folder" in refused
    assert "--share-folder" in fresh("start", "--url", "./data.html", "--share-folder")
    fresh.act("goto", "./data.html", "--share-folder")
    fresh.act("tab", "new", "./data.html")
    assert WORD not in fresh.act("click", "button=Load")
    assert WORD in fresh.act("tab", 1, ",", "click", "button=Load")
    assert "no difference" in fresh("recheck")
    fresh("hibernate")
    fresh.admin("stop")
    assert WORD in fresh.act("click", "button=Load")
    assert "a local file" in fresh.act("goto", "about:blank", "--share-folder", code=2)
    assert "a local file" in fresh("start", "other", "--share-folder", code=2)


def test_a_distilled_script_shares_the_folder_too(cli):
    cli.write({f"my site/{name}": text for name, text in DATA.items()})
    cli("start", "--url", "./my site/data.html", "--share-folder")
    cli.act("click", "button=Load", "--until", WORD)
    cli("distill", "-o", "flow.py", "--verify")
    assert WORD in (cli.folder / "flow.py").read_text()


def test_it_can_call_an_api_on_this_machine(either_build, site):
    cli = either_build
    api = site.file(b"Answered", {"Access-Control-Allow-Origin": "*"}, "localhost")
    ask = f"fetch('{api}').then((got) => got.text())"
    cli.write({"a.html": f"<p id=p></p><script>{ask}.then((text) => p.append(text))</script>"})
    cli("start", "--url", "./a.html")
    cli.act("wait", "--text", "Answered", "--timeout", 5000)
    cli("emulate", "--allow", "camera")
    assert cli.eval(ask) == "Answered"
    cli.admin("stop")
    assert cli.eval(ask) == "Answered"
