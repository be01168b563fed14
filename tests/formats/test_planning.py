"""Parts that workers read from the input give the same records as the sequential reader."""

import gzip
import json
import os
import pickle
import random
from itertools import starmap

import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem

import indexer
from indexer.errors import InvalidInput, NotFound, Unavailable
from indexer.formats import as_source
from indexer.formats.source import Reject
from tests.cluster.harness import run_s3_server

COUNT = 600
SMILES = ["C" * (1 + number % 7) + "ON"[number % 2] if number % 97 != 96 else "C(" for number in range(COUNT)]


class PicklingWorkers:
    """Runs calls in this process, after the serialization that a remote call needs."""

    size = 2

    def map(self, function, tasks):
        return starmap(function, map(copy_by_pickling, tasks))

    def broadcast(self, function, *arguments):
        function(*copy_by_pickling(arguments))


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("indexer.formats.text_ranges._HEAD_BYTES", 1_200)
    monkeypatch.setattr("indexer.formats.source.PART_GRAPHS", 40)


def copy_by_pickling(value):
    return pickle.loads(pickle.dumps(value))


def describe_records(parts):
    return [
        record
        if isinstance(record, Reject)
        else (record.origin, record.id, record.named, repr(record.metadata), record.edges.tolist())
        for part in parts
        for record in copy_by_pickling(part).read()
    ]


def plan_and_compare(*paths, **options):
    """Return the planned parts, after checking their records against the sequential reader's."""
    source = indexer.read(*paths, **options)
    parts = list(source.plan_for_workers(PicklingWorkers()).parts())
    expected = describe_records(source.parts())
    assert len(expected) > 10
    assert describe_records(parts) == expected
    return parts


def carries_text(parts, text):
    return any(text.encode() in pickle.dumps(part) for part in parts)


def format_sdf_record(number):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"[: 1 + number % 3])).partition("\n")[2]
    title, code = f"marker{number}" if number % 3 else "", "007" if number == 99 else number
    return f"{title}\n{block if number != 50 else 'invalid'}\n> <code>\n{code}\n\n$$$$\n"


