"""Runs `session exec` against a scripted model."""

import json

from .cli import Cli

SHOP = """<h1>Kettles</h1><label>Name <input></label> <button onclick="this.after('Hello, ' + document.querySelector('input').value)">Greet</button>
<button onclick="fetch('/echo?text=A-17', {method: 'POST', body: location}).then((r) => r.text()).then((ref) => this.after(`Order ${ref} is placed`))">Place order</button>
<button>Idle</button> <input type=file aria-label=Scan>"""
NAME, GREET, ORDER, IDLE, SCAN = range(1, 6)


class Agent:
    def __init__(self, home, folder, site, model):
        self.cli = Cli(home, folder)
        self.model = model
        self.site = site
        self.url = site.page(SHOP)

    def line(self, *flags, task="Greet Ada"):
        return "exec", *[task] * bool(task), "--url", self.url, *self.model.flags, *flags

    def result(self, reply, reason):
        """The JSON, with the progress as `err`."""
        result = json.loads(reply.out)
        is_ok = reason in ("done", "answered")
        assert (result["reason"], result["ok"], reply.code) == (reason, is_ok, 1 - is_ok), reply
        return result | {"err": reply.err}

    def __call__(self, reason, *flags, task="Greet Ada", env=None):
        return self.result(self.cli(*self.line(*flags, task=task), code=None, env=env), reason)

    @property
    def orders(self):
        return sum(body == self.url.encode() for _, body in self.site.posts)
