"""The compiled SMILES parser against RDKit."""

import csv
import gzip
import random
import re
from itertools import islice

import pytest
from rdkit import Chem

from indexer.formats import as_source, read, to_node_link
from indexer.formats.molecules.conversion import from_smiles
from indexer.formats.molecules.fast_smiles.batch import MIN_BATCH_SIZE, SmilesBatch
from tests.formats.helpers import read_records

SUPPORTED = [
    "C",
    "CC(=O)[O-].[Na+]",
    "C[C@@H]([NH3+])/C=C\\C#N",
    "C=1CCCC1C%12CC%12",
    "c1ccccc1c1cc[nH]c1",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "C1=CC=C2C=CC=C2C=C1",
    "O=C1C=CC(=O)C=C1",
    "O=C1C=C1",
    "c1cc2ccc3cccc4ccc(c1)c2c34",
    "c1ccc2c(c1)[nH]c1c2ccs1",
    "[O-][n+]1ccoc1",
    "C1CC2CCC1C2",
    "O=S1(=O)C=CC=C1",
    "OP(=O)(O)OB(Cl)[Si](Br)(I)F",
]
UNSUPPORTED = ["[2H]C", "C*", "CN(=O)=O", "[CH3]", "[Fe+2]", "C1CC2CCC1CC2", "C" * 70, "C[C@H](N)O |&1:1|"]
INVALID = [
    "",
    "C1CC",
    "C(",
    "C)",
    "C()",
    "C=",
    "=C",
    "C11",
    "C12C12",
    "c1cccc1",
    "cc",
    "C(C)(C)(C)(C)C",
    "[C",
    "C%",
]
TOKENS = (
    "c n o s C N O S P B F [nH] [n+] [n-] [o+] [s+] [O+] [N+] [N-] [NH+] [O-] [cH] [c] [CH] [C-] [C+] [SH] "
    "(=O) (=C) (=N) (=S) (C) = # - / . ( ) 1 2 =1 %10 [ ]"
)


def parse_batch(texts):
    return SmilesBatch(texts + [""] * MIN_BATCH_SIZE)


def describe_molecule(graph):
    facts = graph.molecule
    rings = {frozenset(map(frozenset, zip(ring, [*ring[1:], ring[0]], strict=True))) for ring in facts.rings}
    return repr(to_node_link(graph)), facts.atoms, facts.edges.tolist(), list(facts.bond_types), rings


def count_agreements(texts):
    """Assert that each molecule that the parser accepts equals RDKit's, and return their count."""
    batch = parse_batch(texts)
    accepted = list(filter(batch.is_parsed, texts))
    for text in accepted:
        assert describe_molecule(batch.build_graph(text, "m")) == describe_molecule(from_smiles(text, "m")), (
            text
        )
    return len(accepted)


def test_common_smiles_is_parsed_and_the_rest_is_left_to_rdkit():
    assert count_agreements(SUPPORTED) == len(SUPPORTED)
    assert count_agreements(UNSUPPORTED + INVALID) == 0


@pytest.mark.parametrize("kekulize", [False, True])
def test_mutated_smiles_is_declined_or_equal_to_rdkits(kekulize):
    rng, replacements, texts = random.Random(0), ["", *TOKENS.split()], []
    for smiles in SUPPORTED:
        molecule = Chem.MolFromSmiles(smiles)
        for text in Chem.MolToRandomSmilesVect(molecule, 400, randomSeed=1, kekuleSmiles=kekulize):
            tokens = re.findall(r"\[.*?\]|Cl|Br|.", text)
            for _ in range(rng.randint(1, 2)):
                tokens[rng.randrange(len(tokens))] = rng.choice(replacements)
            texts.append("".join(tokens))
    assert count_agreements(texts) > 300


@pytest.mark.parametrize("name", ["HIV", "muv", "qm9"])
def test_most_public_molecules_are_parsed_as_rdkit_does(data, name):
    with gzip.open(data / "smiles" / f"{name}.csv.gz", "rt") as stream:
        texts = [row["smiles"] for row in islice(csv.DictReader(stream), 0, 40_000, 40)]
    assert count_agreements(texts) > 0.8 * len(texts)


def test_fused_ring_systems_are_declined_or_equal_to_rdkits():
    rng, texts = random.Random(0), []
    heteroatoms = ["N", "O", "S", "[N+](C)", "[O+]", "[N-]", "C(=O)", "C(=C)", "C", "B"]
    for template in ("C1=CC2=CC=CXC2=C1", "C1=CC2=C(X1)XC=C2", "X1C=CC2=C1XC1=C2C=CX1", "C1=CXC2=CXC(=C12)X"):
        for _ in range(150):
            text = re.sub("X", lambda _: rng.choice(heteroatoms), template)
            if molecule := Chem.MolFromSmiles(text):
                texts += [text, *Chem.MolToRandomSmilesVect(molecule, 2, randomSeed=1)]
    assert count_agreements(texts) > 300


def test_large_files_tables_and_lists_give_what_single_molecules_do(write_file):
    texts = [*SUPPORTED, *UNSUPPORTED, "C1CC"] * 12
    ids = [f"m{index}" for index in range(len(texts))]
    lines = "".join(f"{text}\t{id}\n" for text, id in zip(texts, ids, strict=True))
    expected = [
        text != "C1CC" and to_node_link(from_smiles(text, id)) for text, id in zip(texts, ids, strict=True)
    ]
    for source in (
        read(write_file("m.smi", lines)),
        read(write_file("m.tsv", f"smiles\tid\n{lines}")),
        as_source(dict(zip(ids, texts, strict=True))),
    ):
        assert [hasattr(record, "id") and to_node_link(record) for record in read_records(source)] == expected
    assert [(graph.id, graph.named) for graph in as_source(["C"] * MIN_BATCH_SIZE)][-1] == (
        "graph/256",
        False,
    )
