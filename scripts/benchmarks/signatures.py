"""One `signature` query on all the molecules, beside NetLSD in FAISS."""

import faiss
import numpy as np

import indexer
from scripts.benchmarks import peers
from scripts.benchmarks.timing import (
    ALL_CORES,
    LABEL_SETTINGS,
    create_temporary_collection,
    measure_median,
    measure_recall,
    pin_to_cores,
    print_comparison,
)
from scripts.datasets import load_molecules


def compute_heat_traces(graphs: list[indexer.Graph]) -> np.ndarray:
    """Compute NetLSD's vectors without its overheads: building the peer's index is not what is timed."""
    traces, times = np.empty((len(graphs), 250), np.float32), np.logspace(-2, 2, 250)
    for position, graph in enumerate(graphs):
        adjacency = np.zeros((graph.node_count,) * 2)
        adjacency[*graph.edges.T] = adjacency[*graph.edges.T[::-1]] = 1
        degrees = adjacency.sum(axis=1)
        scale = np.where(degrees > 0, np.maximum(degrees, 1) ** -0.5, 0)
        spectrum = np.linalg.eigvalsh(scale[:, None] * (np.diag(degrees) - adjacency) * scale)
        traces[position] = np.exp(-np.outer(times, spectrum)).mean(axis=1)
    assert np.allclose(
        traces[:20], [peers.compute_heat_trace(graph.to_networkx()) for graph in graphs[:20]], atol=1e-4
    )
    return traces


def main() -> None:
    stored, queries = load_molecules()[:-201], [graph.to_networkx() for graph in load_molecules()[-201:]]
    traces, query_traces = (
        compute_heat_traces(stored),
        np.array([peers.compute_heat_trace(query) for query in queries]),
    )
    flat, hnsw = faiss.IndexFlatL2(250), faiss.IndexHNSWFlat(250, 16)
    with pin_to_cores(ALL_CORES):
        faiss.omp_set_num_threads(len(ALL_CORES))
        flat.add(traces)
        hnsw.add(traces)
        faiss.omp_set_num_threads(1)
    tenth_distances = np.array([flat.search(trace[None], 10)[0][0, -1] for trace in query_traces])
    for hnsw.hnsw.efSearch in (16, 32, 64, 128, 256):
        if (
            peer_recall := np.mean(
                hnsw.search(query_traces, 10)[0] <= tenth_distances[:, None] * 1.001 + 1e-12
            )
        ) >= 0.95:
            break
    with create_temporary_collection(stored, **LABEL_SETTINGS) as (index, _):
        seconds = measure_median(lambda query: index.search(query, method="signature"), queries)
        note = f"recall {measure_recall(index, queries, method='signature'):.3f}"
    for name, vectors in ((f"NetLSD, HNSW (recall {peer_recall:.3f})", hnsw), ("NetLSD, flat", flat)):
        peer_seconds = measure_median(
            lambda query, vectors=vectors: vectors.search(peers.compute_heat_trace(query)[None], 10), queries
        )
        print_comparison(
            f"One `signature` query, {len(stored):,} molecules", seconds, name, peer_seconds, note
        )
