"""Butina's clustering, on the graph of each graph's nearest neighbours.

Graphs are visited in descending order of their neighbour counts. Each that is in no cluster yet becomes a
representative, and takes the unassigned graphs within the threshold. Only where a representative's list of
neighbours ends before the threshold is it searched again, so memory is linear in the number of graphs.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.kernels import Array, compute_offsets
from indexer.progress import report_progress
from indexer.query.analysis.graph_set import GraphSet
from indexer.query.analysis.links import Links, concatenate_links
from indexer.query.analysis.neighbour_graph import NEIGHBOUR_COUNT, SelfJoin, link_neighbours
from indexer.query.analysis.tables import CLUSTER_SCHEMA, build_result_table


class Clustering(NamedTuple):
    max_distance: float
    representatives: Array
    """The index of each graph's representative."""
    links: Links
    """Pairs within `max_distance`: neighbours, and representatives with their members and nearby clusters."""


def cluster_graphs(graphs: GraphSet, self_join: SelfJoin) -> pa.Table:
    max_distance, representatives, _ = compute_clustering(graphs, self_join)
    _, labels, sizes = np.unique(representatives, return_inverse=True, return_counts=True)
    numbers = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    columns = [graphs.ids, numbers[labels], representatives == np.arange(len(graphs))]
    return build_result_table(columns, CLUSTER_SCHEMA, max_distance)


def compute_clustering(graphs: GraphSet, self_join: SelfJoin) -> Clustering:
    links, max_distance = link_neighbours(graphs, self_join)
    representatives, range_links = _assign_representatives(graphs, links, max_distance)
    return Clustering(max_distance, representatives, concatenate_links([links, *range_links]))


def _assign_representatives(graphs: GraphSet, links: Links, max_distance: float) -> tuple[Array, list[Links]]:
    """Return each graph's representative, and the links that further searches found."""
    graph_count = len(graphs)
    is_truncated = np.bincount(links.sources, minlength=graph_count) == NEIGHBOUR_COUNT
    offsets, neighbours, distance_sums = _build_adjacency(graph_count, links)
    representatives, range_links = np.full(graph_count, -1, np.int32), []
    for position, graph in enumerate(np.lexsort([distance_sums, -np.diff(offsets)]).tolist()):
        if representatives[graph] >= 0:
            continue
        report_progress("clustering", position, graph_count)
        members = neighbours[offsets[graph] : offsets[graph + 1]]
        if is_truncated[graph]:
            found, distances = graphs.find_within(graph, max_distance)
            found_links = Links(np.full(len(found), graph, np.int32), found.astype(np.int32), distances)
            range_links.append(_drop_redundant_links(found_links, representatives))
            members = np.concatenate([members, found])
        representatives[members[representatives[members] < 0]] = representatives[graph] = graph
    report_progress("clustering", graph_count, graph_count)
    return representatives, range_links


def _build_adjacency(graph_count: int, links: Links) -> tuple[Array, Array, Array]:
    """Return the undirected graph's offsets and neighbours, and the sum of each graph's distances."""
    ends = np.concatenate([links.sources, links.targets]).astype(np.int64)
    pairs, firsts = np.unique(ends * graph_count + np.roll(ends, len(links.sources)), return_index=True)
    sources, neighbours = np.divmod(pairs, graph_count)
    distance_sums = np.bincount(sources, np.tile(links.distances, 2)[firsts], graph_count)
    return compute_offsets(np.bincount(sources, minlength=graph_count)), neighbours, distance_sums


def _drop_redundant_links(links: Links, representatives: Array) -> Links:
    """Keep the links to unassigned graphs, and the shortest to each cluster."""
    links = links.select(links.distances.argsort(kind="stable"))
    groups = np.where(representatives[links.targets] < 0, links.targets, representatives[links.targets])
    return links.select(np.unique(groups, return_index=True)[1])
