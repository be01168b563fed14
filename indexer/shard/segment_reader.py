"""The immutable contents of a segment, each part loaded when a query first needs it."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache, partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import Damaged
from indexer.geometry.coverages import Coverages
from indexer.graph.batch import Batch, Ragged
from indexer.kernels import Array
from indexer.lazy import lazy_property
from indexer.shard import structures
from indexer.shard.structures import PUBLIC_STRUCTURE_NAME, Structure
from indexer.store.array_files import Arrays, MappedArrays
from indexer.store.files import StoredFile, read_parquet
from indexer.store.ids import hash_ids
from indexer.store.location import Location, MissingFile
from indexer.store.manifest import Manifest, load_manifest
from indexer.store.segment import Segment

_logger = logging.getLogger(__name__)


class SegmentReader:
    """All of a segment's rows, deleted ones included, so that one reader serves every version."""

    def __init__(self, location: Location, segment: Segment, manifest_key: int) -> None:
        self.location, self.row_count = location, segment.row_count
        self._segment, self._manifest_key = segment, manifest_key
        self._arrays: dict[str, Arrays | None] = {}
        self._computed: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self.read_stripe = lru_cache(2 * len(segment.stripes) + 16)(partial(_read_stripe, location))

    @property
    def manifest(self) -> Manifest:
        return load_manifest(self.location, self._manifest_key)

    def get_arrays(self, structure: Structure) -> Arrays:
        """Return a structure from its file or, if that is absent or damaged, built from Parquet."""
        if (arrays := self._arrays.get(structure.name)) is None or arrays.is_damaged or arrays.has_changed():
            with self._locks[structure.name]:
                if (arrays := self._map_arrays(structure.name)) is None:
                    built = structure.build_arrays(self.location, self._segment.blocks, self.manifest)
                    arrays = self._arrays[structure.name] = Arrays(built)
        return arrays

    def compute_once[Value](self, compute: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return `compute(self, *arguments)`, which is cached and so must not refer to mapped arrays."""
        with self._locks[key := (compute, *arguments)]:
            if key not in self._computed:
                self._computed[key] = compute(self, *arguments)
        return self._computed[key]  # type: ignore[no-any-return]

    def get_public_arrays(self) -> Arrays | None:
        with self._locks[PUBLIC_STRUCTURE_NAME]:
            return self._map_arrays(PUBLIC_STRUCTURE_NAME)

    @property
    def node_counts(self) -> Array:
        return self.get_arrays(structures.SUMMARY)["node_counts"]

    @property
    def canonical_hashes(self) -> Array:
        return self.get_arrays(structures.SUMMARY)["canonical_hashes"]

    @lazy_property
    def batch(self) -> Batch:
        arrays = self.get_arrays(structures.GRAPHS)
        fields = {name: arrays[name] for name in Batch._fields if name in arrays}
        return Batch(**fields, directed=self.manifest.settings.directed)

    @lazy_property
    def coverages(self) -> Coverages:
        arrays = self.get_arrays(structures.COVERAGES)
        return Coverages(arrays["means"], arrays["tensors"], arrays["index"])

    @property
    def vectors(self) -> Ragged:
        return get_ragged(self.get_arrays(structures.VECTORS))

    @property
    def signatures(self) -> Array:
        return self.get_arrays(structures.SIGNATURES)["values"]

    @property
    def spectra(self) -> Ragged:
        return get_ragged(self.get_arrays(structures.SPECTRA))

    @lazy_property
    def ids(self) -> pa.Array:
        offsets, text = get_ragged(self.get_arrays(structures.IDS))
        return pa.StringArray.from_buffers(
            self.row_count, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text.copy())
        )

    def get_ids(self, rows: Array) -> list[str]:
        return decode_texts(self.get_arrays(structures.IDS), rows)

    def find_ids(self, ids: pa.Array, hashes: Array | None = None) -> tuple[Array, Array]:
        """Return the positions in `ids` of those that the segment holds, and their rows, live or not."""
        arrays, hashes = self.get_arrays(structures.IDS), hash_ids(ids) if hashes is None else hashes
        starts = arrays["sorted_hashes"].searchsorted(hashes)
        positions = np.flatnonzero(arrays["sorted_hashes"].take(starts, mode="clip") == hashes)
        if not len(positions):
            return positions, positions
        counts = arrays["sorted_hashes"].searchsorted(hashes[positions], "right") - starts[positions]
        positions = positions.repeat(counts)  # several rows have one hash only if different ids collide
        ranks = starts[positions] + np.arange(len(positions)) - (counts.cumsum() - counts).repeat(counts)
        rows = arrays["rows_by_hash"][ranks].astype(np.int64)
        is_equal = pc.equal(self.ids.take(rows), ids.take(positions)).to_numpy(zero_copy_only=False)
        return positions[is_equal], rows[is_equal]

    def _map_arrays(self, name: str) -> Arrays | None:
        arrays = self._arrays.get(name)
        if name not in self._arrays or (arrays and arrays.has_changed()):
            self._arrays[name] = self._map_file(name)
        elif arrays and arrays.is_damaged:
            _logger.warning(
                "%s is damaged, and is replaced by reading Parquet", self._segment.structure_files[name].name
            )
            self._arrays[name] = None
        return self._arrays[name]

    def _map_file(self, name: str) -> Arrays | None:
        try:
            file = self._segment.structure_files.get(name)
            return file and MappedArrays(self.location, file)
        except Damaged as error:
            if not isinstance(error, MissingFile):  # the version may simply have expired
                _logger.warning("%s, and is replaced by reading Parquet", error)
            return None


class RestrictedSegment:
    """A segment of which only `rows` will be read, so that only their bytes need to be verified.

    It must not outlive a query.
    """

    def __init__(self, segment: SegmentReader, rows: Array) -> None:
        self._segment, self._rows = segment, rows

    @cached_property
    def vectors(self) -> Ragged:
        return get_ragged(self._segment.get_arrays(structures.VECTORS), self._rows)

    @property
    def signatures(self) -> Array:
        return self._segment.get_arrays(structures.SIGNATURES).get_ranges(
            "values", self._rows, self._rows + 1
        )

    @property
    def batch(self) -> Batch:
        return self._segment.batch

    @property
    def coverages(self) -> Coverages:
        return self._segment.coverages

    @property
    def spectra(self) -> Ragged:
        return self._segment.spectra


def get_ragged(arrays: Arrays, rows: Array | None = None) -> Ragged:
    """Return the arrays `offsets` and `values`. With `rows`, only those rows' values may be read."""
    offsets = arrays["offsets"]
    values = (
        arrays["values"] if rows is None else arrays.get_ranges("values", offsets[rows], offsets[rows + 1])
    )
    return Ragged(offsets, values)


def decode_texts(arrays: Arrays, rows: Array) -> list[str]:
    offsets, values = get_ragged(arrays, rows)
    text = values.data
    return [
        str(text[a:b], "utf-8")
        for a, b in zip(offsets[rows].tolist(), offsets[rows + 1].tolist(), strict=True)
    ]


def _read_stripe(location: Location, file: StoredFile, names: tuple[str, ...]) -> pa.Table:
    """`nodes` gives the table its length where the file has none of the columns."""
    return read_parquet(location, file, list(dict.fromkeys([*names, "nodes"])))


_open_readers: WeakValueDictionary[tuple[Location, str, int], SegmentReader] = WeakValueDictionary()


def close_segments(location: Location) -> None:
    """Make later calls of `open_segment` read the files again."""
    for key in [key for key in list(_open_readers) if key[0] == location]:
        _open_readers.pop(key, None)


def open_segment(location: Location, segment: Segment, manifest_key: int) -> SegmentReader:
    """Return the process's reader of a segment. It lives as long as a caller or an open snapshot holds it."""
    key = location, segment.name, manifest_key
    return _open_readers.get(key) or _open_readers.setdefault(
        key, SegmentReader(location, segment, manifest_key)
    )
