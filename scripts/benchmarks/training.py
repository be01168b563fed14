"""Retrieval before and after `train_metric`, for queries that the training never saw."""

import gzip
import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

import indexer
from scripts.benchmarks.tasks import SETTINGS, load_labelled_dataset
from scripts.benchmarks.timing import (
    create_temporary_collection,
    format_ms,
    measure_median,
    measure_seconds,
    print_row,
)
from scripts.datasets import get_data_path

FUNCTION_QUERY_COUNT = 600
GALLERY_BUILD = "i586"

type Examples = list[tuple[nx.Graph, str]]


class TrainingTask(NamedTuple):
    """Queries search `gallery`, whose classes are withheld, or the training graphs if it is empty."""

    name: str
    node_data: str
    k: int
    training: Examples
    gallery: Examples
    queries: Examples


def is_test_class(name: str) -> bool:
    return zlib.crc32(name.encode()) % 10 < 3


def build_function_task() -> TrainingTask:
    """Find a function's x86 builds from another architecture's. No build of it is in the training set."""
    training, gallery, others = [], [], []
    with gzip.open(get_data_path("functions", "openssl.jsonl.gz")) as lines:
        for record in map(json.loads, lines):
            graph = nx.DiGraph()
            graph.add_nodes_from((node, {"x": features}) for node, features in enumerate(record["features"]))
            graph.add_edges_from(
                (node, target) for node, targets in enumerate(record["succs"]) for target in targets
            )
            test_part = gallery if GALLERY_BUILD in record["build"] else others
            (test_part if is_test_class(record["name"]) else training).append((graph, record["name"]))
    names = {name for _, name in gallery}
    others = [example for example in others if example[1] in names]
    queries = [others[i] for i in np.random.default_rng(0).permutation(len(others))[:FUNCTION_QUERY_COUNT]]
    return TrainingTask("OpenSSL", "attributes", 1, training, gallery, queries)


def generate_tasks() -> Iterator[TrainingTask]:
    yield build_function_task()
    for name, node_data, has_new_classes in ("NCI1", "labels", False), ("COIL-DEL", "attributes", True):
        graphs, classes = load_labelled_dataset(name, node_data)
        examples = [(graphs[i], str(classes[i])) for i in np.random.default_rng(0).permutation(len(graphs))]
        test = [example for example in examples if is_test_class(example[1]) or not has_new_classes]
        queries, rest = test[: len(test) // 5], test[len(test) // 5 :]
        training = [example for example in examples if not is_test_class(example[1])]
        yield TrainingTask(
            name, node_data, 10, *((training, rest) if has_new_classes else (rest, [])), queries
        )


def score_queries(index: indexer.Index, task: TrainingTask) -> tuple[float, str]:
    """Return precision@k and the median time of a query."""
    stored, graphs = task.training + task.gallery, [graph for graph, _ in task.queries]
    options = {"k": task.k, "where": "class IS NULL" if task.gallery else None}
    pairs = zip(index.search_many(graphs, **options), task.queries, strict=True)
    precision = np.mean([stored[int(hit.id)][1] == label for hits, (_, label) in pairs for hit in hits])
    return float(precision), format_ms(
        measure_median(lambda graph: index.search(graph, **options), graphs[:200])
    )


def main() -> None:
    print_row("Task", "Before", "Query", "After", "Query", "Add", "Training")
    for task in generate_tasks():
        for graph, label in task.training:
            graph.graph["class"] = label
        graphs = {str(row): graph for row, (graph, _) in enumerate(task.training + task.gallery)}
        with create_temporary_collection(**SETTINGS[task.node_data]) as (index, _):
            add_seconds, before = measure_seconds(index.add, graphs), score_queries(index, task)
            training_seconds, after = measure_seconds(index.train_metric), score_queries(index, task)
        print_row(
            f"{task.name}, precision@{task.k}",
            *before,
            *after,
            f"{add_seconds:.1f} s",
            f"{training_seconds:.1f} s",
        )
