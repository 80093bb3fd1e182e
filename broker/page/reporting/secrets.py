"""A session's secrets, and the masks that keep them out of its replies and files."""

import contextlib
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

import msgspec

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
    """Returns whether a secret that is long enough to be masked could be an ordinary word."""
    return bool(_WORD.fullmatch(secret))


@dataclass(frozen=True)
class _Secret:
    # A plain secret is a short or common word or number. Masking it everywhere would garble the
    # page, and so give it away.
    is_plain: bool
    in_pages: re.Pattern[str]
    in_traffic: re.Pattern[str]

    @classmethod
    def of(cls, text: str, is_common: bool) -> "_Secret":
        """Builds a secret's patterns. A plain secret matches only as a whole value or word."""
        pattern = pattern_of(text)
        if is_common or is_plain(text):
            return cls(True, re.compile(as_value(pattern)), re.compile(as_word(pattern, r"[\w/]")))
        anywhere = re.compile(as_word(pattern, r"\d") if _NUMBER.fullmatch(text) else pattern)
        return cls(False, anywhere, anywhere)


def _digest(text: str, multipliers: tuple[int, int]) -> tuple[int, int, int]:
    """Returns the text's length and two hashes, as payloads/text/mask.js works them out."""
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
        self._on_change: Callable[[list[str]], None] = lambda _: None
        self._parts = SecretParts([])
        self._multipliers = secrets.randbits(32) | 1, secrets.randbits(32) | 1
        self._digests: SecretDigests | None = None
        # This goes up with each new secret.
        self.version = 0

    def knows(self, text: str) -> bool:
        return text.strip()[:_MAX_CHARACTERS] in self._known

    def held(self) -> dict[str, bool]:
        """Returns each secret, and whether it is too plain to mask everywhere."""
        return {text: secret.is_plain for text, secret in self._known.items()}

    def _distinctive(self) -> list[str]:
        """Returns the secrets that are unusual enough to be masked wherever they occur."""
        return [text for text, secret in self._known.items() if not secret.is_plain]

    def digests(self) -> SecretDigests:
        """Returns the hashes with which a page masks secrets before it cuts or escapes text."""
        if not self._digests:
            whole = [text for text in self._distinctive() if not _NUMBER.fullmatch(text)]
            forms = {form for text in whole for form in (text, text.upper(), quote(text, "!*'()"))}
            digests = sorted((_digest(form, self._multipliers) for form in forms), reverse=True)
            self._digests = SecretDigests(self._multipliers, digests)
        return self._digests

    def keep_with(self, on_change: Callable[[list[str]], None]) -> None:
        """Calls `on_change` with all the secrets, now and whenever there is a new one."""
        self._on_change = on_change
        on_change(list(self._known))

    def add(self, secret: str, is_common: bool = False) -> None:
        """Adds a secret to mask.

        `is_common` says that pages have this text for reasons of their own.
        """
        # A page's text has its white space tidied.
        tidied = {secret.strip(), " ".join(secret.split())} - {""}
        forms = {form[:_MAX_CHARACTERS] for form in tidied}
        is_new = not forms <= self._known.keys()
        for form in forms:
            known = self._known.pop(form, None)
            self._known[form] = known or _Secret.of(form, is_common)
        self._known = dict(list(self._known.items())[-_MAX_SECRETS:])
        self._longest_first = [
            self._known[text] for text in sorted(self._known, key=len, reverse=True)
        ]
        if is_new:
            self.version += 1
            self._digests, self._parts = None, SecretParts(self._distinctive())
            self._on_change(list(self._known))

    def mask(self, text: str, reveal: bool = False) -> str:
        """Masks the session's secrets, and also the credentials in URLs unless `reveal` is set."""
        text = text if reveal else credentials.mask_urls(text)
        for secret in self._longest_first:
            text = secret.in_pages.sub(MASK, text)
        return self._parts.mask(text)

    def mask_traffic(self, text: str, reveal: bool = False, is_sent: bool = True) -> str:
        """Masks requests, responses, storage and logs, where credentials are also found by name.

        `reveal` leaves tokens and credentials in URLs unmasked. `is_sent` is False for received
        text, in which `reveal` leaves password fields too. Known secrets are always masked, and
        JSON stays valid.
        """
        if is_sent or not reveal:
            text = credentials.mask_passwords(text)
        if not reveal:
            text = credentials.mask_urls(credentials.mask_tokens(text))
            # What was received may be source code, which looks the same as the console's objects.
            text = credentials.mask_logged(text) if is_sent else text
        if (masked := self._mask_words(text)) != text and text.lstrip().startswith(("{", "[")):
            with contextlib.suppress(ValueError, RecursionError):
                msgspec.json.decode(text)
                return mask_json(text, self._mask_words)
        return masked

    def _mask_words(self, text: str) -> str:
        """Masks the known secrets in traffic, and any part of one that was cut short."""
        for secret in self._longest_first:
            text = secret.in_traffic.sub(MASK, text)
        return self._parts.mask(text)
