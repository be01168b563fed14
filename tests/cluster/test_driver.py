"""A driver with a local Ray instance, killed in the middle of an add."""

import ipaddress
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import indexer
from tests.cluster.harness import ROOT, is_running, list_block_files, list_committed_block_files, wait_until
from tests.cluster.tasks import split_into_parts
from tests.samples import generate_mixed_graphs, get_ranking

DRIVER = """
import sys, ray, indexer  # Ray first, so that it has read its settings already
from tests.cluster.tasks import split_into_parts
from tests.samples import generate_mixed_graphs

def pause(progress):
    if (progress.stage, progress.done) == ("embedding", 4):
        print("half way", flush=True)
        sys.stdin.read()

with indexer.connect(sys.argv[1], ray="local", shards=1) as index, indexer.watch(pause):
    index.add(split_into_parts(generate_mixed_graphs(240, seed=1, prefix="new")))
"""


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("killed")
    with indexer.connect(directory, create=True) as index:
        index.add(generate_mixed_graphs(30))
        before = index.info()
    files = list_block_files(directory)
    command = [sys.executable, "-c", DRIVER, directory]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT
    ) as driver:
        try:
            assert driver.stdout.readline() == "half way\n"
            processes = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
            sockets = [
                connection
                for process in filter(is_running, processes)
                for connection in process.net_connections()
            ]
        finally:
            driver.kill()
    written = list_block_files(directory) - files
    return SimpleNamespace(
        directory=directory, before=before, written=written, processes=processes, sockets=sockets
    )


def test_local_ray_listens_and_connects_on_loopback_only(killed):
    addresses = {
        ipaddress.ip_address(address.ip)
        for connection in killed.sockets
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert any(connection.status == psutil.CONN_LISTEN for connection in killed.sockets)
    assert {
        address for address in addresses if not (getattr(address, "ipv4_mapped", None) or address).is_loopback
    } == set()


def test_local_ray_leaves_no_orphan_process(killed):
    assert len(killed.processes) > 4
    wait_until(lambda: not any(map(is_running, killed.processes)), timeout=60)


def test_the_last_version_is_intact_and_the_job_resumes(killed, tmp_path):
    wait_until(lambda: not any(map(is_running, killed.processes)))
    new = generate_mixed_graphs(240, seed=1, prefix="new")
    with indexer.connect(killed.directory) as index, indexer.connect(tmp_path, create=True) as clean:
        assert (index.info(), index.verify()) == (killed.before, [])
        assert index.add(split_into_parts(new)).version == killed.before.version + 1
        reused = killed.written & list_committed_block_files(index)
        assert len(reused) >= 3
        clean.add(generate_mixed_graphs(30))
        clean.add(new)
        query = new["new0007"]
        assert get_ranking(index.search(query, 270, exact=True)) == get_ranking(
            clean.search(query, 270, exact=True)
        )
