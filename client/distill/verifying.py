"""Replays a flow in a fresh browser."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from ..scripts.explaining import one_line
from ..scripts.process import process_group
from ..transport.errors import Exit, Failure
from ..transport.invocation import Invocation
from .flow import Flow

_USUAL_MS = 300_000


def _failed(message: str) -> Failure:
    return Failure("VERIFY_FAILED", message, Exit.FAILED)


def verify(invocation: Invocation, flow: Flow, state: bytes | None) -> None:
    if missing := [name for name in flow.variables if name not in invocation.environment]:
        raise _failed(
            f"the script reads {', '.join(missing)} from the environment. Nothing was "
            "replayed. Set that, and verify again."
        )
    ms = invocation.timeout_ms or _USUAL_MS
    with (
        tempfile.TemporaryDirectory(prefix="browserd-verify-") as folder,
        process_group(invocation, folder) as group,
    ):
        script, logins, log = (Path(folder, name) for name in ("flow.py", "state.json", "log"))
        script.write_text(flow.source, "utf-8")
        logins.write_bytes(state or b"{}")
        with log.open("wb") as errors:
            child = subprocess.Popen(
                [sys.executable, "-P", script],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=invocation.folder,
                env=invocation.environment | {"STORAGE_STATE": str(logins), "PYTHON_COLORS": "0"},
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
        said = log.read_text(errors="replace")
    if code:
        for name in flow.variables:
            said = said.replace(invocation.environment[name] or "***", "***")
        raise _failed(_explained(flow, said, script))


def _explained(flow: Flow, traceback: str, script: Path) -> str:
    lines = re.findall(rf'File "{re.escape(str(script))}", line (\d+), in run', traceback)
    last = traceback.rpartition('\n  File "')[2]
    cause = re.search(r"^[\w.]*?(\w*(?:Error|Exception)\b.*?)(?:\nCall log|\Z)", last, re.M | re.S)
    why = one_line(cause[1] if cause else "its process ended")[:300]
    if not (step := flow.steps.get(int(lines[-1])) if lines else None):
        return f"the replay did not begin: {why}. Check BROWSERD_CHROMIUM."
    code = flow.source.split("\n")[int(lines[-1]) - 1].strip()[:200]
    return (
        f"step {step.step} ({step.verb}) went otherwise, at `{code}`: {why}. The steps before "
        "it took effect."
    )
