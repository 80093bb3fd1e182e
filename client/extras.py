"""The optional parts of an install."""

import contextlib
from collections.abc import Iterator

from .errors import Exit, Failure


@contextlib.contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = (
            f"this needs the extra `{extra}` ({error.name} cannot be imported). "
            f"Nothing was started. In a clone of browserd, run: pip install '.[{extra}]'"
        )
        raise Failure("EXTRA_MISSING", message, Exit.UNAVAILABLE) from None
