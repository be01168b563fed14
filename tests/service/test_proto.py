import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from tests.docs.manual import extract_examples

ROOT = Path(__file__).parents[2]
ADDRESS = "127.0.0.1:50051"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
ENVIRONMENT = os.environ | {"PYTHON": sys.executable, "PATH": PATH}


def test_proto_passes_lint_and_its_generated_code_is_current(tmp_path):
    subprocess.run([ROOT / "scripts/generate-proto", tmp_path], env=ENVIRONMENT, check=True)
    generated = {file.name: file.read_text() for file in (tmp_path / "indexer/v1").iterdir()}
    assert generated == {file.name: file.read_text() for file in (ROOT / "indexer/v1").glob("*_pb2*")}


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_documented_grpcurl_commands_add_and_search_by_reflection_alone(start_server, tmp_path):
    (tmp_path / "db").mkdir()
    server = start_server(tmp_path / "db")
    commands = extract_examples("grpc", "sh")[0].replace(ADDRESS, server.address).split("\n\n")
    _, added, found, rows, health = (subprocess.check_output(["sh", "-c", command]) for command in commands)
    assert json.loads(added)["written"]["added"] == "2"
    [hit] = json.loads(found)["hits"]
    assert (hit["id"], hit["metadata"]["boils_at"]) == ("ethanol", {"number": 78.4})
    assert hit["distance"] > 0
    assert b'"name": "n"' in rows and b'"integer": "2"' in rows
    assert json.loads(health) == {"status": "SERVING"}


def test_documented_library_adds_shapes_and_a_generated_client_finds_them(start_server, tmp_path):
    address, namespace = start_server().address, {}
    library, generated = (code.replace(ADDRESS, address) for code in extract_examples("grpc", "python"))
    exec(library, namespace)
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    subprocess.run(["sh", "-c", extract_examples("grpc", "sh")[1]], cwd=tmp_path, env=ENVIRONMENT, check=True)
    # The generated client can import only gRPC and protobuf.
    (libraries := tmp_path / "libraries").mkdir()
    for name in ("grpc", "google", "typing_extensions.py"):
        (libraries / name).symlink_to(Path(grpc.__file__).parents[1] / name)
    output = subprocess.check_output(
        [sys.executable, "-S", "-c", generated], cwd=tmp_path, env={"PYTHONPATH": libraries}, text=True
    )
    [hit] = namespace["hits"]
    assert hit.id == "ring" and output.split()[:3] == ["ring", str(hit.distance), "star"]
    assert output.splitlines()[-1] == "ring 6"
