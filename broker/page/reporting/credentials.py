"""Masks credentials that were not given to browserd, and are known only by their name or place."""

import re

from .spellings import MASK

_CREDENTIAL = re.compile(
    r"authorization|cookie|token|secret|passw|api.?key|credential|jwt|session.?id", re.I
)
# These are the ends of fields' names, so `token_type` and `password_policy` do not match.
_PASSWORD = r"(?:passw(?:or)?d|passphrase)(?:[_-]?(?:confirm(?:ation)?|again|repeat|\d))?"
_TOKEN = r"""(?:(?:access|refresh|(?<![a-z])id|auth|api|bearer|session|security|private)[_-]?token
    | secret | (?:api|access|secret|private|subscription)[_-]?key)"""
_FORM_TOKEN = r"(?:[cx]srf(?:[_-]?(?:middleware)?token)?|authenticity_token)"
# A bare `token` or `key` is masked only in traffic and logs, since an agent may need to follow a
# link that has one.
_TRAFFIC_TOKEN = (
    rf"(?:{_TOKEN}|{_FORM_TOKEN}|(?<![\w-])(?:token|jwt|authorization|key(?==[\w-]{{20}})))"
)
# This matches a value, but not a placeholder such as `${key}`, nor punctuation after a URL.
_VALUE = r"""(?!\*\*\*|[='`${+]) [^&\#\s"<>\\]* [^&\#\s"<>\\.,:;')]"""
# This matches the password in `scheme://user:password@`. The second branch matches one that was cut
# off by `…`, unless it is all digits and so may be a port.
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


def _field_pattern(name: str) -> re.Pattern[str]:
    """Returns a pattern for a field's value in a form, JSON, JSON in JSON, multipart or XML."""
    return re.compile(
        rf"""(?ix) {name} (?:\]|%5D)? (?:
          = (?P<form>{_VALUE})
        | ["']? \s?:\s? (?: "(?P<json>(?:[^"\\\n]|\\.)+)" | '(?P<code>[^'\n]+)' )
        | \\" \s?:\s? \\"(?P<inner>(?:[^"\\]|\\[^"\\]|\\\\\\?.)+)\\"
        | "\r\n\r\n (?P<part>[^\r]+)
        | > (?P<xml>[^<\s][^<\n]*) (?=</[\w:-]*{name}>) )"""
    )


_PASSWORD_FIELDS = _field_pattern(_PASSWORD)
_TOKEN_FIELDS = _field_pattern(_TRAFFIC_TOKEN)


def holds_credential(name: str) -> bool:
    """Returns whether the name of a header or a stored item suggests a credential."""
    return bool(_CREDENTIAL.search(name))


def mask_urls(text: str) -> str:
    """Masks the passwords and tokens in any URLs in the text."""
    if "://" in text:
        text = _USERINFO.sub(rf"\1{MASK}", text)
    return _IN_URL.sub(rf"\1\2{MASK}", text) if "=" in text else text


def _mask_value(field: re.Match[str]) -> str:
    """Returns a matched field with its value, which is the last group matched, masked."""
    start, end = field.span(field.lastgroup or 0)
    return field.string[field.start() : start] + MASK + field.string[end : field.end()]


def mask_passwords(text: str) -> str:
    return _PASSWORD_FIELDS.sub(_mask_value, text)


def mask_tokens(text: str) -> str:
    return _SIGNED_TOKEN.sub(MASK, _TOKEN_FIELDS.sub(_mask_value, text))


def mask_logged(text: str) -> str:
    """Masks passwords and tokens in objects as the console prints them."""
    return _LOGGED.sub(_mask_value, text)
