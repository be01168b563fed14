"""Reading a randomly mutated file gives valid graphs or an `IndexerError`."""

import gzip
import io
import random
import re
import zipfile

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from indexer.errors import IndexerError
from indexer.formats import Reject, as_graph, read, to_node_link
from indexer.graph.table import graphs_to_table
from tests.formats.helpers import build_workbook, build_zip, read_records
from tests.formats.test_tudataset import FILES

MUTATION_COUNT = 100
REPLACEMENT_TOKENS = [
    b"",
    b"-1",
    b"0",
    b"9" * 25,
    b"1e999",
    b"nan",
    b"null",
    b"[]",
    b"{}",
    b"true",
    *re.findall(b"(?s).", b'\0\xff\n\r\t ",;#*<>[{'),
]


def build_parquet():
    stream = io.BytesIO()
    pq.write_table(
        graphs_to_table([as_graph(nx.MultiGraph([("a", "b", {"w": (1, 2)})]))]), stream, compression="none"
    )
    return stream.getvalue()


def build_png():
    stream, image = io.BytesIO(), Image.new("1", (8, 8))
    image.paste(1, (2, 2, 6, 5))
    image.save(stream, "PNG")
    return stream.getvalue()


SAMPLES = {
    "g.graphml": '<graphml><key id="w" for="all" attr.type="int"><default>1</default></key>'
    "<graph><desc>indexer: "
    '{"id":"a","categorical":true,"multigraph":true,"ids":[["1",1]],"keys":[0]}</desc><node id="1"/>'
    '<edge source="1" target="1"><data key="w">2</data></edge></graph></graphml>',
    "g.gexf": '<gexf><graph><attributes class="node"><attribute id="0" type="listint"/></attributes>'
    '<node id="a">'
    '<attvalues><attvalue for="0" value="[1]"/></attvalues><size value="1"/></node>'
    '<edge source="a" target="a"/></graph></gexf>',
    "g.gxl": '<gxl><graph><node id="a"><attr name="x"><int>1</int></attr></node>'
    '<edge from="a" to="a"/></graph></gxl>',
    "g.gml": 'graph [\nnode [ id 1 label "a" ]\nnode [ id 2 ]\nedge [ source 1 target 2 w 1.5 ]\n]',
    "g.paj": '*Network a\n*Vertices 2\n1 "a" 0.5 0.5\n*Arcs\n1 2 3\n*Edgeslist\n1 2\n'
    "*Matrix\n0 1\n1 0\n*Vector v\n*Vertices 2\n1\n2",
    "g.g6": ">>graph6<<D?{\n:Fa@x^\n&DI?AO?\n",
    "g.gspan": "t # 0\nv 0 C\nv 1 O\ne 0 1 1\nt # 1\nv 0 N\nt # -1\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 1 1\n",
    "d.mtx": "%%MatrixMarket matrix array integer symmetric\n2 2\n0\n1\n0\n",
    "g.json": '{"a": [[0, 1]], "b": {"edges": [[0, 1, 2]], "features": {"0": "x", "1": "y"}}}',
    "g.jsonl": '{"id": "a", "multigraph": true, "graph": {"t": {"$tuple": [1]}}, "nodes": [{"id": 1}], '
    '"edges": [{"source": 1, "target": 1, "key": 0}]}\n',
    "g.edges": "# c\na b {'w': 1}\nb c {}\n",
    "w.edges": "source target weight\n1 2 0.5\n2 3 1\n",
    "g.csv": "graph,source,target,weight\na,1,2,0.5\nb,1,2,1\n",
    "m.csv": "name;smiles;v\na;CCO;1,05\nb;c1ccccc1;2\n",
    "m.smi": "CC(=O)[O-] a\nc1ccccc1\n",
    "m.sdf": "a\n\n\n  2  1  0  0  0  0  0  0  0  0999 V2000\n"
    + "    0.0000    0.0000    0.0000 C   0  0\n" * 2
    + "  1  2  1  0\nM  END\n> <v>\n1\n\n$$$$\n",
    "g.dot": 'strict digraph "g" { node [a=1]; a:p -> {b "c" + "d"} [weight=2, label=<<b>x</b>>]; // c\n'
    "subgraph s { k=v; e, f } -> a /* c */ }\ngraph { 1 -- 2 }",
    "g.sif": "a pp b c\nd\n",
    "f.dl": "DL n=2 nm=2 format=fullmatrix\nlabels:\na b\nmatrix labels:\nx y\ndata:\n0 1\n1 0\n0 0\n2 0\n",
    "h.dl": "dl n=3 format=lowerhalf diagonal absent labels embedded data:\na b c\na\nb 1\nc 0 1\n",
    "e.dl": "dl nr=2 nc=2 format=edgelist2\nlabels embedded\ndata:\na x 2\nb y\n",
    "g.cyjs": '{"data": {"n": NaN}, "elements": {"nodes": [{"data": {"id": "a"}, "position": {"x": 1}}], '
    '"edges": [{"data": {"source": "a", "target": "a"}}]}}',
    "i.json": '{"graph": [], "nodes": [{"id": "a", "v": {"$date": 1}}], '
    '"links": [{"source": 0, "target": 0}]}',
    "r.net": '*Vertices 2\n*Arcs :1 "likes"\n1 2\n2: 2 1 0.5\n',
    "a.csv": ";p;q\np;0;1,5\nq;1;0\n",
    "a.txt": "0 1 0 0\n1 0 0 0\n0 0 0 2\n0 0 2 0\n",
    "t.txt": "source\ttarget\ttype\na\tb\tDirected\n",
    "k.edges": "% bip posweighted\n1 1 2\n1 2 1\n",
    "m.cxsmiles": "smiles id mw\nC[C@H](N)O |&1:1| a 61.08\n",
    "m.inchi": "InChI=1S/C3H7NO2/c1-2(4)3(5)6/h2H,4H2,1H3,(H,5,6)/t2-/m0/s1 a\n",
    "g.pts": "0 0\n1 0\n0 1\n2.5 2\n",
    "g.outline": "0,0\n1,0\n0,1\n",
    "g.png": build_png(),
    "g.parquet": build_parquet(),
    "g.g6.gz": gzip.compress(b"D?{\n", mtime=0),
    "g.zip": build_zip({"a.g6": "D?{\n", "b.edges": "1 2"}),
}


