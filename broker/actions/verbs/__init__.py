"""The handlers of the verbs. Every module here is loaded, so a new one needs no other change.

A handler may import the rest of `actions`, apart from the runner and what is above that.
"""

import importlib
import pkgutil


def load_all() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
