"""The linear assignment problem, for kernels that solve many small instances with integer costs.

The method is Jonker and Volgenant's shortest augmenting paths, started from the row minima. Columns are
processed `BLOCK_WIDTH` at a time. To find a minimum and its column in one reduction, each cost is shifted
left and joined with a tag: the column's index, and above it a bit that makes an assigned column lose a tie.
"""

from typing import NamedTuple

import numpy as np

from indexer.geometry.simd import (
    allocate_aligned,
    broadcast,
    load,
    maximum,
    minimum,
    reduce_min,
    reduce_sum,
    store,
    where,
)
from indexer.kernels import Array, inlined_kernel, inner_kernel, int64, kernel

BLOCK_WIDTH = 16
MAX_COLUMNS = 128
MAX_COST = 1 << 20
ROW_STRIDE = MAX_COLUMNS + BLOCK_WIDTH
"""The length of a row of costs. With a power of two, all rows would compete for a few cache sets."""

_TAG_BITS = 8
_ASSIGNED = MAX_COLUMNS
_EXCLUDED = (1 << 31) - 1  # the tag of a padding column, or of one that the path search has reached


class Workspace(NamedTuple):
    """The solver's int32 arrays, for any number of problems in turn."""

    costs: Array
    """The input, shape (`MAX_COLUMNS`, `ROW_STRIDE`), with values from 0 to `MAX_COST`."""
    column_of_row: Array
    """The output."""
    row_of_column: Array
    """The output, with -1 for an unassigned column."""
    row_minima: Array
    column_potentials: Array
    column_tags: Array
    search_tags: Array
    path_costs: Array
    previous_rows: Array


@kernel
def allocate_workspace() -> Workspace:
    rows = allocate_aligned(int64((8 + MAX_COLUMNS) * ROW_STRIDE)).reshape(-1, ROW_STRIDE)
    return Workspace(rows[8:], rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])


@inner_kernel
def solve_assignment(workspace: Workspace, row_count: int, column_count: int, limit: int) -> int:
    """Assign each of the first `row_count` rows its own column, and return the minimum total cost.

    `row_count` is at most `column_count`. Once the total is known to exceed `limit`, the result is a lower
    bound above `limit`, and the assignment is incomplete.
    """
    total = _assign_row_minima(workspace, row_count, column_count)  # the dual objective: a lower bound
    if total > limit:
        return total
    if limit < row_count * MAX_COST:
        bound = total + _bound_reduced_costs(workspace, row_count, column_count)
        if bound > limit:
            return bound
    for row in range(row_count):
        if total <= limit and workspace.column_of_row[row] < 0:
            total += _augment_path(workspace, row, column_count)
    return total


@inlined_kernel
def _assign_row_minima(workspace: Workspace, row_count: int, column_count: int) -> int:
    """Assign each row to a cheapest column if one is free. Return the sum of the row minima."""
    tags, total = workspace.column_tags, 0
    for column in range((column_count + BLOCK_WIDTH - 1) & -BLOCK_WIDTH):
        tags[column] = column if column < column_count else _EXCLUDED
        workspace.row_of_column[column], workspace.column_potentials[column] = -1, 0
    for row in range(row_count):
        keys = broadcast(np.int32(_EXCLUDED), BLOCK_WIDTH)
        for start in range(0, column_count, BLOCK_WIDTH):
            block_tags = load(tags, start, BLOCK_WIDTH)
            costs = load(workspace.costs, row * ROW_STRIDE + start, BLOCK_WIDTH)
            keys = minimum(keys, maximum(costs << _TAG_BITS | block_tags, block_tags))
        key = reduce_min(keys)
        column = key & (MAX_COLUMNS - 1)
        workspace.column_of_row[row], workspace.row_minima[row] = -1, key >> _TAG_BITS
        total += key >> _TAG_BITS
        if not key & _ASSIGNED:
            workspace.column_of_row[row], workspace.row_of_column[column] = column, row
            _mark_assigned(tags, column)
    return total


@inlined_kernel
def _mark_assigned(tags: Array, column: int) -> None:
    """Write the whole block, as a vector load stalls after a narrower store."""
    block_tags = load(tags, column & -BLOCK_WIDTH, BLOCK_WIDTH)
    store(tags, column & -BLOCK_WIDTH, where(block_tags == column, column | _ASSIGNED, block_tags))


