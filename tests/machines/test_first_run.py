"""What a first run meets on other machines. Only the decisions are tested, on this one."""

import contextlib
import ctypes
import errno
import io
import platform
import shlex
import socket
import struct
import zipfile

import pytest

from browserd.broker.chromium import advice
from browserd.broker.chromium.locate import locate
from browserd.broker.errors import NoBrowser
from support.cli import BROWSERS, Cli
from support.site import Site


def program(path, text="#!/bin/sh\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def test_which_browser_is_chosen(tmp_path):
    variables = {"HOME": str(tmp_path), "PATH": str(tmp_path / "bin")}
    program(tmp_path / "bin/chromium-browser", '#!/bin/sh\nexec /snap/bin/chromium "$@"\n')
    with pytest.raises(NoBrowser, match=r"a snap.*session install-browser"):
        locate(variables, False, "linux")
    download = "ms-playwright/chromium_headless_shell-1/x/chrome-headless-shell"
    on_linux = program(tmp_path / ".cache" / download)
    assert locate(variables, False, "linux") == on_linux
    chrome = program(tmp_path / "bin/google-chrome")
    assert locate(variables, False, "linux") == locate(variables, False, "darwin") == chrome
    on_mac = program(tmp_path / "Library/Caches" / download)
    assert locate(variables, False, "darwin") == on_mac
    assert locate(variables, True, "darwin") == chrome


def test_the_advice_for_a_browser_that_does_not_start(tmp_path):
    (switch := tmp_path / "switch").write_text("1\n")
    fix = advice.fix_for("/a b/chrome", "No usable sandbox!", switch)
    assert 'browserd "/a b/chrome" flags=(unconfined) { userns, }' in fix
    switch.write_text("0\n")
    assert "AppArmor" not in advice.fix_for("/a b/chrome", "No usable sandbox!", switch)
    assert "install-deps" in advice.fix_for("chrome", "error while loading shared libraries")


def test_an_old_browser_is_refused_by_its_version(cli, tmp_path):
    answers = """#!/usr/bin/env python3
import json, os
while call := os.read(3, 65536):
    reply = {"id": json.loads(call.split(b"\\0")[0])["id"], "result": {"product": "Chrome/126.0.1.2"}}
    os.write(4, json.dumps(reply).encode() + b"\\0")"""
    refused = cli("start", env={"BROWSERD_CHROMIUM": program(tmp_path / "old", answers)}, code=3)
    assert "version 126, and browserd needs 127 or later" in refused


def denying(call, first_argument):
    """Has one system call fail, by seccomp, as an agent's sandbox does."""
    load, jump_if, answer = 0x20, 0x15, 0x06
    unless_argument = (jump_if, 0, 1, first_argument) if first_argument else (jump_if, 0, 0, 0)
    steps = [
        (load, 0, 0, 0),
        (jump_if, 0, 3, call),
        (load, 0, 0, 16),
        unless_argument,
        (answer, 0, 0, 0x50000 | errno.EPERM),
        (answer, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22

    def enter():
        prctl(no_new_privileges, 1, 0, 0, 0)
        prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)

    return enter


@pytest.mark.skipif(platform.uname()[::4] != ("Linux", "x86_64"), reason="the numbers are its own")
@pytest.mark.parametrize(
    ("call", "argument", "setting"),
    [
        pytest.param(41, socket.AF_UNIX, "sandbox.excludedCommands", id="socket"),
        pytest.param(41, socket.AF_INET, "network_access = true", id="network"),
        pytest.param(42, None, "network_access = true", id="connect"),
        pytest.param(49, None, "network_access = true", id="bind"),
        pytest.param(83, None, "sandbox.filesystem.allowWrite", id="mkdir"),
    ],
)
def test_an_agents_sandbox_is_named(fresh, call, argument, setting):
    assert setting in fresh("start", preexec_fn=denying(call, argument), code=3)
    assert not fresh.processes()


def test_an_odd_home(fresh, site):
    odd = Cli(fresh.home / "a,b %41 é" / ("long" * 30), fresh.folder)
    short = Cli(fresh.home / "a,b c", fresh.folder)
    for cli in (odd, short):
        try:
            cli("start", "--url", site.page("<a download=a.txt href='data:,x'>Get</a>"))
            assert f"downloaded: {cli.home}/" in cli.act("click", "text=Get")
        finally:
            cli.admin("stop", "--end-sessions")


@pytest.mark.skipif(platform.uname()[::4] != ("Linux", "x86_64"), reason="the paths are its own")
def test_install_browser_gives_one_that_is_found(fresh, site, tmp_path):
    class Mirror(dict):
        """Serves one archive for every build, whose programs run this machine's Chromium."""

        def __contains__(self, path):
            return path.endswith(".zip")

        def __missing__(self, path):
            return archive.getvalue(), {}

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as files:
        shell = "chrome-headless-shell-linux64/chrome-headless-shell"
        for name in (shell, "chrome-linux64/chrome", "ffmpeg-linux"):
            browser = shlex.quote(BROWSERS["shell"] or BROWSERS["full"])
            files.writestr(name, f'#!/bin/sh\nexec {browser} "$@"')
    with contextlib.closing(Site()) as mirror:
        variables = {
            "PLAYWRIGHT_DOWNLOAD_HOST": mirror.url("")[:-1],
            "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path / "browsers"),
            "no_proxy": "127.0.0.1",
        }
        mirror.pages = Mirror()
        assert "installed Chromium" in fresh("install-browser", env=variables)
    assert locate(variables | {"PATH": ""}, False).endswith(shell)
