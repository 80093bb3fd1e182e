"""Drives sessions through many commands while their processes are killed at random.

Exits 1 if a login is lost, an action is done twice, an action that was reported did not happen, a
command fails for no good reason, or a process or file is left behind. The seed fixes the commands
and the kills, but not the moments at which they meet.
"""

import argparse
import contextlib
import json
import random
import re
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from harness import Browserd, Failed, private_browserd

# A form that posts, and a button that fetches. The server counts both by the text in the field.
_PAGE = """<!doctype html><title>Shop</title><p>User: %s</p><p>Token: <span id=token></span></p>
<form method=post action=/pay><input name=id aria-label=Order><button>Post</button>
<button type=button onclick="fetch('/pay', {method: 'POST', body: 'id=' + form[0].value})">
Fetch</button>
</form><script>%s;
const units = () => (localStorage.noise ?? '').split('').map((one) => one.charCodeAt(0)).join();
token.textContent = units() === localStorage.units ? localStorage.token : 'damaged';
</script>""".replace("\n", "")
# Random UTF-16, enough of it for changes to be logged, and the same as numbers.
_NOISE = """localStorage.units = crypto.getRandomValues(new Uint16Array(3000)).join();
localStorage.noise = String.fromCharCode(...localStorage.units.split(','));"""
_VICTIMS = ("broker", "keeper", "browser", "renderer", "warm client")
# What a kill may do to the command that it meets.
_EXCUSED = re.compile(
    "BROKER_LOST|CLIENT_LOST|BROWSER_LOST|TAB_CRASHED|OUTCOME_UNKNOWN|LAUNCH_FAILED|NO_BROKER"
)
_ATTEMPTS = 8


class Shop(BaseHTTPRequestHandler):
    payments: Counter[str]

    def do_GET(self) -> None:
        user = self.path.partition("/login/")[2]
        known = re.findall(r"user=(\w+)", self.headers.get("Cookie", ""))
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        if user:
            self.send_header("Set-Cookie", f"user={user}; HttpOnly; Path=/")
        self.end_headers()
        script = (
            f"{_NOISE} localStorage.token = '{user}'" if user else "localStorage.at = Date.now()"
        )
        with contextlib.suppress(ConnectionError):
            self.wfile.write((_PAGE % ("".join(known) or "nobody", script)).encode())

    def do_POST(self) -> None:
        self.payments[self.rfile.read(int(self.headers["Content-Length"])).decode()[3:]] += 1
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


