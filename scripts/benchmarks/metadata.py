"""Adding a field to 40,000 molecules with `update_metadata`, against upserting the graphs with that field."""

from dataclasses import replace

import pyarrow as pa

from scripts.benchmarks.timing import create_temporary_collection, measure_seconds, print_comparison
from scripts.datasets import load_molecules

GRAPH_COUNT = 40_000


def main() -> None:
    graphs = load_molecules()[:GRAPH_COUNT]
    load_molecules.cache_clear()
    scores = [position / GRAPH_COUNT for position in range(GRAPH_COUNT)]
    table = pa.table({"id": [graph.id for graph in graphs], "score": scores})
    scored = [replace(graph, metadata={"score": score}) for graph, score in zip(graphs, scores, strict=True)]
    with create_temporary_collection(graphs) as (index, _):
        seconds = measure_seconds(index.update_metadata, table)
    with create_temporary_collection(graphs) as (index, _):
        upsert_seconds = measure_seconds(index.upsert, scored)
    print_comparison(f"A new field on {GRAPH_COUNT:,} molecules", seconds, "`upsert`", upsert_seconds)
