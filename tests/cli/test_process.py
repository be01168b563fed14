"""Behaviour that requires a separate process: imports, pipes and signals."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def start_process(*arguments, python_flags=(), **environment):
    command = [sys.executable, *python_flags, "-m", "indexer", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def directory(cli, source, tmp_path_factory):
    cli.run("add", path := tmp_path_factory.mktemp("process") / "db", source)
    return path


def test_help_imports_no_large_library():
    with start_process("--help", python_flags=["-X", "importtime"]) as process:
        output, imports = process.communicate(timeout=60)
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "neighbours" in output and "click" in imported
    assert not imported & {"numpy", "numba", "pyarrow", "rich", "grpc", "indexer.service"}


def test_closed_pipe_prints_no_error(directory):
    with start_process("sql", directory, "SELECT * FROM range(1000000)", "--json") as process:
        assert process.stdout.readline() == '{"range": 0}\n'
        process.stdout.close()
        assert process.stderr.read() == ""


def test_ctrl_c_stops_without_a_traceback(directory):
    with start_process("sql", directory, "SELECT * FROM range(1000000)", "--json") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == "Stopped.\n"
    assert process.returncode == 130


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
def test_server_reads_its_environment_prints_its_address_and_stops_gracefully(
    cli, directory, monkeypatch, stop_signal
):
    with start_process("serve", directory, INDEXER_PORT="0", INDEXER_TOKEN="secret") as process:
        address = process.stdout.readline().split()[-1]
        assert "token" in cli.run_failing("info", address)
        monkeypatch.setenv("INDEXER_TOKEN", "secret")
        assert cli.run_json("info", address)[0]["graphs"] == 18
        process.send_signal(stop_signal)
        log = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and "stopping" in log and "Traceback" not in log
    assert '"allocator":"system"' in log
