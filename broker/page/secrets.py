"""Keeps what was typed as a secret out of replies, wherever a page repeats it."""

import html.entities
import json
import re

MASK = "***"
_MOST_SECRETS = 200
# Masking a shorter or plainer secret everywhere would garble the page, and so give it away.
_DISTINCTIVE = re.compile(r"(?=.*[^a-zA-Z])(?=.*\D).{6,}|.{12,}", re.S)
# A pattern for more than this would be slow to compile, so only the start is masked.
_MOST_CHARACTERS = 10_000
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
    return f"(?:(?i:{'|'.join(encoded + [r'[+]'] * (character == ' '))})|{'|'.join(plain)})"


def _pattern(secret: str) -> str:
    return "".join(map(_spellings, secret[:_MOST_CHARACTERS]))


class Secrets:
    def __init__(self) -> None:
        self._known: dict[str, None] = {}
        self._in_pages: re.Pattern[str] | None = None
        self._in_traffic: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        # A page's text has its white space tidied.
        forms = {secret.strip(), " ".join(secret.split())} - {"", *self._known}
        if not forms:
            return
        self._known = dict.fromkeys([*self._known, *forms][-_MOST_SECRETS:])
        in_pages, in_traffic = [], []
        for known in sorted(self._known, key=len, reverse=True):
            pattern = _pattern(known)
            if _DISTINCTIVE.fullmatch(known):
                in_pages.append(pattern)
            else:
                in_pages.append(rf"(?<==){pattern}(?=[&#\s,<]|$)")
                in_traffic.append(rf"(?:(?<![\w/])|(?<=%\w\w)){pattern}(?![\w/])")
        self._in_pages = re.compile("|".join(in_pages))
        self._in_traffic = re.compile("|".join(in_traffic)) if in_traffic else None

    def mask(self, text: str) -> str:
        return self._in_pages.sub(MASK, text) if self._in_pages else text

    def scrub(self, text: str) -> str:
        """For traffic and logs, where a short secret is masked wherever it stands as a word."""
        text = self.mask(text)
        return self._in_traffic.sub(MASK, text) if self._in_traffic else text

    def scrub_sent(self, text: str) -> str:
        """For a URL or a request's body, where a field's name can tell a password too."""
        return _PASSWORD_FIELD.sub(rf"\1\2\3{MASK}", self.scrub(text))
