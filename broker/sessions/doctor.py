"""Checks that sessions can work here, by launching a browser for real."""

import dataclasses
import os
import shutil
import stat
from pathlib import Path

from browserd.v1.admin_pb2 import Finding
from browserd.v1.session_pb2 import LocalEnvironment, StartSessionRequest

from ..chromium import command
from ..chromium.walls import NoWalls, Walls
from ..errors import BrokerError, LaunchFailed
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import starting
from .settings import start_settings
from .settings.tenant import Tenant

_MIN_FREE_BYTES = 200 << 20


async def diagnose(
    tenant: Tenant, environment: LocalEnvironment, walls: Walls | NoWalls | None
) -> list[Finding]:
    """Returns a finding each for the browser, the sandbox, the folders, and any tenants' walls."""
    failure = None
    try:
        browser = Finding(subject="browser", ok=True, detail=await _try_launch(tenant, environment))
    except BrokerError as error:
        failure, browser = error, _finding_of("browser", error)
    findings = [browser, _check_sandbox(failure), _check_folders(tenant.folder)]
    return [*findings, await _check_walls(tenant, walls)] if walls else findings


def _finding_of(subject: str, error: BrokerError) -> Finding:
    """Returns the finding for a launch that failed."""
    fix = error.facts.get("fix", "")
    return Finding(
        subject=subject,
        detail=error.message.removesuffix(fix).strip(),
        fix=fix.replace(", and run `session doctor`", ""),
    )


async def _check_walls(owner: Tenant, walls: Walls | NoWalls) -> Finding:
    """Launches the tenants' browser within the walls, or says why there are none."""
    if isinstance(walls, NoWalls):
        detail = f"tenants' browsers are not confined: {walls.cause}"
        return Finding(subject="walls", ok=walls.is_chosen, detail=detail, fix=walls.fix)
    try:
        await _try_launch(dataclasses.replace(owner, walls=walls), LocalEnvironment())
    except BrokerError as error:
        return _finding_of("walls", error)
    detail = f"tenants' browsers are confined, by {walls.bubblewrap}"
    return Finding(subject="walls", ok=True, detail=detail)


async def _try_launch(tenant: Tenant, environment: LocalEnvironment) -> str:
    """Launches a browser and removes it again. Returns its version and its path."""
    settings = start_settings.settings_of(StartSessionRequest(environment=environment), tenant)
    program = command.build(settings.variables, False, command.DEFAULT_VIEWPORT).browser
    process = starting.new_process(tenant, "doctor", settings)
    try:
        running = await process.launch(Deadline(DEFAULT_MS))
        version = await running.browser.connection.root.call("Browser.getVersion")
    finally:
        await process.remove()
    return f"{version['product']}, at {program}"


def _check_sandbox(failure: BrokerError | None) -> Finding:
    """Returns the finding on Chromium's sandbox. `failure` is the trial launch's error, if any."""
    if not command.sandboxed():
        detail = "off, because Chromium cannot sandbox itself as root"
        return Finding(
            subject="sandbox", ok=True, detail=detail, fix="Run as another user to have it."
        )
    if failure is None:
        return Finding(
            subject="sandbox", ok=True, detail="on, unless BROWSERD_CHROMIUM_ARGS turns it off"
        )
    if isinstance(failure, LaunchFailed) and failure.is_sandbox_failure:
        detail = "the browser could not start it"
        return Finding(subject="sandbox", detail=detail, fix=failure.facts["fix"])
    return Finding(subject="sandbox", ok=True, detail="not tried, since no browser started")


def _check_folders(home: Path) -> Finding:
    """Returns a finding on whether the home's folders are writable, private, and have space."""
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
    if free < _MIN_FREE_BYTES:
        return Finding(
            subject="folders", detail=detail, fix="Free some space, or move BROWSERD_HOME."
        )
    return Finding(subject="folders", ok=True, detail=detail)
