"""Reads a source map (ECMA-426), and looks places up in it. Lines and columns count from 0."""

import bisect
import functools
import itertools
import re
import string
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urljoin

import msgspec

from ...decoding import without_bom

_DIGITS = {
    c: n for n, c in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}0123456789+/")
}
_CONTINUATION_BIT = 32
_MAX_SEGMENT_CHARACTERS = 40
_CHUNK_CHARACTERS = 1 << 16
# Python takes about this much for each name, source or line, besides its content.
_OVERHEAD_BYTES = 150
# A segment is stored as its column, source, line and name. Any but the first may be absent.
_FIELDS, _ABSENT = 4, -1
_COMMENT = r"//[#@][ \t]*sourceMappingURL="
# After code, the comment must run to the end of its line with no quote but an apostrophe in a word.
# Otherwise it lies within a string.
_LINK = re.compile(rf"""^{_COMMENT}(\S+)|{_COMMENT}((?:[^\s"'`\\]++|\b'\b)++)([ \t\r]*$)?""", re.M)
_SCHEME = re.compile(r"[\w+.-]+://")


class _Offset(msgspec.Struct):
    line: int
    column: int


class _Section(msgspec.Struct):
    offset: _Offset
    map: "_File"


class _File(msgspec.Struct, rename="camel"):
    mappings: str = ""
    sources: list[str | None] = []
    source_root: str | None = None
    names: list[str] = []
    ignore_list: list[int] = []
    older_ignore_list: list[int] = msgspec.field(default=[], name="x_google_ignoreList")
    sections: list[_Section] = []


@dataclass(frozen=True)
class Original:
    url: str
    line: int
    # This is empty unless a name begins exactly at the position.
    name: str
    is_ignored: bool


def link_in(script: str) -> str:
    """Returns the URL in a script's last `sourceMappingURL` comment, or else ""."""
    links = [one[1] or one[2] for one in _LINK.finditer(script) if one[1] or one[3] is not None]
    return links[-1] if links else ""


def _resolve(source: str, root: str, map_url: str) -> str:
    """Returns a source's URL. `urljoin` refuses some, such as `turbopack://[project]/a.ts`."""
    if _SCHEME.match(source):
        return source
    return root + source if _SCHEME.match(root) else urljoin(map_url, root + source)


def _decode_vlq(segment: str) -> tuple[int, ...]:
    if len(segment) > _MAX_SEGMENT_CHARACTERS:
        raise ValueError(segment)
    numbers, value, shift = [], 0, 0
    for digit in map(_DIGITS.__getitem__, segment):
        value, shift = value | digit % _CONTINUATION_BIT << shift, shift + 5
        if digit < _CONTINUATION_BIT:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return tuple(numbers)


def _split(text: str, separator: str) -> Iterator[str]:
    """Splits the text a chunk at a time, since a list of every segment takes ten times its size."""
    start = 0
    while (end := text.find(separator, start + _CHUNK_CHARACTERS)) >= 0:
        yield from text[start:end].split(separator)
        start = end + 1
    yield from text[start:].split(separator)


class SourceMap:
    def __init__(self, text: bytes, url: str) -> None:
        """Parses a map, or raises ValueError. Its sources are relative to `url`."""
        self._sources: list[tuple[str, bool]] = []
        self._names: list[str] = []
        self._lines: dict[int, array[int]] = {}
        try:
            # A server may put a line before it, so that it cannot be run as a script.
            body = text.partition(b"\n")[2] if text.startswith(b")]}") else text
            file = msgspec.json.decode(without_bom(body), type=_File)
            for section in file.sections or [_Section(_Offset(0, 0), file)]:
                self._add(section.map, section.offset, url)
        except (msgspec.DecodeError, LookupError, OverflowError, RecursionError) as error:
            raise ValueError(error) from None

    def _add(self, file: _File, offset: _Offset, url: str) -> None:
        """Decodes the mappings of one section, which begins at `offset` in the script."""
        source, line, name = len(self._sources), 0, len(self._names)
        root = f"{file.source_root.removesuffix('/')}/" if file.source_root else ""
        ignored = {*file.ignore_list, *file.older_ignore_list}
        self._sources += [
            (_resolve(one or "", root, url), at in ignored) for at, one in enumerate(file.sources)
        ]
        self._names += file.names
        # A cache that outlived the map would pin the memory around each of its keys.
        decode = functools.lru_cache(maxsize=8192)(_decode_vlq)
        for number, segments in zip(itertools.count(offset.line), _split(file.mappings, ";")):
            if not segments:
                continue
            column = offset.column if number == offset.line else 0
            row = self._lines.setdefault(number, array("i"))
            for steps in map(decode, filter(None, _split(segments, ","))):
                column += steps[0]
                if len(steps) == 1:
                    row.extend((column, _ABSENT, 0, _ABSENT))
                    continue
                source, line, is_named = source + steps[1], line + steps[2], len(steps) > 4
                name += steps[4] if is_named else 0
                row.extend((column, source, line, name if is_named else _ABSENT))

    def size_in_memory(self) -> int:
        """Returns an estimate of the map's size in memory, in bytes."""
        texts = [*self._names, *(url for url, _ in self._sources)]
        rows = sum(len(row) * row.itemsize for row in self._lines.values())
        return rows + sum(map(len, texts)) + _OVERHEAD_BYTES * (len(texts) + len(self._lines))

    def at(self, line: int, column: int) -> Original | None:
        """Returns the original position for a position in the script, if it is mapped."""
        if not (row := self._lines.get(line)):
            return None
        starts = range(0, len(row), _FIELDS)
        start = starts[max(0, bisect.bisect_right(starts, column, key=row.__getitem__) - 1)]
        begins, source, original_line, name = row[start : start + _FIELDS]
        if not 0 <= source < len(self._sources):
            return None
        is_named = begins == column and 0 <= name < len(self._names)
        url, is_ignored = self._sources[source]
        return Original(url, original_line, self._names[name] if is_named else "", is_ignored)
