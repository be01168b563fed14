"""Running one query in the sandbox, with the views and functions that it names."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from indexer.progress import copy_cancellable_context
from indexer.sql.functions import TABLE_FUNCTIONS, FunctionCaller, define_joeig_macro, define_table_function
from indexer.sql.namespace import Namespace
from indexer.sql.sandbox import check_query, open_sandbox_connection, translate_sql_errors, walk_syntax_tree
from indexer.sql.views import VIEW_NAMES, SnapshotViews
from indexer.store.snapshot import Snapshot

_BATCH_ROWS = 2_048
_SIGNAL_POLL_SECONDS = 0.1  # a wait without a timeout misses a signal that does not interrupt it


@contextmanager
def run_sql(
    snapshot: Snapshot, query: str, call_function: FunctionCaller, **config: Any
) -> Iterator[pa.RecordBatchReader]:
    """Stream a query's result. `call_function` must read `snapshot`. DuckDB's limits in `config` are soft."""
    nodes = [node for node, _ in walk_syntax_tree(check_query(query, TABLE_FUNCTIONS))]
    table_names = {node.get("table_name", "").lower() for node in nodes}
    function_names = {node.get("function_name", "").lower() for node in nodes}
    abort = threading.Event()
    context, function_errors = copy_cancellable_context(abort), []

    def call_in_context(name: str, arguments: str) -> Iterable[pa.RecordBatch]:
        """DuckDB calls this on its own threads, and keeps only the text of an exception."""
        try:
            return context.copy().run(lambda: list(call_function(name, arguments)))
        except BaseException as error:
            function_errors.append(error)
            raise

    with translate_sql_errors("the query"), open_sandbox_connection(**config) as connection:
        namespace = Namespace(connection)
        views = SnapshotViews(snapshot, namespace)
        if any(node.get("show_type") == "SHOW_SPECIAL" for node in nodes):
            _register_empty_views(snapshot, namespace, set(VIEW_NAMES) - table_names)
        views.define_views(table_names)
        if "joeig" in function_names:
            define_joeig_macro(namespace)
        for name in function_names & TABLE_FUNCTIONS.keys():
            define_table_function(namespace, name, call_in_context)
        try:
            if function_names & TABLE_FUNCTIONS.keys():
                with ThreadPoolExecutor(1, "indexer-sql") as thread:
                    yield _read_interruptibly(connection, query, thread, abort)
            else:
                yield connection.sql(query).to_arrow_reader(_BATCH_ROWS)
        except (duckdb.Error, OSError, pa.ArrowException) as error:
            if function_errors:
                raise function_errors[0] from None
            views.verify_files()  # clean-up may have deleted one during the query
            raise error if isinstance(error, duckdb.Error) else duckdb.Error(str(error)) from None
        namespace.remove_functions()


def _register_empty_views(snapshot: Snapshot, namespace: Namespace, names: set[str]) -> None:
    """For `SHOW TABLES`, which would also list the internal tables of the real views."""
    with open_sandbox_connection() as connection:
        SnapshotViews(snapshot, scratch := Namespace(connection)).define_views(names)
        for name in names:
            namespace.register_view(name, connection.sql(f"FROM {name} LIMIT 0").to_arrow_table())
        scratch.remove_functions()


def _read_interruptibly(
    connection: duckdb.DuckDBPyConnection, query: str, thread: ThreadPoolExecutor, abort: threading.Event
) -> pa.RecordBatchReader:
    """Run DuckDB on `thread`. It would hold back a `KeyboardInterrupt` until its functions have returned."""

    def run_step[Result](step: Callable[[], Result]) -> Result:
        try:
            future = thread.submit(step)
            while wait([future], _SIGNAL_POLL_SECONDS).not_done:
                pass
            return future.result()
        except KeyboardInterrupt, SystemExit:
            abort.set()
            connection.interrupt()
            raise

    thread.submit(int).result()  # the pool does not join a thread whose start was interrupted
    reader = run_step(lambda: connection.sql(query).to_arrow_reader(_BATCH_ROWS))
    return pa.RecordBatchReader.from_batches(
        reader.schema, iter(lambda: run_step(lambda: next(reader, None)), None)
    )
