import numpy as np
import pytest
from numpy.testing import assert_array_equal

from indexer.geometry import simd
from indexer.geometry.lanes import LANE_COUNT, allocate_lanes, fill_lanes, view_scalars
from indexer.kernels import kernel


@kernel
def apply_operations(x, y, out):
    a, b = simd.load(x, 1, 8), simd.load(y, 1, 8)
    results = a + b, 3 - a, a * b, a < b, a == b, simd.minimum(a, b), simd.where(a > 2, a, b)
    for i in range(len(results)):
        simd.store(out, 8 * i, results[i])
    return simd.reduce_min(a), simd.reduce_max(a), simd.reduce_sum(a)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint8])
def test_vector_operations_agree_with_numpy(dtype):
    x, y = np.random.default_rng(0).integers(-4, 5, (2, 9)).astype(dtype)
    out, a, b = np.empty((7, 8), dtype), x[1:], y[1:]
    reductions = apply_operations(x, y, out)
    assert_array_equal(out, [a + b, 3 - a, a * b, a < b, a == b, np.minimum(a, b), np.where(a > 2, a, b)])
    assert reductions == (a.min(), a.max(), a.sum(dtype=dtype))


def test_multiply_pairs_sums_adjacent_signed_products():
    @kernel
    def multiply(x, y, out):
        a, b = simd.load(x, 0, 32), simd.convert(simd.load(y, 0, 32), np.int16)
        simd.store(out, 0, simd.multiply_pairs(simd.reinterpret(a, np.int32), simd.reinterpret(b, np.int32)))

    random, out = np.random.default_rng(0), np.empty(16, np.int32)
    x, y = random.integers(-(2**15), 2**15, 32, np.int16), random.integers(0, 256, 32, np.uint8)
    multiply(x, y, out)
    assert_array_equal(out, (x.astype(int) * y).reshape(16, 2).sum(axis=1))


def test_a_scalar_view_is_aligned_zeroed_and_outlives_its_vector_array():
    @kernel
    def allocate_and_fill(value):
        lanes = allocate_lanes((2, 3))
        lanes[1, 2] = fill_lanes(value)
        return view_scalars(lanes)

    views = [allocate_and_fill(float(value)) for value in range(20)]
    for value, view in enumerate(views):
        expected = np.zeros((2, 3, LANE_COUNT))
        expected[1, 2] = value
        assert_array_equal(view, expected)
        assert view.ctypes.data % (8 * LANE_COUNT) == 0
