"""The method `subgraph-edit`: the stored graphs that contain a pattern after the fewest edits to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, count
from typing import NamedTuple, Self

import numpy as np

from indexer.errors import InvalidInput
from indexer.formats.molecules.conversion import get_molecule_facts
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.matching.smarts.molecules import build_molecule_library, pack_molecules
from indexer.matching.subgraph.edit_distance import EditMatch, EditSearch, check_edit_pattern_size
from indexer.matching.subgraph.edit_script import list_labelled_edits, list_typed_edits, sort_edits
from indexer.matching.subgraph.labels import build_graph_library
from indexer.query.hits import Candidate, Hits, merge_candidates
from indexer.query.options import SUBGRAPH_EDIT, SearchOptions
from indexer.query.pairs import get_labels
from indexer.query.patterns import CompiledPattern, SegmentPart
from indexer.query.results import Edit, Explanation
from indexer.shard.selection import Selection
from indexer.store.snapshot import Snapshot


class _Response(NamedTuple):
    candidates: list[Candidate]
    undecided: list[tuple[float, str]]
    """The lower bound and id of each other graph that exhausted its budget."""


class SubgraphEditQuery:
    def __init__(self, graphs: Sequence[Graph], options: SearchOptions, settings: Settings) -> None:
        if options.resize is not None or options.radius is not None:
            raise InvalidInput(f"resize and radius are not options of {SUBGRAPH_EDIT}")
        self._patterns = [_compile_pattern(graph, settings) for graph in graphs]
        self._options, self.where = options, options.where

    def prepare(self, snapshot: Snapshot) -> Self:
        for pattern in self._patterns:
            pattern.validate()
        return self

    @staticmethod
    def execute(request: SubgraphEditQuery, selections: list[Selection]) -> list[_Response]:
        return [_find_nearest(pattern, request._options, selections) for pattern in request._patterns]

    def merge(self, responses: list[list[_Response]]) -> list[Hits]:
        return [
            _merge_responses([response[index] for response in responses], self._options.k)
            for index in range(len(self._patterns))
        ]


def explain_subgraph_edits(graph: Graph, hit: Graph, settings: Settings) -> Explanation:
    """Return the edits to the pattern `graph` that make it a subgraph of `hit`."""
    compiled = _compile_pattern(graph, settings)
    compiled.validate()
    if facts := compiled.is_molecular and get_molecule_facts(hit):
        pattern, library = compiled.molecular, build_molecule_library(pack_molecules([facts]))
    else:
        pattern, library = compiled.labelled, build_graph_library(hit, settings)
    search = EditSearch(pattern, library, np.arange(1), exact=False)
    match = next(match for threshold in count() for match in search.take_matches(threshold, 1))
    images = match.images.tolist()
    edits = (
        list_typed_edits(pattern, library, images)
        if facts
        else list_labelled_edits(graph, hit, settings, images)
    )
    node_map = {
        graph.nodes[node]: hit.nodes[image]
        for node, image in enumerate(images)
        if 0 <= image < hit.node_count
    }
    labels, script = get_labels(hit, settings), []
    for kind, nodes in sort_edits(edits):
        query_nodes = tuple(graph.nodes[node] for node in nodes)
        has_image = kind.startswith("relabel") and all(node in node_map for node in query_nodes)
        hit_nodes = tuple(node_map[node] for node in query_nodes) if has_image else ()
        script.append(Edit(kind, query_nodes, hit_nodes, labels.get(hit_nodes)))
    return Explanation(graph, hit, node_map, script, match.lower_bound)


def _compile_pattern(graph: Graph, settings: Settings) -> CompiledPattern:
    """An edit names nodes, so a molecule's hydrogen atoms, which are not nodes, are left out."""
    check_edit_pattern_size(graph.node_count, len(graph.edges))
    if (facts := get_molecule_facts(graph)) and len(facts.atoms) > graph.node_count:
        is_heavy = (facts.edges < graph.node_count).all(axis=1)
        bond_types = list(compress(facts.bond_types, is_heavy))
        facts = facts._replace(
            atoms=facts.atoms[: graph.node_count], edges=facts.edges[is_heavy], bond_types=bond_types
        )
    return CompiledPattern(replace(graph, molecule=facts), settings)


def _find_nearest(pattern: CompiledPattern, options: SearchOptions, selections: list[Selection]) -> _Response:
    max_distance = math.inf if options.max_distance is None else options.max_distance
    exact, searches = options.exact or max_distance < math.inf, []
    for part in pattern.split_selections(selections):
        rows = part.sort_by_id(np.flatnonzero(part.mask))
        searches.append((part, EditSearch(pattern.get_pattern(part.kind), part.library, rows, exact)))
    response, threshold = _Response([], []), -1
    while searches and threshold + 1 <= max_distance and (limit := options.k - len(response.candidates)) > 0:
        threshold += 1
        for part, search in searches:
            response.candidates.extend(_build_candidates(part, search.take_matches(threshold, limit)))
        searches = [(part, search) for part, search in searches if len(search.remaining_rows)]
    for part, search in searches:
        is_undecided = search.lower_bounds < threshold
        ids = part.selection.get_ids(search.remaining_rows[is_undecided])
        response.undecided.extend(zip(search.lower_bounds[is_undecided].tolist(), ids, strict=True))
    return response


def _build_candidates(part: SegmentPart, matches: list[EditMatch]) -> Iterator[Candidate]:
    rows = np.array([match.row for match in matches], np.int64)
    for match, id, metadata in zip(
        matches, part.selection.get_ids(rows), part.selection.get_metadata(rows), strict=True
    ):
        yield Candidate(float(match.distance), 0, 0, id, metadata, float(match.lower_bound))


def _merge_responses(responses: list[_Response], k: int) -> Hits:
    """A graph is undecided if it is not a hit, but may be nearer than the last one."""
    hits = merge_candidates((response.candidates for response in responses), k)
    bounds = [item for response in responses for item in response.undecided]
    bounds += ((item.lower_bound or 0, item.id) for response in responses for item in response.candidates)
    undecided = {id for lower_bound, id in bounds if lower_bound < hits[-1].distance} if hits else set()
    return Hits(hits, sorted(undecided - {hit.id for hit in hits}))
