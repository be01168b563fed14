"""Each molecule's ten nearest others, beside RDKit's comparison of all pairs of Morgan fingerprints."""

import tempfile
from pathlib import Path

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

import indexer
from scripts.benchmarks.timing import (
    create_temporary_collection,
    measure_recall,
    measure_seconds,
    print_comparison,
)
from scripts.datasets import load_smiles, write_smiles

MOLECULE_COUNT = 14_000
PEER_QUERY_COUNT = 2_000


def measure_rdkit(smiles: list[str]) -> float:
    """Return the seconds for each molecule, without the time to compute fingerprints."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2_048)
    fingerprints = [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]

    def search_all() -> None:
        for query in fingerprints[:PEER_QUERY_COUNT]:
            np.argpartition(DataStructs.BulkTanimotoSimilarity(query, fingerprints, returnDistance=True), 10)

    return measure_seconds(search_all) / PEER_QUERY_COUNT


def main() -> None:
    smiles = load_smiles()[:MOLECULE_COUNT]
    with tempfile.TemporaryDirectory() as directory:
        graphs = list(indexer.read(write_smiles(Path(directory, "molecules.smi"), smiles)))
    with create_temporary_collection(graphs) as (index, _):
        recall = measure_recall(index, graphs[:50])
        seconds = measure_seconds(lambda: index.neighbours(k=10).read_all()) / len(graphs)
    task = f"`neighbours(k=10)` of {len(graphs):,} molecules, for each"
    print_comparison(task, seconds, "RDKit, all pairs", measure_rdkit(smiles), f"recall {recall:.3f}")