@inlined_kernel
def _bound_reduced_costs(workspace: Workspace, row_count: int, column_count: int) -> int:
    """Return the sum of the `row_count` least column minima, after subtracting each row's minimum."""
    negated_keys, total = workspace.path_costs, 0
    for start in range(0, column_count, BLOCK_WIDTH):
        minima, tags = (
            broadcast(np.int32(MAX_COST), BLOCK_WIDTH),
            load(workspace.column_tags, start, BLOCK_WIDTH),
        )
        for row in range(row_count):
            costs = load(workspace.costs, row * ROW_STRIDE + start, BLOCK_WIDTH)
            minima = minimum(minima, costs - workspace.row_minima[row])
        total += reduce_sum(where(tags == _EXCLUDED, 0, minima))
        store(negated_keys, start, where(tags == _EXCLUDED, 0, 0 - (minima << _TAG_BITS | tags)))
    last_key = -_EXCLUDED
    for _ in range(column_count - row_count):  # leave out the largest, in descending order
        keys = broadcast(np.int32(0), BLOCK_WIDTH)
        for start in range(0, column_count, BLOCK_WIDTH):
            block_keys = load(negated_keys, start, BLOCK_WIDTH)
            keys = minimum(keys, where(block_keys > last_key, block_keys, 0))
        last_key = reduce_min(keys)
        total -= -last_key >> _TAG_BITS
    return total


@inlined_kernel
def _augment_path(workspace: Workspace, free_row: int, column_count: int) -> int:
    """Assign `free_row` along the cheapest alternating path, and return that path's reduced cost."""
    costs, potentials, tags = workspace.costs, workspace.column_potentials, workspace.search_tags
    path_costs, previous_rows = workspace.path_costs, workspace.previous_rows
    column_of_row, row_of_column = workspace.column_of_row, workspace.row_of_column
    for start in range(0, column_count, BLOCK_WIDTH):
        store(tags, start, load(workspace.column_tags, start, BLOCK_WIDTH))
        store(path_costs, start, broadcast(np.int32(_EXCLUDED), BLOCK_WIDTH))
    row, offset, key = free_row, -workspace.row_minima[free_row], _EXCLUDED
    while True:
        keys, reached_tag = broadcast(np.int32(_EXCLUDED), BLOCK_WIDTH), key & (2 * MAX_COLUMNS - 1)
        for start in range(0, column_count, BLOCK_WIDTH):
            block_tags, old_costs = load(tags, start, BLOCK_WIDTH), load(path_costs, start, BLOCK_WIDTH)
            block_tags = where(block_tags == (reached_tag if row != free_row else -1), _EXCLUDED, block_tags)
            new_costs = load(costs, row * ROW_STRIDE + start, BLOCK_WIDTH) - load(
                potentials, start, BLOCK_WIDTH
            )
            new_costs = minimum(new_costs + offset, old_costs)
            store(
                previous_rows,
                start,
                where(new_costs < old_costs, row, load(previous_rows, start, BLOCK_WIDTH)),
            )
            store(path_costs, start, new_costs)
            store(tags, start, block_tags)
            keys = minimum(keys, maximum(new_costs << _TAG_BITS | block_tags, block_tags))
        key = reduce_min(keys)
        column, length = key & (MAX_COLUMNS - 1), key >> _TAG_BITS
        if not key & _ASSIGNED:
            break
        row = row_of_column[column]
        offset = length - costs[np.uint32(row), column] + potentials[column]  # an assigned pair's slack is 0
    for start in range(0, column_count, BLOCK_WIDTH):
        slack = where(
            load(tags, start, BLOCK_WIDTH) == _EXCLUDED, length - load(path_costs, start, BLOCK_WIDTH), 0
        )
        store(potentials, start, load(potentials, start, BLOCK_WIDTH) - slack)
    _mark_assigned(workspace.column_tags, column)
    while column >= 0:
        row = row_of_column[column] = previous_rows[column]
        column_of_row[row], column = column, column_of_row[row]
    return int(length)
