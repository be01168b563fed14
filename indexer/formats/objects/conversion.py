"""Conversion of whatever a Python caller passes to a graph or a source."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from functools import cache, partial
from itertools import batched, count, groupby, islice
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from indexer.errors import InvalidInput, NotFound
from indexer.formats import registry
from indexer.formats.graph_files import nodelink
from indexer.formats.matrix import from_matrix
from indexer.formats.molecules.conversion import from_line_notation, from_rdkit
from indexer.formats.molecules.fast_smiles.batch import SmilesBatch
from indexer.formats.objects import frames, libraries, ray_dataset
from indexer.formats.objects.classes import ClassName, is_instance, list_base_names
from indexer.formats.objects.molecules import FlaggedRecord, finalize_molecules
from indexer.formats.reader import read
from indexer.formats.source import (
    DeferredPart,
    Source,
    build_reject,
    records_to_parts,
    translate_parser_errors,
)
from indexer.graph.graph import Graph
from indexer.graph.limits import PART_GRAPHS

type Converter = Callable[[Any, str], Graph]

_CONVERTERS: dict[ClassName, Converter] = {
    ("networkx", "Graph"): Graph.from_networkx,
    ("numpy", "ndarray"): from_matrix,
    ("scipy", "sparray"): from_matrix,
    ("scipy", "spmatrix"): from_matrix,
    ("igraph", "Graph"): libraries.from_igraph,
    ("rustworkx", "PyGraph"): libraries.from_rustworkx,
    ("rustworkx", "PyDiGraph"): libraries.from_rustworkx,
    ("torch_geometric", "BaseData"): libraries.from_geometric,
    ("rdkit", "Mol"): from_rdkit,
}


class _Item(NamedTuple):
    id: Any
    value: Any
    is_pair: bool


def as_graph(value: Any, id: str = "query") -> Graph:
    """Return one graph, without modifying `value`. A `Graph` keeps its own id.

    `value` is a graph of networkx, igraph, rustworkx or PyTorch Geometric, an RDKit molecule, SMILES, InChI,
    an adjacency matrix, a list of edges, a node-link dictionary, or a path, source or table of one graph.
    """
    if isinstance(value, Graph):
        return value
    cls: type = type(value)
    if not _find_class_converter(cls) and (
        _is_path(value) or isinstance(value, Source) or frames.is_table(value)
    ):
        graphs = list(islice(as_source(value), 2))
        if len(graphs) != 1:
            name = value if _is_path(value) else f"the {cls.__name__}"
            raise InvalidInput(f"{name} holds {'several graphs' if graphs else 'no graph'}; expected one")
        return replace(graphs[0], id=id)
    try:
        graph = _convert_object(value, id)
        graph.validate()
    except Exception:  # entering the context manager only on failure saves time for each graph
        with translate_parser_errors(f"graph {id!r}"):
            raise
    return graph


def as_source(graphs: Any) -> Source:
    """Return any collection of graphs as a source.

    `graphs` is a source, a path, a table or Ray Dataset of edges, molecules or exported rows, a mapping or
    Series from ids to what `as_graph` takes, or an iterable of such values or of (id, value) pairs.
    """
    if isinstance(graphs, Source):
        return graphs
    if isinstance(graphs, str | os.PathLike):
        return read(graphs)
    if isinstance(graphs, list | tuple) and graphs and all(map(_is_path, graphs)):
        return read(*graphs)
    if is_instance(graphs, "ray", "Dataset"):
        return ray_dataset.create_source(graphs)
    if frames.is_table(graphs):
        return Source(partial(frames.read_parts, graphs))
    if is_instance(graphs, "pandas", "Series"):
        graphs = list(graphs.items())
    elif isinstance(graphs, Graph) or _find_converter(graphs) or _is_single_graph(graphs):
        is_stack = getattr(graphs, "ndim", 2) in (1, 3)  # an array of matrices or of other objects
        graphs = graphs if is_stack else [graphs]
    elif isinstance(graphs, Mapping):
        graphs = graphs.items()
    elif not isinstance(graphs, Iterable) and not hasattr(graphs, "__getitem__"):
        raise InvalidInput(f"expected graphs, a table or a path, not {type(graphs).__name__}")
    return Source(partial(_read_object_parts, graphs, count()))


def _read_object_parts(items: Iterable[Any], read_counter: Iterator[int]) -> Iterator[DeferredPart]:
    if next(read_counter) and isinstance(items, Iterator) and not isinstance(items, Sized):
        raise InvalidInput("graphs from an iterator can be read only once; pass a list")
    return records_to_parts(finalize_molecules(_convert_items(items)))


def _convert_items(items: Iterable[Any]) -> Iterator[FlaggedRecord]:
    """Convert runs of strings in batches, and other items, which may be large, one at a time."""
    entries = map(_identify_item, items, count(1))
    for is_text, run in groupby(entries, lambda entry: isinstance(entry.value, str)):
        if not is_text:
            yield from map(_convert_item, run)
            continue
        for batch in batched(run, PART_GRAPHS, strict=False):
            smiles = SmilesBatch([entry.value for entry in batch])
            for id, text, is_pair in batch:
                value = text
                if smiles.is_parsed(text) and not _is_path(text):
                    value = smiles.build_graph(text, id)
                    value.named = is_pair
                yield _convert_item(_Item(id, value, is_pair))


def _identify_item(item: Any, position: int) -> _Item:
    is_pair = isinstance(item, tuple) and len(item) == 2
    id, value = item if is_pair else (f"{frames.DEFAULT_NAME}/{position}", item)
    return _Item(str(id) if hasattr(id, "__index__") else id, value, is_pair)


def _convert_item(item: _Item) -> FlaggedRecord:
    id, value, is_pair = item
    try:
        graph = as_graph(value, id)
        if graph is value:
            is_renamed = is_pair and (graph.id != id or not graph.named)
            graph = replace(graph, id=id, named=True) if is_renamed else graph
            graph.validate()
        else:
            graph.named = is_pair
    except (InvalidInput, NotFound) as error:
        return build_reject(f"graph {id!r}", error), False
    return graph, is_instance(value, "rdkit", "Mol")


def _convert_object(value: Any, id: str) -> Graph:
    if convert := _find_converter(value):
        return convert(value, id)
    if isinstance(value, str):
        return from_line_notation(value.strip(), id)
    if nodelink.is_graph(value):
        return replace(nodelink.from_document(value, id), id=id)
    if _is_edge_list(value):
        return _convert_edge_list(list(value), id)
    hint = "; an RDKit supplier yields None for a record that it cannot parse" if value is None else ""
    raise InvalidInput(
        "expected a graph of networkx, igraph, rustworkx or PyTorch Geometric, a molecule, a matrix, a list "
        f"of edges, a table or a path, not {type(value).__name__}{hint}"
    )


def _is_edge_list(value: Any) -> bool:
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return is_collection and all(isinstance(edge, list | tuple) for edge in value)


def _is_single_graph(value: Any) -> bool:
    """Tell one graph from a collection. A pair of strings is an id and SMILES, not an edge."""
    if not isinstance(value, list | tuple | set) or not value:
        return nodelink.is_graph(value)
    first = next(iter(value))
    if not isinstance(first, list | tuple) or len(first) < 2:
        return nodelink.is_graph(value)
    is_edge = isinstance(first[1], Number) or (
        isinstance(first[1], str) and (len(first) > 2 or isinstance(first, list))
    )
    return is_edge and _is_edge_list(value)


def _convert_edge_list(edges: list[Any], id: str) -> Graph:
    """Convert edges, or nested lists that can only be an adjacency matrix."""
    size = len(edges)
    if (
        size > 2
        and all(type(row) is list and len(row) == size for row in edges)
        and np.array(edges).dtype.kind in "biuf"
    ):
        if size == 3:
            raise ValueError("3 lists of 3 numbers may be edges or a matrix; pass tuples or a NumPy array")
        return from_matrix(np.array(edges), id)
    return nodelink.from_edge_tuples(edges, id)


def _find_converter(value: Any) -> Converter | None:
    cls: type = type(value)
    converter = _find_class_converter(cls)
    if (
        converter is None
        and hasattr(value, "edge_index")
        and hasattr(value, "num_nodes")
        and not hasattr(value, "__getitem__")
    ):
        return libraries.from_geometric
    return converter


@cache
def _find_class_converter(cls: type) -> Converter | None:
    return next((_CONVERTERS[base] for base in list_base_names(cls) if base in _CONVERTERS), None)


def _is_path(value: Any) -> bool:
    """Tell a path from SMILES: the file exists, or the text has a known file suffix."""
    if not isinstance(value, str):
        return isinstance(value, os.PathLike)
    suffix = value.rpartition(".")[2] if "." in value else ""
    is_known = suffix.islower() and (suffix in ("gz", "zip", "txt") or registry.resolve_format_name(suffix))
    return bool(is_known) or os.path.isfile(value)  # noqa: PTH113 (pathlib is several times slower)
