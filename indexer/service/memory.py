"""Returns freed memory to the operating system."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_INTERVAL_SECONDS = 5
_M_ARENA_MAX, _ARENA_COUNT = -8, 2
_libc = ctypes.CDLL(None)
_malloc_trim = getattr(_libc, "malloc_trim", None)  # Only glibc has it.


def limit_heap_arenas() -> None:
    """By default glibc spreads threads over 8 arenas per core, and each grows to its own peak."""
    if _malloc_trim:
        _libc.mallopt(_M_ARENA_MAX, _ARENA_COUNT)


@contextmanager
def trim_heap_periodically() -> Iterator[None]:
    """glibc releases only the top of each arena, so with many threads freed pages would stay resident."""
    stopped = threading.Event()

    def trim_until_stopped() -> None:
        while _malloc_trim and not stopped.wait(_TRIM_INTERVAL_SECONDS):
            _malloc_trim(ctypes.c_size_t(0))

    threading.Thread(target=trim_until_stopped, name="indexer-trim", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
