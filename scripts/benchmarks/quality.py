"""Retrieval under the default settings, beside whichever peer is best on each set."""

import warnings

import numpy as np

from scripts.benchmarks.kernels import compute_peer_kernels
from scripts.benchmarks.tasks import SETTINGS, K, Task, generate_all_tasks
from scripts.benchmarks.timing import create_temporary_collection, print_row


def score_indexer(task: Task) -> float:
    graphs = {f"{position:05}": graph for position, graph in enumerate(task.collection)}
    with create_temporary_collection(graphs, **SETTINGS[task.node_data]) as (index, _):
        results = index.search_many(task.queries, K, "assignment" if task.goal == "same-class" else "edit")
    return task.score([[int(hit.id) for hit in hits] for hits in results])


def score_best_peer(task: Task) -> tuple[float, str]:
    stored_count, external_queries = len(task.collection), [] if task.goal == "same-class" else task.queries
    rows, scores = np.arange(len(task.queries)) + (stored_count if external_queries else 0), []
    with warnings.catch_warnings(action="ignore"):
        for peer, kernel in compute_peer_kernels(task.collection + external_queries, task.node_data):
            distances = np.diag(kernel)[:stored_count] - 2 * kernel[rows, :stored_count]
            scores.append((task.score(distances.argsort(kind="stable")[:, :K]), peer))
    return max(scores)


def main() -> None:
    for task in generate_all_tasks():
        print_row(task.track, task.dataset, score_indexer(task), *score_best_peer(task))
