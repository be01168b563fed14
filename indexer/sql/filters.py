"""`where`: one SQL condition on a graph's id, size and metadata. DuckDB is imported on first use."""

import threading
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from indexer.errors import InvalidInput, LimitExceeded
from indexer.kernels import Array
from indexer.store.fields import Fields

MAX_FILTER_SECONDS = 10

_BUILT_IN_COLUMNS = ("id", "nodes", "edges")
_EXPRESSION_CLASSES = {
    *("COLUMN_REF", "CONSTANT", "TYPE"),
    *("BETWEEN", "CASE", "CAST", "COMPARISON", "CONJUNCTION", "FUNCTION", "OPERATOR"),
}
_CLOCK_KEYWORDS = {"current_timestamp", "current_date"}  # DuckDB parses these as column names
_CLOCK_FUNCTIONS = {"now", "today"}
# None of these returns much more than its input, so a filter cannot exhaust memory.
_FUNCTIONS = """
    + - * / // % ** ^ ~~ !~~ ~~* !~~* ~~~ ^@ like_escape ilike_escape not_like_escape not_ilike_escape
    abs ceil floor round trunc sqrt exp ln log log10 log2 pow least greatest isnan isfinite nullif hash
    len length lower upper trim ltrim rtrim left right substr substring split_part
    contains starts_with ends_with prefix suffix regexp_matches regexp_full_match
    list_value list_contains list_has_all list_has_any list_min list_max
    year month day date_part date_trunc date_diff now today
    to_microseconds to_milliseconds to_seconds to_minutes to_hours to_days to_weeks to_months to_quarters
    to_years to_decades to_centuries to_millennia
"""
_MAX_CAST_DEPTH = 2  # each cast of a list to text can double its length


class Filter(NamedTuple):
    condition: str
    columns: tuple[str, ...]
    """The columns that it reads."""
    depends_on_time: bool

    def evaluate(self, table: pa.Table) -> Array:
        """Return, for each row, whether the condition is true."""
        from indexer.sql.sandbox import get_shared_database, translate_sql_errors

        with translate_sql_errors("the filter"), get_shared_database().cursor() as cursor:
            timer = threading.Timer(MAX_FILTER_SECONDS, cursor.interrupt)
            timer.start()
            try:
                cursor.register("graphs", table)
                result = cursor.execute(
                    f"SELECT ({self.condition}\n) IS TRUE AS is_match FROM graphs"
                ).fetchnumpy()
            finally:
                timer.cancel()
        return result["is_match"]


def compile_filter(where: str, fields: Fields) -> Filter:
    """Validate a filter. DuckDB itself would bind an unknown column such as `user` to a function."""
    names, calls_clock = _parse_filter(where)
    known = {name.lower(): name for name in (*_BUILT_IN_COLUMNS, *fields)}
    if unknown := names - known.keys() - _CLOCK_KEYWORDS:
        raise InvalidInput(
            f"the filter names the unknown field {min(unknown)!r}; "
            f"it can use {', '.join(known.values())[:300]}"
        )
    columns = tuple(name for key, name in known.items() if key in names) or ("nodes",)
    return Filter(where, columns, calls_clock or bool(names - known.keys()))


@lru_cache(maxsize=256)
def _parse_filter(where: str) -> tuple[frozenset[str], bool]:
    """Return the lower-case names that a valid filter refers to, and whether it reads the clock."""
    from indexer.sql.sandbox import parse_statement, walk_syntax_tree

    tree = parse_statement(f"SELECT {where}\n", "the filter")
    clauses = tree.keys() - {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}
    if clauses or len(tree["select_list"]) != 1 or tree["from_table"]["type"] != "EMPTY":
        raise InvalidInput("a filter is one condition, such as nodes < 40")
    names, functions = set(), set()
    for node, cast_depth in walk_syntax_tree(tree["select_list"]):
        if "class" in node and node["class"] not in _EXPRESSION_CLASSES:
            raise InvalidInput(f"a filter cannot contain a {node['class'].lower()}: use SQL for that")
        if cast_depth > _MAX_CAST_DEPTH:
            raise LimitExceeded(f"a filter nests at most {_MAX_CAST_DEPTH} casts")
        if "function_name" in node:
            functions.add(node["function_name"].lower())
        if node.get("class") == "COLUMN_REF":
            parts = [part.lower() for part in node["column_names"]]
            names.add(".".join(parts[1:] if parts[:-1] == ["graphs"] else parts))
    if forbidden := functions.difference(_FUNCTIONS.split()):
        raise InvalidInput(f"a filter cannot call {min(forbidden)}(): use SQL for that")
    return frozenset(names), bool(functions & _CLOCK_FUNCTIONS)
