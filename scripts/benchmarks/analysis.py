"""Splits, diverse picks and searches by examples on ChEMBL, and the cost of SQL's table functions."""

import csv
import gzip
import random
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from rdkit.SimDivFilters.rdSimDivPickers import MaxMinPicker

import indexer
from scripts.benchmarks.timing import create_temporary_collection, format_ms, measure_seconds, print_row
from scripts.datasets import get_data_path

SEEDS = range(5)
PICK_COUNT, EXAMPLE_COUNT, HIT_COUNT = 200, 5, 100
LEAK_SIMILARITY = 0.7


def compute_fingerprints(smiles: Iterable[str]) -> list[Any]:
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(molecule) for molecule in map(Chem.MolFromSmiles, smiles) if molecule]


def measure_split(index: indexer.Index, fingerprints: list[Any]) -> None:
    def measure_leak(test_ids: set[int]) -> str:
        training = [fingerprint for id, fingerprint in enumerate(fingerprints) if id not in test_ids]
        nearest = [max(DataStructs.BulkTanimotoSimilarity(fingerprints[id], training)) for id in test_ids]
        return f"{np.mean(np.array(nearest) >= LEAK_SIMILARITY):.2%}"

    test_ids = {int(row["id"]) for row in index.split_graphs().to_pylist() if row["split"] == "test"}
    random_ids = set(random.Random(0).sample(range(len(fingerprints)), len(test_ids)))
    task = f"Of {len(test_ids):,} test molecules, those with a training neighbour at {LEAK_SIMILARITY}"
    print_row(task, measure_leak(test_ids), "random split", measure_leak(random_ids))


def measure_diversity(index: indexer.Index, smiles: list[str], fingerprints: list[Any]) -> None:
    def count_scaffolds(pick: Callable[[int], Iterable[Any]]) -> str:
        counts = [len({MurckoScaffoldSmiles(smiles[int(id)]) for id in pick(seed)}) for seed in SEEDS]
        return f"{np.mean(counts):.1f} ({min(counts)} to {max(counts)})"

    picker = MaxMinPicker()
    print_row(
        f"Murcko scaffolds of {PICK_COUNT} picks",
        count_scaffolds(lambda seed: index.select_diverse(PICK_COUNT, seed=seed)["id"].to_pylist()),
        "RDKit's MaxMinPicker",
        count_scaffolds(
            lambda seed: picker.LazyBitVectorPick(fingerprints, len(smiles), PICK_COUNT, seed=seed)
        ),
    )


def measure_examples(index: indexer.Index, actives: Iterable[list[int]], fingerprints: list[Any]) -> None:
    counts = []
    for ids in actives:
        for seed in SEEDS:
            examples = random.Random(seed).sample(ids, EXAMPLE_COUNT)
            hits = index.search_examples([indexer.Stored(id) for id in examples], k=HIT_COUNT)
            scores = np.max(
                [DataStructs.BulkTanimotoSimilarity(fingerprints[id], fingerprints) for id in examples], 0
            )
            scores[examples] = -1
            rankings = [int(hit.id) for hit in hits], np.argsort(-scores, kind="stable")[:HIT_COUNT]
            counts.append([np.isin(ranking, ids).sum() for ranking in rankings])
    count, peer_count = np.mean(counts, axis=0)
    task = f"Other actives in the top {HIT_COUNT} of {EXAMPLE_COUNT} examples"
    print_row(task, f"{count:.1f}", "ECFP4, maximum rule", f"{peer_count:.1f}")


def measure_table_functions(index: indexer.Index) -> None:
    def measure_median_seconds(function: Callable[[], Any], repeats: int) -> float:
        return statistics.median(measure_seconds(function) for _ in range(repeats))

    calls = {
        "search_graphs(id := '7')": lambda: index.search(id="7"),
        "search_graphs(id := '7', k := 1000)": lambda: index.search(id="7", k=1000),
        "search_subgraph(smarts := '[NX3]C(=O)c')": lambda: index.search_subgraph(
            indexer.Smarts("[NX3]C(=O)c")
        ),
        "find_neighbours(filter := 'nodes < 18')": lambda: index.neighbours(where="nodes < 18").read_all(),
    }
    empty_seconds = measure_median_seconds(lambda: index.sql("SELECT 1"), 21)
    print_row("Table function", "SQL", "Python", "Empty query", "SQL / (Python + empty query)")
    for text, call in calls.items():
        repeats = 3 if text.startswith("find_neighbours") else 21
        seconds = measure_median_seconds(call, repeats)
        sql_seconds = measure_median_seconds(lambda text=text: index.sql(f"FROM {text}"), repeats)
        times = map(format_ms, (sql_seconds, seconds, empty_seconds))
        print_row(f"`{text}`", *times, f"{sql_seconds / (seconds + empty_seconds):.2f}")


def main() -> None:
    ids: dict[str, int] = {}
    actives = defaultdict(list)
    with gzip.open(get_data_path("screening", "chembl.csv.gz"), "rt") as lines:
        for record in csv.DictReader(lines):
            actives[record["target"]].append(ids.setdefault(record["smiles"], len(ids)))
    del actives["decoy"]
    fingerprints = compute_fingerprints(ids)
    with create_temporary_collection({str(id): smiles for smiles, id in ids.items()}) as (index, _):
        measure_examples(index, actives.values(), fingerprints)
        measure_diversity(index, list(ids), fingerprints)
        measure_split(index, fingerprints)
        measure_table_functions(index)
