"""Each method's fast search on NCI1, and the default's beside Morgan fingerprints on HIV's actives."""

import numpy as np
from rdkit import Chem, DataStructs, RDLogger
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

import indexer
from indexer.query.methods import METHODS
from scripts.benchmarks.timing import (
    create_temporary_collection,
    format_ms,
    measure_median,
    measure_seconds,
    print_row,
)
from scripts.datasets import get_data_path


def measure_methods() -> None:
    with create_temporary_collection(indexer.read(get_data_path("tu", "NCI1.zip"))) as (index, _):
        for method, scores in index.evaluate(list(METHODS), sample=50).items():
            print_row(
                f"`{method}`", format_ms(scores.milliseconds / 1e3), scores.recall.mean, str(scores.precision)
            )


def compare_fingerprints() -> None:
    RDLogger.DisableLog("rdApp.*")
    graphs = [
        g
        for g in indexer.read(get_data_path("smiles", "HIV.csv.gz"))
        if Chem.MolFromSmiles(g.metadata["smiles"])
    ]
    smiles, active = (
        [g.metadata["smiles"] for g in graphs],
        np.array([g.metadata["HIV_active"] == 1 for g in graphs]),
    )
    queries, morgan = np.flatnonzero(active)[::3], GetMorganGenerator(radius=2, fpSize=2048)
    fingerprints: list = []
    build_seconds = measure_seconds(
        fingerprints.extend, (morgan.GetFingerprint(Chem.MolFromSmiles(text)) for text in smiles)
    )

    def search_by_tanimoto(text: str) -> np.ndarray:
        similarity = np.array(
            DataStructs.BulkTanimotoSimilarity(morgan.GetFingerprint(Chem.MolFromSmiles(text)), fingerprints)
        )
        best = np.argpartition(-similarity, 11)[:11]
        return best[np.argsort(-similarity[best])]

    def print_scores(name: str, build_seconds: float, search) -> None:
        precision = np.mean([active[[hit for hit in search(smiles[q]) if hit != q][:10]] for q in queries])
        print_row(
            name,
            format_ms(build_seconds / len(smiles)),
            format_ms(measure_median(search, [smiles[q] for q in queries])),
            precision,
        )

    print_scores("Morgan fingerprints, Tanimoto", build_seconds, search_by_tanimoto)
    with create_temporary_collection() as (index, _):
        build_seconds = measure_seconds(
            index.add, {str(position): text for position, text in enumerate(smiles)}
        )
        print_scores(
            "`assignment`", build_seconds, lambda text: [int(hit.id) for hit in index.search(text, 11)]
        )


def main() -> None:
    measure_methods()
    print()
    compare_fingerprints()
