"""Reads the values of options that several commands have."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from ..transport.decoding import decode
from ..transport.errors import Exit, Failure, FileFailed, Usage
from ..transport.invocation import Invocation
from .misuse import Misuse
from .parameters import Flag

MAX_STATE_BYTES = 15 << 20
_MAX_SECRET_BYTES = 1 << 20
_AMOUNT = re.compile(r" *([0-9]{1,9}(?:\.[0-9]+)?) *([smhd]) *", re.I)
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MAX_SECONDS = (1 << 32) - 1

Find = Annotated[str | None, Flag("--find REGEX", "Print only matching lines.")]
RequestId = Annotated[
    str,
    Flag(
        "--request-id ID",
        "Makes a retry safe: a repeat of this ID gets the first answer, and does nothing.",
    ),
]


def require_name(name: str, thing: str = "session") -> str:
    """Returns the name if it is valid, or raises BAD_NAME. `thing` is what the error calls it."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,63}", name):
        message = (
            f"{json.dumps(name[:80])} cannot name a {thing}. Use 1 to 63 letters, digits, - and _."
        )
        raise Failure("BAD_NAME", message, Exit.USAGE)
    return name


def as_sequence(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def checked_timeout(timeout_ms: int) -> int:
    if not (isinstance(timeout_ms, int) and 0 <= timeout_ms < 1 << 32):
        raise Misuse("timeout_ms must be a whole number of milliseconds, or 0 for the default")
    return timeout_ms


def size(text: str) -> tuple[int, int]:
    """Parses a size such as 1280x720."""
    if not (match := re.fullmatch(r"([0-9]{1,6})[xX×]([0-9]{1,6})", text.strip())):
        raise Misuse("--viewport takes a size such as 1280x720")
    return int(match[1]), int(match[2])


def require_line(*texts: str) -> None:
    """Raises Misuse unless each text is one printable line."""
    if not all(text.isprintable() for text in texts):
        raise Misuse("an origin, a host or a user name is one line of UTF-8 text")


def seconds(option: str, text: str | None) -> int | None:
    """Parses a time such as 90s or 1h30m into seconds. `never` is 0."""
    if text is None:
        return None
    if text.strip().lower() in ("0", "never"):
        return 0
    if not re.fullmatch(f"(?:{_AMOUNT.pattern}){{1,4}}", text, re.I):
        raise Usage(f"{option} takes a time such as 90s, 30m, 2h, 7d or never. Nothing was done.")
    total = sum(
        float(amount) * _SECONDS_PER_UNIT[unit.lower()] for amount, unit in _AMOUNT.findall(text)
    )
    return min(math.ceil(total), _MAX_SECONDS)


def secret(invocation: Invocation, variable: str | None) -> str:
    """Reads a secret from the caller's variable, or from standard input if `variable` is None."""
    if variable is not None:
        # A model may use only the variables that the user listed with --secret.
        if not invocation.may_read(variable):
            raise Usage("the user has not made that variable a --secret. Nothing was done.")
        if variable not in invocation.environment:
            # The error does not quote the name, since `--env $VAR` makes it the secret itself.
            raise Usage(
                "--env names no variable that is set. Nothing was done. "
                "Export it, and give its name with no $."
            )
        data = invocation.environment[variable].encode(errors="surrogateescape")
    else:
        data = invocation.read_input(_MAX_SECRET_BYTES)
    if len(data) > _MAX_SECRET_BYTES:
        raise Usage("the text is over the limit of 1 MiB. Nothing was done.")
    try:
        text = decode(data)
    except UnicodeDecodeError:
        raise Usage("the text is not valid UTF-8. Nothing was done.") from None
    if variable is None:
        text = text.removesuffix("\n").removesuffix("\r")
    if not text:
        raise Usage(
            f"{'the variable' if variable else 'standard input'} is empty. Nothing was done."
        )
    return text


def require_secrets(invocation: Invocation, variables: Iterable[str]) -> None:
    """Raises Usage unless each of these variables is set."""
    if not all(invocation.environment.get(name) for name in variables):
        # The name is not repeated, since `--secret $VAR` makes it the secret itself.
        problem = "a --secret names no variable that is set. Give its name, with no $"
        raise Usage(f"{problem}. Nothing was started.")


def headers(lines: Iterable[str]) -> dict[str, str]:
    """Parses lines of the form 'NAME: VALUE'."""
    pairs = [line.partition(":") for line in lines]
    if not all(separator for _, separator, _ in pairs):
        raise Usage("a header is written 'NAME: VALUE'. Nothing was done.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def secret_header(invocation: Invocation, text: str) -> tuple[str, str]:
    """Parses NAME=VAR, and returns the header's name with that variable's value."""
    name, separator, variable = text.partition("=")
    if not separator:
        raise Usage("a header from a variable is written NAME=VAR. Nothing was done.")
    return name.strip(), secret(invocation, variable.strip())


def file_content(invocation: Invocation, name: str, max_bytes: int) -> bytes:
    """Returns a file's bytes, or raises if it cannot be read or is over `max_bytes`."""
    try:
        with (invocation.folder / name).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise FileFailed("read", name, error, "Nothing was done.") from error
    if len(data) > max_bytes:
        raise Usage(f"{name} is over the limit of {max_bytes >> 20} MiB. Nothing was done.")
    return data
