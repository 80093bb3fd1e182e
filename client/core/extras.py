"""Reports a missing pip extra, such as `mcp` or `agent`, with the command that installs it."""

import contextlib
from collections.abc import Iterator

from ..transport.errors import Exit, NotStarted


@contextlib.contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    """Turns an ImportError in the block into a failure that says which extra to install."""
    try:
        yield
    except ImportError as error:
        cause = f"this needs the extra `{extra}` ({error.name} cannot be imported)"
        fix = f"In a clone of browserd, run: pip install '.[{extra}]'"
        raise NotStarted("EXTRA_MISSING", cause, fix, Exit.UNAVAILABLE) from None
