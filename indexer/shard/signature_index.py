"""An inverted file of signatures, at one byte for each number, that finds the rows nearest to a query.

Each segment clusters its signatures into cells. A search ranks the cells of all segments together, and scans
the nearest up to a budget of rows that grows with the square root of the collection. It raises the
budget if near rows still turn up in the last cells.
"""

import math
from collections.abc import Sequence

import numpy as np

from indexer.embedding.kmeans import find_nearest_centroids, refine_centroids
from indexer.geometry.simd import (
    CACHE_LINE_BYTES,
    broadcast,
    convert,
    load,
    multiply_pairs,
    prefetch,
    reduce_sum,
    reinterpret,
)
from indexer.kernels import Array, called_kernel, compute_offsets, inlined_kernel, kernel
from indexer.shard.shortlist import (
    ROW_BITS,
    ROW_MASK,
    FilteredIndex,
    get_estimates,
    pack_entry,
    pack_positions,
    select_nearest,
    split_positions,
)

MAX_EXHAUSTIVE_ROWS = 20_000
"""Up to this many signatures, reading them all costs little beside the rest of a query."""
MIN_SCANNED_ROWS = 1_024
"""For each segment. A small segment has wide cells, whose centroids alone would rank them too low."""

_MAX_LATE_FRACTION = 0.05  # of the best rows: if more lie in the farther half of the cells, scan more
_BUDGET_GROWTH = 3
_TRAINING_ROWS_PER_CELL = 24
_LLOYD_ITERATIONS = 5
_MAX_CODE = 127
_MAX_QUERY_CODE = 2_000  # keeps a squared distance within 32 bits
_CODES_PER_LOAD, _SUM_WIDTH = 32, 16
_PREFETCH_RANGES, _PREFETCH_ROWS = 4, 16
_MAX_DIRECT_FRACTION = 1 / 8  # of a segment's rows: if fewer are selected, reading only those is faster


def build_signature_index(signatures: Array, canonical_hashes: Array) -> dict[str, Array]:
    """Cluster the signatures into cells, and quantise them in the order of their cells.

    Their length is a multiple of 32. The sorted `canonical_hashes` find a query's copies.
    """
    row_count = len(signatures)
    cell_count = int(math.sqrt(row_count)) if row_count > MIN_SCANNED_ROWS else 1
    centroids = _fit_centroids(signatures, cell_count)
    cells = find_nearest_centroids(signatures, centroids)
    rows, rows_by_hash = cells.argsort(kind="stable"), canonical_hashes.argsort(kind="stable")
    code_indices = np.empty(row_count, np.int32)
    code_indices[rows] = np.arange(row_count)
    low, high = signatures.min(axis=0), signatures.max(axis=0)
    centre, step = (low + high) / 2, max((high - low).max() / (2 * _MAX_CODE), 1e-6)
    return {
        "quantiser": np.append(centre, step).astype(np.float32),
        "centroid_codes": np.rint((centroids - centre) / step).astype(np.int8),
        "cell_offsets": compute_offsets(np.bincount(cells, minlength=cell_count)),
        "codes": np.rint((signatures - centre) / step).astype(np.int8)[rows],
        "rows": rows.astype(np.int32),
        "code_indices": code_indices,
        "sorted_hashes": canonical_hashes[rows_by_hash],
        "rows_by_hash": rows_by_hash.astype(np.int32),
    }


