import networkx as nx
import numpy as np
import pytest

from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.table import graphs_to_table
from indexer.store.columns import BATCH_COLUMNS, Rows
from indexer.store.manifest import Manifest


def build_rows(loops_by_graph):
    graphs = [nx.cycle_graph(5) for _ in loops_by_graph]
    for graph, loops in zip(graphs, loops_by_graph, strict=True):
        graph.add_edges_from((node, node) for node in loops)
    return Rows(graphs_to_table([Graph.from_networkx(graph, "g") for graph in graphs]), Manifest(Settings()))


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize("loops_by_graph", [[[], []], [[], [1], [], [0, 3]]])
def test_stored_loops_are_on_the_nodes_that_have_them(loops_by_graph, is_format_1):
    rows = build_rows(loops_by_graph)
    table = rows.compute_missing_columns(BATCH_COLUMNS)
    if is_format_1:
        without_loops = build_rows([[]] * len(table)).compute_missing_columns(["_positions"])
        table = table.drop_columns(["_loop_labels", "_positions"])
        table = table.append_column("_positions", without_loops["_positions"])
    batch = Rows(table, rows.manifest).batch
    has_loop = batch.loop_labels != 0 if any(loops_by_graph) else np.zeros(len(batch.positions), bool)
    assert len(batch.loop_labels) == has_loop.any() * len(batch.positions)
    by_graph = zip(batch.positions.reshape(-1, 5), has_loop.reshape(-1, 5), strict=True)
    assert [sorted(positions[mask]) for positions, mask in by_graph] == loops_by_graph
