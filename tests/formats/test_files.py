"""Directories, globs and archives, and the limits that guard them."""

import gzip
import io
import os
import tracemalloc
import zipfile

import pytest

from indexer.errors import InvalidInput, NotFound
from indexer.formats import read
from indexer.graph.limits import PART_GRAPHS
from tests.formats.helpers import build_workbook, build_zip, list_outcomes

FILES = {
    "set/a.edges": b"1 2\n",
    "set/deep/a.txt.gz": gzip.compress(b"1 2\n"),
    "set/many.g6": b"A_\nA?\n",
    "set/README.txt": b"Some graphs\n",
    "set/.hidden.edges": b"1 2\n",
    "set/run.py": b"import os\n",
}
IDS = ["a", "deep/a", "many/1", "many/2"]


def test_a_directory_a_glob_and_an_archive_give_the_same_ids(write_file, tmp_path):
    for name, content in FILES.items():
        write_file(name, content)
    write_file("set.zip", build_zip(FILES | {"__MACOSX/set/._a.edges": b"\0"}))
    for path in ("set", "set/**", "set.zip"):
        assert list_outcomes(read(tmp_path / path)) == IDS
    assert list_outcomes(read(tmp_path / "set", format="graph6")) == IDS[2:]
    assert list_outcomes(read(tmp_path / "*.zip")) == [f"set/{id}" for id in IDS]


def test_an_invalid_argument_is_raised_before_iteration(write_file, tmp_path):
    for missing in (tmp_path / "no.csv", tmp_path / "*.no"):
        with pytest.raises(NotFound):
            read(missing)
    for options in ({"format": "xls"}, {"node": "x"}, {"encoding": "rot13"}, {"decimal": ";"}):
        with pytest.raises(InvalidInput, match=r"no (format|option)|rot13|decimal"):
            read(write_file("g.g6", "A_"), **options)


def test_a_pipe_is_refused_as_it_can_be_read_only_once(tmp_path):
    os.mkfifo(tmp_path / "g.csv")
    with pytest.raises(InvalidInput, match="pipe"):
        read(tmp_path / "g.csv")


def test_an_empty_directory_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="no file of graphs"):
        list(read(tmp_path))


def test_an_invalid_file_is_an_error_alone_and_a_reject_among_many(write_file):
    paths = [
        write_file("a.graphml", "<graphml>"),
        write_file("b.csv", "x,y,z\n"),
        write_file("c.zip", "?"),
        write_file("d.edges", "1 2"),
    ]
    for path in paths[:3]:
        with pytest.raises(InvalidInput, match=path.name):
            list_outcomes(read(path))
    for source in (read(*paths), read(paths[0].parent)):
        assert sorted(actual.partition(":")[0] for actual in list_outcomes(source)) == [
            *map(str, paths[:3]),
            "d",
        ]


def test_small_files_share_a_part_and_a_large_one_is_partitioned(write_file):
    for i in range(50):
        directory = write_file(f"small/{i}.g6", "A_\n").parent
    large = write_file("large.g6", "A_\n" * (PART_GRAPHS + 1))
    assert [len(list(part.read())) for part in read(directory).parts()] == [50]
    assert [len(list(part.read())) for part in read(large).parts()] == [PART_GRAPHS, 1]


def test_a_part_is_read_without_its_file(write_file):
    paths = write_file("a.edges", "1 2"), write_file("b.g6", "A_"), write_file("c.csv", "source,target\n1,2")
    parts = list(read(*paths).parts())
    for path in paths:
        path.unlink()
    assert [graph.id for part in parts for graph in part.read()] == ["a", "b/1", "c"]


def test_the_fingerprint_follows_files_and_options(write_file):
    path = write_file("a.edges", "1 2")
    first = read(path).fingerprint
    assert first == read(path).fingerprint != read(path, directed=True).fingerprint
    os.utime(path, (1, 1))
    assert first != read(path).fingerprint


