"""The names that one collection defines in a DuckDB connection."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.lazy import lazy_property
from indexer.sql.sandbox import INTERNAL_PREFIX

_SQL_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.string(): "VARCHAR",
    pa.date32(): "DATE",
    pa.timestamp("us", "UTC"): "TIMESTAMPTZ",
}


class Namespace:
    """Every definition is temporary, and replaces an earlier one of the same name."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, prefix: str = "") -> None:
        if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z]\w*)?", prefix, re.ASCII):
            raise InvalidInput(
                f"prefix must be a letter followed by letters, digits or underscores, not {prefix!r}"
            )
        self.connection, self.prefix = connection, prefix
        self._function_names: list[str] = []

    def define_view(self, name: str, query: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE TEMP VIEW {self.prefix}{name} AS {query}")

    def define_macro(self, name: str, definition: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE TEMP MACRO {self.prefix}{name}{definition}")

    def register_view(self, name: str, source: Any) -> None:
        self.connection.register(self.prefix + name, source)

    def register_internal_table(self, name: str, source: Any) -> str:
        """Register an Arrow table or dataset, and return its name in SQL."""
        self.connection.register(sql_name := self.get_internal_name(name), source)
        return sql_name

    def register_internal_function(
        self,
        name: str,
        function: Callable[..., pa.Array],
        parameter_types: Sequence[str],
        return_type: pa.DataType,
        *,
        is_volatile: bool = False,
    ) -> str:
        """Register a function of Arrow arrays, and return its name in SQL."""
        # Unlike a temporary view, a function is in the catalog that all connections to a database share.
        sql_name = self.get_internal_name(f"{name}_{self._connection_id}")
        with suppress(duckdb.InvalidInputException):  # there is none to replace
            self.connection.remove_function(sql_name)
        self.connection.create_function(  # type: ignore[call-overload]
            sql_name,
            function,
            list(parameter_types),
            _format_type(return_type),
            type="arrow",
            side_effects=is_volatile,
        )
        self._function_names.append(sql_name)
        return sql_name

    def remove_functions(self) -> None:
        while self._function_names:
            self.connection.remove_function(self._function_names.pop())

    def get_internal_name(self, name: str) -> str:
        return f"{INTERNAL_PREFIX}{self.prefix.lower()}__{name}"

    @lazy_property
    def _connection_id(self) -> int:
        [(connection_id,)] = self.connection.execute("SELECT current_connection_id()").fetchall()
        return int(connection_id)


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _format_type(arrow_type: pa.DataType) -> str:
    if isinstance(arrow_type, pa.ListType):
        return f"{_format_type(arrow_type.value_type)}[]"
    if isinstance(arrow_type, pa.StructType):
        fields = (f"{quote_identifier(field.name)} {_format_type(field.type)}" for field in arrow_type)
        return f"STRUCT({', '.join(fields)})"
    return _SQL_TYPES[arrow_type]
