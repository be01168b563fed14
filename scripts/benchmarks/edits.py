"""Exact `edit` searches and `duplicates`."""

import random

import indexer
from scripts.benchmarks.timing import (
    LABEL_SETTINGS,
    create_temporary_collection,
    format_ms,
    measure_seconds,
    print_row,
)
from scripts.datasets import get_data_path


def main() -> None:
    graphs = list(indexer.read(get_data_path("ged", "AIDS.gspan.gz")))
    queries = random.Random(0).sample(graphs, 100)
    with create_temporary_collection(graphs, **LABEL_SETTINGS) as (index, _):
        index.search_many(queries, method="edit", max_distance=1)  # load and compile
        for max_distance in (1, 3, 5, 7):
            results: list[indexer.Hits] = []
            searches = (index.search(query, method="edit", max_distance=max_distance) for query in queries)
            seconds = measure_seconds(results.extend, searches) / len(queries)
            task = f"A query of {len(graphs):,} molecules, within {max_distance} edits"
            print_row(task, format_ms(seconds), f"{sum(map(len, results)) / len(queries):.1f} hits")

    molecules = list(indexer.read(get_data_path("screening", "chembl.csv.gz")))
    with create_temporary_collection(molecules[:1000]) as (index, _):
        index.duplicates(max_edits=1)  # compile
    with create_temporary_collection(molecules) as (index, _):
        for max_edits in (0, 1, 2):
            groups: list[indexer.DuplicateGroup] = []
            seconds = measure_seconds(
                lambda n=max_edits, out=groups: out.extend(index.duplicates(max_edits=n))
            )
            task = f"`duplicates(max_edits={max_edits})` of {len(molecules):,} molecules"
            print_row(task, format_ms(seconds), f"{len(groups):,} groups")
