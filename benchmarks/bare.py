"""A Chromium with nothing of browserd in it, which gives each measure its floor."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import OFFLINE, Failed

from browserd.broker.cdp.framing import messages_to
from browserd.broker.chromium import command
from browserd.broker.chromium.keeper import child

Json = dict[str, Any]

_QUIETLY = ("/bin/sh", "-c", 'exec "$@" 2>/dev/null', "sh")
_NEXT_FRAME = "new Promise(requestAnimationFrame)"
_TEXT = "document.body.innerText"


class Bare:
    """Its cheapest reading of a page is `innerText`, which has no controls, names or states."""

    def __init__(self, browser: child.Child) -> None:
        self._browser = browser
        self._ids = itertools.count(1)
        self._inbox: deque[Json] = deque()
        self._feed = messages_to(lambda message: self._inbox.append(json.loads(message)))
        self._session = ""
        self.send(
            "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True
        )
        self._session = self._next(
            lambda one: one.get("params", {}).get("targetInfo", {}).get("type") == "page"
        )["params"]["sessionId"]
        self.call("Page.enable")

    def _next(self, is_wanted: Callable[[Json], bool]) -> Json:
        while True:
            while self._inbox:
                if is_wanted(message := self._inbox.popleft()):
                    return message
            if not (data := os.read(self._browser.replies, 1 << 20)):
                raise Failed("the bare Chromium has exited")
            self._feed(data)

    def send(self, method: str, **params: object) -> int:
        number = next(self._ids)
        message = {"id": number, "method": method, "params": params}
        message |= {"sessionId": self._session} if self._session else {}
        with open(self._browser.commands, "wb", closefd=False) as pipe:
            pipe.write(json.dumps(message).encode() + b"\0")
        return number

    def call(self, method: str, **params: object) -> Json:
        number = self.send(method, **params)
        reply = self._next(lambda one: one.get("id") == number)
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise Failed(f"{method}: {reply}")
        return dict(reply["result"])

    def evaluate(self, expression: str) -> Any:
        options = {"awaitPromise": True, "returnByValue": True}
        return self.call("Runtime.evaluate", expression=expression, **options)["result"].get(
            "value"
        )

    def read(self) -> str:
        return str(self.evaluate(_TEXT))

    def load(self, url: str) -> None:
        self.call("Page.navigate", url=url)
        self._next(lambda one: one.get("method") == "Page.loadEventFired")

    def open(self, url: str) -> str:
        self.load(url)
        return self.read()

    def centre_of(self, element: str) -> tuple[float, float]:
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, x: float, y: float) -> str:
        """Gives the page a frame to react in."""
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        press = {"x": x, "y": y, "button": "left", "clickCount": 1}
        self.send("Input.dispatchMouseEvent", type="mousePressed", **press)
        self.call("Input.dispatchMouseEvent", type="mouseReleased", **press)
        return str(self.evaluate(f"{_NEXT_FRAME}.then(() => {_TEXT})"))


@contextlib.contextmanager
def bare_chromium(chromium: str) -> Iterator[Bare]:
    """With the flags that browserd gives it."""
    program = command.build({"BROWSERD_CHROMIUM": chromium}, False, command.DEFAULT_VIEWPORT)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        open(os.devnull) as idle,
    ):
        browser = child.spawn([*_QUIETLY, *program.line(Path(folder)), *OFFLINE], idle.fileno())
        try:
            yield Bare(browser)
        finally:
            os.killpg(browser.pid, signal.SIGKILL)
            os.waitpid(browser.pid, 0)
            os.close(browser.commands)
            os.close(browser.replies)


def as_a_command(work: Callable[[], str], wanted: str) -> float:
    """The seconds that it takes to start Python with no imports, and then to do the work."""
    began = time.perf_counter()
    subprocess.run([sys.executable, "-Sc", "pass"], check=True)
    if wanted not in work():
        raise Failed(f"the bare Chromium did not show {wanted!r}")
    return time.perf_counter() - began


def cold_start(chromium: str, url: str) -> float:
    """The seconds to launch it and read a page, while a client and a broker import only gRPC."""
    began = time.perf_counter()
    line = [sys.executable, "-c", "import grpc, google.protobuf.descriptor_pb2"]
    importing = [subprocess.Popen(line) for _ in ("client", "broker")]
    with bare_chromium(chromium) as bare:
        for process in importing:
            process.wait()
        bare.open(url)
        return time.perf_counter() - began
