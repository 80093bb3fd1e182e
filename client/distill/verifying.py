"""Runs a script in a fresh browser."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from ..scripts.explaining import one_line
from ..scripts.process import process_group
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .script import Script, Varied

_DEFAULT_TIMEOUT_MS = 300_000


def _failed(message: str) -> Failure:
    return Failure("VERIFY_FAILED", message, Exit.FAILED)


def verify(invocation: Invocation, flow: Script, state: bytes | None) -> Varied:
    """Runs the script in a child process, and returns the numbers that differed in that run.

    It raises VERIFY_FAILED if the script fails.
    """
    if missing := [name for name in flow.variables if name not in invocation.environment]:
        raise _failed(
            f"the script reads {', '.join(missing)} from the environment. Nothing was "
            "replayed. Set that, and verify again."
        )
    ms = invocation.timeout_ms or _DEFAULT_TIMEOUT_MS
    with (
        tempfile.TemporaryDirectory(prefix="browserd-verify-") as folder,
        process_group(invocation, folder) as group,
    ):
        script, logins, log = (Path(folder, name) for name in ("flow.py", "state.json", "log"))
        script.write_text(flow.source, "utf-8")
        logins.write_bytes(state or b"{}")
        (notes := Path(folder, "varied")).touch()
        files = {"STORAGE_STATE": str(logins), "BROWSERD_VARIED": str(notes)}
        with log.open("wb") as errors:
            child = subprocess.Popen(
                [sys.executable, "-P", script],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=invocation.folder,
                env=invocation.environment | files | {"PYTHON_COLORS": "0"},
                umask=invocation.umask,
                process_group=group,
            )
        try:
            code = child.wait(ms / 1000)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
            raise _failed(
                f"the replay did not finish in {ms} ms, and was stopped. Allow longer "
                "with --timeout MS."
            ) from None
        error_output = log.read_text(errors="replace")
        varied: dict[int, set[str]] = {}
        for step, number in map(json.loads, notes.read_text("utf-8").splitlines()):
            varied.setdefault(step, set()).add(number)
    if code:
        for name in flow.variables:
            error_output = error_output.replace(invocation.environment[name] or "***", "***")
        raise _failed(_explain_failure(flow, error_output, script))
    return varied


def _explain_failure(flow: Script, traceback: str, script: Path) -> str:
    """Returns a message that names the step at which the traceback shows the replay failed."""
    lines = re.findall(rf'File "{re.escape(str(script))}", line (\d+), in run', traceback)
    last = traceback.rpartition('\n  File "')[2]
    cause = re.search(r"^[\w.]*?(\w*(?:Error|Exception)\b.*?)(?:\nCall log|\Z)", last, re.M | re.S)
    why = one_line(cause[1] if cause else "its process ended")[:300]
    if not (step := flow.steps.get(int(lines[-1])) if lines else None):
        return f"the replay did not begin: {why}. Check BROWSERD_CHROMIUM."
    why = why.replace(f" step {step.step}:", "", 1)
    code = flow.source.split("\n")[int(lines[-1]) - 1].strip()[:200]
    return (
        f"step {step.step} ({step.verb}) went otherwise, at `{code}`: {why}. The steps before "
        "it took effect."
    )