class Soak:
    def __init__(self, session: Browserd, url: str, seed: int) -> None:
        self.session = session
        self.url = url
        self.seed = seed
        self.commands = 0
        self.cut_off: Counter[str] = Counter()
        self.kills: Counter[str] = Counter()
        self.confirmed: list[str] = []
        self.problems: list[str] = []
        self.memory: list[float] = []

    def run(self, name: str, *arguments: object) -> str | None:
        """Retries, as a careful caller would. None if the outcome stays unknown."""
        for _ in range(_ATTEMPTS):
            self.commands += 1
            try:
                return self.session("-s", name, *arguments)
            except Failed as failure:
                if not (excuse := _EXCUSED.search(str(failure))):
                    self.problems.append(str(failure))
                    return None
                self.cut_off[excuse[0]] += 1
                if (
                    excuse[0] == "OUTCOME_UNKNOWN"
                    or "nothing was done again" in str(failure).lower()
                ):
                    return None
        self.problems.append(f"{name} {arguments} failed {_ATTEMPTS} times")
        return None

    def check_login(self, name: str, *arguments: object) -> None:
        page = self.run(name, *arguments)
        if page is not None and not (f"User: {name}\n" in page and f"Token: {name}\n" in page):
            self.problems.append(f"{name} is not logged in:\n{page}")

    def drive(self, name: str, commands: int) -> None:
        chance = random.Random(f"{self.seed} {name}")
        for turn in range(commands):
            choice = chance.random()
            if choice < 0.5:
                order, button = (
                    f"{name}-{turn}",
                    chance.choice(["button:not([type])", "[type=button]"]),
                )
                steps = ["fill", "css=input", order, ",", "click", f"css={button}"]
                reply = self.run(name, "act", *steps, "--request-id", order)
                # A reply that tells of a crash does not promise that the page got its request out.
                if reply is not None and "the tab crashed" not in reply:
                    self.confirmed.append(order)
            elif choice < 0.8:
                self.check_login(name, "snapshot")
            elif choice < 0.99:
                self.check_login(name, "act", "goto", self.url)
            else:
                self.run(name, "hibernate")

    def processes(self) -> dict[str, list[psutil.Process]]:
        """Those that this soak's own home started, by role."""
        found: dict[str, list[psutil.Process]] = {role: [] for role in _VICTIMS}
        roles = {
            "browserd.broker": "broker",
            "browserd.client.warm": "warm client",
            "browserd.broker.chromium.keeper": "keeper",
        }
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                line = process.cmdline()
                if str(self.session.home) not in " ".join(line):
                    continue
                role = roles.get("".join(line[3:4]), "browser")
                found[role].append(process)
                if role == "keeper":
                    children = process.children(recursive=True)
                    found["renderer"] += [
                        one for one in children if "=renderer" in " ".join(one.cmdline())
                    ]
        return found

    def kill_now_and_then(self, kills: int, commands: int, done: threading.Event) -> None:
        chance = random.Random(self.seed)
        for due in sorted(chance.sample(range(commands * 9 // 10), kills)):
            role = chance.choice(_VICTIMS)
            while not done.wait(0.02):
                if self.commands < due or not (running := self.processes())[role]:
                    continue
                with contextlib.suppress(psutil.Error):
                    self.memory += [one.memory_info().rss / 1e6 for one in running["broker"]]
                    random.choice(running[role]).kill()
                    self.kills[role] += 1
                    break


def leftovers(soak: Soak) -> list[str]:
    soak.session("end", "--all")
    soak.session.admin("stop")
    deadline = time.monotonic() + 20
    while (alive := sum(soak.processes().values(), [])) and time.monotonic() < deadline:  # noqa: RUF017
        time.sleep(0.1)
    files = [*soak.session.home.glob("sessions/*"), *soak.session.home.parent.glob("tmp/*")]
    return [f"left behind: {thing}" for thing in (*alive, *files)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("sessions", 10), ("commands", 5000), ("kills", 200), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    payments = Shop.payments = Counter[str]()
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server, private_browserd() as session:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (temporary := session.home.with_name("tmp")).mkdir()
        session.environment["TMPDIR"] = str(temporary)
        soak = Soak(session, f"http://127.0.0.1:{server.server_address[1]}/", options.seed)
        names = [f"user{index}" for index in range(options.sessions)]
        for name in names:
            session("start", name, "--url", f"{soak.url}login/{name}")
            session("-s", name, "act", "goto", soak.url)
            # Until the new address is saved, a recovery would log in afresh and so prove nothing.
            session("-s", name, "hibernate")
        done = threading.Event()
        with ThreadPoolExecutor(options.sessions + 1) as pool:
            killer = pool.submit(soak.kill_now_and_then, options.kills, options.commands, done)
            try:
                list(pool.map(lambda name: soak.drive(name, options.commands // len(names)), names))
            finally:
                done.set()
            killer.result()
        for name in names:
            soak.check_login(name, "act", "goto", soak.url)
        faults = [
            line
            for line in (session.home / "broker.log").read_text().splitlines()
            if '"stack"' in line
        ]
        soak.problems += faults + leftovers(soak)
        server.shutdown()
    soak.problems += [
        f"{order!r} was paid {n} times" for order, n in payments.items() if n > 1 or not order
    ]
    soak.problems += [
        f"{order} was reported, and never paid" for order in soak.confirmed if not payments[order]
    ]
    half = len(soak.memory) // 2
    summary = {
        "commands": soak.commands,
        "kills": soak.kills,
        "cut off": soak.cut_off,
        "payments": len(payments),
        "most broker MB, by half": [
            round(max(part, default=0)) for part in (soak.memory[:half], soak.memory[half:])
        ],
        "problems": len(soak.problems),
    }
    print(*soak.problems, json.dumps(summary), sep="\n")
    sys.exit(bool(soak.problems))


if __name__ == "__main__":
    main()
