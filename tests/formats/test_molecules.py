import gzip

import networkx as nx
import pandas as pd
import pytest
from rdkit import Chem
from rdkit.Chem import PandasTools

from indexer.errors import InvalidInput
from indexer.formats import as_graph, as_source, read, write
from tests.formats.helpers import list_outcomes, read_records, read_single_graph

MOLECULES = [
    "Oc1ccccc1",
    "C1=CNC=C1",
    "CC(=O)[O-].[Na+]",
    "[2H]C#N",
    "O=N(=O)c1ccncc1",
    "C[C@H](N)/C=C/F",
    "[Fe+2]",
]


def are_isomorphic(a, b):
    return nx.is_isomorphic(a.to_networkx(), b.to_networkx(), dict.__eq__, dict.__eq__)


def test_a_molecule_is_its_heavy_atoms_with_element_charge_and_aromaticity():
    graph = as_graph("[H]N1C=CC=C1C(=O)[O-].[Ca+2]")
    assert graph.node_attributes == {"label": ["n", "c", "c", "c", "c", "C", "O", "O-", "Ca+2"]}
    assert sorted(graph.edge_attributes["label"]) == [1, 1, 1.5, 1.5, 1.5, 1.5, 1.5, 2]
    assert graph.categorical


def test_rings_differ_by_their_aromaticity():
    assert not are_isomorphic(as_graph("c1ccccc1"), as_graph("C1CCCCC1"))
    assert are_isomorphic(as_graph("c1ccccc1"), as_graph("C1=CC=CC=C1"))


@pytest.mark.parametrize("smiles", MOLECULES)
def test_smiles_sdf_with_hydrogens_and_rdkit_objects_give_one_graph(write_file, smiles):
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    before = molecule.ToBinary()
    (from_file,) = read(write_file("m.mol", Chem.MolToMolBlock(molecule)))
    assert are_isomorphic(from_file, as_graph(smiles))
    assert are_isomorphic(as_graph(molecule), as_graph(smiles))
    assert are_isomorphic(as_graph(from_file.metadata["smiles"]), as_graph(smiles))
    assert molecule.ToBinary() == before


@pytest.mark.parametrize("smiles", ["", "C1CC", "c1cccc1", "C(C)(C)(C)(C)C", "C is carbon", "CC\nO", "CCé"])
def test_invalid_smiles_is_refused_without_log_output(capfd, smiles):
    with pytest.raises(InvalidInput, match=r"not (a )?valid"):
        as_graph(smiles)
    assert not capfd.readouterr().err


def test_a_smiles_file_has_names_or_positions(write_file):
    path = write_file("m.smi.gz", gzip.compress(b"SMILES Name\nCCO ethyl alcohol\n\nC1CC\r\nCC\n"))
    named, invalid, unnamed = read_records(read(path))
    assert (named.id, named.named, named.metadata) == ("ethyl alcohol", True, {"smiles": "CCO"})
    assert (unnamed.id, unnamed.named) == ("m/3", False)
    assert str(invalid) == f"{path}, line 4: 'C1CC' is not valid SMILES"


def test_the_other_columns_of_a_table_are_metadata(write_file):
    path = write_file("m.csv", "mol_id,SMILES,logp,note\n007,CCO,1.5,\n,,,\nb,C,2,x,y\nc,,1,\nNA,N,,z\n")
    first, ragged, empty, last = read_records(read(path))
    assert (first.id, first.metadata) == ("007", {"logp": 1.5, "smiles": "CCO"})
    assert (last.id, last.metadata) == ("NA", {"note": "z", "smiles": "N"})
    assert "line 4: expected 4 fields, found 5" in str(ragged)
    assert "line 5: column 'SMILES' is empty" in str(empty)


def test_sdf_has_titles_typed_fields_and_rejects(write_file):
    def format_record(title, code, mass):
        block = Chem.MolToMolBlock(Chem.MolFromSmiles("CO"))
        return f"{title}{block}>  <code>  (1)\n{code}\n\n> <mass>\n{mass}\n\n$$$$\n"

    path = write_file(
        "m.sdf", format_record("a", "007", 1) + "b\nbroken\n$$$$\n" + format_record("c", "8", 2.5)
    )
    a, broken, c = read_records(read(path))
    assert (a.id, a.metadata, c.metadata["code"]) == ("a", {"code": "007", "mass": 1.0, "smiles": "CO"}, "8")
    assert "line 16: the record is not a valid molfile" in str(broken)
    assert list_outcomes(read(path, id_column="code"))[::2] == ["007", "8"]
    assert list_outcomes(read(write_file("n.sdf", format_record("", 1, 1) * 2))) == ["n/1", "n/2"]


