"""Masks the part of a secret that remains next to a sign of truncation, such as an ellipsis."""

import re
from collections.abc import Iterable, Iterator

from .spellings import MASK, whole_spellings

_RUN_CHARACTERS = 6
# Only this much of each secret is looked for.
_MAX_CHARACTERS = 2000
_CUT = re.compile(r" ?(?:…|\.{3,}|•{2,}|\*{4,}) ?")
_PLAIN = re.compile(r"(?s).{0,5}|[a-zA-Z]{6,7}|\d{6,7}")


def is_plain(text: str) -> bool:
    """Returns whether pages are likely to have this text by chance, as a short word or a number."""
    return bool(_PLAIN.fullmatch(text))


class SecretParts:
    def __init__(self, secrets: Iterable[str]) -> None:
        # Each run of characters leads to the secrets that have it, and to its place in them.
        self._runs: dict[str, list[tuple[str, int]]] = {}
        for secret in (form for text in secrets for form in whole_spellings(text)):
            for at in range(min(len(secret), _MAX_CHARACTERS) - _RUN_CHARACTERS + 1):
                self._runs.setdefault(secret[at : at + _RUN_CHARACTERS], []).append((secret, at))

    def _secret_prefix_length(self, piece: str) -> int:
        """Returns how many characters at the end of the piece are the beginning of a secret."""
        starts = (
            secret[: at + _RUN_CHARACTERS]
            for secret, at in self._runs.get(piece[-_RUN_CHARACTERS:], ())
        )
        return max((len(start) for start in starts if piece.endswith(start)), default=0)

    def _secret_suffix_length(self, piece: str, is_cut_after: bool) -> int:
        """Returns how many of the piece's first characters are a secret's end or middle."""
        rests = [secret[at:] for secret, at in self._runs.get(piece[:_RUN_CHARACTERS], ())]
        if is_cut_after and any(rest.startswith(piece) for rest in rests):
            return len(piece)
        return max((len(rest) for rest in rests if piece.startswith(rest)), default=0)

    def _masked(self, piece: str, is_cut_before: bool, is_cut_after: bool) -> str:
        """Masks any part of a secret that touches a cut at either end of the piece."""
        if is_cut_before and not is_plain(
            piece[: (length := self._secret_suffix_length(piece, is_cut_after))]
        ):
            piece = MASK + piece[length:]
        if (
            is_cut_after
            and (length := self._secret_prefix_length(piece))
            and not is_plain(piece[-length:])
        ):
            piece = piece[:-length] + MASK
        return piece

    def _pieces(self, text: str) -> Iterator[str]:
        """Splits the text at each sign of a cut, such as an ellipsis, and yields it masked."""
        done = 0
        for cut in _CUT.finditer(text):
            yield self._masked(text[done : cut.start()], done > 0, True) + cut[0]
            done = cut.end()
        yield self._masked(text[done:], done > 0, False)

    def mask(self, text: str) -> str:
        return "".join(self._pieces(text)) if self._runs else text
