"""The table functions, whose rows come from the index.

DuckDB's Python API has no table functions, so each is a macro that unnests the list that a scalar function
returns. Its arguments are passed on as one JSON object, which the index validates.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow as pa

from indexer.graph.table import build_list_array
from indexer.kernels import compute_offsets
from indexer.sql.namespace import Namespace, quote_identifier

type FunctionCaller = Callable[[str, str], Iterable[pa.RecordBatch]]
"""From a table function's name and its JSON arguments to its rows."""


class TableFunction(NamedTuple):
    parameters: tuple[str, ...]
    schema: pa.Schema


_SEARCH_PARAMETERS = ("k", "method", "max_distance", "exact", "resize", "radius", "filter")
_HIT_FIELDS = [("id", pa.string()), ("distance", pa.float64()), ("rank", pa.int32())]

TABLE_FUNCTIONS = {
    "search_graphs": TableFunction(("id", "smiles", *_SEARCH_PARAMETERS), pa.schema(_HIT_FIELDS)),
    "search_subgraph": TableFunction(
        ("id", "smiles", "smarts", "induced", "use_chirality", "filter"), pa.schema([("id", pa.string())])
    ),
    "find_neighbours": TableFunction(_SEARCH_PARAMETERS, pa.schema([("query", pa.string()), *_HIT_FIELDS])),
}

_JOEIG_MACRO = """
(a, b) AS CASE WHEN a IS NOT NULL AND b IS NOT NULL THEN coalesce(
    list_sum([(coalesce(pair[1], 0) - coalesce(pair[2], 0)) ** 2 FOR pair IN list_zip(a, b)]), 0
) END
"""


def define_joeig_macro(namespace: Namespace) -> None:
    namespace.define_macro("joeig", _JOEIG_MACRO)


def define_table_function(namespace: Namespace, name: str, call_function: FunctionCaller) -> None:
    parameters, schema = TABLE_FUNCTIONS[name]

    def compute_row_lists(calls: pa.ChunkedArray) -> pa.Array:
        tables = [pa.Table.from_batches(call_function(name, text), schema) for text in calls.to_pylist()]
        rows = pa.concat_tables(tables).to_struct_array().combine_chunks()
        return build_list_array(compute_offsets(list(map(len, tables))), rows)

    # As a volatile function, it is not folded into a constant, which would convert the rows one by one.
    function_name = namespace.register_internal_function(
        name, compute_row_lists, ["VARCHAR"], pa.list_(pa.struct(schema)), is_volatile=True
    )
    defaults = ", ".join(f"{quote_identifier(parameter)} := NULL" for parameter in parameters)
    arguments = ", ".join(f"'{parameter}': {quote_identifier(parameter)}" for parameter in parameters)
    rows = f"{function_name}(to_json({{{arguments}}})::VARCHAR)"
    namespace.define_macro(name, f"({defaults}) AS TABLE SELECT unnest({rows}, recursive := true)")
