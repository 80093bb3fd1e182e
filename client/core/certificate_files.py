"""Finds the certificates in a file: X.509, PKCS #7 or OpenSSL's trusted form, as PEM or DER."""

import base64
import contextlib
import re
import warnings
from typing import NamedTuple

# A label does not tell the form, since Windows also puts PKCS #7 under `CERTIFICATE`.
_PEM = re.compile(rb"-----BEGIN ([A-Z0-9 ]*CERTIFICATE|PKCS7|CMS)-----([^-]*)-----END \1-----")
_OBJECT_ID, _SEQUENCE, _CONTEXT_0 = 0x06, 0x30, 0xA0
# These are the object ids of serverAuth and anyExtendedKeyUsage.
_WEBSITE_USES = {bytes.fromhex("2b06010505070301"), bytes.fromhex("551d2500")}


class Certificate(NamedTuple):
    der: bytes
    is_for_websites: bool = True


class _Element(NamedTuple):
    tag: int
    content: bytes
    whole: bytes


def read(data: bytes) -> list[Certificate]:
    """Returns the certificates in a file's content, and passes over anything else."""
    found = []
    # Without its NULs, PEM in UTF-16 is PEM in ASCII.
    blocks = [text for _, text in _PEM.findall(data.replace(b"\0", b""))]
    for block in blocks or [None]:
        with contextlib.suppress(ValueError, IndexError):
            found += _in_der(data if block is None else base64.b64decode(block))
    return found


def _in_der(data: bytes) -> list[Certificate]:
    """Returns the certificates in one object, or raises ValueError or IndexError."""
    # PKCS #7 begins with its type, a certificate with a sequence, and a key with a number.
    first_tag = data[_header(data)[0]]
    if data[0] == _SEQUENCE and first_tag == _OBJECT_ID:
        return _in_pkcs7(data)
    if data[0] != _SEQUENCE or first_tag != _SEQUENCE:
        return []
    certificate = _element(data)
    rest = data[len(certificate.whole) :]
    is_for_websites = rest[:1] != bytes([_SEQUENCE]) or _allows_websites(_element(rest))
    return [Certificate(certificate.whole, is_for_websites)]


def _in_pkcs7(data: bytes) -> list[Certificate]:
    # Most commands never need `cryptography`, so it is imported late.
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

    # It warns of a file in BER, as Windows writes them, and reads it all the same.
    with contextlib.suppress(UnsupportedAlgorithm), warnings.catch_warnings(action="ignore"):
        bundle = pkcs7.load_der_pkcs7_certificates(data)
        return [Certificate(certificate.public_bytes(Encoding.DER)) for certificate in bundle]
    return []


def _allows_websites(settings: _Element) -> bool:
    """Reads the trust settings that OpenSSL appends, for which `cryptography` has no reader.

    They may have a list of the only uses that are trusted, and one of those that are rejected.
    """
    uses = {
        part.tag: {use.content for use in _children(part)}
        for part in _children(settings)
        if part.tag in (_SEQUENCE, _CONTEXT_0)
    }
    trusted, rejected = uses.get(_SEQUENCE, _WEBSITE_USES), uses.get(_CONTEXT_0, set())
    return bool(trusted & _WEBSITE_USES) and not rejected & _WEBSITE_USES


def _header(data: bytes) -> tuple[int, int]:
    """Returns the lengths of the header and the content of the DER element that `data` begins."""
    if data[1] < 0x80:
        return 2, data[1]
    size = 2 + (data[1] & 0x7F)
    return size, int.from_bytes(data[2:size])


def _element(data: bytes) -> _Element:
    start, length = _header(data)
    if start + length > len(data):
        raise ValueError("the element is cut short")
    return _Element(data[0], data[start : start + length], data[: start + length])


def _children(parent: _Element) -> list[_Element]:
    children, rest = [], parent.content
    while rest:
        children.append(child := _element(rest))
        rest = rest[len(child.whole) :]
    return children
