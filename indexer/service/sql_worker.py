"""The worker process for clients' SQL. It runs one query at a time, and responds in bytes, never pickles.

It sends each call of a table function to the server, whose shards have the search structures in memory.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import pyarrow as pa

from indexer.errors import IndexerError, LimitExceeded
from indexer.service.codec.tables import encode_arrow_stream, encode_plain_rows
from indexer.service.status import encode_error
from indexer.sql.execution import run_sql
from indexer.sql.sandbox import open_sandbox_database
from indexer.store.snapshot import Snapshot

DATA_FRAME, CALL_FRAME, DONE_FRAME, ERROR_FRAME = b"D", b"C", b"Z", b"E"

_NICENESS = 10
_DUCKDB_MEMORY_FRACTION = 0.75  # DuckDB then usually fails first, and the process can be reused.


class SqlTask(NamedTuple):
    snapshot: Snapshot
    query: str
    plain_rows: bool
    memory_mb: int
    max_rows: int


def main() -> None:
    connection = Connection(int(sys.argv[1]))
    # DuckDB imports modules on first use, which would be slow at low priority.
    with open_sandbox_database() as database:
        database.execute("SELECT ?", [1]).fetchall()
    os.nice(_NICENESS)
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        connection.send_bytes(DONE_FRAME)
        while True:
            try:
                _run_task(SqlTask(*connection.recv()), connection)
                connection.send_bytes(DONE_FRAME)
            except IndexerError as error:
                _, name, message = encode_error(error)
                connection.send_bytes(ERROR_FRAME + f"{name} {message}".encode())


def _run_task(task: SqlTask, connection: Connection) -> None:
    memory_limit = f"{int(task.memory_mb * _DUCKDB_MEMORY_FRACTION)}MiB"
    encode_result = encode_plain_rows if task.plain_rows else encode_arrow_stream
    connection_lock = threading.Lock()  # DuckDB's threads call functions while this one sends results.

    def call_function(name: str, arguments: str) -> list[pa.RecordBatch]:
        batches = []
        with connection_lock:
            connection.send_bytes(CALL_FRAME + f"{name} {arguments}".encode())
            while isinstance(reply := connection.recv(), pa.RecordBatch):
                batches.append(reply)
        if reply is not None:
            raise reply
        return batches

    with run_sql(task.snapshot, task.query, call_function, memory_limit=memory_limit) as batches:
        for response in encode_result(batches.schema, _limit_rows(batches, task.max_rows)):
            with connection_lock:
                connection.send_bytes(DATA_FRAME + response.SerializeToString())


def _limit_rows(batches: pa.RecordBatchReader, max_rows: int) -> Iterator[pa.RecordBatch]:
    row_count = 0
    for batch in batches:
        if (row_count := row_count + len(batch)) > max_rows:
            raise LimitExceeded(f"the query returns more than the limit of {max_rows:,} rows")
        yield batch


def _exit_with_parent(parent_pid: int) -> None:
    """Exit when the server dies, as it can no longer enforce the limits."""
    while os.getppid() == parent_pid:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    main()
