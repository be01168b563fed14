"""Tables of metadata updates."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from indexer.errors import InvalidInput
from indexer.formats.discovery import find_table_file
from indexer.formats.options import ReadOptions
from indexer.formats.source import translate_parser_errors
from indexer.formats.tables.dispatch import open_table
from indexer.formats.tables.rows import (
    GRAPH_ID_COLUMNS,
    ROW_NUMBER,
    check_required_fields,
    find_column,
    format_id,
    table_to_rows,
)

_ID_COLUMNS = ("id", *GRAPH_ID_COLUMNS)


def read_metadata_updates(
    path: str, fields: Sequence[str], options: ReadOptions
) -> dict[str, dict[str, Any]]:
    """Return the columns `fields`, or else all columns, by graph id. An empty cell is None."""
    file = find_table_file(path, options.encoding)
    updates: dict[str, dict[str, Any]] = {}
    with translate_parser_errors(file.origin):
        reader = open_table(
            file,
            lambda names: bool(find_column(names, options.id_column, _ID_COLUMNS)),
            "the graph id",
            options,
        )
        id_column = reader.resolve_column(options.id_column, _ID_COLUMNS)
        columns = [reader.resolve_column(field, ()) for field in fields] or reader.column_names
        if id_column is None or not (names := [name for name in columns if name and name != id_column]):
            raise InvalidInput(f"expected the column id and a field, found {', '.join(reader.column_names)}")
        for row in chain.from_iterable(map(table_to_rows, reader.read_batches((id_column,)))):
            with translate_parser_errors(f"{reader.row_prefix} {row[ROW_NUMBER]}"):
                check_required_fields(row, id_column)
                if (id := format_id(row[id_column])) in updates:
                    raise InvalidInput(f"graph id {id!r} occurs twice")
                updates[id] = {name: row.get(name) for name in names}
    return updates
