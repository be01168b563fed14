"""Subprocesses for benchmarks and trials, and their memory use. Linux only."""

import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil


def _read_status_bytes(field: str, pid: int | None) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid or os.getpid()}/status").read_text())
    return 1024 * int(kibibytes)


def get_peak_memory(pid: int | None = None) -> int:
    """Return the peak resident size in bytes. `ru_maxrss` would include the parent's, as it survives exec."""
    return _read_status_bytes("VmHWM", pid)


def get_anonymous_memory(pid: int | None = None) -> int:
    """Return the resident bytes that no file backs, which the kernel cannot reclaim without swapping."""
    return _read_status_bytes("RssAnon", pid)


def get_private_memory(pid: int | None = None) -> int:
    """Return the unique set size in bytes: anonymous memory, plus file pages that only this process maps."""
    return psutil.Process(pid).memory_full_info().uss


def run_in_new_process[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def run_server(directory: str | Path) -> Iterator[tuple[str, psutil.Process]]:
    """Run `indexer serve` on a free loopback port, and yield its grpc:// address and its process."""
    command = [sys.executable, "-m", "indexer", "serve", directory, "--port", "0", "--log-level", "warning"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("INDEXER_")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            words = (word for line in server.stdout for word in line.split())
            if not (address := next((word for word in words if word.startswith("grpc://")), None)):
                sys.exit(f"the server exited with status {server.wait()} before it printed its address")
            yield address, psutil.Process(server.pid)
        finally:
            server.terminate()
