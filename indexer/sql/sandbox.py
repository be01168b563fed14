"""A DuckDB that can reach only the tables it is given, and the validation of users' SQL."""

import json
import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import duckdb

from indexer.errors import InvalidInput, LimitExceeded

MAX_SQL_LENGTH = 65_536
INTERNAL_PREFIX = "_indexer_"
"""Of the tables and functions behind the views. A query may not name them: they expose deleted rows."""

_MAX_IDLE_DATABASES = 4
_READ_ONLY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_ALLOWED_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}

type SyntaxNode = dict[str, Any]


def open_sandbox_database(**config: Any) -> duckdb.DuckDBPyConnection:
    """Return an in-memory database that opens no file, loads no extension and locks its configuration."""
    restrictions: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "temp_directory": "",
    }
    database = duckdb.connect(config={**restrictions, **config})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


@contextmanager
def open_sandbox_connection(**config: Any) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a new connection to a sandbox database that no other caller is using.

    Opening a database takes longer than a small query, so it is reused unless the caller raises. Temporary
    definitions end with the connection, but the caller must remove the functions that it creates.
    """
    idle_databases = _get_idle_databases(os.getpid(), **config)
    try:
        database = idle_databases.pop()
    except IndexError:
        database = open_sandbox_database(**config)
    with ExitStack() as on_error:
        with on_error.enter_context(database).cursor() as connection:
            yield connection
        on_error.pop_all()
    idle_databases.append(database)


@cache
def _get_idle_databases(_pid: int, **_config: Any) -> deque[duckdb.DuckDBPyConnection]:
    """A forked process must not use its parent's databases, whose threads it lacks."""
    return deque(maxlen=_MAX_IDLE_DATABASES)


@cache
def get_shared_database() -> duckdb.DuckDBPyConnection:
    """Return the process's database for parsing and filters. Each use needs its own cursor."""
    return open_sandbox_database(threads=1)


@contextmanager
def translate_sql_errors(subject: str) -> Iterator[None]:
    """Report DuckDB's errors as errors in `subject`, the user's query or filter."""
    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException) as error:
        raise LimitExceeded(
            f"{subject} exceeds the limit of time or memory: {_summarise_error(error)}"
        ) from error
    except duckdb.Error as error:
        raise InvalidInput(f"{subject} failed: {_summarise_error(error)}") from error


def check_query(query: str, table_functions: Collection[str]) -> SyntaxNode:
    """Return the syntax tree of one read-only statement, or raise. Even a `WITH` can contain a `COPY`."""
    tree, allowed_functions = (
        parse_statement(query, "the query"),
        {*_ALLOWED_TABLE_FUNCTIONS, *table_functions},
    )
    for node, _ in walk_syntax_tree(tree):
        node_type = str(node.get("type"))
        if node_type.endswith("_NODE") and node_type not in _READ_ONLY_NODES:
            raise InvalidInput("the query must be read-only")
        if (
            node_type == "TABLE_FUNCTION"
            and (name := node["function"].get("function_name", "").lower()) not in allowed_functions
        ):
            raise InvalidInput(f"the query can read only the collection's views, not {name}()")
        if (
            (name := node.get("table_name") or node.get("function_name", ""))
            .lower()
            .startswith(INTERNAL_PREFIX)
        ):
            raise InvalidInput(f"the query can read only the collection's views, not {name}")
    return tree


def parse_statement(statement: str, subject: str) -> SyntaxNode:
    if len(statement) > MAX_SQL_LENGTH:
        raise LimitExceeded(f"{subject} is longer than {MAX_SQL_LENGTH:,} characters")
    if "\0" in statement:
        raise InvalidInput(f"{subject} contains a NUL character")
    with translate_sql_errors(subject), get_shared_database().cursor() as cursor:
        serialise = "SELECT json_serialize_sql(?, skip_empty := true, skip_null := true)"
        [(text,)] = cursor.execute(serialise, [statement]).fetchall()
    try:
        tree = json.loads(text)
    except RecursionError:
        raise LimitExceeded(f"{subject} is nested too deeply") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise InvalidInput(f"{subject} is not valid SQL: {tree['error_message']}")
    if len(tree.get("statements", ())) != 1:
        raise InvalidInput(f"{subject} must be a single read-only statement")
    return dict(tree["statements"][0]["node"])


def walk_syntax_tree(tree: Any) -> Iterator[tuple[SyntaxNode, int]]:
    """Yield each node, with the number of casts that enclose it."""
    pending = [(tree, 0)]
    while pending:
        node, cast_depth = pending.pop()
        if isinstance(node, dict):
            yield node, cast_depth
            pending += ((child, cast_depth + (node.get("class") == "CAST")) for child in node.values())
        elif isinstance(node, list):
            pending += ((child, cast_depth) for child in node)


def _summarise_error(error: Exception) -> str:
    """Drop the quoted statement, which differs from what the user wrote."""
    return " ".join(str(error).split("\n\n")[0].split())
