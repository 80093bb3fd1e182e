"""The optional parts of an install."""

import contextlib
from collections.abc import Iterator

from ..transport.errors import Exit, NotStarted


@contextlib.contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        cause = f"this needs the extra `{extra}` ({error.name} cannot be imported)"
        fix = f"In a clone of browserd, run: pip install '.[{extra}]'"
        raise NotStarted("EXTRA_MISSING", cause, fix, Exit.UNAVAILABLE) from None