TEXT_FILES = {
    "a.smi": "# comment\n"
    + "".join(f"{text} marker{i}\n" + "\n# note\n" * (i % 50 == 0) for i, text in enumerate(SMILES)),
    "unnamed.smi": "".join(f"{text}{' marker' * (i == 500)}\n" for i, text in enumerate(SMILES)),
    "header.smi": "SMILES Name\n" + "".join(f"{text} marker{i}\n" for i, text in enumerate(SMILES)),
    "columns.smi": "smiles\tnote\tmass\n"
    + "".join(f"{text}\tmarker\t{i if i < 590 else 0.5}\n" for i, text in enumerate(SMILES)),
    "a.csv": "\ufeffA title\nsmiles,code,mass,note\n"
    + "".join(
        f'{text},{"007" if i == 590 else i},{i if i else 0.5},"marker, {i}"\n'
        for i, text in enumerate(SMILES)
    ),
    "a.jsonl": "".join(
        json.dumps({"nodes": [{"id": "marker"}] if i != 70 else 5, "edges": []}) + "\n" for i in range(200)
    ),
    "a.g6": ">>graph6<<"
    + "".join(nx.to_graph6_bytes(nx.cycle_graph(3 + i % 9), header=False).decode() for i in range(COUNT)),
    "a.gspan": "# comment\n"
    + "".join(f"t # {i}\nv 0 marker\nv 1 b\ne 0 {1 + (i == 70)} x\n" for i in range(200))
    + "t # -1\n",
    "a.sdf": "".join(map(format_sdf_record, range(100))),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", TEXT_FILES)
def test_a_text_file_is_read_in_ranges(tmp_path, name, newline):
    (tmp_path / name).write_text(TEXT_FILES[name], newline=newline)
    parts = plan_and_compare(tmp_path / name)
    assert len(parts) > 1
    assert all(
        pickle.dumps(part).count(b"marker") <= 1 for part in parts
    )  # a column's profile has an example
    assert all(len(pickle.dumps(part)) < 3_000 for part in parts)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        (
            "quoted.csv",
            "smiles,note\n" + "".join(f'{text},"marker\nC,{i}\n"\n' for i, text in enumerate(SMILES)),
            {},
        ),
        (
            "edges.csv",
            "graph,source,target\n" + "".join(f"marker{i % 50},{i},{i + 1}\n" for i in range(COUNT)),
            {},
        ),
        ("utf16.smi", TEXT_FILES["a.smi"], {"encoding": "utf-16"}),
        ("mac.smi", TEXT_FILES["a.smi"].replace("\n", "\r"), {}),
        ("comments.smi", "# comment\n" * 200 + TEXT_FILES["header.smi"], {}),
        ("repeated_header.smi", TEXT_FILES["header.smi"] + "SMILES Name\n" * 300, {}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_text_that_is_hard_to_split_gives_the_same_records(tmp_path, name, content, options):
    (tmp_path / name).write_text(content, options.get("encoding"))
    plan_and_compare(tmp_path / name, **options)


def test_an_error_that_depends_on_the_whole_file_is_the_same(tmp_path):
    rows = "".join(f'C,"{"1,234" if i == 590 else "1,5" if i == 0 else i}"\n' for i in range(COUNT))
    (tmp_path / "a.csv").write_text(f"smiles,mass\n{rows}")
    source = indexer.read(tmp_path / "a.csv")
    for variant in (source, source.plan_for_workers(PicklingWorkers())):
        with pytest.raises(InvalidInput, match="decimal separator of '1,5' is ambiguous"):
            list(variant)


@pytest.mark.parametrize("row_group_size", [7, 100, COUNT])
def test_a_parquet_table_is_read_in_row_ranges(tmp_path, row_group_size):
    table = pa.table({"smiles": SMILES, "note": [f"marker{i}" for i in range(COUNT)]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=row_group_size)
    parts = plan_and_compare(tmp_path / "a.parquet")
    assert len(parts) > 10
    assert not carries_text(parts, "marker")
    plan_and_compare((tmp_path / "a.parquet").rename(tmp_path / "misnamed.csv"))


def test_exported_graphs_are_read_in_row_ranges(tmp_path):
    indexer.write(
        as_source({f"marker{i}": nx.path_graph(2 + i % 5) for i in range(COUNT)}), tmp_path / "a.parquet"
    )
    parts = plan_and_compare(tmp_path / "a.parquet")
    assert len(parts) > 10
    assert not carries_text(parts, "marker")


def test_many_files_are_read_whole_with_their_metadata(tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.edgelist").write_text(f"marker b\nb {number}\n")
    (tmp_path / "a.smi.gz").write_bytes(gzip.compress(TEXT_FILES["a.smi"].encode()))
    (tmp_path / "broken.graphml").write_text("<graphml")
    (tmp_path / "broken.csv").write_text("no,known\ncolumn,names\n")
    (tmp_path / "metadata.csv").write_text("id,class\n" + "".join(f"{i},{i % 2}\n" for i in range(12)))
    assert not carries_text(plan_and_compare(tmp_path), "marker")


def test_a_relative_path_does_not_depend_on_the_workers_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.g6").write_text(TEXT_FILES["a.g6"])
    source = indexer.read("a.g6")
    monkeypatch.chdir("/")
    assert len(list(source.plan_for_workers(PicklingWorkers()))) == COUNT


def test_a_file_that_changes_is_an_error_and_not_a_reject(tmp_path):
    (path := tmp_path / "a.g6").write_text(TEXT_FILES["a.g6"])
    source = indexer.read(path)
    parts = list(source.plan_for_workers(PicklingWorkers()).parts())
    os.utime(path, (0, 0))
    assert source.plan_for_workers(PicklingWorkers()) is None
    with pytest.raises(Unavailable, match="has changed"):
        describe_records(parts)
    path.unlink()
    with pytest.raises(Unavailable, match="a worker cannot read"):
        describe_records(parts)


@pytest.mark.parametrize("seed", range(20))
def test_random_cuts_of_a_table_give_the_same_records(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr("indexer.formats.text_ranges._HEAD_BYTES", rng.randrange(300, 500))
    lines = rng.choices(
        ["C,1", "CC,2", "O,é", "", "N", "smiles,x", '"C",', "C,1,2"], [9, 9, 1, 1, 1, 1, 1, 1], k=400
    )
    text = "".join(line + rng.choice(["\n", "\r\n", "\r"]) for line in ["smiles,x", *["C,1"] * 30, *lines])
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert len(plan_and_compare(tmp_path / "a.csv")) > 1


def test_input_on_s3_is_found_by_key_prefix_or_glob(tmp_path):
    pq.write_table(pa.table({"smiles": SMILES}), sink := pa.BufferOutputStream(), row_group_size=100)
    files = {
        "a.smi": TEXT_FILES["a.smi"].encode(),
        "sub/b.parquet": sink.getvalue().to_pybytes(),
        ".hidden.smi": b"C",
    }
    with run_s3_server() as client:
        for name, content in files.items():
            client.put_object(Bucket="graphs", Key=f"input/{name}", Body=content)
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        for pattern in ("a.smi", "", "*.smi", "**/*.parquet"):
            remote = describe_records(plan_and_compare(f"s3://graphs/input/{pattern}"))
            local = describe_records(indexer.read(tmp_path / pattern).parts())
            assert [record[1:] for record in remote] == [record[1:] for record in local]
        with pytest.raises(NotFound, match="no such object"):
            indexer.read("s3://graphs/missing")
