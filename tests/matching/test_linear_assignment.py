import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from indexer.kernels import kernel
from indexer.matching.linear_assignment import MAX_COLUMNS, MAX_COST, allocate_workspace, solve_assignment

NO_LIMIT = MAX_COLUMNS * MAX_COST


@st.composite
def cost_matrices(draw):
    """Few distinct costs cause ties, which is where solvers go wrong."""
    column_count = draw(st.integers(0, 40) | st.just(MAX_COLUMNS))
    row_count = max(column_count - draw(st.integers(0, 40)), 0)
    level_count = draw(st.sampled_from([1, 2, 5, 1000, MAX_COST + 1]))
    return np.random.default_rng(draw(st.integers(0, 2**32))).integers(
        level_count, size=(row_count, column_count)
    )


@kernel
def call_solver(workspace, row_count, column_count, limit):
    return solve_assignment(workspace, row_count, column_count, limit)


def solve_with_garbage_padding(costs, limit):
    workspace, random = allocate_workspace(), np.random.default_rng(0)
    for array in workspace:
        array[:] = random.integers(-(2**31), 2**31, array.shape)
    workspace.costs[: len(costs), : costs.shape[1]] = costs
    return call_solver(workspace, *costs.shape, limit), workspace


def compute_optimum(costs):
    return costs[linear_sum_assignment(costs)].sum()


@given(cost_matrices())
def test_the_assignment_is_one_to_one_and_as_cheap_as_scipys(costs):
    row_count, column_count = costs.shape
    total, workspace = solve_with_garbage_padding(costs, NO_LIMIT)
    columns = workspace.column_of_row[:row_count]
    assert total == costs[np.arange(row_count), columns].sum() == compute_optimum(costs)
    assert workspace.row_of_column[columns].tolist() == list(range(row_count))
    assert (workspace.row_of_column[:column_count] == -1).sum() == column_count - row_count


@pytest.mark.parametrize("fraction", [0, 0.7, 0.95, 1])
@given(costs=cost_matrices())
def test_a_total_above_the_limit_gives_a_lower_bound_above_it(costs, fraction):
    optimum = compute_optimum(costs)
    limit = int(fraction * optimum)
    assert min(limit + 1, optimum) <= solve_with_garbage_padding(costs, limit)[0] <= optimum
