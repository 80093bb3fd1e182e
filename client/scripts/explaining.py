"""Says in one line what a Python script raised, and where."""

import re
import traceback

_MOST_CHARACTERS = 600
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Playwright's messages quote the page, whose text must not pass for ours.
_STRUCTURE = re.compile(r"</?sys>|\[\d+\]<")


def one_line(text: str) -> str:
    tidy = _CONTROL.sub("", " ".join(text[: _MOST_CHARACTERS * 8].split()))
    cut = tidy if len(tidy) <= _MOST_CHARACTERS else f"{tidy[:_MOST_CHARACTERS]}…"
    return _STRUCTURE.sub(r"\\\g<0>", cut).encode(errors="replace").decode()


def explain(error: BaseException, file_name: str) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == file_name]
    said = str(error)
    if isinstance(error, SyntaxError) and error.filename == file_name and error.lineno:
        said, lines = error.msg, [error.lineno]
    what = f"{type(error).__name__}: {said}" if said else type(error).__name__
    where = f"{file_name}, line {lines[-1]}" if lines else file_name
    return f"Script execution failed: {one_line(what)} ({where})"
