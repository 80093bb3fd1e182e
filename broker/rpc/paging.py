"""Splits the results of a List call into pages."""

_MAX_PAGE_SIZE = 500


def size_of(requested: int) -> int:
    """Returns the page size to use, which is the largest if none was requested."""
    return min(requested or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE)


def page_of(names: list[str], size: int, token: str) -> tuple[list[str], str]:
    """Returns the page of the sorted `names` that follows `token`, and the next page's token."""
    rest = [name for name in names if name > token]
    page = rest[: size_of(size)]
    return page, page[-1] if len(page) < len(rest) else ""
