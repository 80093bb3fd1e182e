"""Differences between JSON objects that hold no null, as in RFC 7386."""

from ..cdp.connection import Json


def between(old: Json, new: Json) -> Json:
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if (was := old.get(key)) != value:
            are_objects = isinstance(was, dict) and isinstance(value, dict)
            patch[key] = between(old[key], value) if are_objects else value
    return patch


def apply(target: Json, patch: Json) -> None:
    """What has changed moves to the end, which keeps origins in the order of their last change."""
    for key, value in patch.items():
        was = target.pop(key, None)
        if isinstance(was, dict) and isinstance(value, dict):
            apply(was, value)
            target[key] = was
        elif value is not None:
            target[key] = value