def mutate_content(content, rng):
    content = content.encode() if isinstance(content, str) else content
    for _ in range(rng.randint(1, 3)):
        tokens = re.findall(rb'"\w*"|\w+|\W', content) or [b""]
        index, choice = rng.randrange(len(tokens)), rng.random()
        if choice < 0.1:
            del tokens[index:]
        elif choice < 0.3:
            tokens[index] = rng.randbytes(len(tokens[index]))
        else:
            tokens[index] = rng.choice(REPLACEMENT_TOKENS if choice < 0.7 else tokens)
        content = b"".join(tokens)
    return content


def assert_valid_or_rejected(path):
    try:
        records = read_records(read(path))
    except IndexerError as error:
        assert path.name in str(error)
        return
    for record in records:
        if isinstance(record, Reject):
            assert path.name in record.origin and record.reason
        else:
            record.validate()
            assert ((record.edges >= 0) & (record.edges < record.node_count)).all()
            assert len(record.to_networkx()) == len(to_node_link(record)["nodes"]) == record.node_count


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_never_gives_a_traceback(write_file, name):
    assert list(read(write_file(name, SAMPLES[name])))
    rng = random.Random(name)
    for _ in range(MUTATION_COUNT):
        assert_valid_or_rejected(write_file(name, mutate_content(SAMPLES[name], rng)))


def test_a_damaged_workbook_never_gives_a_traceback(write_file):
    archive = zipfile.ZipFile(io.BytesIO(build_workbook({"e": [["source", "target", "w"], ["a", 1, 0.5]]})))
    files, rng = {name: archive.read(name) for name in archive.namelist()}, random.Random(0)
    assert list(read(write_file("g.xlsx", build_zip(files))))
    for _ in range(MUTATION_COUNT):
        name = rng.choice(["xl/worksheets/sheet1.xml", rng.choice(list(files))])
        assert_valid_or_rejected(
            write_file("g.xlsx", build_zip(files | {name: mutate_content(files[name], rng)}))
        )


def test_parquet_statistics_that_do_not_fit_the_schema_are_refused(write_file):
    stream = io.BytesIO()
    pq.write_table(pa.table({"source": [1], "target": [2]}), stream, store_schema=False)
    optional, required = b"\x25\x02\x18\x06source", b"\x25\x00\x18\x06source"  # in the footer's Thrift
    with pytest.raises(IndexerError, match=r"g\.parquet: .*histogram"):
        list(read(write_file("g.parquet", stream.getvalue().replace(optional, required))))


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_tudataset_never_gives_a_traceback(write_file, kind):
    rng = random.Random(kind)
    for _ in range(MUTATION_COUNT // 2):
        files = FILES | {kind: mutate_content(FILES[kind], rng)}
        assert_valid_or_rejected(
            write_file("T.zip", build_zip({f"T_{name}.txt": text for name, text in files.items()}))
        )
