"""Copies, the local cache and conditional writes on S3."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import indexer
from indexer.errors import Unsupported
from indexer.store import cache, location
from tests.cluster.harness import run_s3_server
from tests.samples import generate_mixed_graphs, get_ranking
from tests.store.helpers import list_files, list_ids

GRAPHS = generate_mixed_graphs(700)
QUERY = GRAPHS["g0005"]
URI = "s3://graphs/copy"


@pytest.fixture(scope="module")
def s3():
    with run_s3_server() as client:
        yield client


@pytest.fixture(autouse=True)
def cache_directory(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("INDEXER_CACHE_DIRECTORY", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def expected(s3, tmp_path_factory):
    """The ranking in a local collection, whose copy is at `URI`."""
    with indexer.connect(tmp_path_factory.mktemp("original"), create=True) as index:
        index.add(GRAPHS)
        index.delete(["g0001"])
        index.copy_collection(URI)
        return get_ranking(index.search(QUERY))


def rank_graphs(target):
    with indexer.connect(target) as index:
        return get_ranking(index.search(QUERY))


def test_a_collection_is_copied_to_and_from_s3(expected, tmp_path):
    with indexer.connect(URI) as index:
        assert (len(index), index.verify()) == (699, [])
        index.copy_collection(tmp_path / "copy")
    assert rank_graphs(URI) == rank_graphs(tmp_path / "copy") == expected


def test_a_new_process_searches_from_the_cache_that_it_fills(expected, cache_directory):
    script = f"import indexer; print(indexer.connect({URI!r}).search(id='g0005')[0].id)"
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert output.strip() == expected[0][0] and list_files(cache_directory)


def test_the_cache_stays_within_its_size_limit(expected, cache_directory, monkeypatch):
    rank_graphs(URI)
    sizes = [path.stat().st_size for path in list_files(cache_directory)]
    shutil.rmtree(cache_directory / "segments")
    (cache_directory / "segments").mkdir()
    (killed_download := cache_directory / "segments" / ".0.part-0").touch()
    os.utime(killed_download, (0, 0))
    monkeypatch.setenv("INDEXER_CACHE_GB", str(max(sizes) / 1e9))
    assert rank_graphs(URI) == expected and not killed_download.exists()
    assert sum(path.stat().st_size for path in list_files(cache_directory)) <= max(sizes) < sum(sizes)


@pytest.mark.parametrize("damage", [lambda content: b"", lambda content: bytes(len(content))])
def test_a_damaged_cached_copy_is_downloaded_again(expected, cache_directory, damage):
    rank_graphs(URI)
    contents = {path: path.read_bytes() for path in list_files(cache_directory)}
    for path, content in contents.items():
        path.write_bytes(damage(content))
    assert rank_graphs(URI) == rank_graphs(URI) == expected
    assert {path: path.read_bytes() for path in contents} == contents


def test_a_copy_that_another_process_evicts_at_once_is_not_reported_as_missing(expected, monkeypatch):
    replace_atomically = cache.replace_atomically

    @contextmanager
    def replace_and_evict(path, **options):
        with replace_atomically(path, **options) as temporary:
            yield temporary
        path.unlink()

    monkeypatch.setattr(cache, "replace_atomically", replace_and_evict)
    with indexer.connect(URI) as index:
        assert index.verify() == []


def test_a_format1_collection_on_s3_opens_and_migrates(s3):
    fixture = Path(__file__).with_name("format1")
    for path in list_files(fixture):
        s3.put_object(Bucket="graphs", Key=f"format1/{path.relative_to(fixture)}", Body=path.read_bytes())
    with indexer.connect("s3://graphs/format1") as index:
        assert list_ids(index) == ["g5", "g6", "g7", "g8"]
        index.delete(["g5"])
        index.compact(forget=True)
        assert (list_ids(index), index.verify()) == (["g6", "g7", "g8"], [])


def test_a_store_that_ignores_if_none_match_is_refused(s3, expected, monkeypatch):
    def put_unconditionally(path, content):
        s3.put_object(Bucket="graphs", Key=path.removeprefix("graphs/"), Body=content)

    monkeypatch.setattr(location, "put_if_absent", put_unconditionally)
    with indexer.connect(URI) as index:
        for write in (
            lambda: indexer.connect("s3://graphs/refused", create=True),
            lambda: index.copy_collection("s3://graphs/refused"),
            lambda: index.delete(["g0002"]),
            lambda: index.upsert({"g0002": QUERY}),
        ):
            with pytest.raises(Unsupported, match="If-None-Match"):
                write()
        assert index.info().version == 0
    assert not s3.list_objects_v2(Bucket="graphs", Prefix="refused/part-")["KeyCount"]
