"""Seconds per graph to index networkx graphs, including the commit, starting with an empty coverage cache."""

import gc
import statistics

from indexer.geometry.coverages import clear_coverage_cache
from scripts.benchmarks import peers
from scripts.benchmarks.timing import (
    LABEL_SETTINGS,
    create_temporary_collection,
    measure_seconds,
    print_comparison,
)
from scripts.datasets import load_molecules, load_tudataset


def measure_add(graphs: list, **settings: str) -> float:
    def measure_once(graphs: list) -> float:
        with create_temporary_collection(**settings) as (index, _):
            clear_coverage_cache()
            gc.collect()
            return measure_seconds(index.add, {str(i): graph for i, graph in enumerate(graphs)}) / len(graphs)

    measure_once(graphs[:100])  # loads the kernels
    return statistics.median(measure_once(graphs) for _ in range(3))


def measure_fit(fit, graphs: list) -> float:
    return statistics.median(measure_seconds(fit, graphs) for _ in range(3)) / len(graphs)


def measure_sample(function, graphs: list, sample_size: int) -> float:
    sample = graphs[:: max(1, len(graphs) // sample_size)]
    return sum(measure_seconds(function, graph) for graph in sample) / len(sample)


def main() -> None:
    nci1, proteins, meshes = load_tudataset("NCI1"), load_tudataset("PROTEINS"), load_tudataset("COIL20-SIFT")
    seconds = measure_add(nci1, node_label="label")
    print_comparison(
        "Index NCI1", seconds, "plain Python", measure_sample(peers.compute_tensors_in_python, nci1, 40)
    )
    print_comparison("Index NCI1", seconds, "GraKeL fit", measure_fit(peers.fit_wl_kernel, nci1))
    seconds = measure_add(proteins, node_label="label")
    print_comparison(
        "Index PROTEINS", seconds, "NetLSD", measure_sample(peers.compute_heat_trace, proteins, len(proteins))
    )
    print_comparison("Index PROTEINS", seconds, "GraKeL fit", measure_fit(peers.fit_wl_kernel, proteins))
    print_comparison(
        "Index COIL20-SIFT",
        measure_add(meshes),
        "plain Python",
        measure_sample(peers.compute_tensors_in_python, meshes, 40),
    )
    del nci1, proteins, meshes
    graphs = [graph.to_networkx() for graph in load_molecules()[:30_000]]
    load_molecules.cache_clear()
    seconds = measure_add(graphs, **LABEL_SETTINGS)
    print_comparison(
        "Index 30,000 molecules", seconds, "GraKeL fit", measure_fit(peers.fit_wl_kernel, graphs)
    )
    print_comparison(
        "Index 30,000 molecules", seconds, "NetLSD", measure_sample(peers.compute_heat_trace, graphs, 3_000)
    )
