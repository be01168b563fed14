"""Tables of relevance judgements."""

from itertools import chain

from indexer.errors import InvalidInput
from indexer.formats.discovery import find_table_file
from indexer.formats.options import ReadOptions
from indexer.formats.source import translate_parser_errors
from indexer.formats.tables.dispatch import open_table
from indexer.formats.tables.rows import (
    ROW_NUMBER,
    check_required_fields,
    find_column,
    format_id,
    table_to_rows,
)

_QUERY_COLUMNS = ("query", "query_id", "qid")
_ID_COLUMNS = ("id", "graph_id", "graph", "hit")
_RELEVANCE_COLUMNS = ("relevance", "relevant", "grade")


def read_judgements(path: str) -> dict[str, set[str]]:
    """Return the relevant ids by query, from the columns `query`, `id` and optionally `relevance` (> 0)."""
    file = find_table_file(path)
    relevant_ids: dict[str, set[str]] = {}
    with translate_parser_errors(file.origin):
        reader = open_table(
            file, lambda names: bool(find_column(names, None, _QUERY_COLUMNS)), "query", ReadOptions()
        )
        query, id, relevance = (
            reader.resolve_column(None, names) for names in (_QUERY_COLUMNS, _ID_COLUMNS, _RELEVANCE_COLUMNS)
        )
        if query is None or id is None:
            raise InvalidInput(f"expected the columns query and id, found {', '.join(reader.column_names)}")
        for row in chain.from_iterable(map(table_to_rows, reader.read_batches((query, id, relevance)))):
            with translate_parser_errors(f"{reader.row_prefix} {row[ROW_NUMBER]}"):
                check_required_fields(row, query, id, relevance)
                if relevance is None or _parse_relevance(row[relevance], relevance) > 0:
                    relevant_ids.setdefault(format_id(row[query]), set()).add(format_id(row[id]))
    if not relevant_ids:
        raise InvalidInput(f"{file.origin} marks no graph as relevant")
    return relevant_ids


def _parse_relevance(value: str | float, column: str) -> float:
    try:
        # Only the sign matters, so a comma can be either a decimal or a thousands separator.
        return float(value.replace(",", ".") if isinstance(value, str) else value)
    except ValueError:
        raise ValueError(f"column {column!r}: expected a number, found {value!r:.40}") from None
