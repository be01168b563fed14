"""deploy/validate passes the deployment files, and detects each kind of mistake in them."""

import runpy
import shutil

import pytest

from tests.cluster.harness import ROOT

pytest.importorskip("kubernetes_validate")

SERVICE, JOB = "kubernetes/service.yaml", "kubernetes/job.yaml"


@pytest.fixture(scope="module")
def find_problem():
    return runpy.run_path(str(ROOT / "deploy/validate"))["find_problem"]


@pytest.fixture
def path(name, tmp_path):
    """The named file, in a copy of the repository."""
    if name == "compose.yaml" and not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not on PATH")
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns("data", ".env"))
    for entry in set(ROOT.iterdir()) - {ROOT / "deploy"}:
        (tmp_path / entry.name).symlink_to(entry)
    return tmp_path / "deploy" / name


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", SERVICE, JOB, "kubernetes/storage.yaml"])
def test_the_files_are_valid(find_problem, path):
    assert find_problem(path) is None


@pytest.mark.parametrize(
    ("name", "original", "replacement", "message"),
    [
        ("Dockerfile", "USER 1000:1000", "USER root", "other than root"),
        ("Dockerfile", "COPY README.md", "COPY tests", "leaves out tests"),
        ("Dockerfile", "[all]", "[everything]", "no extra 'everything'"),
        ("Dockerfile", "NUMBA_CACHE_DIR", "NUMBA_CACHE", "variable NUMBA_CACHE"),
        ("Dockerfile", "python:3.14", "python:3.11", "Python 3.14"),
        ("compose.yaml", "args: {CPU:", "args: {ARCH:", "build arguments"),
        ("compose.yaml", "mem_limit", "memory_limit", "memory_limit"),
        ("compose.yaml", "--num-cpus 2", "--cpus 2", "--cpus"),
        ("compose.yaml", "exec indexer serve", "exec indexer run", "no command run"),
        ("compose.yaml", "INDEXER_SHARDS", "INDEXER_SHARD", "variable INDEXER_SHARD"),
        ("compose.yaml", 'PROXY: "true"', 'PROXY: "false"', "requires TLS"),
        (SERVICE, "kind: Service", "kind: Servise", "Servise"),
        (SERVICE, "initialDelaySeconds", "initialDelay", "initialDelay"),
        (SERVICE, "      replicas: 3", "      maxReplicas: 100", "maxReplicas"),
        (SERVICE, "key: INDEXER_TOKEN", "key: TOKEN", "'TOKEN' is missing"),
        (SERVICE, "grpc: {port: 50051}", "grpc: {port: 50052}", "port 50052"),
        (JOB, "--ray auto", "--cluster auto", "--cluster"),
        (JOB, 'rayVersion: "2', 'rayVersion: "1', "Ray's version"),
        (JOB, 'num-cpus: "4"', 'num-cpus: "many"', "many"),
    ],
)
def test_an_invalid_file_is_refused(find_problem, path, original, replacement, message):
    path.write_text(path.read_text().replace(original, replacement))
    assert message in find_problem(path)
