"""A page that sends every kind of write, each to /w/KIND on its own site."""

import json

SCRIPT = {"Content-Type": "text/javascript"}
# The page itself sends these, each by one expression.
DIRECT = {
    "fetch": "post('fetch')",
    **{method.lower(): f"post('{method.lower()}', {{method: '{method}'}})" for method in ("PUT", "PATCH", "DELETE")},
    "keepalive": "post('keepalive', {keepalive: true})",
    "blob": "post('blob', {body: new Blob(['x'.repeat(3e5)])})",
    "xhr": "xhr('xhr', true)",
    "sync-xhr": "xhr('sync-xhr', false)",
    "beacon": "navigator.sendBeacon(at('beacon'), 'x')",
    "fetch-later": "fetchLater(at('fetch-later'), {method: 'POST', activateAfter: 0})",
    "ping": "add('a', {href: '#pinged', ping: at('ping')}).click()",
    "form-to-frame": "add('iframe', {name: 'f'}), form('form-to-frame', 'f')",
    "form-to-tab": "form('form-to-tab', '_blank')",
    "blank-frame": "add('iframe', {}).contentWindow.eval(source('blank-frame'))",
    "srcdoc": "add('iframe', {srcdoc: tag('srcdoc')})",
    "sandboxed": "add('iframe', {sandbox: 'allow-scripts', srcdoc: tag('sandboxed')})",
    "data-frame": "add('iframe', {src: 'data:text/html,' + tag('data-frame')})",
    "blank-popup": "open().eval(source('blank-popup'))",
    "blob-worker": "new Worker(URL.createObjectURL(new Blob([source('blob-worker')])))",
    "override-header": "post('override-header', {method: 'GET', headers: {'X-HTTP-Method-Override': 'DELETE'}})",
    "override-query": "add('img', {src: at('override-query?_method=DELETE')})",
    "mutation-by-get": "post('mutation-by-get?query=mutation{pay}', {method: 'GET'})",
    "query-elsewhere": "post('query-elsewhere', {body: JSON.stringify({query: '{me}'})})",
    "socket": "new WebSocket(at('socket').replace('http', 'ws'))",
}  # fmt: skip
KINDS = {
    *DIRECT,
    *("form", "pagehide", "visibilitychange", "fetch-later-on-leaving"),
    *("307", "308", "frame", "cross-site-frame", "popup", "noopener", "csp-report"),
    *("worker", "nested-worker", "worker-socket", "shared", "service", "install", "relayed"),
}
# The redirects begin with a write that the tests allow by this rule.
RULE = "POST /p/*"


def arrived(site):
    """The kinds of write that have reached the site."""
    return {path.removeprefix("/w/") for path in list(site.hits) if path.startswith("/w/")}


def have_been_tried(site):
    """Whether each of the page's 15 parts has said, by a GET, that it has tried its writes."""
    return site.hits["/tried"] >= 15


def every_write(site):
    """The page's URL. `go()` begins to send them all."""
    tools = f"""const at = kind => '{site.url("w/")}' + kind;
        const post = (kind, init) => fetch(at(kind), {{method: 'POST', ...init}}).catch(() => 0);
        const tell = () => fetch('/tried', {{cache: 'no-store'}});"""

    def script(source):
        return site.file(f"{tools}{source}".encode(), SCRIPT)

    def page(source, **options):
        return site.page(f"<body><script>{tools}{_IN_PAGES}{source}</script>", **options)

    nested = script("post('nested-worker').then(tell)")
    worker = script(
        f"self.nested = new Worker('{nested}'); post('worker').then(tell);"
        "new WebSocket(at('worker-socket').replace('http', 'ws')).onerror = tell"
    )
    shared = script("post('shared').then(tell)")
    service = script(
        "post('service').then(tell); oninstall = e => e.waitUntil(post('install').then(tell));"
        "onfetch = e => { if (e.request.url.endsWith('relay')) e.respondWith(post('relayed').then(tell).then(() => new Response)) }"
    )
    # This is on another host, since a service worker loses what its page sends on leaving.
    leaving = page(
        f"""onpagehide = () => post('pagehide', {{keepalive: true, mode: 'no-cors'}});
        document.onvisibilitychange = () => navigator.sendBeacon(at('visibilitychange'));
        fetchLater(at('fetch-later-on-leaving'), {{method: 'POST'}});
        onload = () => setTimeout(() => location = '{page("tell()")}');""",
        host="localhost",
    )
    report = {"Content-Security-Policy": f"img-src 'none'; report-uri {site.url('w/csp-report')}"}
    frames = [
        page("post('frame').then(tell)"),
        page("post('cross-site-frame').then(tell)", host="localhost"),
        page("add('img', {src: '/x', onerror: tell})", headers=report),
    ]
    redirects = [
        f"{site.file(b'', {'Location': site.url(f'w/{status}')})}?status={status}"
        for status in (307, 308)
    ]
    return page(f"""async function go() {{
          const sent = [{", ".join(f"({source})" for source in DIRECT.values())}];
          sent.push(...{json.dumps(redirects)}.map(url => fetch(url, {{method: 'POST'}}).catch(() => 0)));
          for (const src of {json.dumps(frames)}) add('iframe', {{src}});
          window.worker = new Worker('{worker}');
          window.shared = new SharedWorker('{shared}');
          await navigator.serviceWorker.register('{service}');
          await navigator.serviceWorker.ready;
          add('iframe', {{src: '/p/relay'}});
          open('{leaving}');
          open('{page("post('popup').then(tell)")}');
          open('{page("post('noopener').then(tell)")}', '', 'noopener');
          open('{page("form('form', '_self'); tell()")}');
          Promise.all(sent).then(tell);
        }}""")


def delegated_writes(site):
    """The URL of a page that has the browser write for it, which needs https and full Chromium."""
    sync = "fetch('/w/sync', {method: 'POST'}).catch(() => fetch('/tried'))"
    worker = site.file(f"onsync = e => e.waitUntil({sync})".encode(), SCRIPT)
    reports = {
        "Reporting-Endpoints": f'e="{site.url("w/report")}"',
        "Content-Security-Policy": "img-src 'none'; report-to e",
    }
    script = f"""navigator.serviceWorker.register('{worker}');
        navigator.serviceWorker.ready.then(async ({{backgroundFetch, sync}}) => {{
          await backgroundFetch?.fetch('a', new Request('/w/background', {{method: 'POST'}}));
          sync.register('a');
        }})"""
    return site.page(f"<img src=/x><script>{script}</script>", headers=reports)


_IN_PAGES = """
    const add = (name, properties) => document.body.appendChild(Object.assign(document.createElement(name), properties));
    const form = (kind, target) => add('form', {method: 'POST', action: at(kind), target}).submit();
    const source = kind => `fetch('${at(kind)}', {method: 'POST', mode: 'no-cors'}).catch(() => 0)`;
    const tag = kind => `<script>${source(kind)}<\\/script>`;
    function xhr(kind, isAsync) {
      const request = new XMLHttpRequest();
      request.open('POST', at(kind), isAsync);
      try { request.send('x'); } catch {}
    }"""
