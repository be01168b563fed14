"""The distance of one pair."""

from itertools import pairwise

import numpy as np

import indexer
from indexer.geometry.divergences import compute_population_divergences
from indexer.graph.batch import Ragged
from indexer.sklearn import Distances
from scripts.benchmarks import peers
from scripts.benchmarks.tasks import load_aids_with_distances
from scripts.benchmarks.timing import measure_median, measure_seconds, print_comparison
from scripts.datasets import load_tudataset
from tests import oracle


def main() -> None:
    populations = list(pairwise(indexer.coverage_tensors(graph, 3) for graph in load_tudataset("MUTAG")))
    seconds = measure_median(
        lambda pair: compute_population_divergences(
            "henze-penrose", pair[0], Ragged(np.array([0, len(pair[1])]), pair[1])
        ),
        populations,
    )
    print_comparison(
        "A `henze-penrose` pair, tensors given",
        seconds,
        "plain Python",
        measure_median(lambda p: oracle.compute_henze_penrose(*p), populations),
    )

    graphs, exact = load_aids_with_distances()
    rows, columns, exact = graphs[560:580], graphs[:100], exact[560:580, :100]
    transformer = Distances("edit", node_label="label").fit(columns)
    excess = (transformer.transform(rows) - exact).mean()
    seconds = measure_seconds(transformer.transform, rows) / exact.size
    for name, peer in (
        ("networkx, first bound", peers.compute_networkx_bound),
        ("bipartite matching", peers.compute_bipartite_bound),
    ):
        bounds: list[float] = []
        peer_seconds = (
            measure_seconds(bounds.extend, (peer(a, b) for a in rows for b in columns)) / exact.size
        )
        note = f"{excess:.2f} edits above the exact distance, against {np.mean(bounds) - exact.mean():.2f}"
        print_comparison(
            "An `edit` pair of AIDS700nef, in a 20 × 100 matrix", seconds, name, peer_seconds, note
        )
    single_call_seconds = measure_median(
        lambda b: indexer.distance(rows[0], b, "edit", node_label="label"), columns
    )
    print_comparison(
        "The same, one call of `indexer.distance` a pair",
        single_call_seconds,
        "networkx, first bound",
        measure_median(lambda b: peers.compute_networkx_bound(rows[0], b), columns),
    )
