"""SMARTS and SMILES patterns against RDKit's own matching."""

import gzip

import pytest
from rdkit import Chem
from rdkit.Chem import rdqueries

import indexer
from indexer.errors import Unsupported
from scripts.benchmarks.patterns import read_bundled_patterns

SMILES = """
CC(=O)Oc1ccccc1C(=O)O Cn1cnc2c1c(=O)n(C)c(=O)n2C C[C@H](N)C(=O)O C[C@@H](N)C(=O)O CC(N)C(=O)O C/C=C/C C/C=C\\C
CC=CC O=[N+]([O-])c1ccccc1 [NH4+].[Cl-] [2H]C([2H])([2H])O [13CH4] [H][H] [H-].[Na+] [H]/N=C(/C)c1ccccc1 [CH3]
C[CH]C C12C3C4C1C5C2C3C45 C1CC2CCC1CC2 C1CC11CCCC1 c1ccc2ccccc2c1 c1ccc2c(c1)Cc1ccccc12 c1cc[nH]c1 c1cc[se]c1
C1CCCCCCC1 c1ccccc1-c1ccncc1 CS(=O)(=O)N CC#N C=C=C N->[Pt](<-N)(Cl)Cl CN(C)->[Fe] *CC [1*]C(=O)[2*]
[O-2].[Fe+2] FC(F)(F)c1cccs1 OB(O)c1ccco1 C1CC1 CCC [Mo]$[Mo] N[C@@H]1CC[C@H](O)CC1 N[C@H]1CC[C@H](O)CC1
O=P(O)(O)O CC(C)(C)C Oc1ccccc1O O=C1C=CC(=O)C=C1 CN(C)c1ccc(N=Nc2ccccc2)cc1 O=C1NC(=S)SC1=Cc1ccccc1
Oc1ccccc1C=NNC(=O)c1ccccc1
""".split()  # noqa: SIM905
ATOM_QUERIES = """
* !* a A #0 #1 #6 c C se H 2H H0 H1 H2 H3 h h0 h2 h{1-} D D2 D{2-} D{-2} !D{2-3} d1 d3 X1 X4 X{1-2} v2 v4 v5
v{5-} R R0 R1 R2 R3 R{2-} !R r r0 r3 r5 r6 r{4-5} r{7-} x x0 x2 x3 x{3-} z z0 z2 Z Z1 Z{2-} + - +0 +2 --
+{1-2} -{1-} 13 0 1* k k3 k6 !k6 k{4-5} ^1 ^2 !^3 C,N;!R N,O&H1 !C;!c;!#1 $(C=O) !$(*~[#7,#8]) $([$(C=O)]O)
C;!$([$(*O)]=O) $(*[^2]) !$(*[^2]) $(c1ccccc1),$(N#*) $(C.N) $([C@H](C)(N)C=O) C;!$([C@H](C)(N)C=O)
""".split()  # noqa: SIM905
PATTERNS = [
    *(f"[{query}]" for query in ATOM_QUERIES),
    *(f"*{bond}*" for bond in ["", *"-=#$:~@", "!@", "!-", "-,=", "-;@", "=,#;!@", "!:;@", "->", "<-"]),
    *["N->[Pt]", "[Pt]->N", "C*->*", "C*<-*", "C/C=C/C", "C/C=C\\C", "C[C@H](N)C=O", "N[C@@H]1CC[C@H](O)CC1"],
    *[
        "CCC",
        "[$(CCC)]C[^3]",
        "C1CC1",
        "[+].[-]",
        "O.O.O",
        "[H]N",
        "[2H]C[2H]",
        "c1ccccc1!@*",
        "[CH3][#6]([CH3])[CH3]",
    ],
    f"[{','.join(f'#{number}' for number in range(9, 119))}]",
]


def find_expected_ids(molecules, query, **options):
    return [id for id, molecule in molecules.items() if molecule.HasSubstructMatch(query, **options)]


def parse_molecules(smiles):
    return {f"{number:06}": Chem.MolFromSmiles(text) for number, text in enumerate(smiles)}


@pytest.fixture(scope="module")
def molecules():
    return parse_molecules(SMILES)


@pytest.fixture(scope="module")
def index(tmp_path_factory, molecules):
    with indexer.connect(tmp_path_factory.mktemp("molecules") / "db", create=True) as index:
        index.add(dict(zip(molecules, SMILES, strict=True)))
        yield index


@pytest.mark.parametrize("use_chirality", [False, True])
def test_every_primitive_agrees_with_rdkit(index, molecules, use_chirality):
    for text in PATTERNS:
        expected = find_expected_ids(molecules, Chem.MolFromSmarts(text), useChirality=use_chirality)
        assert index.search_subgraph(indexer.Smarts(text), use_chirality=use_chirality).ids == expected, text