def format_sdf_record(smiles, title="", **fields):
    block = Chem.MolToMolBlock(Chem.AddHs(Chem.MolFromSmiles(smiles)))
    return title + block + "".join(f"> <{name}>\n{value}\n\n" for name, value in fields.items()) + "$$$$\n"


def describe_molecules(source):
    return [(graph.id, graph.named, graph.metadata) for graph in source]


def test_a_repeated_name_is_reported_by_every_reader(write_file):
    sdf = write_file("m.sdf", "".join(format_sdf_record("C", title) for title in ("a", "", "a", "b")))
    table = write_file("m.csv", "name,smiles\na,C\n,C\na,C\nb,C\n")
    for source in (read(sdf), read(table), as_source(Chem.SDMolSupplier(sdf)), as_source(pd.read_csv(table))):
        first, unnamed, repeated, last = list_outcomes(source)
        assert (first, unnamed[-2:], last) == ("a", "/2", "b")
        assert "the name 'a' is repeated" in repeated
    for path in (sdf, table):
        assert list_outcomes(read(path, id_column="")) == ["m/1", "m/2", "m/3", "m/4"]


def test_rdkit_molecules_and_frames_give_what_their_sdf_does(write_file):
    path = write_file(
        "m.sdf",
        format_sdf_record("CCO", "ethanol", code="007", well="12E3", mass=46, SMILES="OCC")
        + format_sdf_record("N", "ammonia", code="8", well="4E1", mass=17.03, SMILES="[NH3]"),
    )
    expected = [
        (
            "ethanol",
            True,
            {"code": "007", "well": "12E3", "mass": 46.0, "source_smiles": "OCC", "smiles": "CCO"},
        ),
        (
            "ammonia",
            True,
            {"code": "8", "well": "4E1", "mass": 17.03, "source_smiles": "[NH3]", "smiles": "N"},
        ),
    ]
    with path.open("rb") as stream:
        for molecules in (
            path,
            Chem.SDMolSupplier(path),
            Chem.ForwardSDMolSupplier(stream),
            list(Chem.SDMolSupplier(path)),
            PandasTools.LoadSDF(str(path)),
        ):
            assert describe_molecules(as_source(molecules)) == expected


def test_a_record_that_a_supplier_cannot_parse_is_one_reject(write_file):
    path = write_file("m.sdf", "a\n\n\nbroken\nM  END\n$$$$\n" + format_sdf_record("C", "b"))
    invalid, valid = list_outcomes(as_source(Chem.SDMolSupplier(path)))
    assert valid == "b"
    assert invalid.startswith("graph 'graph/1'")


@pytest.mark.parametrize(
    "smiles",
    ["[2H]C([2H])([2H])Oc1ccccc1", "[Na+].[H-]", "C[C@H](N)C(=O)O", "OC(=O)/C=C\\C(=O)O", "[CH3]", "[H][H]"],
)
def test_the_smiles_of_a_molfile_is_its_own(write_file, smiles):
    graph = read_single_graph(write_file("m.sdf", format_sdf_record(smiles)))
    assert graph.metadata == {"smiles": Chem.CanonSmiles(smiles)}


def test_r_groups_and_wildcards_have_one_label(write_file):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CF"))
    for symbol in ("R ", "R#", "* "):
        graph = read_single_graph(write_file("m.mol", block.replace(" F ", f" {symbol}")))
        assert graph.node_attributes == as_graph("C*").node_attributes == {"label": ["C", "*"]}


@pytest.mark.parametrize("delimiter", [" ", "\t", "   ", ","])
@pytest.mark.parametrize("prefix", ["", "#", "# exported today\n"])
def test_a_header_names_the_columns_of_a_smiles_file(write_file, delimiter, prefix):
    rows = [("SMILES", "Name", "mw"), ("C[C@H](N)O |&1:1|", "007", "61.08"), ("CCO", "ethanol", "46.07")]
    path = write_file("m.smi", prefix + "\n".join(map(delimiter.join, rows)))
    assert describe_molecules(read(path)) == [
        ("007", True, {"mw": 61.08, "smiles": "C[C@H](N)O |&1:1|"}),
        ("ethanol", True, {"mw": 46.07, "smiles": "CCO"}),
    ]


