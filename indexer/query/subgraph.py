"""Containment queries: the stored graphs that contain a pattern, or that a graph contains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from indexer.formats.molecules.conversion import get_molecule_facts, to_rdkit
from indexer.graph import values
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.kernels import Array, compute_offsets
from indexer.matching.smarts.molecules import build_molecule_library, compare_molecule_types, pack_molecules
from indexer.matching.smarts.toolkit import Smarts, match_with_rdkit, parse_smarts
from indexer.matching.subgraph.labels import build_graph_library, compare_labelled_types
from indexer.matching.subgraph.library import Library, check_pattern_size
from indexer.matching.subgraph.search import Embeddings, SubgraphSearch, SupergraphSearch
from indexer.query.matches import Matches, MatchOptions, NodeMap
from indexer.query.patterns import CompiledPattern, SegmentPart, check_chirality_option, split_selections
from indexer.query.protocol import Query
from indexer.shard.pattern_index import MOLECULES
from indexer.shard.segment_reader import decode_texts
from indexer.shard.selection import SelectedRows, Selection
from indexer.shard.structures import NODE_IDS
from indexer.store.snapshot import Snapshot

_CONFIRMATION_BATCH_SIZE = 512


class _MatchColumns(NamedTuple):
    """Some matches, not yet decoded."""

    ids: list[str]
    metadata: list[str]
    node_ids: list[str]
    """The stored graph's, as JSON."""
    node_counts: Array
    image_counts: Array
    images: Array
    """For each match in turn, and each position in the contained graph: a position in the containing one."""


class _ContainmentQuery(ABC):
    """Screens each part of a segment, verifies the candidates, and has RDKit confirm them where it must."""

    is_stored_graph_contained: ClassVar[bool]

    def __init__(self, options: MatchOptions) -> None:
        self.options, self.where = options, options.where

    @staticmethod
    def execute(request: _ContainmentQuery, selections: list[Selection]) -> list[_MatchColumns]:
        return [
            _build_match_columns(part, embeddings, request.is_stored_graph_contained)
            for part in request.split_selections(selections)
            for embeddings in request.find_embeddings(part)
            if len(embeddings.rows)
        ]

    def merge(self, responses: list[list[_MatchColumns]]) -> Matches:
        empty = _MatchColumns([], [], [], *np.empty((3, 0), np.int32))
        fields = list(zip(empty, *chain.from_iterable(responses), strict=True))
        ids, metadata, node_ids = (list(chain.from_iterable(lists)) for lists in fields[:3])
        columns = _MatchColumns(ids, metadata, node_ids, *map(np.concatenate, fields[3:]))
        order = sorted(range(len(ids)), key=ids.__getitem__)[: self.options.limit]
        reader = _NodeMapReader(columns, order, self.query_nodes, self.is_stored_graph_contained)
        return Matches([ids[index] for index in order], [metadata[index] for index in order], reader)

    def find_embeddings(self, part: SegmentPart) -> Iterator[Embeddings]:
        """Yield the part's matches: with a limit, those with the smallest ids."""
        search, limit = self.create_search(part), self.options.limit
        rows = self.screen_rows(search, part)
        if limit is None or limit >= len(rows):
            limit = len(rows)
        else:
            rows = part.sort_by_id(rows)
        if part.kind == MOLECULES and self.needs_rdkit:
            return islice(self._confirm_matches(part, search.verify(rows, len(rows))), limit)
        return search.verify(rows, limit)

    def screen_rows(self, search: SubgraphSearch | SupergraphSearch, part: SegmentPart) -> Array:
        return search.screen(part.screens, part.mask)

    def _confirm_matches(self, part: SegmentPart, chunks: Iterator[Embeddings]) -> Iterator[Embeddings]:
        given, options = self.convert_to_rdkit(), self.options
        for rows, _ in chunks:
            for start in range(0, len(rows), _CONFIRMATION_BATCH_SIZE):
                batch = rows[start : start + _CONFIRMATION_BATCH_SIZE]
                graphs = dict(
                    zip(np.sort(batch), part.selection.view.read_graphs(np.sort(batch)), strict=True)
                )
                for row in batch:
                    stored = to_rdkit(graphs[row])
                    query, target = (stored, given) if self.is_stored_graph_contained else (given, stored)
                    if images := match_with_rdkit(query, target, options.induced, options.use_chirality):
                        yield Embeddings(np.array([row]), np.array(images, np.int32))

    @property
    @abstractmethod
    def query_nodes(self) -> Sequence[Any]: ...

    @property
    @abstractmethod
    def needs_rdkit(self) -> bool: ...

    @abstractmethod
    def split_selections(self, selections: list[Selection]) -> Iterator[SegmentPart]: ...

    @abstractmethod
    def create_search(self, part: SegmentPart) -> SubgraphSearch | SupergraphSearch: ...

    @abstractmethod
    def convert_to_rdkit(self) -> Any: ...


class SubgraphQuery(_ContainmentQuery):
    is_stored_graph_contained = False

    def __init__(self, pattern: Graph | Smarts, options: MatchOptions, settings: Settings) -> None:
        super().__init__(options)
        self._pattern = CompiledPattern(pattern, settings, options.use_chirality)

    def prepare(self, snapshot: Snapshot) -> Self:
        self._pattern.validate()
        return self

    @property
    def query_nodes(self) -> Sequence[Any]:
        return self._pattern.nodes

    @property
    def needs_rdkit(self) -> bool:
        return not self._pattern.is_exact

    def split_selections(self, selections: list[Selection]) -> Iterator[SegmentPart]:
        return self._pattern.split_selections(selections)

    def create_search(self, part: SegmentPart) -> SubgraphSearch:
        return SubgraphSearch(self._pattern.get_pattern(part.kind), part.library, self.options.induced)

    def convert_to_rdkit(self) -> Any:
        source = self._pattern.source
        return parse_smarts(source) if isinstance(source, Smarts) else to_rdkit(source)


