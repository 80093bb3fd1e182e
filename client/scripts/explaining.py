"""Says in one line what a Python script raised, and where."""

import re
import traceback

_MAX_CHARACTERS = 600
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Playwright's messages quote the page, whose text must not pass for ours.
_STRUCTURE = re.compile(r"</?sys>|\[\d+\]<")


def one_line(text: str) -> str:
    """Returns the text as one short line, with anything that looks like our markup escaped."""
    tidy = _CONTROL.sub("", " ".join(text[: _MAX_CHARACTERS * 8].split()))
    cut = tidy if len(tidy) <= _MAX_CHARACTERS else f"{tidy[:_MAX_CHARACTERS]}…"
    return _STRUCTURE.sub(r"\\\g<0>", cut).encode(errors="replace").decode()


def explain(error: BaseException, file_name: str) -> str:
    """Returns a message with the exception, and the script's last line in its traceback."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file_name]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == file_name and error.lineno:
        message, lines = error.msg, [error.lineno]
    what = f"{type(error).__name__}: {message}" if message else type(error).__name__
    where = f"{file_name}, line {lines[-1]}" if lines else file_name
    return f"Script execution failed: {one_line(what)} ({where})"
