"""Reads the files that the options of `start` name."""

import base64
import binascii
import os
import re

from ..transport.errors import Usage
from ..transport.invocation import Invocation
from ..transport.remote import Remote
from .values import file_content

_MOST_BYTES = 1 << 20
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")
_DER_SEQUENCE = b"\x30\x82"


def certificates(invocation: Invocation, name: str) -> list[bytes]:
    """In DER. Nothing else of the file is sent, since it may hold a private key too."""
    data = file_content(invocation, os.path.expanduser(name), _MOST_BYTES)
    try:
        found = [base64.b64decode(text) for text in _PEM.findall(data)]
    except binascii.Error:
        found = []
    if not found and not data.startswith(_DER_SEQUENCE):
        raise Usage(f"{name} holds no certificate in PEM or DER. Nothing was started.")
    return found or [data]


def script(invocation: Invocation, name: str) -> str:
    try:
        return file_content(invocation, os.path.expanduser(name), _MOST_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Usage(f"{name} is not UTF-8. Nothing was started.") from None


def extension(invocation: Invocation, name: str) -> str:
    """On a shared broker, it is one of that machine's folders."""
    path = (
        name
        if Remote.of(invocation)
        else os.path.realpath(invocation.folder / os.path.expanduser(name))
    )
    if not path.isprintable():
        raise Usage("--extension takes a folder whose path is plain text. Nothing was started.")
    return path
