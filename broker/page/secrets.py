"""Keeps what was typed as a secret out of replies, wherever a page repeats it."""

import json
import re
from urllib.parse import quote, quote_plus

MASK = "***"
_MOST_SECRETS = 200
# Masking a shorter or plainer secret everywhere would garble the page, and so give it away.
_DISTINCTIVE = re.compile(r"(?=.*[^a-zA-Z])(?=.*\D).{6,}|.{12,}", re.S)


class Secrets:
    def __init__(self) -> None:
        self._patterns: dict[str, None] = {}
        self._any: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if not secret:
            return
        in_urls = {quote(secret, safe=""), quote_plus(secret), _as_form_value(secret)}
        if _DISTINCTIVE.fullmatch(secret):
            spellings = {secret, " ".join(secret.split()), json.dumps(secret)[1:-1], quote(secret)}
            spellings |= {json.dumps(secret, ensure_ascii=False)[1:-1], *in_urls}
            patterns = [re.escape(spelling) for spelling in spellings]
        else:
            patterns = [rf"(?<==){re.escape(spelling)}(?=[&#\s,<]|$)" for spelling in in_urls]
        known = [*self._patterns, *patterns][-_MOST_SECRETS * 8 :]
        self._patterns = dict.fromkeys(known)
        self._any = re.compile("|".join(sorted(self._patterns, key=len, reverse=True)))

    def mask(self, text: str) -> str:
        return self._any.sub(MASK, text) if self._any else text


def _as_form_value(text: str) -> str:
    """As a browser writes it, which differs from Python in two characters."""
    return quote_plus(text, safe="*").replace("~", "%7E")
