"""A collection's signatures as a matrix."""

from typing import NamedTuple

from indexer.index.api import Index
from indexer.kernels import Array
from indexer.sql.namespace import quote_identifier
from indexer.store.fields import get_column_name


class Signatures(NamedTuple):
    ids: list[str]
    vectors: Array
    """Shape (graphs, length)."""
    classes: list[str | None]


def read_signatures(
    index: Index, where: str | None, by: str = "class", sample: int | None = None
) -> Signatures:
    """Return the signatures of the graphs that match, or of a sample chosen by hash of id."""
    if where is not None:
        index.page(where=where, page_size=1)  # Rejects anything but a single expression.
    field = get_column_name(by)
    class_column = quote_identifier(field) if field in index.info().fields else "NULL"
    table = index.sql(
        f"SELECT id, signature, {class_column}::VARCHAR FROM graphs WHERE ({where or 'true'}\n)"
        + ("" if sample is None else f" ORDER BY hash(id) LIMIT {sample}")
    )
    ids, vectors, classes = (column.combine_chunks() for column in table.columns)
    matrix = vectors.flatten().to_numpy().reshape(len(ids), -1 if len(ids) else 0)
    return Signatures(ids.to_pylist(), matrix, classes.to_pylist())
