"""Turns a file that someone else wrote into text."""

import codecs


def decode(data: bytes, errors: str = "strict", *, is_whole: bool = True) -> str:
    """Decodes UTF-8, with or without the byte order mark that Windows editors add.

    Data that is not whole may end in the middle of a character, which is then left out.
    """
    return codecs.getincrementaldecoder("utf-8-sig")(errors).decode(data, final=is_whole)


def without_bom(data: bytes) -> bytes:
    """Returns the data less any byte order mark, for a reader that takes bytes."""
    return data.removeprefix(codecs.BOM_UTF8)


def key_in(data: bytes) -> bytes:
    """Returns the key in a file, less any byte order mark or newline that an editor has added."""
    return without_bom(data).strip()