def test_node_maps_and_induced_matches_are_among_rdkits_matches(index, molecules):
    for text in PATTERNS:
        query = Chem.MolFromSmarts(text)
        for induced in (False, True):
            matches = {
                match.id: match.node_map
                for match in index.search_subgraph(indexer.Smarts(text), induced=induced)
            }
            for id, molecule in molecules.items():
                nodes = [atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetAtomicNum() != 1]
                expected = [
                    {atom: nodes.index(image) for atom, image in enumerate(images) if image in nodes}
                    for images in molecule.GetSubstructMatches(query, uniquify=False, maxMatches=100_000)
                    if not induced
                    or Chem.GetAdjacencyMatrix(molecule)[list(images)][:, images].sum()
                    == 2 * query.GetNumBonds()
                ]
                assert matches[id] in expected if expected else id not in matches, (text, id)


@pytest.mark.parametrize("use_chirality", [False, True])
def test_molecules_as_patterns_agree_with_rdkit(index, molecules, use_chirality):
    for (id, molecule), smiles in zip(molecules.items(), SMILES, strict=True):
        expected = find_expected_ids(molecules, molecule, useChirality=use_chirality)
        for pattern in (smiles, indexer.Stored(id)):
            assert index.search_subgraph(pattern, use_chirality=use_chirality).ids == expected, smiles
        contained = [
            key
            for key, other in molecules.items()
            if molecule.HasSubstructMatch(other, useChirality=use_chirality)
        ]
        assert index.search_supergraph(smiles, use_chirality=use_chirality).ids == contained, smiles


def test_a_smarts_of_the_greatest_length_is_read(index, molecules):
    atom = f"[{','.join('S' * 2_400)}]"
    assert (
        index.search_subgraph(indexer.Smarts(f"{atom}~C~{atom}")).ids
        == find_expected_ids(molecules, Chem.MolFromSmarts("S~C~S"))
        != []
    )


def check_bundled_patterns(index, molecules):
    """Return the number of patterns that match some molecule."""
    matched_count = 0
    for pattern in read_bundled_patterns():
        query = Chem.MolFromSmarts(pattern.text, mergeHs=pattern.merge_hydrogens)
        expected = find_expected_ids(molecules, query)
        assert index.search_subgraph(pattern).ids == index.search_subgraph(query).ids == expected, pattern
        matched_count += bool(expected)
    return matched_count


def test_pains_and_functional_groups_agree_with_rdkit(index, molecules):
    assert check_bundled_patterns(index, molecules) > 20


def test_pains_and_functional_groups_agree_with_rdkit_on_zinc(data, tmp_path):
    with gzip.open(data / "smiles" / "zinc_test.smi.gz", "rt") as lines:
        smiles = [line.split()[0] for line in lines][:500]
    molecules = parse_molecules(smiles)
    with indexer.connect(tmp_path / "db", create=True) as index:
        index.add(dict(zip(molecules, smiles, strict=True)))
        assert check_bundled_patterns(index, molecules) > 45


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("M  END", "M  ALS   2  2 F N   O   \nM  END"),
        ("M  END", "M  ALS   2  2 T C   O   \nM  END"),
        ("M  END", "M  SUB  1   1   3\nM  END"),
        (" O  ", " Q  "),
        ("  1  2  1", "  1  2  7"),
    ],
)
def test_a_molfile_with_queries_matches_as_in_rdkit(index, molecules, tmp_path, old, new):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CO")).replace(old, new)
    (path := tmp_path / "pattern.mol").write_text(block)
    expected = find_expected_ids(molecules, Chem.MolFromMolBlock(block))
    assert expected
    assert expected != find_expected_ids(molecules, Chem.MolFromSmiles("CO"))
    assert index.search_subgraph(path).ids == expected
    assert {hit.id for hit in index.search("CO", k=100, contains=path)} == set(expected)


@pytest.mark.parametrize(
    ("smiles", "atom", "condition"),
    [
        ("CC", rdqueries.HCountGreaterQueryAtom(1), "HCountGreater"),
        ("CC", rdqueries.IsBridgeheadQueryAtom(), "AtomIsBridgehead"),
        ("[CH2]C", Chem.AtomFromSmarts("[C,N]"), "1 radical electrons"),
    ],
)
def test_a_query_molecule_that_smarts_would_widen_is_refused(index, smiles, atom, condition):
    query = Chem.RWMol(Chem.MolFromSmiles(smiles))
    query.ReplaceAtom(1, atom)
    with pytest.raises(Unsupported, match=condition):
        index.search_subgraph(query)


def test_query_molecules_match_as_their_smarts_do(index, molecules):
    adjusted = Chem.AdjustQueryProperties(Chem.MolFromSmiles("*c1ccccc1"))
    for query in [adjusted, *map(Chem.MolFromSmarts, PATTERNS)]:
        assert index.search_subgraph(query).ids == find_expected_ids(molecules, query)