def test_a_smiles_file_without_a_header_keeps_extensions_and_extra_fields(write_file):
    path = write_file("m.smi", "C[C@H](N)O |&1:1| racemic amine\nCCO\tethanol\t46.07\n")
    assert describe_molecules(read(path)) == [
        ("racemic amine", True, {"smiles": "C[C@H](N)O |&1:1|"}),
        ("ethanol", True, {"smiles": "CCO", "column_3": "46.07"}),
    ]
    path = write_file("m.smi", "CCO ethanol 46.07\n")
    assert "pass --columns" in list_outcomes(read(path))[0]
    assert list_outcomes(read(path, columns="smiles,name")) == ["ethanol 46.07"]
    graph = read_single_graph(write_file("n.smi", "46.07 CCO ethanol\n"), columns="mw,smiles,id")
    assert (graph.id, graph.metadata) == ("ethanol", {"mw": 46.07, "smiles": "CCO"})


@pytest.mark.parametrize("smiles", ["C[C@H](N)C(=O)O", "F/C=C/c1ccccc1", "[2H]C(Cl)(Cl)Cl"])
def test_inchi_is_read_from_strings_files_and_tables(write_file, smiles):
    inchi = Chem.MolToInchi(Chem.MolFromSmiles(smiles))
    for value in (
        inchi,
        write_file("m.inchi", f"{inchi} a\n"),
        write_file("m.csv", f'id,InChI\na,"{inchi}"\n'),
    ):
        graph = as_graph(value)
        assert graph.metadata == {"smiles": Chem.CanonSmiles(smiles), "inchi": inchi}
        assert are_isomorphic(graph, as_graph(smiles))


def test_a_table_that_may_hold_molecules_or_edges_is_ambiguous(write_file):
    path = write_file("t.csv", "graph,source,target,smiles\na,0,1,CO\n")
    with pytest.raises(InvalidInput, match=r"--smiles-column.*--source-column"):
        list(read(path))
    assert read_single_graph(path, smiles_column="smiles").categorical
    assert read_single_graph(path, source_column="source").node_ids == ["0", "1"]


@pytest.mark.parametrize("name", ["m.smi", "m.sdf", "m.smi.gz", "m.sdf.gz"])
def test_molecules_round_trip_with_their_metadata(tmp_path, name):
    structures = [
        "C[C@H](N)O |&1:1|",
        "[2H]C(Cl)(Cl)Cl",
        "F/C=C\\F",
        "FC=CF",
        "C[C@@H](N)C(=O)O",
        "CC(N)O",
        "c1cc[nH]c1",
    ]
    graphs = [as_graph(smiles, f"compound {index}") for index, smiles in enumerate(structures)]
    graphs[0].metadata |= {"mass": 61.08, "code": "007", "note": 'a "b", c'}
    graphs[1].metadata |= {"active": True, "count": 3}
    assert write(graphs, tmp_path / name) == len(graphs)
    for actual, expected in zip(read(tmp_path / name), graphs, strict=True):
        smiles = [Chem.MolFromSmiles(graph.metadata["smiles"]) for graph in (actual, expected)]
        assert Chem.MolToCXSmiles(smiles[0]) == Chem.MolToCXSmiles(smiles[1])
        assert (actual.id, actual.metadata | {"smiles": ""}) == (
            expected.id,
            expected.metadata | {"smiles": ""},
        )


def test_rdkit_reads_exported_molecules(tmp_path):
    graph = as_graph("OCC", "ethanol")
    graph.metadata["mass"] = 46.07
    for name in ("m.sdf", "m.smi"):
        write([graph], tmp_path / name)
    for (molecule,) in (
        Chem.SDMolSupplier(tmp_path / "m.sdf"),
        Chem.SmilesMolSupplier(str(tmp_path / "m.smi"), "\t"),
    ):
        assert (molecule.GetName(), molecule.GetProp("mass"), Chem.MolToSmiles(molecule)) == (
            "ethanol",
            "46.07",
            "CCO",
        )


@pytest.mark.parametrize(("name", "note"), [("m.smi", "a\tb"), ("m.sdf", "a\n$$$$\nb"), ("m.sdf", "a\n\nb")])
def test_a_value_that_would_end_a_field_or_record_is_refused(tmp_path, name, note):
    graph = as_graph("C", "methane")
    graph.metadata["note"] = note
    with pytest.raises(InvalidInput, match=r"'methane'.*field 'note'"):
        write([graph], tmp_path / name)
    with pytest.raises(InvalidInput, match="only molecules"):
        write([as_graph(nx.path_graph(2))], tmp_path / name)
