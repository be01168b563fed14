"""The first query of a process and small writes, beside LanceDB holding the same signatures."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import lancedb
import pyarrow as pa

import indexer
from scripts.benchmarks.timing import (
    ALL_CORES,
    measure_median,
    measure_seconds,
    pin_to_cores,
    print_comparison,
)
from scripts.datasets import get_directory_size, load_smiles, write_smiles
from scripts.processes import get_private_memory, run_in_new_process

WARMUP_GRAPH_COUNT = 60_000  # enough for a search to run the same code as on the large collection
WRITER_COUNT = 16
SINGLE_WRITE_COUNT = 26
CONCURRENT_WRITE_COUNT = 160

type Write = Callable[[str], object]


def build_stores(directory: Path, smiles: list[str]) -> None:
    directory.mkdir()
    with indexer.connect(directory / "indexer", create=True) as index:
        index.add(write_smiles(directory / "molecules.smi", smiles))
        rows = index.sql("SELECT id, smiles, signature FROM graphs").combine_chunks()
    signatures = rows["signature"].chunk(0)
    vectors = pa.FixedSizeListArray.from_arrays(signatures.flatten(), len(signatures[0]))
    rows = rows.drop(["signature"]).append_column("vector", vectors)
    table = lancedb.connect(directory / "lance").create_table("graphs", rows)
    table.create_index(num_partitions=int(len(rows) ** 0.5), num_sub_vectors=32)
    table.create_scalar_index("id")


def open_lance_table(directory: Path) -> lancedb.table.Table:
    return lancedb.connect(directory / "lance").open_table("graphs")


def create_vector(table: lancedb.table.Table) -> list[float]:
    return [0.1] * table.schema.field("vector").type.list_size


def open_and_search_indexer(directory: Path) -> object:
    index = indexer.connect(directory / "indexer")
    index.search("CC(=O)Oc1ccccc1C(=O)O")
    return index


def open_and_search_lance(directory: Path) -> object:
    table = open_lance_table(directory)
    table.search(create_vector(table)).limit(10).to_arrow()
    return table


def measure_first_query(open_and_search: Callable[[Path], object], root: Path) -> tuple[float, int]:
    """Return seconds and private bytes. Searching another store first excludes imports and kernel loading."""
    stores = [open_and_search(root / "warmup")]
    memory, start = get_private_memory(), time.perf_counter()
    stores.append(open_and_search(root / "large"))
    return time.perf_counter() - start, get_private_memory() - memory


def compare_first_query(root: Path) -> None:
    (seconds, memory), (peer_seconds, peer_memory) = (
        map(statistics.median, zip(*runs, strict=True))
        for runs in (
            [run_in_new_process(measure_first_query, open_and_search, root) for _ in range(3)]
            for open_and_search in (open_and_search_indexer, open_and_search_lance)
        )
    )
    note = f"{memory / 1e6:.0f} MB of private memory, against {peer_memory / 1e6:.0f}"
    print_comparison("Open and search, in a new process", seconds, "LanceDB", peer_seconds, note)


def measure_single_write(write: Write, directory: Path, ids: Iterator[str]) -> tuple[float, float]:
    """Return the median seconds of one write, and the mean bytes that it adds to `directory`."""
    size = get_directory_size(directory)
    seconds = measure_median(write, islice(ids, SINGLE_WRITE_COUNT))
    return seconds, (get_directory_size(directory) - size) / SINGLE_WRITE_COUNT


def measure_concurrent_write(write: Write, ids: Iterator[str]) -> float:
    """Return the elapsed seconds per write, with `WRITER_COUNT` threads writing."""
    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        seconds = measure_seconds(lambda: list(pool.map(write, islice(ids, CONCURRENT_WRITE_COUNT))))
    return seconds / CONCURRENT_WRITE_COUNT


def compare_writes(directory: Path) -> None:
    table = open_lance_table(directory)
    ids, vector = map(str, random.Random(0).sample(range(len(table)), 1_000)), create_vector(table)

    def upsert_into_lance(id: str) -> None:
        merge = table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
        merge.execute([{"id": id, "smiles": "CCO", "vector": vector}])

    with indexer.connect(directory / "indexer") as index:
        writes: dict[str, tuple[Write, Write]] = {
            "upsert": (lambda id: index.upsert({id: "CCO"}), upsert_into_lance),
            "delete": (lambda id: index.delete([id]), lambda id: table.delete(f"id = '{id}'")),
        }
        for name, (write, peer_write) in writes.items():
            seconds, size = measure_single_write(write, directory / "indexer", ids)
            peer_seconds, peer_size = measure_single_write(peer_write, directory / "lance", ids)
            note = f"{size / 1e3:.0f} KB written, against {peer_size / 1e3:.0f}"
            print_comparison(f"One `{name}`", seconds, "LanceDB", peer_seconds, note)
        seconds, peer_seconds = (measure_concurrent_write(write, ids) for write in writes["upsert"])
    note = f"{1 / seconds:.0f} writes a second, against {1 / peer_seconds:.0f}"
    print_comparison(f"An `upsert` among {WRITER_COUNT} writers", seconds, "LanceDB", peer_seconds, note)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, pin_to_cores(ALL_CORES):
        root = Path(directory)
        build_stores(root / "warmup", load_smiles()[:WARMUP_GRAPH_COUNT])
        build_stores(root / "large", load_smiles())
        compare_first_query(root)
        compare_writes(root / "large")
