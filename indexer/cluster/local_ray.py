"""A single-node Ray instance that listens on loopback, requires a token, and ends with this process.

A launcher process starts it, so that the variables which configure Ray stay out of this process's
environment. The launcher runs this file as a script, and kills Ray when its standard input closes.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from indexer.errors import Unavailable


def create_loopback_environment(home: Path) -> dict[str, str]:
    """Return the variables that make a new Ray instance listen on loopback and require a new token."""
    # Even with usage statistics off, Ray queries cloud metadata endpoints unless this file exists.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this is what keeps it on loopback
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }


@contextmanager
def run_local_ray() -> Iterator[tuple[str, dict[str, str]]]:
    """Run Ray for the duration of the block, and yield its address and authentication variables."""
    home = Path(tempfile.mkdtemp(prefix="indexer-", dir="/tmp"))  # Unix socket paths must be short
    environment = create_loopback_environment(home)
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-P", __file__, home],
            env={**os.environ, **environment, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # Ctrl-C must reach only the parent
        ) as launcher,
    ):
        assert launcher.stdout
        if not (address := launcher.stdout.readline().strip()):
            log.seek(0)
            reason = log.read().strip().rpartition("\n")[2]
            raise Unavailable(f"Ray did not start: {reason}")
        try:
            yield address, {name: environment[name] for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN")}
        finally:
            launcher.communicate("\n")  # closing the pipe is not enough if a forked child holds it too


def _run_launcher(home: Path) -> None:
    import ray

    address_pipe = os.dup(1)
    os.dup2(2, 1)  # only the address may reach the parent
    try:
        ray.init("local", include_dashboard=False, log_to_driver=False)
        os.write(address_pipe, f"{ray.get_runtime_context().gcs_address}\n".encode())
        sys.stdin.readline()
    except Exception as error:
        print(repr(error), flush=True)
    finally:
        _kill_descendants()
        shutil.rmtree(home, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _kill_descendants() -> None:
    """Ray has no state to save, `ray.shutdown` takes seconds, and its workers leave the process group."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    _run_launcher(Path(sys.argv[1]))
