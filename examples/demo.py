"""Runs the loop as an agent would, printing each command and its reply.

python examples/demo.py [URL]
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BIN = Path(sys.executable).parent


def session(*arguments: str) -> str:
    print("$", shlex.join(["session", *arguments]), flush=True)
    done = subprocess.run([BIN / "session", *arguments], stdout=subprocess.PIPE, encoding="utf-8")
    print(done.stdout, flush=True)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def number(reply: str, name: str) -> str:
    return str(re.findall(rf"\[(\d+)\]<[^>]*>{name} />", reply)[-1])


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def place_an_order() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=Path(__file__).parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    page = session("start", "--url", f"127.0.0.1:{server.server_address[1]}/shop.html")
    offered = session("act", "type", number(page, "Customer"), "Ivy")
    choose = ["click", number(offered, "Ivy Quinn")]
    deliver = ["select", number(page, "Delivery"), "Courier"]
    session("act", *choose, ",", *deliver, ",", "click", number(page, "Place order"))
    session("snapshot", "--find", "placed")


def look_around(url: str) -> None:
    session("start", "--url", url)
    session("act", "scroll", "down")
    session("snapshot", "--find", "<a ", "--urls", "--max-bytes", "1000")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        # A home of its own leaves the user's sessions alone.
        os.environ |= {"BROWSERD_HOME": home, "BROWSERD_SESSION": "default"}
        try:
            look_around(sys.argv[1]) if sys.argv[1:] else place_an_order()
            session("end")
        finally:
            subprocess.run([BIN / "browserd", "stop", "--end-sessions"], stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
