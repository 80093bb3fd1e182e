"""Checks that sessions can work here, by launching a browser for real."""

import os
import shutil
import stat
from pathlib import Path

from browserd.v1.admin_pb2 import Finding
from browserd.v1.session_pb2 import LocalEnvironment, StartSessionRequest

from ..chromium import command
from ..errors import BrokerError
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import start_settings, starting
from .tenant import Tenant

_FEWEST_FREE_BYTES = 200 << 20


async def diagnose(tenant: Tenant, environment: LocalEnvironment) -> list[Finding]:
    browser = await _browser(tenant, environment)
    return [browser, _sandbox(browser), _folders(tenant.folder)]


async def _browser(tenant: Tenant, environment: LocalEnvironment) -> Finding:
    try:
        settings = start_settings.settings_of(StartSessionRequest(environment=environment), tenant)
        program = command.build(settings.variables, False, command.DEFAULT_VIEWPORT).browser
        process = starting.new_process(tenant, "doctor", settings)
        try:
            running = await process.launch(Deadline(DEFAULT_MS))
            version = await running.browser.connection.root.call("Browser.getVersion")
        finally:
            await process.remove()
    except BrokerError as error:
        fix = error.facts.get("fix", "")
        detail = error.message.removesuffix(fix).strip()
        return Finding(
            subject="browser", detail=detail, fix=fix.replace(", and run `session doctor`", "")
        )
    return Finding(subject="browser", ok=True, detail=f"{version['product']}, at {program}")


def _sandbox(browser: Finding) -> Finding:
    if not command.sandboxed():
        detail = "off, because Chromium cannot sandbox itself as root"
        return Finding(
            subject="sandbox", ok=True, detail=detail, fix="Run as another user to have it."
        )
    if browser.ok:
        return Finding(
            subject="sandbox", ok=True, detail="on, unless BROWSERD_CHROMIUM_ARGS turns it off"
        )
    if "sandbox" in browser.detail:
        return Finding(subject="sandbox", detail="the browser could not start it", fix=browser.fix)
    return Finding(subject="sandbox", ok=True, detail="not tried, since no browser started")


def _folders(home: Path) -> Finding:
    for folder in (home / "sessions", home / "downloads"):
        if not os.access(folder, os.W_OK | os.X_OK):
            return Finding(
                subject="folders",
                detail=f"{folder} is not writable",
                fix="Mend its owner and mode.",
            )
        if stat.S_IMODE(folder.stat().st_mode) & 0o077:
            return Finding(
                subject="folders", detail=f"others can reach {folder}", fix="Give it mode 700."
            )
    free = shutil.disk_usage(home).free
    detail = f"{home}, with {free >> 20} MB free"
    if free < _FEWEST_FREE_BYTES:
        return Finding(
            subject="folders", detail=detail, fix="Free some space, or move BROWSERD_HOME."
        )
    return Finding(subject="folders", ok=True, detail=detail)
