"""Counts the numbers that a session has given to elements, so that none is given twice."""


class ElementNumbers:
    def __init__(self, first_unused: int) -> None:
        self.next = first_unused

    def advance_to(self, first_unused: int) -> None:
        """Records that a document has used the numbers below `first_unused`."""
        self.next = max(self.next, first_unused)

    def was_issued(self, number: int) -> bool:
        return 0 < number < self.next
