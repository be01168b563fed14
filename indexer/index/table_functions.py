"""The rows of SQL's table functions, each computed by the index's own method."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.formats.molecules.conversion import from_smiles
from indexer.formats.source import translate_parser_errors
from indexer.graph.graph import Graph
from indexer.matching.smarts.toolkit import Smarts
from indexer.query.options import Stored
from indexer.sql.functions import TABLE_FUNCTIONS

if TYPE_CHECKING:
    from indexer.index.api import Index

_TEXT_PARAMETERS = ("id", "smiles", "smarts", "method", "filter")
_BOOLEAN_PARAMETERS = ("exact", "induced", "use_chirality")


def call_table_function(index: Index, name: str, arguments: str) -> Iterator[pa.RecordBatch]:
    """Yield a table function's rows. `arguments` is a JSON object, in which null selects the default."""
    keywords = {key: value for key, value in json.loads(arguments).items() if value is not None}
    for parameters, python_type, sql_type in (
        (_TEXT_PARAMETERS, str, "VARCHAR"),
        (_BOOLEAN_PARAMETERS, bool, "BOOLEAN"),
    ):
        for parameter in keywords.keys() & parameters:
            if not isinstance(value := keywords[parameter], python_type):
                raise InvalidInput(f"{name}: {parameter} must be {sql_type}, not {value!r:.80}")
    keywords["where"] = keywords.pop("filter", None)  # `where` is a reserved word in SQL
    for batch in _IMPLEMENTATIONS[name](index, **keywords):
        yield batch.select(TABLE_FUNCTIONS[name].schema.names)


def _search_graphs(
    index: Index, id: str | None = None, smiles: str | None = None, **options: Any
) -> Iterable[pa.RecordBatch]:
    if (id is None) == (smiles is None):
        raise InvalidInput("search_graphs requires either id or smiles")
    hits = index.search(None if smiles is None else _parse_smiles(smiles), id=id, **options)
    hits.require_decided(repr(id or smiles))
    columns = [[hit.id for hit in hits], [hit.distance for hit in hits], range(1, len(hits) + 1)]
    return [pa.record_batch(columns, schema=TABLE_FUNCTIONS["search_graphs"].schema)]


def _search_subgraph(index: Index, **options: Any) -> Iterable[pa.RecordBatch]:
    parsers: dict[str, Callable[[str], Any]] = {"id": Stored, "smiles": _parse_smiles, "smarts": Smarts}
    if len(kinds := options.keys() & parsers.keys()) != 1:
        raise InvalidInput("search_subgraph requires one of id, smiles and smarts")
    [kind] = kinds
    matches = index.search_subgraph(parsers[kind](options.pop(kind)), **options)
    return [pa.record_batch([matches.ids], schema=TABLE_FUNCTIONS["search_subgraph"].schema)]


def _parse_smiles(smiles: str) -> Graph:
    """The index itself would also accept a path, and a query must not read files."""
    with translate_parser_errors("smiles"):
        return from_smiles(smiles.strip(), "query")


_IMPLEMENTATIONS: dict[str, Callable[..., Iterable[pa.RecordBatch]]] = {
    "search_graphs": _search_graphs,
    "search_subgraph": _search_subgraph,
    "find_neighbours": lambda index, **options: index.neighbours(**options),
}
