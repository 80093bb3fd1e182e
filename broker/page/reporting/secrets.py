"""Keeps what was typed as a secret out of replies, wherever a page repeats it."""

import html.entities
import json
import re
import secrets
from collections.abc import Callable
from urllib.parse import quote, quote_plus

from ..values import SecretDigests
from .secret_fragments import Fragments

MASK = "***"
_MOST_SECRETS = 200
# Masking a shorter or plainer secret everywhere would garble the page, and so give it away.
_DISTINCTIVE = re.compile(r"(?=.*[^a-zA-Z])(?=.*\D).{6,}|.{12,}", re.S)
# Patterns are slow to compile. So only the start of a longer secret is masked, and one with more
# signs is looked for in a few whole spellings, not in every mixture of them.
_MOST_CHARACTERS = 10_000
_MOST_SIGNS = 300
_CREDENTIAL = re.compile(
    r"authorization|cookie|token|secret|passw|api.?key|credential|jwt|session.?id", re.I
)
# For passwords that browserd did not type: a script's, or a person's.
_PASSWORD_FIELD = re.compile(
    r"""(?ix) (passw(?:or)?d [\w%\]]{0,20} =) [^&\#\s"'<]+
    | (passw(?:or)?d \w{0,20} "\s?:\s?") (?:[^"\\]|\\.)+
    | (passw(?:or)?d [\w\]]{0,20} "\r\n\r\n) [^\r]+"""
)


def holds_credential(name: str) -> bool:
    """Whether the name of a header or a stored item says so."""
    return bool(_CREDENTIAL.search(name))


def _spellings(character: str) -> str:
    """A pattern for one character, as it is or as a URL, JSON or HTML writes it."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    units = character.encode("utf-16-be").hex(" ", 2).split()
    encoded = [
        # A URL inside a URL is encoded twice.
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\u{unit}" for unit in units),
        f"&#0*{code};|&#x0*{code:x};",
    ]
    if entity := html.entities.codepoint2name.get(code):
        encoded.append(f"&{entity};")
    escaped = "\\/" if character == "/" else json.dumps(character, ensure_ascii=False)[1:-1]
    plain = {re.escape(escaped): None, re.escape(character): None}
    # A reply puts a backslash before whatever could be read as its grammar.
    plain[rf"\\{re.escape(character)}"] = None
    return f"(?:(?i:{'|'.join(encoded + [r'[+]'] * (character == ' '))})|{'|'.join(plain)})"


def _pattern(secret: str) -> str:
    if len(re.findall(r"[^a-zA-Z0-9]", secret)) <= _MOST_SIGNS:
        return "".join(map(_spellings, secret))
    whole = [
        secret,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(secret, "!*'()"),
        quote_plus(secret),
    ]
    return "|".join(map(re.escape, whole))


def _masks(secret: str) -> tuple[re.Pattern[str], ...]:
    """For pages, and then for traffic."""
    pattern = _pattern(secret)
    if _DISTINCTIVE.fullmatch(secret):
        return (re.compile(pattern),) * 2
    as_value = rf"(?<==){pattern}(?=[&#\s,<]|$)"
    as_word = rf"(?:(?<![\w/])|(?<=%\w\w)){pattern}(?![\w/])"
    return re.compile(as_value), re.compile(as_word)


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
        self._known: dict[str, tuple[re.Pattern[str], ...]] = {}
        # So that a secret inside another does not leave the rest of that one showing.
        self._longest_first: list[tuple[re.Pattern[str], ...]] = []
        self._keep: Callable[[list[str]], None] = lambda _: None
        self._fragments = Fragments([])
        self._multipliers = secrets.randbits(32) | 1, secrets.randbits(32) | 1
        self._digests: SecretDigests | None = None
        # Goes up with each new secret.
        self.version = 0

    def knows(self, text: str) -> bool:
        return text.strip()[:_MOST_CHARACTERS] in self._known

    def digests(self) -> SecretDigests:
        """For pages, which mask a secret before they cut or escape the text around it."""
        if not self._digests:
            whole = [one for one in self._known if _DISTINCTIVE.fullmatch(one)]
            forms = {form for one in whole for form in (one, one.upper(), quote(one, "!*'()"))}
            digests = sorted((_digest(form, self._multipliers) for form in forms), reverse=True)
            self._digests = SecretDigests(self._multipliers, digests)
        return self._digests

    def keep_with(self, keep: Callable[[list[str]], None]) -> None:
        """Gives it all the secrets, now and whenever there is a new one."""
        self._keep = keep
        keep(list(self._known))

    def add(self, secret: str) -> None:
        # A page's text has its white space tidied.
        tidied = {secret.strip(), " ".join(secret.split())} - {""}
        forms = {form[:_MOST_CHARACTERS] for form in tidied}
        is_new = not forms <= self._known.keys()
        for form in forms:
            self._known[form] = self._known.pop(form, ()) or _masks(form)
        self._known = dict(list(self._known.items())[-_MOST_SECRETS:])
        self._longest_first = [
            self._known[one] for one in sorted(self._known, key=len, reverse=True)
        ]
        if is_new:
            self.version += 1
            self._digests, self._fragments = None, Fragments(self._known)
            self._keep(list(self._known))

    def mask(self, text: str) -> str:
        for in_pages, _ in self._longest_first:
            text = in_pages.sub(MASK, text)
        return self._fragments.replace(text, MASK)

    def scrub(self, text: str) -> str:
        """For traffic and logs, where a short secret is masked wherever it stands as a word."""
        for _, in_traffic in self._longest_first:
            text = in_traffic.sub(MASK, text)
        return self._fragments.replace(text, MASK)

    def scrub_sent(self, text: str) -> str:
        """For a URL or a request's body, where a field's name can tell a password too."""
        return _PASSWORD_FIELD.sub(rf"\1\2\3{MASK}", self.scrub(text))
