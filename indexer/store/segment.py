"""How rows are laid out in files.

A *segment* is an immutable run of rows with its search structures. It consists of *blocks*, each with one
Parquet file of graphs and everything computed from them. A block's public columns are also split into small
*stripes*, which are the files of the Delta table. A delete or a metadata update rewrites only a stripe.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np

from indexer.kernels import Array, compute_offsets
from indexer.lazy import lazy_property
from indexer.store.files import StoredFile

MAX_SEGMENT_ROWS = 1 << 18
MAX_SEGMENT_BYTES = 1 << 29  # a segment's columns must fit in memory, and in Arrow's 32-bit offsets


class Stripe(NamedTuple):
    """The public columns of consecutive rows of a block. The file holds only the live ones, in order."""

    file: StoredFile | None
    row_count: int
    """Deleted rows included."""
    deleted_bits: int = 0
    is_updated: bool = False
    """Whether its metadata has changed since the segment's search structures were built."""

    @property
    def live_count(self) -> int:
        return self.row_count - self.deleted_bits.bit_count()

    @property
    def live_mask(self) -> Array:
        bits = np.frombuffer(self.deleted_bits.to_bytes((self.row_count + 7) // 8, "little"), np.uint8)
        return np.unpackbits(~bits, count=self.row_count, bitorder="little").view(np.bool_)

    def to_json(self) -> list[Any]:
        return [self.file and list(self.file), self.row_count, f"{self.deleted_bits:x}", self.is_updated]

    @classmethod
    def from_json(cls, record: list[Any]) -> Self:
        file, row_count, deleted_bits, is_updated = record
        return cls(file and StoredFile(*file), row_count, int(deleted_bits, 16), is_updated)


class Block(NamedTuple):
    file: StoredFile
    stripes: tuple[Stripe, ...]

    @property
    def row_count(self) -> int:
        return sum(stripe.row_count for stripe in self.stripes)

    @property
    def live_count(self) -> int:
        return sum(stripe.live_count for stripe in self.stripes)

    @property
    def live_mask(self) -> Array:
        return np.concatenate([stripe.live_mask for stripe in self.stripes])

    def to_json(self) -> list[Any]:
        return [list(self.file), [stripe.to_json() for stripe in self.stripes]]

    @classmethod
    def from_json(cls, record: list[Any]) -> Self:
        return cls(StoredFile(*record[0]), tuple(map(Stripe.from_json, record[1])))


@dataclass(frozen=True, eq=False)
class Segment:
    """A segment in one version. Its name, rows and structures are fixed; only its stripes change."""

    name: str
    blocks: tuple[Block, ...]
    structure_files: Mapping[str, StoredFile] = field(default_factory=dict)
    stale_since: float | None = None
    """When its immutable files first held a deleted graph or replaced metadata, in Unix seconds."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.blocks, self.structure_files, self.stale_since)

    @lazy_property
    def stripes(self) -> tuple[Stripe, ...]:
        return tuple(chain.from_iterable(block.stripes for block in self.blocks))

    @lazy_property
    def stripe_offsets(self) -> Array:
        return compute_offsets([stripe.row_count for stripe in self.stripes])

    @lazy_property
    def block_offsets(self) -> Array:
        return self.stripe_offsets[self._first_stripe_indices]

    @lazy_property
    def _first_stripe_indices(self) -> list[int]:
        return [0, *accumulate(len(block.stripes) for block in self.blocks)]

    @property
    def row_count(self) -> int:
        return int(self.stripe_offsets[-1])

    @lazy_property
    def live_count(self) -> int:
        return self.row_count - sum(stripe.deleted_bits.bit_count() for stripe in self.stripes)

    @lazy_property
    def updated_stripe_count(self) -> int:
        return sum(stripe.is_updated for stripe in self.stripes)

    @lazy_property
    def live_mask(self) -> Array:
        mask = np.ones(self.row_count, np.bool_)
        for stripe, start in zip(self.stripes, self.stripe_offsets.tolist(), strict=False):
            if stripe.deleted_bits:
                mask[start : start + stripe.row_count] = stripe.live_mask
        return mask

    @lazy_property
    def block_bytes(self) -> int:
        return sum(block.file.size for block in self.blocks)

    @property
    def fill_ratio(self) -> float:
        """The fraction of a full segment that its live rows take."""
        return compute_fill_ratio(self.live_count, self.block_bytes * self.live_count / self.row_count)

    def list_files(self) -> set[StoredFile]:
        stripe_files = (stripe.file for stripe in self.stripes if stripe.file)
        return {*(block.file for block in self.blocks), *stripe_files, *self.structure_files.values()}

    def replace_stripes(self, stripes_by_index: Mapping[int, Stripe], stale_since: float | None) -> Self:
        blocks, stripes, live_count = list(self.blocks), list(self.stripes), self.live_count
        updated_count = self.updated_stripe_count
        for index, stripe in stripes_by_index.items():
            live_count += stripe.live_count - stripes[index].live_count
            updated_count += stripe.is_updated - stripes[index].is_updated
            stripes[index] = stripe
        starts = self._first_stripe_indices
        for number in {bisect_right(starts, index) - 1 for index in stripes_by_index}:
            blocks[number] = Block(blocks[number].file, tuple(stripes[starts[number] : starts[number + 1]]))
        new = replace(self, blocks=tuple(blocks), stale_since=stale_since)
        # A one-row change must not cost a pass over every stripe.
        vars(new).update(
            stripes=tuple(stripes),
            live_count=live_count,
            updated_stripe_count=updated_count,
            stripe_offsets=self.stripe_offsets,
            _first_stripe_indices=starts,
            block_bytes=self.block_bytes,
        )
        if "live_mask" in vars(self):
            mask = vars(new)["live_mask"] = self.live_mask.copy()
            for index, stripe in stripes_by_index.items():
                mask[self.stripe_offsets[index] : self.stripe_offsets[index + 1]] = stripe.live_mask
        return new

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "blocks": [block.to_json() for block in self.blocks],
            "structure_files": {name: list(file) for name, file in self.structure_files.items()},
            "stale_since": self.stale_since,
        }

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        files = {name: StoredFile(*file) for name, file in record["structure_files"].items()}
        return cls(
            record["name"], tuple(map(Block.from_json, record["blocks"])), files, record["stale_since"]
        )


def compute_fill_ratio(row_count: int, size: float) -> float:
    """Return the fraction of a full segment that `row_count` rows in `size` bytes of block files take."""
    return max(row_count / MAX_SEGMENT_ROWS, size / MAX_SEGMENT_BYTES)


def split_into_segments(blocks: Sequence[Block]) -> list[tuple[Block, ...]]:
    """Split blocks, in order, into the fewest runs of about equal size that each fit in a segment."""
    ends = np.cumsum([compute_fill_ratio(block.row_count, block.file.size) for block in blocks])
    if not len(ends):
        return []
    segment_count = int(np.ceil(ends[-1]))
    cuts = ends.searchsorted(ends[-1] * np.arange(1, segment_count) / segment_count, "right").tolist()
    runs = (tuple(blocks[start:stop]) for start, stop in zip([0, *cuts], [*cuts, None], strict=True))
    return [run for run in runs if run]


def group_rows(offsets: Array, rows: Array) -> Iterator[tuple[int, slice]]:
    """Yield each stripe or block that holds some of the sorted `rows`, with its slice of them."""
    bounds = rows.searchsorted(offsets)
    for index in np.flatnonzero(bounds[1:] > bounds[:-1]).tolist():
        yield index, slice(bounds[index], bounds[index + 1])
