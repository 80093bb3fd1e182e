"""Finds the part of a secret that is left where a page or a reply has visibly cut it."""

import re
from collections.abc import Iterable, Iterator

from .spellings import MASK, whole_spellings

_RUN = 6
# Only this much of each secret is looked for.
_MAX_CHARACTERS = 2000
_CUT = re.compile(r" ?(?:…|\.{3,}|•{2,}|\*{4,}) ?")
_PLAIN = re.compile(r"(?s).{0,5}|[a-zA-Z]{6,7}|\d{6,7}")


def is_plain(text: str) -> bool:
    """Whether pages are likely to have this text by chance, as a short word or a number."""
    return bool(_PLAIN.fullmatch(text))


class SecretParts:
    def __init__(self, secrets: Iterable[str]) -> None:
        # Each run of characters leads to the secrets that have it, and to its place in them.
        self._runs: dict[str, list[tuple[str, int]]] = {}
        for secret in (form for one in secrets for form in whole_spellings(one)):
            for at in range(min(len(secret), _MAX_CHARACTERS) - _RUN + 1):
                self._runs.setdefault(secret[at : at + _RUN], []).append((secret, at))

    def _beginning(self, piece: str) -> int:
        """How many characters at the end of the piece are the beginning of a secret."""
        starts = (secret[: at + _RUN] for secret, at in self._runs.get(piece[-_RUN:], ()))
        return max((len(one) for one in starts if piece.endswith(one)), default=0)

    def _ending(self, piece: str, is_cut_after: bool) -> int:
        """How many characters at the start of the piece are the end, or the middle, of a secret."""
        rests = [secret[at:] for secret, at in self._runs.get(piece[:_RUN], ())]
        if is_cut_after and any(rest.startswith(piece) for rest in rests):
            return len(piece)
        return max((len(rest) for rest in rests if piece.startswith(rest)), default=0)

    def _masked(self, piece: str, is_cut_before: bool, is_cut_after: bool) -> str:
        if is_cut_before and not is_plain(piece[: (length := self._ending(piece, is_cut_after))]):
            piece = MASK + piece[length:]
        if is_cut_after and (length := self._beginning(piece)) and not is_plain(piece[-length:]):
            piece = piece[:-length] + MASK
        return piece

    def _pieces(self, text: str) -> Iterator[str]:
        done = 0
        for cut in _CUT.finditer(text):
            yield self._masked(text[done : cut.start()], done > 0, True) + cut[0]
            done = cut.end()
        yield self._masked(text[done:], done > 0, False)

    def mask(self, text: str) -> str:
        return "".join(self._pieces(text)) if self._runs else text
