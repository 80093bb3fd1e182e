"""Reads a source map (ECMA-426), and looks places up in it. Lines and columns count from 0."""

import bisect
import functools
import itertools
import string
from array import array
from dataclasses import dataclass
from urllib.parse import urljoin

import msgspec

_DIGITS = {
    c: n for n, c in enumerate(f"{string.ascii_uppercase}{string.ascii_lowercase}0123456789+/")
}
_MORE = 32
_LONGEST_SEGMENT = 40
# A segment's column, source, line and name. Any but the first may be absent.
_FIELDS, _ABSENT = 4, -1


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
    # Only if a name begins exactly there.
    name: str
    is_ignored: bool


@functools.lru_cache(maxsize=8192)
def _numbers(segment: str) -> tuple[int, ...]:
    if len(segment) > _LONGEST_SEGMENT:
        raise ValueError(segment)
    numbers, value, shift = [], 0, 0
    for digit in map(_DIGITS.__getitem__, segment):
        value, shift = value | digit % _MORE << shift, shift + 5
        if digit < _MORE:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return tuple(numbers)


class SourceMap:
    def __init__(self, text: bytes, url: str) -> None:
        """`url` is what its sources are relative to. Raises ValueError."""
        self._sources: list[tuple[str, bool]] = []
        self._names: list[str] = []
        self._lines: dict[int, array[int]] = {}
        try:
            # A server may put a line before it, so that it cannot be run as a script.
            body = text.partition(b"\n")[2] if text.startswith(b")]}") else text
            file = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf"), type=_File)
            for section in file.sections or [_Section(_Offset(0, 0), file)]:
                self._add(section.map, section.offset, url)
        except (msgspec.DecodeError, LookupError, OverflowError, RecursionError) as error:
            raise ValueError(error) from None

    def _add(self, file: _File, offset: _Offset, url: str) -> None:
        source, line, name = len(self._sources), 0, len(self._names)
        root = f"{file.source_root.removesuffix('/')}/" if file.source_root else ""
        ignored = {*file.ignore_list, *file.older_ignore_list}
        self._sources += [
            (urljoin(url, root + (one or "")), at in ignored) for at, one in enumerate(file.sources)
        ]
        self._names += file.names
        for number, segments in zip(itertools.count(offset.line), file.mappings.split(";")):
            if not segments:
                continue
            column = offset.column if number == offset.line else 0
            row = self._lines.setdefault(number, array("i"))
            for steps in map(_numbers, filter(None, segments.split(","))):
                column += steps[0]
                if len(steps) == 1:
                    row.extend((column, _ABSENT, 0, _ABSENT))
                    continue
                source, line, is_named = source + steps[1], line + steps[2], len(steps) > 4
                name += steps[4] if is_named else 0
                row.extend((column, source, line, name if is_named else _ABSENT))

    def at(self, line: int, column: int) -> Original | None:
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
