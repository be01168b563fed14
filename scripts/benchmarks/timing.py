"""Functions that measure, and print Markdown table rows."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import indexer

ALL_CORES = os.sched_getaffinity(0)
ONE_CORE = {max(ALL_CORES)}
LABEL_SETTINGS = {"node_label": "label", "edge_label": "label"}


@contextmanager
def pin_to_cores(cores: set[int]) -> Iterator[None]:
    """Set the CPU affinity of every thread of this process. Child processes inherit it."""

    def set_affinity(mask: set[int]) -> None:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):  # the thread has exited
                os.sched_setaffinity(int(thread.name), mask)

    previous_cores = os.sched_getaffinity(0)
    set_affinity(cores)
    try:
        yield
    finally:
        set_affinity(previous_cores)


def measure_seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def measure_median(function: Callable[[Any], Any], items: Iterable[Any]) -> float:
    """Return the median seconds of `function(item)`. The first item is a warm-up and is not counted."""
    return statistics.median([measure_seconds(function, item) for item in items][1:])


@contextmanager
def create_temporary_collection(graphs: Any = (), **settings: Any) -> Iterator[tuple[indexer.Index, str]]:
    with (
        tempfile.TemporaryDirectory() as directory,
        indexer.connect(directory, create=True, **settings) as index,
    ):
        index.add(graphs)
        yield index, directory


def find_exact_distances(index: indexer.Index, queries: list[Any], **options: Any) -> list[list[float]]:
    """Return the distances of each query's ten nearest graphs, by exhaustive search."""
    return [[hit.distance for hit in hits] for hits in index.search_many(queries, exact=True, **options)]


def compute_recall(results: Sequence[indexer.Hits], exact_distances: list[list[float]]) -> float:
    """Return recall@10. A hit that ties with the tenth exact distance counts as correct."""
    pairs = zip(results, exact_distances, strict=True)
    correct_count = sum(hit.distance <= distances[-1] for hits, distances in pairs for hit in hits)
    return correct_count / sum(map(len, exact_distances))


def measure_recall(index: indexer.Index, queries: list[Any], **options: Any) -> float:
    results = index.search_many(queries, **options)
    return compute_recall(results, find_exact_distances(index, queries, **options))


def format_ms(seconds: float) -> str:
    return f"{1e3 * seconds:,.0f} ms" if seconds >= 0.1 else f"{1e3 * seconds:.3g} ms"


def print_row(*cells: Any) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_comparison(task: str, seconds: float, peer: str, peer_seconds: float, note: str = "") -> None:
    print_row(
        task, format_ms(seconds), peer, format_ms(peer_seconds), f"{peer_seconds / seconds:,.1f}×", note
    )
