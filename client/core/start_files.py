"""Reads the files that the options of `start` name."""

import os

from ..transport.decoding import require_text
from ..transport.errors import Usage
from ..transport.invocation import Invocation
from ..transport.remote import Remote
from . import certificate_files
from .values import file_content

_MAX_BYTES = 1 << 20


def certificates(invocation: Invocation, name: str) -> list[bytes]:
    """Returns a file's certificates in DER. Nothing else is sent, as it may hold a private key."""
    found = certificate_files.read(file_content(invocation, os.path.expanduser(name), _MAX_BYTES))
    if not found:
        raise Usage(f"{name} holds no certificate in PEM, DER or PKCS #7. Nothing was started.")
    if not (usable := [certificate.der for certificate in found if certificate.is_for_websites]):
        raise Usage(
            f"{name} marks its certificates as not to be trusted for websites. Nothing was started."
        )
    return usable


def script(invocation: Invocation, name: str) -> str:
    """Returns the text of an --init-script file."""
    data = file_content(invocation, os.path.expanduser(name), _MAX_BYTES)
    return require_text(data, name, "Nothing was started.")


def extension(invocation: Invocation, name: str) -> str:
    """Returns the path of an extension's folder.

    On a shared broker, it is a path of that machine.
    """
    path = (
        name
        if Remote.of(invocation)
        else os.path.realpath(invocation.folder / os.path.expanduser(name))
    )
    if not path.isprintable():
        raise Usage("--extension takes a folder whose path is plain text. Nothing was started.")
    return path
