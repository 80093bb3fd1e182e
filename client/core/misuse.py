"""The failure for an argument that is wrong."""

from ..transport.errors import Usage


class Misuse(Usage):
    """A wrong argument. `problem` is a clause, so a caller can put it in a longer message."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}. Nothing was done.")
        self.problem = problem
