"""Graphs of thousands of nodes: indexing time per edge, and the median query time."""

import indexer
from indexer.geometry.coverages import clear_coverage_cache
from scripts.benchmarks.timing import (
    create_temporary_collection,
    format_ms,
    measure_median,
    measure_recall,
    measure_seconds,
    print_row,
)
from scripts.datasets import get_data_path


def measure_add_per_edge(graphs: list[indexer.Graph]) -> str:
    with create_temporary_collection() as (index, _):
        clear_coverage_cache()
        return (
            f"{1e6 * measure_seconds(index.add, graphs) / sum(len(graph.edges) for graph in graphs):.1f} µs"
        )


def main() -> None:
    for name in ("NCI1", "DD", "REDDIT-BINARY"):
        graphs = list(indexer.read(get_data_path("tu", f"{name}.zip")))
        queries, by_size = graphs[:: len(graphs) // 40], sorted(graphs, key=lambda graph: len(graph.edges))
        with create_temporary_collection(graphs) as (index, _):
            seconds, recall = measure_median(index.search, queries), measure_recall(index, queries[::2])
        decile_size = len(graphs) // 10
        print_row(
            name,
            measure_add_per_edge(by_size[4 * decile_size : 5 * decile_size]),
            measure_add_per_edge(by_size[-decile_size:]),
            format_ms(seconds),
            recall,
        )
