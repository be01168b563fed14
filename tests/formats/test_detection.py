import pytest

from indexer.errors import InvalidInput
from indexer.formats import ReadOptions, read, registry
from indexer.formats.detection import list_candidate_formats
from indexer.formats.files import File
from tests.formats.helpers import list_outcomes
from tests.formats.test_damage import SAMPLES


def detect_formats(path):
    return list_candidate_formats(File.from_path(path), ReadOptions())


@pytest.mark.parametrize(
    "name",
    [
        "g.graphml",
        "g.gexf",
        "g.gxl",
        "g.gml",
        "g.paj",
        "g.gspan",
        "g.mtx",
        "g.json",
        "g.dot",
        "f.dl",
        "m.sdf",
    ],
)
def test_a_format_with_a_signature_is_detected_under_any_name(write_file, name):
    expected = registry.resolve_format_name(name.partition(".")[2])
    for other_name in ("g.txt", "g.export"):
        assert detect_formats(write_file(other_name, SAMPLES[name])) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n2 3\n", ["edgelist"]),
        ("1 2 5\n2 3 7\n1 3 2\n", ["edgelist"]),
        ("a b\nb c\nc n\n", ["edgelist"]),
        ("n1 n2\nn2 n11\n", ["edgelist"]),
        ("t u\nv w\n", ["edgelist"]),
        ("ann film1 5\nbo film2 3\n", ["edgelist"]),
        ("p q score\na b 1\nb c 2\n", ["edgelist"]),
        ("a b {'w': 1}\nc d {}\n", ["edgelist"]),
        ("1 pp 2\n2 pp 3\n", ["edgelist", "sif"]),
        ("a pp b c d e\nf\nb pp c\n", ["edgelist", "sif"]),
        ("CCO\nc1ccccc1\n", ["smiles"]),
        ("SMILES Name\nCCO ethanol\n", ["smiles"]),
        ("ethanol CCO\nbenzene c1ccccc1\n", ["edgelist", "smiles"]),
        ("CCO ethyl alcohol\nnonsense x y\nCCN ethyl amine\n", ["edgelist", "sif", "smiles"]),
        ("id\tname\tsmiles\n1\tethanol\tCCO\n", ["csv"]),
        ("0 1 0 0\n1 0 0 0\n0 0 0 2\n0 0 2 0\n", ["matrix"]),
        ("0.0 0.5 0.5\n1.0 0.0 0.0\n0.5 0.5 0.0\n", ["matrix"]),
        ("a b\na 0 1\nb 1 0\n", ["matrix"]),
        ("0 0\n0.5 1\n", ["points"]),
        ("0 1\n0 0\n", ["edgelist", "matrix"]),
        ("# two nodes\n0 5\n\n5 0\n", ["edgelist", "matrix"]),
        ("0 0.5\n0.5 0\n", ["points", "matrix"]),
        ("0 1\n1 0\n", ["edgelist"]),
        ("0 1\n1 2\n", ["edgelist"]),
        ("1 2\n0 1\n0 0\n", ["edgelist"]),
        ("C methane\nO water\n", ["edgelist", "smiles"]),
        ("B C\nC D\n", ["edgelist"]),
        ("These graphs were collected in 2024.\n", []),
    ],
)
def test_every_format_that_fits_is_a_candidate(write_file, text, expected):
    assert detect_formats(write_file("g.txt", text)) == expected


def test_an_ambiguous_or_invalid_file_in_a_directory_is_a_reject(write_file):
    write_file("a.txt", "1 2\n")
    write_file("b.txt", "CCO ethanol\n")
    write_file("binary", b"\xff\0")
    directory = write_file("c.txt", "1 2\n3\n").parent
    valid, ambiguous, invalid = list_outcomes(read(directory))
    assert valid == "a"
    assert "b.txt: the format is ambiguous" in ambiguous
    assert "c.txt: line 2" in invalid
    with pytest.raises(InvalidInput, match="--format"):
        list(read(directory / "binary"))
