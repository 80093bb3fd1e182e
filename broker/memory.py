"""Has the C allocator give freed memory back to the operating system."""

import ctypes
import sys

# These are from glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_large_blocks_when_freed() -> None:
    """Sets constant thresholds at which glibc returns freed memory.

    Left alone, glibc raises these limits as it sees large blocks, and keeps 64 MB per thread.
    """
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, 1 << 20)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, 4 << 20)


def trim_heap() -> None:
    """Releases the free pages that lie between blocks which are still in use."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
