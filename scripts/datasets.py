"""The public data sets, in the directory that INDEXER_DATA names."""

import csv
import gzip
import os
import random
from functools import cache
from pathlib import Path

import networkx as nx

import indexer

MOLECULE_FILES = ("qm9.csv.gz", "muv.csv.gz", "HIV.csv.gz", "zinc_valid.smi.gz", "zinc_test.smi.gz")


def get_data_path(*names: str) -> Path:
    if not os.environ.get("INDEXER_DATA"):
        raise SystemExit("Set INDEXER_DATA to the directory of data sets; docs/benchmarks.md lists them.")
    return Path(os.environ["INDEXER_DATA"], *names)


def load_tudataset(name: str) -> list[nx.Graph]:
    return [graph.to_networkx() for graph in indexer.read(get_data_path("tu", f"{name}.zip"))]


@cache
def load_molecules() -> list[indexer.Graph]:
    """Return all the molecules, shuffled, each with its position as its id and no metadata."""
    graphs = [graph for name in MOLECULE_FILES for graph in indexer.read(get_data_path("smiles", name))]
    random.Random(0).shuffle(graphs)
    for position, graph in enumerate(graphs):
        graph.id, graph.named, graph.metadata = str(position), True, {}
    return graphs


def _read_smiles(path: Path) -> list[str]:
    with gzip.open(path, "rt") as lines:
        if ".csv" in path.suffixes:
            return [record["smiles"] for record in csv.DictReader(lines)]
        return [line.split()[0] for line in lines]


@cache
def load_smiles() -> list[str]:
    """Return the SMILES of all the molecules, shuffled."""
    smiles = [text for name in MOLECULE_FILES for text in _read_smiles(get_data_path("smiles", name))]
    random.Random(0).shuffle(smiles)
    return smiles


def write_smiles(path: Path, smiles: list[str]) -> Path:
    """Write a .smi file in which each molecule's id is its position."""
    path.write_text("".join(f"{text} {position}\n" for position, text in enumerate(smiles)))
    return path


def get_directory_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
