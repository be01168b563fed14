"""The assignment distance: the cheapest one-to-one matching of two graphs' node vectors.

A matched pair costs its Euclidean distance, up to `MAX_PAIR_COST`, plus `COLOUR_PENALTY` for each depth at
which its Weisfeiler-Lehman colours differ. An unmatched node costs 1 + s³, where s is the unmatched fraction
of the larger graph: at a flat 1, any huge graph would be nearer than a poor match of the right size. The
total is divided by the larger size. Costs are multiples of `1 / _COST_SCALE`, so sums are exact in any order.

A graph of more than `MAX_NODE_RECORDS` nodes has that many records, each representing an equal fraction of
its nodes. The smaller graph of the pair is then subsampled evenly, until each record represents as many.
"""

import numpy as np

from indexer.geometry.simd import (
    allocate_aligned,
    broadcast,
    convert,
    load,
    minimum,
    multiply_pairs,
    prefetch,
    reduce_min,
    reduce_sum,
    reinterpret,
    sqrt,
    store,
    where,
)
from indexer.graph.batch import Ragged
from indexer.kernels import Array, inlined_kernel, inner_kernel, insert_sorted, int64, kernel
from indexer.matching.linear_assignment import (
    BLOCK_WIDTH,
    MAX_COLUMNS,
    MAX_COST,
    ROW_STRIDE,
    Workspace,
    allocate_workspace,
    solve_assignment,
)

VECTOR_DIMENSION = 48
COLOUR_DEPTH = 4
NODE_RECORD = np.dtype([("vector", "u1", VECTOR_DIMENSION), ("colours", "<u8"), ("nodes", "<u4")])
"""One node: its quantised vector, 16 bits of each colour, and its graph's size."""
QUANTISATION_SCALE, QUANTISATION_ZERO = 40, 128
MAX_NODE_RECORDS = MAX_COLUMNS

MAX_PAIR_COST = 2.0
COLOUR_PENALTY = 0.02

_COST_SCALE = 4_000
_ROUNDING_MARGIN = 0.5  # in integer costs: keeps a tie with the limit from being lost to rounding
_PREFETCH_DISTANCE = 2  # rows

# The query is transposed into blocks of `BLOCK_WIDTH` nodes. A block has one vector for each of these fields:
# the pairs of coordinates as int16, the squared norm, and the colours.
_PAIR_COUNT, _PAIRS_PER_LOAD = VECTOR_DIMENSION // 2, BLOCK_WIDTH // 2
_NORM_FIELD, _COLOUR_FIELD = _PAIR_COUNT, _PAIR_COUNT + 1
_FIELD_COUNT = _COLOUR_FIELD + COLOUR_DEPTH


def compute_assignment_distances(
    query: Array,
    stored: Ragged,
    rows: Array,
    k: int = 0,
    cutoff: float = np.inf,
    base_costs: Array | None = None,
) -> Array:
    """Return the distance from one graph's records to those of each stored graph in `rows`.

    `base_costs` has a float64 for each row, which is added to its distance. A sum strictly above `cutoff`, or
    above the k-th least where k > 0, may be returned as infinity. Putting near rows first saves work.
    """
    distances = np.zeros(len(rows)) if base_costs is None else np.array(base_costs, np.float64)
    _add_distances(query, stored.offsets, stored.values, rows, int(k), float(cutoff), distances)
    return distances


@kernel(inline="always")
def get_sample_index(position: int, sample_size: int, count: int) -> int:
    """Return item `position` of `sample_size` indices spread evenly over `count`."""
    return position if sample_size == count else (2 * position + 1) * count // (2 * sample_size)


@inlined_kernel
def prefetch_records(offsets: Array, records: Array, rows: Array, position: int) -> None:
    """Start loading the records that a loop over `rows`, now at `position`, will read soon."""
    upcoming = rows[min(position + _PREFETCH_DISTANCE, len(rows) - 1)]
    prefetch(offsets, rows[min(position + 2 * _PREFETCH_DISTANCE, len(rows) - 1)])
    for record in range(offsets[upcoming], offsets[upcoming + 1]):
        prefetch(records, record)


@kernel
def _add_distances(
    query: Array, offsets: Array, records: Array, rows: Array, k: int, cutoff: float, distances: Array
) -> None:
    smallest, workspace = np.full(min(k, len(rows)), cutoff), allocate_workspace()
    transposed_costs = allocate_workspace().costs
    blocks = allocate_aligned(int64(MAX_NODE_RECORDS * _FIELD_COUNT))
    fields, packed_count = allocate_aligned(int64(_FIELD_COUNT)), 0
    for i in range(len(rows)):
        limit = smallest[-1] if len(smallest) else cutoff
        if distances[i] > limit:
            distances[i] = np.inf
            continue
        prefetch_records(offsets, records, rows, i)
        stored = records[offsets[rows[i]] : offsets[rows[i] + 1]]
        if not len(query) or not len(stored):
            distances[i] += 2.0 if len(query) or len(stored) else 0.0
            insert_sorted(smallest, distances[i])
            continue
        query_size, stored_size = query[0].nodes, stored[0].nodes
        is_query_smaller = query_size < stored_size
        fraction = min(query_size, stored_size) / max(query_size, stored_size)
        column_count = len(stored) if is_query_smaller else len(query)
        row_count = max(1, round(fraction * column_count))
        unmatched_cost, unit = (1 - fraction) + (1 - fraction) ** 4, fraction / (row_count * _COST_SCALE)
        budget = min(
            (limit - distances[i] - unmatched_cost) / unit + _ROUNDING_MARGIN, MAX_COLUMNS * MAX_COST
        )
        total = MAX_COLUMNS * MAX_COST
        if budget >= 0:
            query_count = row_count if is_query_smaller else column_count
            if packed_count != query_count:
                packed_count = query_count
                _pack_query(query, query_count, blocks, fields)
            if is_query_smaller:
                total = _match_smaller_query(
                    blocks, row_count, stored, fields, transposed_costs, workspace, int(budget)
                )
            else:
                total = _match_larger_query(
                    blocks, column_count, stored, row_count, fields, workspace, int(budget)
                )
        distances[i] += unmatched_cost + unit * total if total <= budget else np.inf
        insert_sorted(smallest, distances[i])


