"""Finds the helper process that serves a session's tunnel, or starts it."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
import threading

from ..errors import Exit, Failure
from ..home import Home
from ..invocation import Invocation


def url_of(invocation: Invocation, session: str) -> str:
    variables = {k: v for k, v in invocation.environment.items() if k.startswith("BROWSERD_")}
    whose = [variables.get("BROWSERD_ADDRESS"), variables.get("BROWSERD_TOKEN"), session]
    home = Home.of(invocation)
    home.make()
    path = home.path / f"tunnel-{hashlib.sha256(json.dumps(whose).encode()).hexdigest()[:16]}"
    # The helper keeps its file locked for as long as it lives.
    with (home.path / "tunnel.lock").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        with open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return path.read_text()
            job = {"variables": variables, "folder": str(invocation.folder), "session": session}
            url = _start(job | {"path": str(path)}, file.fileno())
            file.truncate(0)
            file.write(url)
            return url


def _start(job: dict[str, object], lock: int) -> str:
    helper = subprocess.Popen(
        [sys.executable, "-P", "-m", "browserd.client.tunnel"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock],
        cwd="/",
        start_new_session=True,
        text=True,
    )
    assert helper.stdin and helper.stdout
    with helper.stdin, helper.stdout:
        print(json.dumps(job), file=helper.stdin, flush=True)
        answer = json.loads(helper.stdout.readline() or "{}")
    threading.Thread(target=helper.wait, daemon=True).start()
    if "url" not in answer:
        cause = answer.get("error", "its process ended at once. Try again.")
        raise Failure("TUNNEL_FAILED", f"no CDP tunnel was opened: {cause}", Exit.UNAVAILABLE)
    return str(answer["url"])
