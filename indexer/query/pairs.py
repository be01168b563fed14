"""Comparing graphs that are in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from indexer.embedding.embed import Embedding
from indexer.embedding.fitting import build_default_frame
from indexer.errors import InvalidInput
from indexer.graph.batch import Batch
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.identity.definition import Identity
from indexer.identity.differences import MAP_BUDGET, find_differences
from indexer.kernels import Array
from indexer.matching.edit.distance import compute_edit_distances, find_edit_map
from indexer.matching.edit.script import list_edits
from indexer.query.methods import Method, create_method
from indexer.query.options import SUBGRAPH_EDIT, SearchOptions
from indexer.query.results import Edit, Explanation
from indexer.store.manifest import Manifest, check_feature_count


def embed_queries(graphs: Sequence[Graph], manifest: Manifest, method: Method) -> Embedding:
    """Embed queries in a collection's frame, unless they do not fit it or the method."""
    assert manifest.frame is not None
    return Embedding(_build_validated_batch(graphs, manifest, method), manifest.frame, manifest.settings)


def compute_distance_matrix(
    rows: Sequence[Graph], columns: Sequence[Graph] | None, manifest: Manifest, options: SearchOptions
) -> Array:
    """Return each row's distance to each column, or else to each row. With no frame, use the built-in one."""
    if options != SearchOptions(method=options.method, resize=options.resize, radius=options.radius):
        raise InvalidInput("the options of a distance are resize and radius")
    if options.method == SUBGRAPH_EDIT:
        from indexer.query.subgraph_edit import explain_subgraph_edits

        return np.array(
            [
                [explain_subgraph_edits(a, b, manifest.settings).distance for b in columns or rows]
                for a in rows
            ],
            float,
        )
    batch = _build_validated_batch([*rows, *(columns or ())], manifest, create_method(options, manifest))
    if options.method == "edit":  # it needs no frame and no embedding

        def compute_row(row: int, first: int, stop: int) -> Array:
            return compute_edit_distances(batch, row, batch, np.arange(first, stop))
    else:
        frame = manifest.frame or build_default_frame(batch, manifest.settings)
        method = create_method(options, replace(manifest, frame=frame))
        embedding = Embedding(batch, frame, manifest.settings)

        def compute_row(row: int, first: int, stop: int) -> Array:
            return method.compute_distances(embedding, row, embedding, np.arange(first, stop), 0, np.inf)

    if columns is not None:
        return np.array([compute_row(row, len(rows), len(rows) + len(columns)) for row in range(len(rows))])
    matrix = np.empty((len(rows), len(rows)))
    for row in range(len(rows)):
        matrix[row, row:] = matrix[row:, row] = compute_row(row, row, len(rows))
    return matrix


def explain_pair(query: Graph, hit: Graph, settings: Settings) -> Explanation:
    pair = build_query_batch([query, hit], Manifest(settings))
    query_nodes, stored_nodes = _get_node_ids(query, pair, 0), _get_node_ids(hit, pair, 1)
    node_map, lower_bound = find_edit_map(pair, 0, pair, 1, MAP_BUDGET)
    edits, labels = [], get_labels(hit, settings)
    for kind, source, target in list_edits(pair, 0, pair, 1, node_map):
        hit_nodes = tuple(stored_nodes[node] for node in target)
        edits.append(
            Edit(kind, tuple(query_nodes[node] for node in source), hit_nodes, labels.get(hit_nodes))
        )
    matched = {
        query_nodes[node]: stored_nodes[image] for node, image in enumerate(node_map.tolist()) if image >= 0
    }
    differences = find_differences(query, hit, Identity(settings), is_edited=bool(edits))
    return Explanation(query, hit, matched, edits, lower_bound, differences, not edits and not differences)


def _build_validated_batch(graphs: Sequence[Graph], manifest: Manifest, method: Method) -> Batch:
    for graph in graphs:
        method.check_size(graph.name, graph.node_count)
    return build_query_batch(graphs, manifest)


def build_query_batch(graphs: Sequence[Graph], manifest: Manifest) -> Batch:
    """Return graphs in canonical order, unless they do not fit the collection."""
    for graph in graphs:
        graph.validate()
    batch = simplify_graphs(graphs, manifest.settings)
    if (frame := manifest.frame) and batch.features.shape[1]:
        check_feature_count(graphs[0].name, batch.features.shape[1], frame.feature_count)
        if not frame.feature_count:  # only graphs without nodes are stored
            batch = batch._replace(features=np.empty((len(batch.features), 0)))
    return canonicalise(batch)


def _get_node_ids(graph: Graph, batch: Batch, graph_index: int) -> list[Any]:
    """Return the user's id of each node in canonical order."""
    positions = batch.positions[batch.node_offsets[graph_index] : batch.node_offsets[graph_index + 1]]
    return [graph.nodes[position] for position in positions.tolist()]


def get_labels(graph: Graph, settings: Settings) -> dict[tuple[Any, ...], Any]:
    """Return the compared labels, by (node,) and by (source, target)."""
    nodes = graph.nodes
    labels: dict[tuple[Any, ...], Any] = {}
    labels.update(zip(zip(nodes), graph.node_attributes.get(settings.node_label or "", ()), strict=False))
    edge_labels = graph.edge_attributes.get(settings.edge_label or "", ())
    for (source, target), label in zip(graph.edges.tolist(), edge_labels, strict=False):
        labels[nodes[source], nodes[target]] = label
        labels.setdefault((nodes[target], nodes[source]), label)
    return labels
