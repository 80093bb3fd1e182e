"""A stored login, and the rules for what one may hold."""

import ipaddress
import re
import secrets
import string
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode, urlsplit

from browserd.v1.vault_pb2 import VaultEntry

from ..errors import BadRequest
from ..errors.vault import NoSuchEntry, SeveralUsers
from ..page.reporting.grammar import quoted

if TYPE_CHECKING:
    from pyotp import TOTP

_DEFAULT_PORTS = {"http": 80, "https": 443}
_OTP_PARAMETERS = ("secret", "algorithm", "digits", "period", "encoder")
_MAX_USER_CHARACTERS = 256
_MAX_SECRET_CHARACTERS = 1024
_MAX_USERS_NAMED = 10
_GENERATED_LENGTHS = (12, 20)
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits, "!@#*-_")

# pyotp warns of a short seed. But the site chooses the seed, and many choose 80 bits.
warnings.filterwarnings("ignore", r"Loaded a \d+-bit OTP secret")


@dataclass
class Entry:
    origin: str
    user: str
    password: str = field(default="", repr=False)
    # A base32 seed, or an otpauth URI.
    totp: str = field(default="", repr=False)
    # A password that was generated for a sign-up, and is not yet confirmed.
    pending: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{quoted(self.user)} at {self.origin}"

    @property
    def key(self) -> str:
        return f"{self.origin} {self.user}"

    def secrets(self) -> list[str]:
        """Returns the texts to mask: the password, the pending password and the TOTP seed."""
        seed = generator(self.totp).secret if self.totp else ""
        return [self.password, self.pending, seed]

    def described(self) -> VaultEntry:
        """Returns the entry as the API shows it, with no secrets."""
        return VaultEntry(
            origin=self.origin,
            user=self.user,
            has_password=bool(self.password),
            has_totp=bool(self.totp),
            has_pending=bool(self.pending),
        )


def choose(entries: list[Entry], origin: str, user: str) -> Entry:
    """Returns the one entry for an origin and user, or raises. An empty user matches any."""
    found = [entry for entry in entries if entry.origin == origin and user in ("", entry.user)]
    if not found:
        raise NoSuchEntry(wanted=f"entry for {Entry(origin, user) if user else origin}")
    if len(found) > 1:
        users = ", ".join(quoted(entry.user, 80) for entry in found[:_MAX_USERS_NAMED])
        raise SeveralUsers(
            origin=origin, users=users + (", …" if len(found) > _MAX_USERS_NAMED else "")
        )
    return found[0]


def checked_origin(url: str) -> str:
    """Returns a URL's origin as a browser writes it, or raises BadRequest.

    The error does not quote the URL, since it may hold a secret.
    """
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        if ":" in host:
            host = f"[{ipaddress.IPv6Address(host).compressed}]"
        elif not re.fullmatch(r"[a-z0-9_.-]{1,253}", host):
            raise ValueError
        if parts.scheme not in _DEFAULT_PORTS or "@" in parts.netloc:
            raise ValueError
    except ValueError:
        raise BadRequest(
            problem="an origin is written https://HOST or http://HOST, with an optional :PORT, "
            "no user or wildcard, and an international name in its xn-- form"
        ) from None
    origin = f"{parts.scheme}://{host}"
    return origin if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{origin}:{port}"


def check_user(user: str) -> None:
    if not (user.strip() and user.isprintable() and len(user) <= _MAX_USER_CHARACTERS):
        raise BadRequest(
            problem=f"a user name is one line of 1 to {_MAX_USER_CHARACTERS} characters"
        )


def check_secrets(password: str, totp: str) -> None:
    """Raises BadRequest if the password is not one short line, or the TOTP seed gives no code."""
    if len(password) > _MAX_SECRET_CHARACTERS or re.search(r"[\x00-\x1f]", password):
        raise BadRequest(
            problem=f"a password is one line of up to {_MAX_SECRET_CHARACTERS} characters"
        )
    if not totp:
        return
    try:
        seed = generator(totp)
        usable = len(totp) <= _MAX_SECRET_CHARACTERS and seed.byte_secret() and seed.interval > 0
        if not (usable and seed.now().isdigit()):
            raise ValueError
    except (ValueError, TypeError):
        raise BadRequest(problem="the TOTP seed is not base32, or an otpauth://totp/ URI") from None


def generator(totp: str) -> "TOTP":
    """Returns the generator of one-time codes for a base32 seed or an otpauth URI."""
    import pyotp

    if ":" not in totp:
        return pyotp.TOTP(re.sub(r"[\s-]", "", totp))
    # Services write the label and the issuer as they please, and no code depends on either.
    uri = urlsplit(totp.strip().replace("&amp;", "&").replace("#", "%23"))
    given = {name.lower(): re.sub(r"[\s-]", "", value) for name, value in parse_qsl(uri.query)}
    needed = {name: given[name] for name in _OTP_PARAMETERS if name in given}
    needed["algorithm"] = needed.get("algorithm", "SHA1").upper()
    plain = f"{uri.scheme}://{uri.netloc.lower()}/label?{urlencode(needed)}"
    if not isinstance(parsed := pyotp.parse_uri(plain), pyotp.TOTP):
        raise ValueError("it counts uses, not time")
    return parsed


def new_password(max_length: int) -> str:
    """Returns a random password with every kind of character that sites ask for.

    `max_length` is negative if the field has no limit.
    """
    min_length, default_length = _GENERATED_LENGTHS
    length = default_length if max_length < 0 else max(min_length, min(max_length, default_length))
    while True:
        password = "".join(secrets.choice("".join(_ALPHABETS)) for _ in range(length))
        if all(set(password) & set(alphabet) for alphabet in _ALPHABETS):
            return password
