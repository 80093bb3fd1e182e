"""Differences between JSON objects that hold no null, as in RFC 7386.

json-merge-patch cannot replace this, since it leaves a changed key in its place, and a checkpoint
relies on the order that `apply` gives.
"""

from ...cdp.connection import Json


def between(old: Json, new: Json) -> Json:
    """Returns the patch that turns `old` into `new`."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if (old_value := old.get(key)) != value:
            are_objects = isinstance(old_value, dict) and isinstance(value, dict)
            patch[key] = between(old[key], value) if are_objects else value
    return patch


def apply(target: Json, patch: Json) -> None:
    """Applies the patch to `target` in place.

    What has changed moves to the end, which keeps origins in the order of their last change.
    """
    for key, value in patch.items():
        old_value = target.pop(key, None)
        if isinstance(old_value, dict) and isinstance(value, dict):
            apply(old_value, value)
            target[key] = old_value
        elif value is not None:
            target[key] = value
