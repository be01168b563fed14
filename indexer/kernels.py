"""Decorators that compile inner loops with numba, cached on disk and with the GIL released."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, overload

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from indexer import numba_internals
from indexer.numba_internals import (
    DEFAULT_OPTIONS,
    WITHOUT_LOOP_UNROLLING,
    WITHOUT_PYTHON_WRAPPER,
    WITHOUT_REFERENCE_COUNTING,
    enable_disk_cache,
)

type Array = NDArray[Any]

_source_checksums: dict[str, int] = {}
_COMPILER_CHECKSUM = zlib.crc32(Path(numba_internals.__file__).read_bytes())


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first use. `options` are those of `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    # numba invalidates its cache only when a kernel's own file changes, but keys it by qualified name.
    function.__qualname__ += f"_{_compute_source_checksum(function):08x}"
    dispatcher = numba.njit(nogil=True, error_model="numpy", **DEFAULT_OPTIONS | options)(function)
    enable_disk_cache(dispatcher, function)
    return dispatcher


def _compute_source_checksum(function: Any) -> int:
    """Return a checksum of the function's file, the files whose kernels it imports, and `numba_internals`."""
    if function.__module__ not in _source_checksums:
        imported = {str(getattr(value, "__module__", "")) for value in function.__globals__.values()}
        callees = sorted(_source_checksums[module] for module in imported & _source_checksums.keys())
        source = Path(function.__code__.co_filename).read_bytes()
        _source_checksums[function.__module__] = zlib.crc32(
            source + repr(callees).encode(), _COMPILER_CHECKSUM
        )
    return _source_checksums[function.__module__]


compact_kernel = kernel(**WITHOUT_LOOP_UNROLLING)
"""For a large kernel whose loops are short or branch. Unrolling them would only lengthen its compilation."""

called_kernel = kernel(**WITHOUT_PYTHON_WRAPPER)
"""For a kernel that only other kernels call. Without an entry point for Python, it compiles faster."""

inner_kernel = kernel(**WITHOUT_PYTHON_WRAPPER, **WITHOUT_REFERENCE_COUNTING)
"""A `called_kernel` without the cost of reference counting. It cannot allocate or return an array."""

inlined_kernel = kernel(**WITHOUT_PYTHON_WRAPPER, **WITHOUT_REFERENCE_COUNTING, forceinline=True)
"""An `inner_kernel` that is always inlined, for the steps of the hottest loops."""

int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""A cast for arguments: numba would compile the callee again for each literal and each narrower type."""


@intrinsic  # type: ignore[untyped-decorator]
def count_set_bits(_: Any, bits: Any) -> Any:
    """`int.bit_count` for kernels. The result has the type of `bits`."""
    return bits(bits), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic  # type: ignore[untyped-decorator]
def count_trailing_zeros(_: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit, or the type's width for 0, in the type of `bits`."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return bits(bits), generate_code


@kernel(inline="always")
def mix_hash(state: int, value: int) -> int:
    """Fold `value` into a 64-bit hash with SplitMix64's finaliser. Stored collections depend on it."""
    z = np.uint64(state) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value) + np.uint64(1)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@inlined_kernel
def insert_sorted(smallest: Array, value: float) -> None:
    """Insert `value` into an ascending array, and drop the largest item."""
    for i in range(len(smallest) if len(smallest) and value < smallest[-1] else 0):
        if value < smallest[i]:
            smallest[i], value = value, smallest[i]


def compute_offsets(sizes: Any) -> Array:
    """Return the start of each of some consecutive runs, followed by the end of the last."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    offsets[1:] = sizes
    return offsets.cumsum()
