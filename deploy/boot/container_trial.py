"""Runs the root under podman as the Containerfile says, with its user, variables and command."""

import json

import visits
from debian_root import containerfile_steps
from machine import TRIAL_FILES, Machine, Shell, expect, expect_text, until

_NAME = "broker"
# The kernel gives bubblewrap a /proc of its own only if nothing covers a part of the container's.
_OPTIONS_FOR_WALLS = ("--security-opt", "unmask=/proc/*")


class ContainerTrial:
    def __init__(self, machine: Machine) -> None:
        self._root = Shell(machine)
        self._steps = {step.instruction: step.value for step in containerfile_steps()}

    def run(self) -> None:
        self._root("mount", "--mkdir", "--bind", "/", "/mnt/image")
        self._start()
        user = self._in_container("id", "-u")
        expect("the container runs as the Containerfile's user", user == self._steps["USER"], user)
        report = self._doctor()
        expect_text("Chromium has its own sandbox", report, "ok sandbox")
        expect_text("doctor says that podman's defaults allow no walls", report, "are not confined")
        token = self._in_container("browserd", "token", "create", "ada")
        ada = visits.tenant(self._root.machine, "ada", token)
        visits.log_in(ada, "ada")
        page = ada.session("act", "fill", "css=input", "typed by ada")
        expect_text("ada can type", page, "typed by ada")

        self._root("podman", "stop", "--time", "90", _NAME)
        self._start(*_OPTIONS_FOR_WALLS)
        visits.expect_hibernated_with_login(ada, "ada")
        report = self._doctor()
        expect_text("with /proc unmasked, there are walls", report, "browsers are confined")

    def _start(self, *options: str) -> None:
        """Starts a container in place of any earlier one, and waits until its broker serves."""
        steps = self._steps
        command = [*json.loads(steps["ENTRYPOINT"]), *json.loads(steps["CMD"])]
        variables = steps["ENV"].replace("$PATH", "/usr/sbin:/usr/bin").split()
        self._root(
            *("podman", "run", "--detach", "--replace", "--name", _NAME, "--network", "host"),
            *("--user", steps["USER"], "--stop-signal", steps["STOPSIGNAL"]),
            *(f"--env={variable}" for variable in variables),
            *("--volume", f"{TRIAL_FILES}/browserd.toml:{command[-1]}:ro", *options),
            *("--rootfs", "/mnt/image", *command),
        )
        until("the start of the broker", self._is_serving)

    def _is_serving(self) -> bool:
        # This fails once the container has exited.
        self._in_container("true")
        return "listen:" in self._in_container("browserd", "status", may_fail=True)

    def _doctor(self) -> str:
        return self._in_container("session", "--timeout", "120000", "doctor", may_fail=True)

    def _in_container(self, *command: str, may_fail: bool = False) -> str:
        return self._root("podman", "exec", _NAME, *command, may_fail=may_fail)
