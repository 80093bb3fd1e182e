"""Real applications, each in a process of its own on loopback."""

import contextlib
import os
import socket
import subprocess
import sys

from local_fleet import free_port

from .site import ROOT
from .waiting import until

PASSWORD = "correct horse 9"


@contextlib.contextmanager
def _running(folder, arguments, **variables):
    """`{port}` in an argument is replaced. Gives the application's URL."""
    port = free_port()
    command = [
        sys.executable,
        "-m",
        *(str(word).replace("{port}", str(port)) for word in arguments),
    ]
    with (folder / f"{arguments[0]}.log").open("w+") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=log, stderr=log
        )

        def listening():
            assert process.poll() is None, (log.seek(0), log.read())
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            until(listening, 90)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()


def shop(folder):
    return _running(
        folder,
        ["shop", "shop.db", "{port}"],
        SHOP_PASSWORD=PASSWORD,
        PYTHONPATH=str(ROOT / "tests/apps"),
    )


def datasette(folder):
    """On the database that `shop` made in the same folder."""
    return _running(folder, ["datasette", "shop.db", "--port", "{port}"])


def jupyterlab(folder):
    (folder / "files").mkdir()
    options = [
        "--allow-root",
        "--no-browser",
        "--ip=127.0.0.1",
        "--port={port}",
        "--IdentityProvider.token=test",
        "--ServerApp.root_dir=files",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return _running(
        folder, ["jupyterlab", *options], **{name: str(folder / name) for name in private}
    )
