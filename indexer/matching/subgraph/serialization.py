"""Libraries and their screens as named arrays, in the narrowest integer types."""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, Protocol

import numpy as np

from indexer.kernels import Array, compute_offsets
from indexer.matching.subgraph.graphs import TypedGraphs
from indexer.matching.subgraph.library import LabelSets, Library
from indexer.matching.subgraph.screening import Keys, Screen


class NamedArrays(Protocol):
    def __contains__(self, name: str, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Array: ...


def serialize_library(library: Library, prefix: str) -> dict[str, Array]:
    graphs = library.topology
    indices = {
        "node_counts": np.diff(graphs.node_offsets),
        "degrees": np.diff(graphs.slot_offsets),
        **{name: getattr(graphs, name) for name in ("neighbours", "node_types", "arc_types")},
        "positions": library.positions,
    }
    arrays = {name: array.astype(np.min_scalar_type(array.max(initial=0))) for name, array in indices.items()}
    arrays |= {"node_table": library.node_table, "arc_table": library.arc_table}
    arrays["label_sets"] = np.array(flatten_label_sets(library.label_sets), np.int64)
    for index, (keys, screen) in enumerate(zip(library.keys, library.build_screens(), strict=True)):
        arrays |= {f"{index}.{name}": array for name, array in (keys._asdict() | screen._asdict()).items()}
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def has_library(arrays: NamedArrays, prefix: str) -> bool:
    return f"{prefix}.node_counts" in arrays


def load_library(arrays: NamedArrays, prefix: str) -> Library:
    """Invert `serialize_library`. The result shares no memory with `arrays`."""

    def copy_array(name: str, dtype: Any = None) -> Array:
        return np.array(arrays[f"{prefix}.{name}"], dtype)

    topology = TypedGraphs(
        compute_offsets(copy_array("node_counts")),
        compute_offsets(copy_array("degrees")),
        *(copy_array(name, np.int32) for name in ("neighbours", "node_types", "arc_types")),
    )
    return Library(
        topology,
        copy_array("node_table"),
        copy_array("arc_table"),
        tuple(Keys(*map(np.array, fields)) for fields in _read_numbered(arrays, prefix, Keys._fields)),
        group_label_sets(copy_array("label_sets")),
        copy_array("positions"),
    )


def get_screens(arrays: NamedArrays, prefix: str) -> list[Screen]:
    return [Screen(*fields) for fields in _read_numbered(arrays, prefix, Screen._fields)]


def _read_numbered(arrays: NamedArrays, prefix: str, names: tuple[str, ...]) -> Iterator[list[Array]]:
    for index in takewhile(lambda index: f"{prefix}.{index}.{names[0]}" in arrays, count()):
        yield [arrays[f"{prefix}.{index}.{name}"] for name in names]


def flatten_label_sets(label_sets: LabelSets) -> list[int]:
    """Return a flat list of pairs: a set's hash, and the hash of one of its labels."""
    return [item for key, labels in label_sets.items() for label in sorted(labels) for item in (key, label)]


def group_label_sets(pairs: Array) -> LabelSets:
    """Invert `flatten_label_sets`, for any number of concatenated results."""
    label_sets: dict[int, set[int]] = {}
    for key, label in np.unique(pairs.reshape(-1, 2), axis=0).tolist():
        label_sets.setdefault(key, set()).add(label)
    return {key: frozenset(labels) for key, labels in label_sets.items()}
