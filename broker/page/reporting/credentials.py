"""Masks the credentials that nobody gave to browserd, which only their name or place tells of."""

import re

from .spellings import MASK

_CREDENTIAL = re.compile(
    r"authorization|cookie|token|secret|passw|api.?key|credential|jwt|session.?id", re.I
)
# These are the ends of fields' names, so `token_type` and `password_policy` do not match.
_PASSWORD = r"(?:passw(?:or)?d|passphrase)(?:[_-]?(?:confirm(?:ation)?|again|repeat|\d))?"
_TOKEN = r"""(?:(?:access|refresh|(?<![a-z])id|auth|api|bearer|session|security|private)[_-]?token
    | secret | (?:api|access|secret|private|subscription)[_-]?key)"""
# A link that an agent has to follow may have a bare `token` or `key`, so only traffic loses those.
_TRAFFIC_TOKEN = rf"(?:{_TOKEN}|(?<![\w-])(?:token|jwt|authorization|key(?==[\w-]{{20}})))"
# Source code has `?api_key=${key}`, and a sentence may go on after a URL.
_VALUE = r"""(?!\*\*\*|[='`${+]) [^&\#\s"<>\\]* [^&\#\s"<>\\.,:;')]"""
# The second branch is a password that has been cut short, which a port would not look like.
_USERINFO = re.compile(
    r"""(?ix) (\b(?:https?|wss?|socks5h?|ftp)://[^\s/?\#:@"<>\[]{0,200}:)
    (?: [^\s/?\#"<>]{1,2000}(?=@) | (?!\d*…)[^\s/?\#"<>@]{1,2000}(?=…) )"""
)
_IN_URL = re.compile(
    rf"""(?ix) ((?:[?\#]|(?<!&)&(?:amp;)?) [\w%\[\]-]{{0,40}}? (?:{_PASSWORD}|{_TOKEN})
        (?:\]|%5D)?=) {_VALUE}
    | (%(?:3F|26|23) [\w-]{{0,40}}? (?:{_PASSWORD}|{_TOKEN}) %3D) (?:(?!%26|%23)[\w%.~-])+"""
)
# The console writes an object as `{name: value}`, with no quotes.
_LOGGED = re.compile(
    rf"""(?ix) (?:{_PASSWORD}|{_TRAFFIC_TOKEN}) :[ ] (?P<value>[^\s,{{}}\["']+) (?=[,}}])"""
)
_SIGNED_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")


def _in_fields(name: str) -> re.Pattern[str]:
    """Finds a field's value in a form, in JSON, in JSON within JSON, in a part, and in XML."""
    return re.compile(
        rf"""(?ix) {name} (?:\]|%5D)? (?:
          = (?P<form>{_VALUE})
        | ["']? \s?:\s? (?: "(?P<json>(?:[^"\\\n]|\\.)+)" | '(?P<code>[^'\n]+)' )
        | \\" \s?:\s? \\"(?P<inner>(?:[^"\\]|\\[^"\\]|\\\\\\?.)+)\\"
        | "\r\n\r\n (?P<part>[^\r]+)
        | > (?P<xml>[^<\s][^<\n]*) (?=</[\w:-]*{name}>) )"""
    )


_PASSWORD_FIELDS = _in_fields(_PASSWORD)
_TOKEN_FIELDS = _in_fields(_TRAFFIC_TOKEN)


def holds_credential(name: str) -> bool:
    """Whether the name of a header or a stored item says so."""
    return bool(_CREDENTIAL.search(name))


def mask_urls(text: str) -> str:
    if "://" in text:
        text = _USERINFO.sub(rf"\1{MASK}", text)
    return _IN_URL.sub(rf"\1\2{MASK}", text) if "=" in text else text


def _without_value(field: re.Match[str]) -> str:
    start, end = field.span(field.lastgroup or 0)
    return field.string[field.start() : start] + MASK + field.string[end : field.end()]


def mask_passwords(text: str) -> str:
    return _PASSWORD_FIELDS.sub(_without_value, text)


def mask_tokens(text: str) -> str:
    return _SIGNED_TOKEN.sub(MASK, _TOKEN_FIELDS.sub(_without_value, text))


def mask_logged(text: str) -> str:
    return _LOGGED.sub(_without_value, text)
