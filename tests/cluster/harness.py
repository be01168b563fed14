"""A multi-node Ray cluster and an S3 server, both on loopback, for tests and fault trials."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from indexer.cluster.local_ray import create_loopback_environment
from indexer.store.files import SEGMENT_DIRECTORY

ROOT = Path(__file__).parents[2]


def wait_until(condition, timeout=180):
    """Return the first true value of `condition()`. The timeout only ends a test that would hang."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} seconds"
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def list_block_files(directory):
    """Return the block files in a collection's directory, committed or not."""
    return set(directory.glob(f"{SEGMENT_DIRECTORY}/*.parquet"))


def list_committed_block_files(index):
    snapshot = index.get_snapshot()
    return {Path(snapshot.location.uri, b.file.name) for s in snapshot.segments for b in s.blocks}


def send_signal_to_all(processes, signal_number=signal.SIGKILL):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class RayCluster:
    """A `ray.cluster_utils.Cluster` in a subprocess, with one CPU per node."""

    def __init__(self, process):
        self._process = process
        self.address, self.dashboard, self.head = process.stdout.readline().split()
        self.workers = {}
        """The raylet of each worker node, by node id."""

    def add_node(self):
        print(file=self._process.stdin, flush=True)
        node, raylet = self._process.stdout.readline().split()
        self.workers[node] = psutil.Process(int(raylet))
        return node

    def list_processes(self, node):
        return [self.workers[node], *self.workers[node].children(recursive=True)]

    def kill_node(self, node):
        """Send SIGKILL to all of a node's processes, so that the other nodes are not notified."""
        send_signal_to_all(self.list_processes(node))
        del self.workers[node]


@contextmanager
def run_ray_cluster(node_count, *, with_dashboard=False):
    """Run a cluster. Within the block, the environment holds its token and keeps Ray clients on loopback."""
    home = Path(tempfile.mkdtemp(prefix="nodes-", dir="/tmp"))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # for `ray` and `indexer`
    environment = create_loopback_environment(home) | {"PYTHONPATH": str(ROOT), "PATH": path}
    command = [sys.executable, "-m", __name__, str(find_free_port() if with_dashboard else 0)]
    with (
        patch.dict(os.environ, environment),
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=home
        ) as process,
    ):
        try:
            cluster = RayCluster(process)
            for _ in range(node_count - 1):
                cluster.add_node()
            yield cluster
        finally:
            send_signal_to_all(psutil.Process(process.pid).children(recursive=True))
            process.kill()
            shutil.rmtree(home, ignore_errors=True)


@contextmanager
def run_s3_server():
    """Run moto with the bucket `graphs`, set the AWS_* variables, and yield a client."""
    import boto3

    port = find_free_port()
    endpoint = f"http://127.0.0.1:{port}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_METADATA_ENDPOINT": endpoint,
    }
    # A subprocess, as all of moto's servers in one process share their buckets.
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        patch.dict(os.environ, environment, clear=True),
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            wait_until(lambda: server.poll() is not None or is_listening(port))
            client = boto3.client("s3", region_name="us-east-1", endpoint_url=endpoint)
            client.create_bucket(Bucket="graphs")
            yield client
        finally:
            server.kill()


def _run_nodes(dashboard_port):
    """Start a head, and one more node for each line of standard input."""
    from ray.cluster_utils import Cluster

    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    cluster = Cluster()
    head = cluster.add_node(
        include_dashboard=bool(dashboard_port),
        dashboard_port=dashboard_port,
        dashboard_agent_listen_port=find_free_port(),
        include_log_monitor=False,
        no_monitor=True,
    )
    print(cluster.address, f"http://127.0.0.1:{dashboard_port}", head.node_id, file=replies)
    for _ in sys.stdin:
        node = cluster.add_node(wait=False)
        print(node.node_id, node.all_processes["raylet"][0].process.pid, file=replies)


if __name__ == "__main__":
    _run_nodes(int(sys.argv[1]))
