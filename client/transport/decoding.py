"""Turns a user's file or input into text. Nothing else in the client knows the encoding."""

from .errors import Usage


def decode(data: bytes, errors: str = "strict") -> str:
    """Decodes UTF-8, with or without the byte order mark that Windows editors add."""
    return data.decode("utf-8-sig", errors)


def require_text(data: bytes, name: str, outcome: str) -> str:
    """Decodes the data, or raises a usage error that calls it `name` and then says `outcome`."""
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Usage(f"{name} is not UTF-8, at line {line}. {outcome} Save it as UTF-8.") from None
