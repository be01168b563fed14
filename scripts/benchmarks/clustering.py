"""The time of `cluster_graphs` beside RDKit's Butina clustering, and how its memory grows."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from rdkit import DataStructs
from rdkit.ML.Cluster import Butina

import indexer
from scripts.benchmarks.analysis import compute_fingerprints
from scripts.benchmarks.timing import (
    create_temporary_collection,
    measure_seconds,
    print_comparison,
    print_row,
)
from scripts.datasets import load_smiles, write_smiles

COMPARED_COUNT = 42_000
PEER_COUNT = 14_000  # RDKit needs over 20 GB for its matrices of 42,000 molecules
PEER_THRESHOLD = 0.4


def cluster_with_rdkit(fingerprints: list) -> None:
    rows = (
        DataStructs.BulkTanimotoSimilarity(fingerprints[row], fingerprints[:row], returnDistance=True)
        for row in range(1, len(fingerprints))
    )
    Butina.ClusterData(np.concatenate(list(map(np.array, rows))), len(fingerprints), PEER_THRESHOLD, True)


def cluster_collection(directory: str) -> float:
    with indexer.connect(directory) as index:
        index.cluster_graphs(where="nodes = 12")  # loads the kernels
        return measure_seconds(index.cluster_graphs)


def measure_clustering(smiles: list[str]) -> float:
    """Print the time and the peak memory, without mapped files, of a new process. Return the time."""
    with (
        tempfile.TemporaryDirectory() as input_directory,
        create_temporary_collection() as (index, directory),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        index.add(write_smiles(Path(input_directory, "molecules.smi"), smiles), skip_bad=True)
        future, peak_bytes = pool.submit(cluster_collection, directory), 0
        [process] = (psutil.Process(child.pid) for child in multiprocessing.active_children())
        while not future.done():
            memory = process.memory_info()
            peak_bytes = max(peak_bytes, memory.rss - memory.shared)
            time.sleep(0.05)
        print_row(f"{len(index):,} molecules", f"{future.result():.1f} s", f"{peak_bytes / 1e6:,.0f} MB")
    return future.result()


def main() -> None:
    smiles = load_smiles()
    peer_seconds = measure_seconds(cluster_with_rdkit, compute_fingerprints(smiles[:PEER_COUNT]))
    print_comparison(
        f"Cluster {COMPARED_COUNT:,} molecules",
        measure_clustering(smiles[:COMPARED_COUNT]),
        "RDKit's Butina",
        peer_seconds * (COMPARED_COUNT / PEER_COUNT) ** 2,
        f"RDKit's time is scaled quadratically from {PEER_COUNT:,} molecules",
    )
    measure_clustering(smiles)
