"""Indexing and searching all the molecules from SMILES, beside FPSim2's exact search of ECFP4."""

import tempfile
from functools import partial
from pathlib import Path

from FPSim2 import FPSim2Engine
from FPSim2.io import create_db_file

from scripts.benchmarks.timing import (
    create_temporary_collection,
    measure_median,
    measure_recall,
    measure_seconds,
    print_comparison,
)
from scripts.datasets import load_smiles, write_smiles

QUERY_COUNT = 201
RECALL_QUERY_COUNT = 30  # each needs an exhaustive search


def main() -> None:
    smiles = load_smiles()
    stored, queries = smiles[:-QUERY_COUNT], smiles[-QUERY_COUNT:]
    with tempfile.TemporaryDirectory() as directory, create_temporary_collection() as (index, _):
        source, peer_file = write_smiles(Path(directory, "molecules.smi"), stored), f"{directory}/peer.h5"
        print_comparison(
            f"Index {len(stored):,} molecules from SMILES",
            measure_seconds(index.add, source) / len(stored),
            "FPSim2",
            measure_seconds(
                create_db_file, str(source), peer_file, "smiles", "Morgan", {"radius": 2, "fpSize": 2_048}
            )
            / len(stored),
        )
        search_peer = partial(FPSim2Engine(peer_file).top_k, k=10, threshold=0.0, n_workers=1)
        print_comparison(
            "One default query, from SMILES",
            measure_median(index.search, queries),
            "FPSim2",
            measure_median(search_peer, queries),
            f"recall {measure_recall(index, queries[:RECALL_QUERY_COUNT]):.3f}",
        )
