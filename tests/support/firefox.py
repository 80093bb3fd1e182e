"""Drives Debian's Firefox by WebDriver BiDi, since Playwright drives only its own build."""

import contextlib
import itertools
import json
import os

from websockets.sync.client import connect

from local_fleet import free_port

from .programs import running
from .waiting import until

# With no DNS, Firefox reaches only the loopback addresses that a test gives it.
_PREFERENCES = 'user_pref("network.dns.disabled", true); user_pref("network.trr.mode", 5);'
_PLACE = """(() => {{
  const box = document.querySelector({selector!r}).getBoundingClientRect();
  return box.width && [box.x + box.width * {across}, box.y + box.height * {down}].join();
}})()"""
# WebDriver names these keys by private characters.
ENTER, CONTROL = "\ue007", "\ue009"


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count(1)
        self.call("session.new", capabilities={})
        self.tab = self.call("browsingContext.getTree")["contexts"][0]["context"]

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.tab}
        reply = self.call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return reply.get("result", {}).get("value")

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("input.performActions", context=self.tab, actions=[source])

    def click(self, selector, across=0.5, down=0.5):
        """Waits until the element is shown, and clicks at these fractions of its size."""
        script = _PLACE.format(selector=selector, across=across, down=down)
        x, y = map(float, until(lambda: self.evaluate(script), what=selector).split(","))
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": int(x), "y": int(y)}, *presses])

    def press(self, *chords):
        """Presses each chord, which is a string of the keys that are held together."""
        for chord in chords:
            downs = [{"type": "keyDown", "value": key} for key in chord]
            self._perform("key", [*downs, *({"type": "keyUp", "value": key} for key in chord)])


@contextlib.contextmanager
def firefox(folder):
    (folder / "user.js").write_text(_PREFERENCES)
    flags = "--headless", "--profile", folder, "--remote-debugging-port", (port := free_port())
    with (
        running("firefox-esr", *flags, port=port, env=os.environ | {"HOME": str(folder)}),
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket,
    ):
        yield Firefox(socket)
