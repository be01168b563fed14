"""The other calls, the command line and the readers, on small and large inputs."""

import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import chdir
from pathlib import Path

from grakel.datasets.base import read_data

import indexer
from scripts.benchmarks.timing import (
    create_temporary_collection,
    format_ms,
    measure_median,
    print_comparison,
    print_row,
)
from scripts.datasets import get_data_path, load_molecules

SAMPLE_FILES = (
    *(
        "tu/NCI1.zip",
        "tu/DD.zip",
        "smiles/zinc_valid.smi.gz",
        "smiles/HIV.csv.gz",
        "formats/graph6/graph8c.g6",
    ),
    *("formats/sdf/membrane_permeability.sdf", "formats/gspan/Chemical_340", "formats/gxl/GREC.zip"),
    *(
        "formats/json/karateclub_reddit10k/graphs.json",
        "formats/edgelist/as20graph.txt",
        "formats/gml/Power Grid.gml",
    ),
    *("formats/graphml/football.graphml", "formats/gexf/Les Miserables.gexf", "formats/mtx/chesapeake.mtx"),
    "formats/pajek/divorce.net",
)
IMPORT_LIBRARIES = "import numpy, numba, pyarrow.parquet, pyarrow.compute, pandas, click, rich.table"


def measure_calls(graph_count: int) -> dict[str, float]:
    stored, new_graphs = load_molecules()[:graph_count], load_molecules()[-22:]
    ids = [graph.id for graph in stored[:: graph_count // 22]][:22]
    with create_temporary_collection(stored) as (index, _):
        return {
            "`get`": measure_median(index.get, ids),
            "`page`": measure_median(lambda id: index.page(page_token=id), ids[:6]),
            "`sql`, a count by size": measure_median(
                index.sql, ["SELECT nodes, count(*) FROM graphs GROUP BY 1"] * 6
            ),
            "`sql`, one graph's tensors": measure_median(
                index.sql, [f"FROM tensors WHERE graph_id = '{id}'" for id in ids[:4]]
            ),
            "`evaluate`, for each query": measure_median(lambda _: index.evaluate(sample=10), range(2)) / 10,
            "`duplicates`": measure_median(lambda _: index.duplicates(), range(3)),
            "`add` of one": measure_median(lambda graph: index.add([graph]), new_graphs),
            "`upsert` of a stored id": measure_median(lambda id: index.upsert({id: new_graphs[0]}), ids[:11]),
            "`delete` of one": measure_median(index.delete, ids[11:]),
        }


def measure_commands() -> None:
    def measure_command(*arguments: str) -> float:
        return measure_median(
            lambda _: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), range(6)
        )

    def print_overhead(task: str, seconds: float, baseline: str, baseline_seconds: float) -> None:
        print_row(
            task,
            format_ms(seconds),
            baseline,
            format_ms(baseline_seconds),
            f"{seconds / baseline_seconds:.1f}× its time",
        )

    print_overhead(
        "`indexer --help`",
        measure_command("-m", "indexer", "--help"),
        "bare Python",
        measure_command("-c", "pass"),
    )
    with create_temporary_collection(indexer.read(get_data_path("tu", "NCI1.zip"))) as (_, directory):
        search_seconds = measure_command("-m", "indexer", "search", directory, "--id", "NCI1/7")
        print_overhead(
            "`indexer search --id`, NCI1",
            search_seconds,
            "its libraries' import",
            measure_command("-c", IMPORT_LIBRARIES),
        )


def measure_readers() -> None:
    def measure_read(path: Path) -> float:
        return measure_median(lambda _: sum(1 for _ in indexer.read(path)), range(4))

    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        with zipfile.ZipFile(nci1 := get_data_path("tu", "NCI1.zip")) as archive:
            archive.extractall()
        print_comparison(
            "Read NCI1",
            measure_read(Path("NCI1")),
            "GraKeL's reader",
            measure_median(read_data, ["NCI1"] * 4),
        )
        exports = [Path(f"NCI1.{suffix}") for suffix in ("parquet", "jsonl", "graphml")]
        for path in exports:
            indexer.write(indexer.read(nci1), path)
        for path in (*map(get_data_path, SAMPLE_FILES), *exports):
            sizes = [len(graph.edges) for graph in indexer.read(path)]
            print_row(
                os.fspath(path.name), f"{len(sizes):,}", f"{sum(sizes):,}", format_ms(measure_read(path))
            )


def main() -> None:
    small, large = measure_calls(1_000), measure_calls(100_000)
    for name in small:
        print_row(name, format_ms(small[name]), format_ms(large[name]))
    load_molecules.cache_clear()
    measure_commands()
    measure_readers()