@inner_kernel
def _match_larger_query(
    blocks: Array,
    query_count: int,
    stored: Array,
    row_count: int,
    fields: Array,
    workspace: Workspace,
    limit: int,
) -> int:
    """Return the cost of matching `row_count` stored records, or a lower bound above `limit`."""
    bound = 0
    for row in range(row_count):
        _unpack_record(stored, get_sample_index(row, row_count, len(stored)), fields)
        bound += _fill_costs(blocks, query_count, fields, workspace.costs, row)
        if bound > limit:
            return bound
    return solve_assignment(workspace, row_count, query_count, limit)


@inner_kernel
def _match_smaller_query(
    blocks: Array,
    query_count: int,
    stored: Array,
    fields: Array,
    transposed_costs: Array,
    workspace: Workspace,
    limit: int,
) -> int:
    """Return the cost of matching `query_count` query records, or a lower bound above `limit`."""
    # Capping each stored record's least cost bounds what the unmatched records can take from the sum.
    cap = 2 * limit // query_count + 1
    bound = (query_count - len(stored)) * cap
    for column in range(len(stored)):
        _unpack_record(stored, column, fields)
        bound += min(_fill_costs(blocks, query_count, fields, transposed_costs, column), cap)
        if bound > limit:
            return bound
    for row in range(query_count):
        for column in range(len(stored)):
            workspace.costs[row, column] = transposed_costs[column, row]
    return solve_assignment(workspace, query_count, len(stored), limit)


@inner_kernel
def _pack_query(query: Array, sample_size: int, blocks: Array, fields: Array) -> None:
    """Transpose an even sample of the query's records into `blocks`, padded with copies of the last."""
    for node in range((sample_size + BLOCK_WIDTH - 1) & -BLOCK_WIDTH):
        _unpack_record(query, get_sample_index(min(node, sample_size - 1), sample_size, len(query)), fields)
        lane = node % BLOCK_WIDTH
        for field in range(_FIELD_COUNT):
            blocks[(node - lane) * _FIELD_COUNT + field * BLOCK_WIDTH + lane] = fields[field]


@inlined_kernel
def _unpack_record(records: Array, index: int, fields: Array) -> None:
    record, squares = records[np.uint64(index)], broadcast(np.int32(0), _PAIRS_PER_LOAD)
    for start in range(0, VECTOR_DIMENSION, BLOCK_WIDTH):
        pairs = reinterpret(convert(load(record.vector, start, BLOCK_WIDTH), np.int16), np.int32)
        store(fields, start // 2, pairs)
        squares += multiply_pairs(pairs, pairs)
    fields[_NORM_FIELD] = reduce_sum(squares)
    for depth in range(COLOUR_DEPTH):
        fields[_COLOUR_FIELD + depth] = np.uint16(record.colours >> np.uint64(16 * depth))


@inlined_kernel
def _fill_costs(blocks: Array, query_count: int, fields: Array, costs: Array, row: int) -> int:
    """Write the cost of matching one unpacked record with each query record. Return the minimum."""
    minima = broadcast(np.int32(MAX_COST), BLOCK_WIDTH)
    for start in range(0, query_count, BLOCK_WIDTH):
        block, products = start * _FIELD_COUNT, broadcast(np.int32(0), BLOCK_WIDTH)
        for pair in range(_PAIR_COUNT):
            products += multiply_pairs(load(blocks, block + pair * BLOCK_WIDTH, BLOCK_WIDTH), fields[pair])
        squares = (
            load(blocks, block + _NORM_FIELD * BLOCK_WIDTH, BLOCK_WIDTH) + fields[_NORM_FIELD] - 2 * products
        )
        distances = sqrt(convert(squares, np.float32)) * (_COST_SCALE / QUANTISATION_SCALE)
        block_costs = convert(minimum(distances, MAX_PAIR_COST * _COST_SCALE), np.int32)
        for field in range(_COLOUR_FIELD, _FIELD_COUNT):
            differs = load(blocks, block + field * BLOCK_WIDTH, BLOCK_WIDTH) != fields[field]
            block_costs = where(differs, block_costs + COLOUR_PENALTY * _COST_SCALE, block_costs)
        store(costs, row * ROW_STRIDE + start, block_costs)
        minima = minimum(minima, block_costs)
    return int(reduce_min(minima))
