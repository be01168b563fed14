"""Arrays of SIMD vectors, so that a kernel written for one small matrix works on eight at once.

Each item is a `simd` vector of `LANE_COUNT` float64, and each lane belongs to one problem. numba documents
no way to allocate an aligned array of a custom type, so this module uses its runtime's private interface.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from indexer.geometry.simd import Emitter, Vector, VectorType
from indexer.kernels import Array, kernel

LANE_COUNT = 8

_LANES_TYPE = VectorType(types.float64, LANE_COUNT)
_VECTOR_BYTES = 8 * LANE_COUNT

_array_intrinsic: Callable[[Callable[..., Any]], Callable[..., Array]] = intrinsic


def _build_array(context: Any, builder: Any, array_type: Any, shape: list[Any], data: Any, owner: Any) -> Any:
    """Return a C-contiguous array over `data`, whose memory `owner` keeps alive."""
    strides = [context.get_constant(types.intp, _VECTOR_BYTES if array_type.dtype == _LANES_TYPE else 8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(array_type)(context, builder)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=owner
    )
    return array._getvalue()


@_array_intrinsic
def allocate_lanes(_: Any, shape: Any) -> Any:
    """Return a zeroed array of vectors, aligned for vector registers. `shape` is an integer or a tuple."""
    is_tuple = isinstance(shape, types.BaseTuple)
    array_type = types.Array(_LANES_TYPE, len(shape) if is_tuple else 1, "C")

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, values[0]) if is_tuple else list(values)
        byte_count = context.get_constant(types.intp, _VECTOR_BYTES)
        for length in lengths:
            byte_count = builder.mul(byte_count, length)
        owner = context.nrt.meminfo_alloc_aligned(builder, byte_count, _VECTOR_BYTES)
        data = context.nrt.meminfo_data(builder, owner)
        cgutils.memset(builder, data, byte_count, 0)
        return _build_array(context, builder, array_type, lengths, data, owner)

    return array_type(types.UniTuple(types.intp, len(shape)) if is_tuple else types.intp), generate_code


@_array_intrinsic
def view_scalars(_: Any, lanes: Any) -> Any:
    """View a contiguous array of vectors as float64, with the lane as one more axis."""
    array_type = types.Array(types.float64, lanes.ndim + 1, "C")

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        array = context.make_array(lanes)(context, builder, values[0])
        context.nrt.incref(builder, lanes, values[0])
        shape = [*cgutils.unpack_tuple(builder, array.shape), context.get_constant(types.intp, LANE_COUNT)]
        return _build_array(context, builder, array_type, shape, array.data, array.meminfo)

    return array_type(lanes), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def fill_lanes(_: Any, _scalar: Any) -> Any:
    """Return a vector with a float64 in each lane."""

    def generate_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return Emitter(context, builder, _LANES_TYPE).to_vector(types.float64, values[0])

    return _LANES_TYPE(types.float64), generate_code


@kernel(inline="always")
def dot_rows(matrix: Array, i: int, j: int) -> Vector:
    """Return the inner product of rows i and j, in each lane."""
    product = fill_lanes(0.0)
    for k in range(matrix.shape[1]):
        product += matrix[i, k] * matrix[j, k]
    return product