def test_paths_in_archives_and_class_lists_are_not_followed(write_file, tmp_path):
    archive = write_file("in/a.zip", build_zip({"../../up.edges": "1 2", "/root.edges": "1 2"}))
    assert list_outcomes(read(archive)) == ["up", "root"]
    assert [path.name for path in tmp_path.rglob("*.*")] == ["a.zip"]
    write_file("outside.gxl", "<gxl><graph/></gxl>")
    with pytest.raises(InvalidInput, match=r"in/outside\.gxl"):
        list(read(write_file("in/l.cxl", '<l><print file="../outside.gxl" class="1"/></l>')))


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gxl", "cxl"])
@pytest.mark.parametrize("entity", ['"ha"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_not_expanded(write_file, suffix, entity):
    text = f"<!DOCTYPE g [<!ENTITY e {entity}>]><{suffix}><graph>&e;</graph></{suffix}>"
    with pytest.raises(InvalidInput, match="entity 'e'"):
        list(read(write_file(f"g.{suffix}", text)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.net", "*Vertices 2000000000\n"),
        ("g.s6", ":~~~~~~~~\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 1 1\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n9 9 2000000000\n1 1 1\n"),
        ("g.mtx", "%%MatrixMarket matrix array real general\n6000 6000\n1\n"),
        ("g.graphml", "<graphml>" + "<a>" * 100_000),
        ("g.json", '{"edges": [], "graph": {"a": ' + "[" * 100 + "]" * 100 + "}}"),
        ("g.gml", "graph [" + " a [" * 100 + " ]" * 101),
        ("g.gml", "graph [" + " a [" * 100_000),
        ("g.graphml", "<graphml><graph>" + "<a>" * 40 + "</a>" * 40 + "</graph></graphml>"),
        ("g.dot", "graph " + "{" * 100_000),
        ("g.dot", "graph {{{0} -- {0}}}".format("{" + " ".join(map(str, range(5_000))) + "}")),
        ("g.dot", "graph { node [" + " ".join(f"a{index}=1" for index in range(5_000)) + "] }"),
        ("g.dl", "dl n=2000000000 data:\n"),
        ("g.smi", "C" * 200_000),
        ("g.smi", "C1CC1" * 600),
    ],
    ids=lambda value: value[:8],
)
def test_input_past_a_limit_is_refused_before_allocation(write_file, name, content):
    source = read(write_file(name, content))
    with pytest.raises(InvalidInput, match=r"limit|nested|promises|longer"):
        list(source)
    tracemalloc.start()  # now that the reader's libraries are loaded
    with pytest.raises(InvalidInput):
        list(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20


@pytest.mark.parametrize("name", ["g.graphml", "g.json", "g.gml", "g.dot", "g.dl", "g.sif", "g.xlsx"])
def test_too_long_a_document_is_refused_unparsed(write_file, name):
    os.truncate(path := write_file(name, ""), 300 << 20)
    with pytest.raises(InvalidInput, match="256 MiB"):
        list(read(path))


def test_an_excessive_compression_ratio_is_refused(write_file):
    blank = b" " * (1 << 20)
    for path in (
        write_file("g.zip", build_zip({"g.g6": blank * 70})),
        write_file("g.gml.gz", gzip.compress(blank) * 500),
    ):
        with pytest.raises(InvalidInput, match="200 times its size"):
            list(read(path))
    with pytest.raises(InvalidInput, match="not deflate"):
        list(read(write_file("b.zip", build_zip({"g.g6": "A_"}, zipfile.ZIP_BZIP2))))


def test_a_worksheet_with_a_huge_row_number_is_refused(write_file):
    archive = zipfile.ZipFile(io.BytesIO(build_workbook({"e": [["source", "target"], [1, 2]]})))
    files = {
        name: archive.read(name).replace(b'<row r="2"', b'<row r="2000000000"') for name in archive.namelist()
    }
    with pytest.raises(InvalidInput, match="1,048,576 rows"):
        list(read(write_file("g.xlsx", build_zip(files))))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "source,target\nZoë,b\n"),
        ("g.edges", "# comment\nZoë b\n"),
        ("g.txt", "# comment\nZoë b\n"),
        ("g.sif", "\nZoë pp b\n"),
        ("g.dot", "graph {\nZoë -- b }"),
        ("g.gml", 'graph [\nnode [ id "Zoë" ] ]'),
        ("g.jsonl", '\n{"edges": [["Zoë", "b"]]}'),
    ],
)
def test_another_encoding_is_reported_and_read_with_the_option(write_file, name, text, encoding):
    content = text.encode(encoding)
    for path in (write_file(name, content), write_file("g.zip", build_zip({name: content}))):
        with pytest.raises(
            InvalidInput, match=rf"{name}, line {2 if encoding == 'cp1252' else '.'}: .*--encoding"
        ):
            list(read(path))
        assert [graph.node_ids[0] for graph in read(path, encoding=encoding)] == ["Zoë"]


def test_xml_is_read_in_its_declared_encoding_or_the_option(write_file):
    body = '<graphml><graph><node id="Zoë"/></graph></graphml>'.encode("latin-1")
    declared = write_file("a.xml", b'<?xml version="1.0" encoding="latin1"?>' + body)
    undeclared = write_file("b.graphml", body)
    with pytest.raises(InvalidInput, match=r"line 1.*--encoding"):
        list(read(undeclared))
    assert [graph.node_ids for graph in (*read(declared), *read(undeclared, encoding="latin-1"))] == [
        ["Zoë"]
    ] * 2
