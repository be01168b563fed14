"""The views and functions in a user's own DuckDB connection, which is no sandbox."""

from collections.abc import Callable, Sequence
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from indexer.errors import AlreadyExists, InvalidInput
from indexer.sql.functions import TABLE_FUNCTIONS, FunctionCaller, define_joeig_macro, define_table_function
from indexer.sql.namespace import Namespace, quote_identifier
from indexer.sql.sandbox import translate_sql_errors
from indexer.sql.views import VIEW_NAMES, SnapshotViews
from indexer.store.snapshot import Snapshot

type QueryFunction = Callable[[str], pa.Table]

_MARKER_TABLE = "attached"  # shows that the existing views are an earlier attachment's


def attach_collection(
    connection: Any, prefix: str, source: Snapshot | QueryFunction, call_function: FunctionCaller
) -> None:
    """Define every view and function. The views read a snapshot's files, or run queries on a server."""
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise InvalidInput(f"connection must be a DuckDB connection, not {type(connection).__name__}")
    namespace = Namespace(connection, prefix)
    with translate_sql_errors("attach_duckdb"):
        _check_name_conflicts(namespace)
        namespace.register_internal_table(_MARKER_TABLE, pa.table({"prefix": [prefix]}))
        if isinstance(source, Snapshot):
            SnapshotViews(source, namespace).define_views(VIEW_NAMES)
        else:
            for view in VIEW_NAMES:
                namespace.register_view(view, _RemoteView(view, source))
        define_joeig_macro(namespace)
        for name in TABLE_FUNCTIONS:
            define_table_function(namespace, name, call_function)


def _check_name_conflicts(namespace: Namespace) -> None:
    """A temporary view would silently hide or replace the user's table of the same name."""
    rows = namespace.connection.execute(
        "SELECT lower(table_name) FROM information_schema.tables "
        "WHERE table_catalog IN ('temp', current_database()) AND table_schema IN ('main', current_schema())"
    ).fetchall()
    table_names = {name for (name,) in rows}
    conflicts = table_names.intersection(namespace.prefix.lower() + view for view in VIEW_NAMES)
    if conflicts and namespace.get_internal_name(_MARKER_TABLE) not in table_names:
        raise AlreadyExists(
            f"the connection already has a table or view {min(conflicts)!r}; pass a prefix such as 'db_'"
        )


class _RemoteView(ds.InMemoryDataset):  # type: ignore[misc]
    """DuckDB passes the columns and the filter of each scan to a dataset's `scanner`."""

    def __init__(self, view: str, run_query: QueryFunction) -> None:
        super().__init__(run_query(f"FROM {view} LIMIT 0"))
        self._view, self._run_query = view, run_query

    def scanner(self, columns: Sequence[str] | None = None, filter: Any = None, **options: Any) -> Any:
        # An Arrow expression exposes only its equalities and its text, which has the names of its columns.
        text, equalities = str(filter), {} if filter is None else ds.get_partition_keys(filter)
        names = [name for name in self.schema.names if not columns or name in columns or name in text]
        conditions = [
            f"{quote_identifier(name)} = {duckdb.ConstantExpression(value)}"
            for name, value in equalities.items()
            if isinstance(value, int) or (isinstance(value, str) and "\0" not in value)
        ]
        table = self._run_query(
            f"SELECT {', '.join(map(quote_identifier, names))} FROM {self._view} "
            f"WHERE {' AND '.join(conditions) or 'true'}"
        )
        return ds.dataset(table).scanner(columns=columns, filter=filter, **options)
