"""The stored index of pattern queries follows writes, and can always be rebuilt."""

import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import networkx as nx
import pytest
from rdkit import Chem

import indexer
from indexer.errors import Unsupported

GROUPS = ("C", "N", "O", "S", "C(=O)", "C(F)", "C1CC1", "c1ccc(cc1)", "C=C")
SMILES = {f"m{number:04}": "".join(groups) for number, groups in enumerate(product(GROUPS, repeat=4))}
SMARTS = ("NC=O", "c[$(C=O),S]", "[r3]O.F", "C=CC=CN")
FORMAT_1 = Path(__file__).parents[1] / "store"


def assert_answers_equal_rdkits(index, smiles):
    molecules = {id: Chem.MolFromSmiles(text) for id, text in sorted(smiles.items())}
    for text in SMARTS:
        query = Chem.MolFromSmarts(text)
        expected = [id for id, molecule in molecules.items() if molecule.HasSubstructMatch(query)]
        assert index.search_subgraph(indexer.Smarts(text)).ids == expected != []
        assert index.search_subgraph(indexer.Smarts(text), limit=7).ids == expected[:7]
    target = Chem.MolFromSmiles("CNC(=O)OCSC=CC(F)N")
    expected = [id for id, molecule in molecules.items() if target.HasSubstructMatch(molecule)]
    assert index.search_supergraph(target).ids == expected != []


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("patterns") / "db"
    with indexer.connect(directory, create=True) as index:
        index.add(dict(reversed(SMILES.items())))
    return directory


@pytest.fixture
def directory(template, tmp_path):
    return shutil.copytree(template, tmp_path / "db")


@pytest.mark.parametrize("shard_count", [1, 3])
def test_the_index_follows_deletes_upserts_and_compaction(directory, shard_count):
    deleted, replaced = list(SMILES)[::5], dict.fromkeys(list(SMILES)[1::50], "NC(=O)c1ccccc1")
    smiles = {id: text for id, text in SMILES.items() if id not in deleted} | replaced
    with indexer.connect(directory, shards=shard_count) as index:
        index.delete(deleted)
        index.upsert(replaced)
        assert_answers_equal_rdkits(index, smiles)
        index.compact()
        assert_answers_equal_rdkits(index, smiles)


def test_a_query_reads_no_block_and_a_damaged_index_is_rebuilt(directory, tmp_path):
    without_blocks = shutil.copytree(directory, tmp_path / "without-blocks")
    for path in (without_blocks / "_indexer" / "segments").glob("*.parquet"):
        path.unlink()
    [path] = directory.rglob("*.patterns")
    content = path.read_bytes()
    path.write_bytes(content[:4_096] + bytes(len(content) // 2) + content[4_096 + len(content) // 2 :])
    for target in (without_blocks, directory):
        with indexer.connect(target) as index:
            assert_answers_equal_rdkits(index, SMILES)


def test_molecules_can_be_searched_by_label(directory):
    pattern = nx.path_graph(3)
    nx.set_node_attributes(pattern, {0: "c", 1: "S", 2: {"N", "O"}}, "label")
    with indexer.connect(directory) as index:
        assert index.search_subgraph(pattern) == index.search_subgraph(indexer.Smarts("c~S~[N,O]")) != []


def test_format_1_collections_answer_before_and_after_migration(tmp_path):
    with indexer.connect(shutil.copytree(FORMAT_1 / "format1_molecules", tmp_path / "molecules")) as index:
        for _ in range(2):
            assert index.search_subgraph(indexer.Smarts("[OH][CX4,c]")).ids == [
                "alcohol",
                "ethanol",
                "paracetamol",
            ]
            assert index.search_subgraph("C[C@H](N)C=O", use_chirality=True).ids == ["L-alanine"]
            index.migrate()
    with indexer.connect(shutil.copytree(FORMAT_1 / "format1_loops", tmp_path / "loops")) as index:
        assert index.search_subgraph(nx.Graph([(0, 0)])).ids == ["loop"]


def test_a_molecule_that_was_stored_without_rdkit_is_named(tmp_path):
    target = shutil.copytree(FORMAT_1 / "format1_molecules", tmp_path / "db")
    script = "import sys, indexer; sys.modules['rdkit'] = None; indexer.connect(sys.argv[1]).migrate()"
    subprocess.run([sys.executable, "-c", script, target], check=True)
    with indexer.connect(target) as index:
        with pytest.raises(Unsupported, match="without RDKit; upsert it again"):
            index.search_subgraph("CO")
        index.upsert(list(index.graphs()))
        assert len(index.search_subgraph("CO")) == len(index)
