"""Collections of 100,000 to three million molecules and generated variants, served over gRPC.

Building takes far longer than measuring, so the steps can also run separately, on a directory that is kept:

    python -m scripts.benchmarks.million build DIRECTORY [--graphs N ...]
    python -m scripts.benchmarks.million measure DIRECTORY [--graphs N ...]
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import indexer
from scripts.benchmarks.timing import (
    ALL_CORES,
    ONE_CORE,
    compute_recall,
    find_exact_distances,
    format_ms,
    measure_median,
    measure_seconds,
    pin_to_cores,
    print_row,
)
from scripts.datasets import get_directory_size, load_molecules
from scripts.processes import (
    get_anonymous_memory,
    get_peak_memory,
    get_private_memory,
    run_in_new_process,
    run_server,
)

GRAPH_COUNTS = (100_000, 1_000_000, 3_000_000)
QUERY_COUNT = 201
RECALL_QUERY_COUNT = 30  # each needs an exhaustive search
REAL_FRACTION = 0.3


def generate_variant(graph: indexer.Graph, id: str, rng: random.Random) -> indexer.Graph:
    """Return a copy of a molecule with one atom replaced or added."""
    atoms, bonds = list(graph.node_attributes["label"]), graph.edge_attributes["label"]
    node = rng.randrange(graph.node_count)
    if rng.random() < 0.5 or not bonds:
        atoms[node] = rng.choice([element for element in "CNOS" if element != atoms[node]])
        return replace(graph, id=id, node_attributes={"label": atoms})
    edges = np.vstack([graph.edges, np.int32([node, len(atoms)])])
    attributes = {"label": [*atoms, rng.choice("CNOF")]}, {"label": [*bonds, rng.choice(bonds)]}
    return indexer.Graph(id, len(atoms) + 1, edges, None, *attributes, categorical=True)


def generate_graphs(count: int) -> Iterator[indexer.Graph]:
    """Yield real molecules, `REAL_FRACTION` of `count` or all that are not queries, then variants of them."""
    originals, rng = load_molecules()[:-QUERY_COUNT][: int(count * REAL_FRACTION)], random.Random(0)
    yield from originals
    for position in range(len(originals), count):
        yield generate_variant(originals[position % len(originals)], f"variant {position}", rng)


def measure_add(collection: Path, source: Path) -> dict[str, float]:
    with indexer.connect(collection, create=True) as index:
        return {"add_seconds": measure_seconds(index.add, source), "add_peak_bytes": get_peak_memory()}


def build_collection(directory: Path, graph_count: int) -> None:
    """Write the collection, the queries, and build.json with the add's cost and the exact results."""
    if (directory / "build.json").exists():
        return
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    source, queries = directory / "graphs.parquet", load_molecules()[-QUERY_COUNT:]
    indexer.write(generate_graphs(graph_count), source)
    indexer.write(queries, directory / "queries.parquet")
    with pin_to_cores(ONE_CORE):
        report = run_in_new_process(measure_add, directory / "db", source)
    source.unlink()
    with pin_to_cores(ALL_CORES), indexer.connect(directory / "db") as index:
        report["exact_distances"] = find_exact_distances(index, queries[:RECALL_QUERY_COUNT])
    report["stored_bytes"] = get_directory_size(directory / "db")
    (directory / "build.json").write_text(json.dumps(report))


def measure_collection(directory: Path, graph_count: int) -> None:
    report = json.loads((directory / "build.json").read_text())
    queries, start = list(indexer.read(directory / "queries.parquet")), time.perf_counter()
    with run_server(directory / "db") as (address, server), indexer.connect(address) as index:
        index.search(queries[0])
        restart_seconds = time.perf_counter() - start
        query_seconds = measure_median(index.search, queries)
        recall = compute_recall(index.search_many(queries[:RECALL_QUERY_COUNT]), report["exact_distances"])
        write_seconds = measure_seconds(lambda: (index.upsert({"new": queries[0]}), index.search(queries[1])))
        memory = get_private_memory(server.pid), get_anonymous_memory(server.pid)
        index.delete(["new"])
    print_row(
        f"{graph_count:,}",
        format_ms(report["add_seconds"] / graph_count),
        f"{report['add_peak_bytes'] / 2**30:.2f} GiB",
        f"{report['stored_bytes'] / graph_count / 1e3:.1f} KB",
        f"{restart_seconds:.1f} s",
        *(f"{size / 2**30:.2f} GiB" for size in memory),
        format_ms(query_seconds),
        recall,
        format_ms(write_seconds),
    )


def build_collections(root: Path, graph_counts: Sequence[int]) -> None:
    for count in graph_counts:
        build_collection(root / str(count), count)
    load_molecules.cache_clear()


def measure_collections(root: Path, graph_counts: Sequence[int]) -> None:
    print_row(
        *("Graphs", "Add, per graph", "Peak memory of the add", "On disk, per graph", "Restart"),
        *("Private memory", "Of which anonymous", "Query", "Recall", "An upsert and a query"),
    )
    with pin_to_cores(ONE_CORE):
        for count in graph_counts:
            measure_collection(root / str(count), count)


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        build_collections(Path(root), GRAPH_COUNTS)
        measure_collections(Path(root), GRAPH_COUNTS)


if __name__ == "__main__":
    steps = {"build": build_collections, "measure": measure_collections}
    parser = argparse.ArgumentParser("python -m scripts.benchmarks.million")
    parser.add_argument("step", choices=steps)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--graphs", type=int, nargs="+", default=GRAPH_COUNTS, help="the collections' sizes")
    arguments = parser.parse_args()
    steps[arguments.step](arguments.directory, arguments.graphs)
