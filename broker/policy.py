"""Rules on what a browser may reach."""

from collections.abc import Iterable


class BadRule(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def check_rules(
    allow_hosts: Iterable[str], exempt_addresses: Iterable[str], upstream_proxy: str
) -> None:
    """Raises BadRule."""
