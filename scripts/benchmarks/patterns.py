"""Pattern queries: the cost of their index, PAINS beside RDKit, and growth with the collection.

Building the larger collection takes minutes. Other sizes can be given:

    python -m scripts.benchmarks.patterns [GRAPH_COUNT ...]
"""

import csv
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import pyarrow.parquet as pq
from rdkit import Chem, RDConfig
from rdkit.Chem import rdSubstructLibrary

import indexer
from indexer.graph.table import graphs_to_table
from indexer.shard.structures import NODE_IDS, PATTERNS
from indexer.store.columns import MOLECULE_COLUMNS, Rows
from indexer.store.manifest import Manifest
from scripts.benchmarks.timing import (
    ONE_CORE,
    format_ms,
    measure_seconds,
    pin_to_cores,
    print_comparison,
    print_row,
)
from scripts.datasets import MOLECULE_FILES, get_data_path, get_directory_size, load_smiles, write_smiles

GRAPH_COUNTS = (100_000, 1_000_000)
PATTERN_COUNT = 50
SAMPLE_SIZE = 20_000
PATTERN_COLUMNS = (*MOLECULE_COLUMNS, "_label_sets")


def generate_smiles(count: int) -> Iterator[str]:
    """Yield the real molecules that are not patterns, then copies of them with a counter-ion each."""
    smiles = load_smiles()[:-5_000]
    for index, text in enumerate(islice(cycle(smiles), count)):
        yield text + ".Cl" * (index // len(smiles))


def select_patterns() -> list[indexer.Smarts]:
    """Return held-out molecules of 16 to 24 atoms, each of which few others contain."""
    molecules = filter(None, map(Chem.MolFromSmiles, load_smiles()[-5_000:]))
    selected = (molecule for molecule in molecules if 16 <= molecule.GetNumAtoms() <= 24)
    return [indexer.Smarts(Chem.MolToSmarts(molecule, False)) for molecule in islice(selected, PATTERN_COUNT)]


def measure_index_cost(directory: Path) -> None:
    """Print the fraction of an add's CPU time and bytes that pattern queries account for."""
    source = write_smiles(directory / "sample.smi", load_smiles()[:SAMPLE_SIZE])
    for name in ("warm-up", "sample"):
        with indexer.connect(directory / name, create=True) as index:
            start = time.process_time()
            index.add(source)
            add_seconds, manifest = time.process_time() - start, Manifest(index.info().settings)
    graphs = list(indexer.read(source))
    rows = Rows(graphs_to_table(graphs), manifest)
    rows.graphs, rows.table = (
        graphs,
        rows.compute_missing_columns(set(PATTERNS.columns) - set(PATTERN_COLUMNS)),
    )
    start = time.process_time()
    table = rows.compute_missing_columns(PATTERN_COLUMNS)
    for structure in (PATTERNS, NODE_IDS):
        structure.build(table, manifest)
    index_seconds = time.process_time() - start
    files = [path for path in (directory / "sample").rglob("*") if path.is_file()]
    index_bytes = sum(
        path.stat().st_size for path in files if path.suffix[1:] in (PATTERNS.name, NODE_IDS.name)
    )
    for metadata in (pq.read_metadata(path) for path in files if path.suffix == ".parquet"):
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(column) for group in groups for column in range(metadata.num_columns))
        index_bytes += sum(
            chunk.total_compressed_size
            for chunk in chunks
            if chunk.path_in_schema.startswith(PATTERN_COLUMNS)
        )
    total_bytes = get_directory_size(directory / "sample")
    print_row("Per molecule", "Whole add", "Pattern index", "Added")
    for name, total, part in (
        ("CPU µs", add_seconds * 1e6, index_seconds * 1e6),
        ("Bytes", total_bytes, index_bytes),
    ):
        print_row(
            name, f"{total / SAMPLE_SIZE:,.0f}", f"{part / SAMPLE_SIZE:,.0f}", f"{part / (total - part):.0%}"
        )


def read_bundled_patterns() -> list[indexer.Smarts]:
    """Return RDKit's PAINS and functional groups."""
    directory = Path(RDConfig.RDDataDir)
    with (directory / "Pains" / "wehi_pains.csv").open() as lines:
        patterns = [indexer.Smarts(text, merge_hydrogens=True) for text, _ in csv.reader(lines)]
    for name in ("FunctionalGroups.txt", "Functional_Group_Hierarchy.txt"):
        lines = (line for line in (directory / name).read_text().splitlines() if not line.startswith("//"))
        fields = ([field for field in line.strip().split("\t") if field] for line in lines if line.strip())
        patterns += (indexer.Smarts(text) for _, text, *_ in fields)
    return patterns


def compare_bundled_patterns(directory: Path) -> None:
    """Exit with an error unless PAINS and functional groups match the ZINC molecules that RDKit finds."""
    paths = [get_data_path("smiles", name) for name in MOLECULE_FILES if name.startswith("zinc")]
    smiles = [graph.metadata["smiles"] for graph in indexer.read(*paths)]
    library = rdSubstructLibrary.SubstructLibrary(
        rdSubstructLibrary.MolHolder(), rdSubstructLibrary.PatternHolder()
    )
    for text in smiles:
        library.AddMol(Chem.MolFromSmiles(text))
    patterns, seconds, peer_seconds, match_count = read_bundled_patterns(), 0.0, 0.0, 0
    with indexer.connect(directory / "zinc", create=True) as index:
        index.add(write_smiles(directory / "zinc.smi", smiles))
        index.search_subgraph(patterns[0])
        for pattern in patterns:
            start = time.perf_counter()
            matches, middle = index.search_subgraph(pattern), time.perf_counter()
            query = Chem.MolFromSmarts(pattern.text, mergeHs=pattern.merge_hydrogens)
            expected = library.GetMatches(query, useChirality=False, maxResults=-1, numThreads=1)
            seconds, peer_seconds = seconds + middle - start, peer_seconds + time.perf_counter() - middle
            if sorted(map(int, matches.ids)) != sorted(expected):
                raise SystemExit(f"{pattern.text} matches {len(matches)} molecules; expected {len(expected)}")
            match_count += len(matches)
    task = f"{len(patterns)} PAINS and functional groups in {len(smiles):,} molecules"
    print_comparison(
        task, seconds, "RDKit's SubstructLibrary", peer_seconds, f"the same {match_count:,} matches"
    )


def measure_growth(directory: Path, graph_counts: Sequence[int]) -> None:
    patterns = select_patterns()
    print_row("Molecules", "First query", "Median query", "Mean query", "Mean matches")
    for count in graph_counts:
        with indexer.connect(directory / str(count), create=True) as index:
            index.add(write_smiles(directory / "molecules.smi", list(generate_smiles(count))))
            first_seconds = measure_seconds(index.search_subgraph, patterns[0])
            match_counts = [len(index.search_subgraph(pattern)) for pattern in patterns]
            seconds = [measure_seconds(index.search_subgraph, pattern) for pattern in patterns]
        times = map(format_ms, (first_seconds, statistics.median(seconds), statistics.mean(seconds)))
        print_row(f"{count:,}", *times, f"{statistics.mean(match_counts):.1f}")


def main(graph_counts: Sequence[int] = GRAPH_COUNTS) -> None:
    with tempfile.TemporaryDirectory() as directory:
        measure_index_cost(Path(directory))
        compare_bundled_patterns(Path(directory))
        measure_growth(Path(directory), graph_counts)


if __name__ == "__main__":
    with pin_to_cores(ONE_CORE):
        main(list(map(int, sys.argv[1:])) or GRAPH_COUNTS)
