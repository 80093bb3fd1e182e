"""A session's secrets, and the masks that keep them out of its replies and files."""

import contextlib
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

import orjson

from ..values import SecretDigests
from . import credentials
from .masking import mask_json
from .secret_parts import SecretParts, is_plain
from .spellings import MASK, as_value, as_word, pattern_of

_MAX_SECRETS = 200
# Patterns are slow to compile, so only the start of a longer secret is masked.
_MAX_CHARACTERS = 10_000
_WORD = re.compile(r"[a-zA-Z]{8,11}")
_NUMBER = re.compile(r"\d{8,11}")


def may_be_common(secret: str) -> bool:
    """Whether it could be an ordinary word, though it is long enough to be masked."""
    return bool(_WORD.fullmatch(secret))


@dataclass(frozen=True)
class _Secret:
    # Masking a plain secret everywhere would garble the page, and so give the secret away.
    is_plain: bool
    in_pages: re.Pattern[str]
    in_traffic: re.Pattern[str]

    @classmethod
    def of(cls, text: str, is_common: bool) -> "_Secret":
        pattern = pattern_of(text)
        if is_common or is_plain(text):
            return cls(True, re.compile(as_value(pattern)), re.compile(as_word(pattern, r"[\w/]")))
        anywhere = re.compile(as_word(pattern, r"\d") if _NUMBER.fullmatch(text) else pattern)
        return cls(False, anywhere, anywhere)


def _digest(text: str, multipliers: tuple[int, int]) -> tuple[int, int, int]:
    """As payloads/text/mask.js works it out."""
    units = memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]
    first = second = 0
    for unit in units:
        first = (first * multipliers[0] + unit) % 2**32
        second = (second * multipliers[1] + unit) % 2**32
    return len(units), first, second >> 24


class Secrets:
    def __init__(self) -> None:
        self._known: dict[str, _Secret] = {}
        # The order keeps a secret inside another from leaving the rest of that one showing.
        self._longest_first: list[_Secret] = []
        self._keep: Callable[[list[str]], None] = lambda _: None
        self._parts = SecretParts([])
        self._multipliers = secrets.randbits(32) | 1, secrets.randbits(32) | 1
        self._digests: SecretDigests | None = None
        # This goes up with each new secret.
        self.version = 0

    def knows(self, text: str) -> bool:
        return text.strip()[:_MAX_CHARACTERS] in self._known

    def held(self) -> dict[str, bool]:
        """Each secret, and whether it is too plain to mask everywhere."""
        return {text: one.is_plain for text, one in self._known.items()}

    def _distinctive(self) -> list[str]:
        return [text for text, one in self._known.items() if not one.is_plain]

    def digests(self) -> SecretDigests:
        """For pages, which mask a secret before they cut or escape the text around it."""
        if not self._digests:
            whole = [one for one in self._distinctive() if not _NUMBER.fullmatch(one)]
            forms = {form for one in whole for form in (one, one.upper(), quote(one, "!*'()"))}
            digests = sorted((_digest(form, self._multipliers) for form in forms), reverse=True)
            self._digests = SecretDigests(self._multipliers, digests)
        return self._digests

    def keep_with(self, keep: Callable[[list[str]], None]) -> None:
        """Gives it all the secrets, now and whenever there is a new one."""
        self._keep = keep
        keep(list(self._known))

    def add(self, secret: str, is_common: bool = False) -> None:
        """`is_common` says that pages have this text for reasons of their own."""
        # A page's text has its white space tidied.
        tidied = {secret.strip(), " ".join(secret.split())} - {""}
        forms = {form[:_MAX_CHARACTERS] for form in tidied}
        is_new = not forms <= self._known.keys()
        for form in forms:
            known = self._known.pop(form, None)
            self._known[form] = known or _Secret.of(form, is_common)
        self._known = dict(list(self._known.items())[-_MAX_SECRETS:])
        self._longest_first = [
            self._known[one] for one in sorted(self._known, key=len, reverse=True)
        ]
        if is_new:
            self.version += 1
            self._digests, self._parts = None, SecretParts(self._distinctive())
            self._keep(list(self._known))

    def mask(self, text: str, reveal: bool = False) -> str:
        """`reveal` leaves the credentials in URLs, and never a secret that the session holds."""
        text = text if reveal else credentials.mask_urls(text)
        for secret in self._longest_first:
            text = secret.in_pages.sub(MASK, text)
        return self._parts.mask(text)

    def mask_traffic(self, text: str, reveal: bool = False, is_sent: bool = True) -> str:
        """For what programs send, store and log, where names and plain secrets count too."""
        if is_sent or not reveal:
            text = credentials.mask_passwords(text)
        if not reveal:
            text = credentials.mask_urls(credentials.mask_tokens(text))
            # What was received may be source code, which looks the same as the console's objects.
            text = credentials.mask_logged(text) if is_sent else text
        if (masked := self._mask_words(text)) != text and text.lstrip().startswith(("{", "[")):
            with contextlib.suppress(orjson.JSONDecodeError):
                orjson.loads(text)
                return mask_json(text, self._mask_words)
        return masked

    def _mask_words(self, text: str) -> str:
        for secret in self._longest_first:
            text = secret.in_traffic.sub(MASK, text)
        return self._parts.mask(text)
