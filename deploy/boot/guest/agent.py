"""Runs in the guest, as root, and runs the commands that the host sends over a virtual port.

Each request and each reply is a line of JSON. The first line from here only says that it is up.
"""

import json
import os
import pwd
import subprocess
import tempfile

_PATH = "/opt/browserd/bin:/usr/sbin:/usr/bin"


def run(command: list[str], user: str, variables: dict[str, str]) -> tuple[int, str, str]:
    """Returns a command's exit code, and what it printed to stdout and to stderr."""
    account = pwd.getpwnam(user)
    # A pipe would stay open in whatever the command leaves running.
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        code = subprocess.call(
            command,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=[],
            cwd=account.pw_dir,
            env={"PATH": _PATH, "HOME": account.pw_dir, "LANG": "C.UTF-8"} | variables,
        )
        out.seek(0)
        err.seek(0)
        return code, out.read(), err.read()


def main() -> None:
    # The port can be opened only once.
    port = os.open("/dev/virtio-ports/trial", os.O_RDWR)
    with open(port, closefd=False) as requests, open(port, "w") as replies:
        print(json.dumps("up"), file=replies, flush=True)
        for line in requests:
            print(json.dumps(run(*json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
