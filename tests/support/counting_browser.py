"""Stands between a keeper and its Chromium, and writes down how deep each chain of calls goes.

A call's depth is one more than that of the deepest call that had been answered when it was sent.
Answers are held back a little, so that calls which are sent together are seen to be.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time

_DELAY_SECONDS = 0.03


def _messages(descriptor):
    rest = b""
    while data := os.read(descriptor, 1 << 20):
        *whole, rest = (rest + data).split(b"\0")
        yield from whole


def main(log_path, *command):
    (calls_in, calls_out), (answers_in, answers_out) = os.pipe(), os.pipe()
    from_keeper, to_keeper = os.dup(3), open(os.dup(4), "wb")  # noqa: SIM115
    os.dup2(calls_in, 3)
    os.dup2(answers_out, 4)
    browser = subprocess.Popen(command, pass_fds=(3, 4))
    depths, held, deepest = {}, queue.SimpleQueue(), [0]

    def pass_calls():
        with open(calls_out, "wb") as out, open(log_path, "a", buffering=1) as log:
            for message in _messages(from_keeper):
                call = json.loads(message)
                depths[call["id"]] = deepest[0] + 1
                log.write(f"{deepest[0] + 1} {call['method']}\n")
                out.write(message + b"\0")
                out.flush()

    def hold_answers():
        for message in _messages(answers_in):
            held.put((time.monotonic() + _DELAY_SECONDS, message))

    def pass_answers():
        while True:
            due, message = held.get()
            time.sleep(max(0, due - time.monotonic()))
            deepest[0] = max(deepest[0], depths.pop(json.loads(message).get("id"), 0))
            to_keeper.write(message + b"\0")
            to_keeper.flush()

    for work in (pass_calls, hold_answers, pass_answers):
        threading.Thread(target=work, daemon=True).start()
    os._exit(browser.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
