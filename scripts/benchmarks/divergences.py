"""The fast searches by `henze-penrose` and `kdp`, beside their own scans."""

import tempfile
import time
from pathlib import Path

import indexer
from scripts.benchmarks.timing import (
    compute_recall,
    create_temporary_collection,
    find_exact_distances,
    print_comparison,
)
from scripts.datasets import load_smiles, write_smiles

MOLECULE_COUNT = 100_000
QUERY_COUNT = 10  # each needs a scan


def compare_with_scan(index: indexer.Index, queries: list[str], method: str) -> None:
    index.search(queries[0], method=method)  # loads the tensors
    start = time.process_time()
    results = index.search_many(queries, method=method)
    middle = time.process_time()
    recall = compute_recall(results, find_exact_distances(index, queries, method=method))
    seconds, scan_seconds = (middle - start) / len(queries), (time.process_time() - middle) / len(queries)
    print_comparison(
        f"A `{method}` query, {len(index):,} molecules",
        seconds,
        "Its scan",
        scan_seconds,
        f"recall {recall:.3f}",
    )


def main() -> None:
    smiles = load_smiles()
    with tempfile.TemporaryDirectory() as directory:
        source = indexer.read(write_smiles(Path(directory, "molecules.smi"), smiles[:MOLECULE_COUNT]))
        with create_temporary_collection(source) as (index, _):
            for method in "henze-penrose", "kdp":
                compare_with_scan(index, smiles[-QUERY_COUNT:], method)
