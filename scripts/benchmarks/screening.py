"""Virtual screening on ChEMBL, beside ECFP4: the fraction of hits that share the query's target."""

import csv
import gzip
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

import indexer
from scripts.benchmarks.timing import create_temporary_collection, print_row
from scripts.datasets import get_data_path, write_smiles

HIT_COUNT = 100
QUERY_STRIDE = 10


def load_screening_set() -> tuple[list[str], list[list[int]]]:
    """Return the distinct molecules, and the indices of each target's actives."""
    indices, actives = {}, defaultdict(list)
    with gzip.open(get_data_path("screening", "chembl.csv.gz"), "rt") as table:
        for row in csv.DictReader(table):
            actives[row["target"]].append(indices.setdefault(row["smiles"], len(indices)))
    return list(indices), [members for target, members in actives.items() if target != "decoy"]


def main() -> None:
    smiles, targets = load_screening_set()
    queries = [(query, members) for members in targets for query in members[::QUERY_STRIDE]]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    fingerprints = [generator.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles]
    distances = (
        DataStructs.BulkTanimotoSimilarity(fingerprints[query], fingerprints, True) for query, _ in queries
    )
    rankings = {"ECFP4": [np.argsort(row, kind="stable")[: HIT_COUNT + 1] for row in distances]}
    with tempfile.TemporaryDirectory() as directory:
        molecules = indexer.read(write_smiles(Path(directory) / "chembl.smi", smiles))
        with create_temporary_collection(molecules) as (index, _):
            results = (index.search(id=str(query), k=HIT_COUNT + 1) for query, _ in queries)
            rankings["indexer"] = [np.array([int(hit.id) for hit in hits]) for hits in results]
    print_row("", "Precision@10", f"Precision@{HIT_COUNT}")
    for name, rows in rankings.items():
        is_active = np.array(
            [
                np.isin(row[row != query][:HIT_COUNT], members)
                for row, (query, members) in zip(rows, queries, strict=True)
            ]
        )
        print_row(name, is_active[:, :10].mean(), is_active.mean())
