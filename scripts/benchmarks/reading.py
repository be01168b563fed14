"""The speed of reading GraphML and SMILES, and the peak memory of reading 1, 10 or 100 copies of NCI1."""

import gzip
import tempfile
from dataclasses import replace
from pathlib import Path

import networkx as nx
from rdkit import Chem

import indexer
from scripts.benchmarks.timing import measure_seconds, print_comparison, print_row
from scripts.datasets import get_data_path
from scripts.processes import get_peak_memory, run_in_new_process

COPY_COUNTS = (1, 10, 100)


def measure_peak_memory(path: Path) -> int:
    count_graphs(path)
    return get_peak_memory()


def count_graphs(path: Path) -> int:
    return sum(1 for _ in indexer.read(path))


def compare_graphml(graphs: list[indexer.Graph]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        indexer.write(graphs, path := Path(directory, "NCI1.graphml"))
        seconds, peer_seconds = (
            min(measure_seconds(read, path) for _ in range(3)) for read in (count_graphs, nx.read_graphml)
        )
    print_comparison("Read NCI1 as GraphML", seconds, "networkx", peer_seconds)


def compare_smiles() -> None:
    path = get_data_path("smiles", "zinc_valid.smi.gz")
    smiles = gzip.decompress(path.read_bytes()).decode().split()
    seconds = min(measure_seconds(count_graphs, path) for _ in range(3))
    peer_seconds = measure_seconds(lambda: sum(1 for _ in map(Chem.MolFromSmiles, smiles)))
    print_comparison(f"Read {len(smiles):,} SMILES", seconds, "RDKit", peer_seconds)


def main() -> None:
    graphs = list(indexer.read(get_data_path("tu", "NCI1.zip")))
    compare_graphml(graphs)
    compare_smiles()
    print_row("Peak memory of reading", *(f"NCI1 × {count}" for count in COPY_COUNTS))
    for format, name in (("tudataset", "NCI1"), ("parquet", "NCI1.parquet")):
        peaks = []
        for count in COPY_COUNTS:
            with tempfile.TemporaryDirectory() as directory:
                copies = (
                    replace(graph, id=f"{copy}/{graph.id}") for copy in range(count) for graph in graphs
                )
                indexer.write(copies, path := Path(directory, name))
                peaks.append(f"{run_in_new_process(measure_peak_memory, path) / 2**20:.0f} MiB")
        print_row(format, *peaks)
