"""The two sources of relevance for evaluation and training: a metadata field, and judgements."""

from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput, NotFound
from indexer.graph.graph import Graph
from indexer.query.runner import QueryRunner
from indexer.store.fields import build_field_columns, get_column_name, infer_fields
from indexer.store.ids import build_id_array

type Judgements = Mapping[str, Collection[str]]
"""The ids of each query's relevant graphs, by the query's id."""


def check_class_field(runner: QueryRunner, field: str) -> None:
    if not isinstance(field, str):
        raise InvalidInput(f"by must be the name of a metadata field, not {field!r}")
    if get_column_name(field) not in runner.snapshot.fields:
        raise InvalidInput(f"no graph has the metadata field {field!r}")


def read_classes(runner: QueryRunner, field: str, where: str | None) -> pa.Table:
    """Return `id`, `nodes` and `class`, which is the text of `field` or null, in the order of storage."""
    column = get_column_name(field)
    has_field = column in runner.snapshot.fields
    table = runner.read_columns(["id", "nodes", *[column] * has_field], where).combine_chunks()
    classes = _convert_to_text(table[column] if has_field else pa.nulls(len(table)))
    return table.select(["id", "nodes"]).append_column("class", classes)


def get_class(graph: Graph, field: str) -> str | None:
    """Return the text that `read_classes` would give for a graph."""
    metadata = {"class": graph.metadata.get(field)}
    column = build_field_columns([metadata], infer_fields(metadata, {}, graph.name)).get("class", pa.nulls(1))
    return _convert_to_text(column)[0].as_py()  # type: ignore[no-any-return]


def find_judged_rows(ids: Iterable[str], stored_ids: pa.ChunkedArray) -> pa.Array:
    """Return the index in `stored_ids` of each id, all of which must exist."""
    judged = build_id_array(ids)
    rows = pc.index_in(judged, stored_ids)
    if rows.null_count:
        missing_id = judged.filter(rows.is_null())[0].as_py()
        raise NotFound(f"the judgements name {missing_id!r}, which is not in the collection")
    return rows


def normalise_judgements(judgements: Judgements | None) -> dict[str, list[str]] | None:
    """Validate the ids. A single string is one id."""
    if judgements is None:
        return None
    if not isinstance(judgements, Mapping):
        raise InvalidInput(
            f"judgements must map query ids to relevant ids, not be a {type(judgements).__name__}"
        )
    if not judgements:
        raise InvalidInput("judgements name no query")
    build_id_array(judgements)
    return {query: build_id_array(relevant).to_pylist() for query, relevant in judgements.items()}


def _convert_to_text(classes: pa.Array) -> pa.Array:
    """Classes are compared by their text, so that 1 in one file equals 1.0 or "1" in another."""
    if pa.types.is_list(classes.type):
        return pc.binary_join(classes.cast(pa.list_(pa.string())), ", ")
    return classes.cast(pa.string())