def search_signature_indexes(indexes: Sequence[FilteredIndex], signature: Array, size: int) -> Array:
    """Return a shortlist of about the `size` nearest selected rows, estimated by signature distance."""
    selected_count = sum(index.selected_count for index in indexes)
    budget = first_budget = _compute_budget(size, selected_count)
    while selected_count > max(2 * budget, MAX_EXHAUSTIVE_ROWS):
        scans = _scan_ranges(indexes, signature, _select_cells(indexes, signature, budget))
        if sum(map(len, scans)) >= first_budget / 2:  # or else a filter has emptied the cells near the query
            shortlist = select_nearest(np.concatenate(scans), size)
            best = shortlist[: max(size // 8, 30)]
            late_count = sum(np.count_nonzero(entries[len(entries) // 2 :] <= best[-1]) for entries in scans)
            if late_count <= _MAX_LATE_FRACTION * len(best) or budget >= _BUDGET_GROWTH**2 * first_budget:
                return shortlist
        budget *= _BUDGET_GROWTH
    scans = _scan_ranges(indexes, signature, list(map(_list_selected_ranges, indexes)))
    return select_nearest(np.concatenate(scans), size)


def probe_signature_indexes(indexes: Sequence[FilteredIndex], signature: Array, size: int) -> Array:
    """Return a shortlist from the few nearest cells only, which is faster and misses more near rows."""
    budget = _compute_budget(size, sum(index.selected_count for index in indexes)) / 2
    return select_nearest(
        np.concatenate(_scan_ranges(indexes, signature, _select_cells(indexes, signature, budget))), size
    )


def estimate_signature_distances(
    indexes: Sequence[FilteredIndex], signature: Array, positions: Array
) -> Array:
    """Return the quantised signature distance of each position, which must be selected."""
    distances = np.empty(len(positions), np.float32)
    for source, indices, rows in split_positions(positions):
        [entries] = _scan_ranges([indexes[source]], signature, [_list_row_ranges(indexes[source], rows)])
        distances[indices] = get_estimates(entries)
    return distances


def find_copies(indexes: Sequence[FilteredIndex], canonical_hash: int) -> Array:
    """Return the positions of the selected rows that have a canonical hash."""
    positions = [np.empty(0, np.int64)]
    for source, (arrays, mask, _) in enumerate(indexes):
        hashes = arrays["sorted_hashes"]
        if (start := hashes.searchsorted(canonical_hash)) < len(hashes) and hashes[start] == canonical_hash:
            rows = arrays["rows_by_hash"][start : hashes.searchsorted(canonical_hash, "right")]
            positions.append(pack_positions(source, rows[mask[rows]]))
    return np.concatenate(positions)


@kernel(fastmath={"reassoc", "contract"})
def compute_signature_distances(signature: Array, signatures: Array, rows: Array) -> Array:
    distances = np.empty(len(rows))
    for i in range(len(rows)):
        total, other = np.float32(0), signatures[rows[i]]
        for axis in range(len(signature)):
            total += (signature[axis] - other[axis]) ** 2
        distances[i] = math.sqrt(total)
    return distances


def _fit_centroids(signatures: Array, cell_count: int) -> Array:
    """Run k-means on a sample."""
    sample_size = min(len(signatures), _TRAINING_ROWS_PER_CELL * cell_count)
    sample = signatures[np.random.default_rng(0).choice(len(signatures), sample_size, replace=False)]
    return refine_centroids(sample, sample[:cell_count], _LLOYD_ITERATIONS if cell_count > 1 else 0)


def _compute_budget(size: int, selected_count: int) -> float:
    return 6 * size + 13 * math.sqrt(selected_count)


def _select_cells(indexes: Sequence[FilteredIndex], signature: Array, budget: float) -> list[Array]:
    """Return each segment's ranges of codes: the nearest cells, which hold about `budget` selected rows."""
    rankings = []
    for arrays, mask, selected_count in indexes:
        quantiser, codes, offsets = arrays["quantiser"], arrays["centroid_codes"], arrays["cell_offsets"]
        rankings.append(_measure_cells(signature, quantiser, codes, offsets, selected_count / len(mask)))
        rankings[-1].sort()
    all_cells = np.sort(np.concatenate(rankings))
    last_cell = all_cells[:-1][: (all_cells & ROW_MASK).cumsum().searchsorted(budget)].max(initial=0)
    return [
        _list_cell_ranges(ranking, index.arrays["cell_offsets"], last_cell)
        for index, ranking in zip(indexes, rankings, strict=True)
    ]


def _list_selected_ranges(index: FilteredIndex) -> Array:
    if index.selected_count > _MAX_DIRECT_FRACTION * len(index.mask):
        return np.array([[0], [len(index.mask)]])
    return _list_row_ranges(index, index.mask.nonzero()[0])


def _list_row_ranges(index: FilteredIndex, rows: Array) -> Array:
    return np.add.outer(np.arange(2), index.arrays["code_indices"][rows])


def _scan_ranges(indexes: Sequence[FilteredIndex], signature: Array, ranges: Sequence[Array]) -> list[Array]:
    """Return each segment's entries for the selected rows in its ranges: starts and stops, shape (2, n)."""
    entries = []
    for source, ((arrays, mask, _), (starts, stops)) in enumerate(zip(indexes, ranges, strict=True)):
        codes = arrays.get_ranges("codes", starts, stops)
        entries.append(
            _scan_codes(signature, arrays["quantiser"], codes, arrays["rows"], mask, starts, stops, source)
        )
    return entries


@kernel
def _measure_cells(
    signature: Array, quantiser: Array, centroid_codes: Array, offsets: Array, selected_fraction: float
) -> Array:
    """Return an entry for each cell, with the cell as the source and its expected row count as the row."""
    code, excess = _quantise(signature, quantiser)
    entries = np.empty(len(centroid_codes), np.int64)
    for cell in range(len(entries)):
        row_count = min(math.ceil(selected_fraction * (offsets[cell + 1] - offsets[cell])), ROW_MASK)
        entries[cell] = pack_entry(
            quantiser[-1] * _compute_code_distance(code, excess, centroid_codes, cell), cell, row_count
        )
    return entries


@kernel
def _list_cell_ranges(ranking: Array, offsets: Array, last_cell: int) -> Array:
    """Return the ranges of a segment's sorted cells, up to `last_cell` and to `MIN_SCANNED_ROWS`."""
    count = row_count = 0
    while count < len(ranking) and (ranking[count] <= last_cell or row_count < MIN_SCANNED_ROWS):
        count, row_count = count + 1, row_count + (ranking[count] & ROW_MASK)
    ranges = np.empty((2, count), np.int64)
    for i in range(count):
        cell = np.uint32(ranking[i]) >> ROW_BITS
        ranges[0, i], ranges[1, i] = offsets[cell], offsets[cell + 1]
    return ranges


@kernel
def _scan_codes(
    signature: Array,
    quantiser: Array,
    codes: Array,
    rows: Array,
    mask: Array,
    starts: Array,
    stops: Array,
    source: int,
) -> Array:
    (code, excess), count = _quantise(signature, quantiser), 0
    for i in range(len(starts)):
        count += stops[i] - starts[i]
    entries, count = np.empty(count, np.int64), 0
    for i in range(len(starts)):
        upcoming = starts[min(i + _PREFETCH_RANGES, len(starts) - 1)]
        prefetch(rows, upcoming)
        for start in range(0, len(code), CACHE_LINE_BYTES):
            prefetch(codes, upcoming * len(code) + start)
        for index in range(starts[i], stops[i]):
            prefetch(codes, min(index + _PREFETCH_ROWS, stops[i] - 1) * len(code))
            row = rows[np.uint64(index)]
            if mask[np.uint32(row)]:
                entries[count] = pack_entry(
                    quantiser[-1] * _compute_code_distance(code, excess, codes, index), source, row
                )
                count += 1
    return entries[:count]


@called_kernel
def _quantise(signature: Array, quantiser: Array) -> tuple[Array, np.float32]:
    """Return a query's code, and about how much clipping it takes from each squared distance."""
    code, excess = np.empty(len(signature), np.int16), 0.0
    for axis in range(len(code)):
        steps = np.rint(np.float64(signature[axis] - quantiser[axis]) / quantiser[-1])
        code[axis] = clipped = min(max(steps, -_MAX_QUERY_CODE), _MAX_QUERY_CODE)
        excess += steps * steps - clipped * clipped
    return code, np.float32(excess)


@inlined_kernel
def _compute_code_distance(code: Array, excess: np.float32, codes: Array, index: int) -> np.float32:
    squares, offset = broadcast(np.int32(0), _SUM_WIDTH), index * len(code)
    for start in range(0, len(code), _CODES_PER_LOAD):
        other = convert(load(codes, offset + start, _CODES_PER_LOAD), np.int16)
        differences = reinterpret(load(code, start, _CODES_PER_LOAD) - other, np.int32)
        squares += multiply_pairs(differences, differences)
    return np.float32(math.sqrt(np.float32(reduce_sum(squares)) + excess))
