import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from scipy.linalg import expm

from indexer.geometry import spd
from indexer.geometry.coverages import compute_coverages
from tests import oracle
from tests.geometry.samples import build_batch, compute_stack_mean, read_tudataset, seeds


def generate_stack(seed, count, d=6, spread=1.0):
    noise = np.random.default_rng(seed).normal(scale=spread, size=(count, d * (d + 1) // 2))
    return spd.compute_exponentials(spd.unvectorise(noise))


stacks = st.builds(generate_stack, seeds, st.integers(2, 20), st.integers(1, 7))


def assert_converges(matrices, counts, max_iterations):
    bases = []

    def compute_mean_log(base):
        bases.append(base)
        return spd.sum_log_maps(matrices, counts, base) / counts.sum()

    mean = spd.compute_karcher_mean(compute_mean_log, matrices.shape[-1])
    assert np.linalg.norm(np.average(tangent_space(matrices, mean), axis=0, weights=counts)) < 1e-6
    assert len(bases) <= max_iterations


def test_lift_agrees_with_the_oracle():
    means, tensors = np.random.default_rng(0).normal(size=(4, 5)), generate_stack(0, 4, 5)
    assert_allclose(
        spd.lift_tensors(means, tensors), list(map(oracle.lift_tensor, means, tensors, strict=False))
    )


@given(stacks)
def test_tangent_vectors_agree_with_pyriemann(stack):
    assert_allclose(spd.compute_tangent_vectors(stack, stack[0]), tangent_space(stack, stack[0]), atol=1e-8)


@given(seeds)
def test_exponentials_agree_with_scipy(seed):
    symmetric = spd.unvectorise(np.random.default_rng(seed).normal(size=(3, 21)))
    assert_allclose(spd.compute_exponentials(symmetric), expm(symmetric), atol=1e-9)


@given(stacks)
def test_vectorising_preserves_norms_and_is_invertible(stack):
    assert_allclose(np.linalg.norm(spd.vectorise(stack), axis=1), np.linalg.norm(stack, axis=(1, 2)))
    assert_allclose(spd.unvectorise(spd.vectorise(stack)), stack, atol=1e-12)


@given(stacks)
def test_no_bit_of_a_tangent_vector_depends_on_its_batch(stack):
    unbatched = [spd.compute_tangent_vectors(matrix, stack[0]) for matrix in stack]
    assert_array_equal(spd.compute_tangent_vectors(stack, stack[0]), unbatched)


def test_leading_axes_are_batch_axes():
    stack = generate_stack(0, 6)
    flat = spd.compute_tangent_vectors(stack, stack[0])
    assert_array_equal(
        spd.compute_tangent_vectors(stack.reshape(2, 3, 6, 6), stack[0]), flat.reshape(2, 3, 21)
    )
    assert spd.compute_tangent_vectors(stack[:0], stack[0]).shape == (0, 21)


def test_a_matrix_that_rounding_made_singular_has_a_finite_tangent_vector():
    rounded = spd.lift_tensors(np.full((1, 5), 1e7), 1e-4 * np.eye(5)[None])[0].astype(np.float32)
    assert np.isfinite(spd.compute_tangent_vectors(rounded, np.eye(6))).all()


@given(stacks)
def test_the_karcher_mean_agrees_with_pyriemann(stack):
    counts = np.arange(1, len(stack) + 1)
    expected = mean_riemann(stack, sample_weight=counts, tol=1e-10, maxiter=200)
    assert_allclose(compute_stack_mean(stack, counts), expected, atol=1e-6)


def test_shards_log_sums_add_up():
    stack, counts = generate_stack(1, 12), np.arange(12)
    parts = [spd.sum_log_maps(stack[part], counts[part], stack[0]) for part in np.s_[:5, 5:5, 5:]]
    assert_allclose(sum(parts), spd.sum_log_maps(stack, counts, stack[0]), atol=1e-10)


@given(seeds, st.integers(1, 30))
def test_the_karcher_mean_converges_on_matrices_far_apart(seed, count):
    assert_converges(generate_stack(seed, count, spread=2.5), np.ones(count), 40)


@pytest.mark.parametrize("name", ["MUTAG", "IMDB-BINARY"])
def test_the_karcher_mean_converges_on_lifted_tensors(data, name):
    coverages = compute_coverages(build_batch(read_tudataset(data, name)), (1, 2, 3), 64)
    for rows in coverages.index.T:
        assert_converges(
            spd.lift_tensors(coverages.means, coverages.tensors),
            np.bincount(rows, minlength=len(coverages.means)),
            30,
        )
