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

_USUAL_PORTS = {"http": 80, "https": 443}
_OTP_PARAMETERS = ("secret", "algorithm", "digits", "period", "encoder")
_LONGEST_USER = 256
_LONGEST_SECRET = 1024
_MOST_USERS_NAMED = 10
_GENERATED_LENGTHS = (12, 20)
_ALPHABETS = (string.ascii_lowercase, string.ascii_uppercase, string.digits, "!@#*-_")

# The site chooses the seed, and many choose 80 bits.
warnings.filterwarnings("ignore", r"Loaded a \d+-bit OTP secret")


@dataclass
class Entry:
    origin: str
    user: str
    password: str = field(default="", repr=False)
    # A base32 seed, or an otpauth URI.
    totp: str = field(default="", repr=False)
    # Generated for a sign-up, and not yet confirmed.
    pending: str = field(default="", repr=False)

    def __str__(self) -> str:
        return f"{quoted(self.user)} at {self.origin}"

    @property
    def key(self) -> str:
        return f"{self.origin} {self.user}"

    def secrets(self) -> list[str]:
        seed = generator(self.totp).secret if self.totp else ""
        return [self.password, self.pending, seed]

    def described(self) -> VaultEntry:
        return VaultEntry(
            origin=self.origin,
            user=self.user,
            has_password=bool(self.password),
            has_totp=bool(self.totp),
            has_pending=bool(self.pending),
        )


def choose(entries: list[Entry], origin: str, user: str) -> Entry:
    found = [one for one in entries if one.origin == origin and user in ("", one.user)]
    if not found:
        raise NoSuchEntry(wanted=f"entry for {Entry(origin, user) if user else origin}")
    if len(found) > 1:
        users = ", ".join(quoted(one.user, 80) for one in found[:_MOST_USERS_NAMED])
        raise SeveralUsers(origin=origin, users=users + ", …" * (len(found) > _MOST_USERS_NAMED))
    return found[0]


def checked_origin(url: str) -> str:
    """As a browser writes it. The URL is not repeated in the error, since it may hold a secret."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        if ":" in host:
            host = f"[{ipaddress.IPv6Address(host).compressed}]"
        elif not re.fullmatch(r"[a-z0-9_.-]{1,253}", host):
            raise ValueError
        if parts.scheme not in _USUAL_PORTS or "@" in parts.netloc:
            raise ValueError
    except ValueError:
        raise BadRequest(
            problem="an origin is written https://HOST or http://HOST, with an optional :PORT, "
            "no user or wildcard, and an international name in its xn-- form"
        ) from None
    return f"{parts.scheme}://{host}" + f":{port}" * (
        port not in (None, _USUAL_PORTS[parts.scheme])
    )


def check_user(user: str) -> None:
    if not (user.strip() and user.isprintable() and len(user) <= _LONGEST_USER):
        raise BadRequest(problem=f"a user name is one line of 1 to {_LONGEST_USER} characters")


def check_secrets(password: str, totp: str) -> None:
    if len(password) > _LONGEST_SECRET or re.search(r"[\x00-\x1f]", password):
        raise BadRequest(problem=f"a password is one line of up to {_LONGEST_SECRET} characters")
    if not totp:
        return
    try:
        seed = generator(totp)
        usable = len(totp) <= _LONGEST_SECRET and seed.byte_secret() and seed.interval > 0
        if not (usable and seed.now().isdigit()):
            raise ValueError
    except (ValueError, TypeError):
        raise BadRequest(problem="the TOTP seed is not base32, or an otpauth://totp/ URI") from None


def generator(totp: str) -> "TOTP":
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


def new_password(room: int) -> str:
    """With every kind of character that sites ask for. `room` is negative if there is no limit."""
    least, usual = _GENERATED_LENGTHS
    length = usual if room < 0 else max(least, min(room, usual))
    while True:
        password = "".join(secrets.choice("".join(_ALPHABETS)) for _ in range(length))
        if all(set(password) & set(alphabet) for alphabet in _ALPHABETS):
            return password
