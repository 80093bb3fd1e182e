"""Finds the parts of long secrets, for when a page or a reply has cut one short."""

import re
from collections.abc import Iterable

_SHORTEST_SECRET = 12
_RUN = 6
# Only this much of each secret is looked for.
_MOST_CHARACTERS = 2000
# Words and numbers are left alone, or a passphrase would blank its words out of every page. A run
# is looked up only where letters meet digits, where a small letter meets a capital, or at a cut.
_TELLING = re.compile(r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])|[a-z](?=[A-Z])|(?s:.)(?=…|\.\.\.)")


class Fragments:
    def __init__(self, secrets: Iterable[str]) -> None:
        # Each run, with the secrets that have it and its place in them.
        self._runs: dict[str, list[tuple[str, int]]] = {}
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                for at in range(min(len(secret), _MOST_CHARACTERS) - _RUN + 1):
                    self._runs.setdefault(secret[at : at + _RUN], []).append((secret, at))

    def _around(self, text: str, spot: int) -> tuple[int, int] | None:
        """The part of a secret that holds this character, and the next unless that is a cut."""
        at_cut = text[spot + 1] in "…."
        for start in [spot - _RUN + 1] if at_cut else range(spot - _RUN + 2, spot + 1):
            for secret, offset in (
                self._runs.get(text[start : start + _RUN], ()) if start >= 0 else ()
            ):
                first, end, shift = start, start + _RUN, offset - start
                while first and first + shift and text[first - 1] == secret[first + shift - 1]:
                    first -= 1
                while text[end : end + 1] and text[end] == secret[end + shift : end + shift + 1]:
                    end += 1
                # What is cut short begins as the secret does.
                if not at_cut or not first + shift:
                    return first, end
        return None

    def replace(self, text: str, mask: str) -> str:
        pieces, done = [], 0
        for spot in _TELLING.finditer(text) if self._runs else ():
            if spot.start() >= done and (found := self._around(text, spot.start())):
                pieces += [text[done : found[0]], mask]
                done = found[1]
        return "".join([*pieces, text[done:]]) if pieces else text