class SupergraphQuery(_ContainmentQuery):
    is_stored_graph_contained = True

    def __init__(self, graph: Graph, options: MatchOptions, settings: Settings) -> None:
        super().__init__(options)
        graph.validate()
        self._graph, self._settings, self._facts = graph, settings, get_molecule_facts(graph)
        check_chirality_option(options.use_chirality, self._facts is not None)

    def prepare(self, snapshot: Snapshot) -> Self:
        return self

    @property
    def query_nodes(self) -> Sequence[Any]:
        return self._graph.nodes

    @property
    def needs_rdkit(self) -> bool:
        return self.options.use_chirality

    def split_selections(self, selections: list[Selection]) -> Iterator[SegmentPart]:
        return split_selections(selections, self._facts is not None)

    def create_search(self, part: SegmentPart) -> SupergraphSearch:
        if part.kind == MOLECULES:
            return SupergraphSearch(
                self._molecule, part.library, compare_molecule_types(part.library, self._molecule)
            )
        return SupergraphSearch(
            self._labelled, part.library, compare_labelled_types(part.library, self._labelled)
        )

    def screen_rows(self, search: SubgraphSearch | SupergraphSearch, part: SegmentPart) -> Array:
        rows = super().screen_rows(search, part)
        if len(rows):
            node_counts = part.library.topology.get_node_counts(rows)
            [id] = part.selection.get_ids(rows[[node_counts.argmax()]])
            check_pattern_size(f"graph {id!r}", int(node_counts.max()), 0)
        return rows

    def convert_to_rdkit(self) -> Any:
        return to_rdkit(self._graph)

    @cached_property
    def _molecule(self) -> Library:
        return build_molecule_library(pack_molecules([self._facts]))

    @cached_property
    def _labelled(self) -> Library:
        return build_graph_library(self._graph, self._settings)


class _FilterRequest(NamedTuple):
    subgraph_query: SubgraphQuery
    execute: Callable[[list[Selection]], Any]


@dataclass(frozen=True, slots=True)
class ContainsFilter[Result]:
    """Runs a query on only the graphs that contain a pattern."""

    query: Query[Any, Any, Result]
    subgraph_query: SubgraphQuery

    @property
    def where(self) -> str | None:
        return self.query.where

    def prepare(self, snapshot: Snapshot) -> _FilterRequest:
        execute = partial(self.query.execute, self.query.prepare(snapshot))
        return _FilterRequest(self.subgraph_query.prepare(snapshot), execute)

    @staticmethod
    def execute(request: _FilterRequest, selections: list[Selection]) -> Any:
        (subgraph_query, execute), narrowed = request, []
        for selection in selections:
            mask = np.zeros_like(selection.mask)
            for part in subgraph_query.split_selections([selection]):
                for embeddings in subgraph_query.find_embeddings(part):
                    mask[embeddings.rows] = True
            narrowed.append(Selection(selection.view, SelectedRows(mask), selection.range_size))
        return execute([selection for selection in narrowed if selection.row_count])

    def merge(self, responses: list[Any]) -> Result:
        return self.query.merge(responses)


def _build_match_columns(
    part: SegmentPart, embeddings: Embeddings, is_stored_graph_contained: bool
) -> _MatchColumns:
    (rows, images), selection, library = embeddings, part.selection, part.library
    sizes = (
        library.topology.get_node_counts(rows)
        if is_stored_graph_contained
        else np.full(len(rows), len(images) // len(rows))
    )
    if len(library.positions):
        first_nodes = library.topology.node_offsets[rows].repeat(sizes)
        if is_stored_graph_contained:
            starts = compute_offsets(sizes)[:-1].repeat(sizes)
            images[starts + library.positions[first_nodes + np.arange(len(images)) - starts]] = images.copy()
        else:
            images = library.positions[first_nodes + images]
    node_ids = decode_texts(selection.segment.get_arrays(NODE_IDS), rows)
    return _MatchColumns(
        selection.get_ids(rows),
        selection.get_metadata(rows),
        node_ids,
        selection.segment.node_counts[rows],
        sizes,
        images,
    )


@dataclass(frozen=True)
class _NodeMapReader:
    columns: _MatchColumns
    order: list[int]
    query_nodes: Sequence[Any]
    is_stored_graph_contained: bool

    @cached_property
    def _image_offsets(self) -> Array:
        return compute_offsets(self.columns.image_counts)

    def __call__(self, match_index: int) -> NodeMap:
        columns, index = self.columns, self.order[match_index]
        images = columns.images[self._image_offsets[index] : self._image_offsets[index + 1]].tolist()
        nodes, targets = (
            values.loads(columns.node_ids[index]) or range(columns.node_counts[index]),
            self.query_nodes,
        )
        if not self.is_stored_graph_contained:
            nodes, targets = targets, nodes
        # Hydrogen atoms follow a molecule's nodes, and have no id.
        return {
            node: targets[image] for node, image in zip(nodes, images, strict=False) if image < len(targets)
        }
