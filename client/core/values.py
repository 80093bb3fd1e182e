"""Reads the values of options that several commands have."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from ..transport.errors import Exit, Failure, FileFailed, Usage
from ..transport.invocation import Invocation
from .misuse import Misuse
from .parameters import Flag

MOST_STATE_BYTES = 15 << 20
_MOST_SECRET_BYTES = 1 << 20
_AMOUNT = re.compile(r" *([0-9]{1,9}(?:\.[0-9]+)?) *([smhd]) *", re.I)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_SECONDS = (1 << 32) - 1

RequestId = Annotated[
    str,
    Flag(
        "--request-id ID",
        "Makes a retry safe: a repeat of this ID gets the first answer, and does nothing.",
    ),
]


def require_name(name: str, thing: str = "session") -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,63}", name):
        message = (
            f"{json.dumps(name[:80])} cannot name a {thing}. Use 1 to 63 letters, digits, - and _."
        )
        raise Failure("BAD_NAME", message, Exit.USAGE)
    return name


def several(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def checked_timeout(timeout_ms: int) -> int:
    if not (isinstance(timeout_ms, int) and 0 <= timeout_ms < 1 << 32):
        raise Misuse("timeout_ms must be a whole number of milliseconds, or 0 for the default")
    return timeout_ms


def size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,6})[xX×]([0-9]{1,6})", text.strip())):
        raise Misuse("--viewport takes a size such as 1280x720")
    return int(match[1]), int(match[2])


def require_line(*texts: str) -> None:
    if not all(text.isprintable() for text in texts):
        raise Misuse("an origin, a host or a user name is one line of UTF-8 text")


def seconds(option: str, text: str | None) -> int | None:
    if text is None:
        return None
    if text.strip().lower() in ("0", "never"):
        return 0
    if not re.fullmatch(f"(?:{_AMOUNT.pattern}){{1,4}}", text, re.I):
        raise Usage(f"{option} takes a time such as 90s, 30m, 2h, 7d or never. Nothing was done.")
    total = sum(float(amount) * _UNITS[unit.lower()] for amount, unit in _AMOUNT.findall(text))
    return min(math.ceil(total), _LONGEST_SECONDS)


def secret(invocation: Invocation, variable: str | None) -> str:
    """From the caller's environment, or from standard input if `variable` is None."""
    if variable is not None:
        if not invocation.may_read(variable):
            raise Usage("the user has not made that variable a --secret. Nothing was done.")
        if variable not in invocation.environment:
            # Not repeated, since `--env $VAR` makes it the secret itself.
            raise Usage(
                "--env names no variable that is set. Nothing was done. "
                "Export it, and give its name with no $."
            )
        data = invocation.environment[variable].encode(errors="surrogateescape")
    else:
        data = invocation.read_input(_MOST_SECRET_BYTES)
    if len(data) > _MOST_SECRET_BYTES:
        raise Usage("the text is over the limit of 1 MiB. Nothing was done.")
    try:
        text = data.decode("utf-8-sig")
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
    if not all(invocation.environment.get(name) for name in variables):
        # The name is not repeated, since `--secret $VAR` makes it the secret itself.
        problem = "a --secret names no variable that is set. Give its name, with no $"
        raise Usage(f"{problem}. Nothing was started.")


def headers(lines: Iterable[str]) -> dict[str, str]:
    pairs = [line.partition(":") for line in lines]
    if not all(parted for _, parted, _ in pairs):
        raise Usage("a header is written 'NAME: VALUE'. Nothing was done.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def secret_header(invocation: Invocation, text: str) -> tuple[str, str]:
    name, parted, variable = text.partition("=")
    if not parted:
        raise Usage("a header from a variable is written NAME=VAR. Nothing was done.")
    return name.strip(), secret(invocation, variable.strip())


def file_content(invocation: Invocation, name: str, most_bytes: int) -> bytes:
    try:
        with (invocation.folder / name).open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise FileFailed("read", name, error, "Nothing was done.") from error
    if len(data) > most_bytes:
        raise Usage(f"{name} is over the limit of {most_bytes >> 20} MiB. Nothing was done.")
    return data
