"""The pages of a List call."""

_MOST_LISTED = 500


def size_of(asked: int) -> int:
    return min(asked or _MOST_LISTED, _MOST_LISTED)


def page_of(names: list[str], size: int, token: str) -> tuple[list[str], str]:
    """Of sorted names. Gives the token of the next page too."""
    rest = [name for name in names if name > token]
    page = rest[: size_of(size)]
    return page, page[-1] if len(page) < len(rest) else ""
