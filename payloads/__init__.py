"""The JavaScript that the broker runs in pages.

`api.js` and what it imports run in an isolated world, and `main_world/` where the page can see it.
scripts/bundle.mjs lists which folder may import which, and writes `bundles/`, which alone is
installed.
"""

import functools
from importlib import resources


@functools.cache
def bundle(name: str) -> str:
    """An expression for one function, with all that it imports."""
    return resources.files(__name__).joinpath("bundles", f"{name}.js").read_text("utf-8").strip()
