"""The optional parts of an install."""

import importlib.util

from .errors import Exit, Failure


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if not importlib.util.find_spec(module):
            message = (
                f"this needs the extra `{extra}` ({module} cannot be imported). "
                f"Nothing was started. In a clone of browserd, run: pip install '.[{extra}]'"
            )
            raise Failure("EXTRA_MISSING", message, Exit.UNAVAILABLE)
