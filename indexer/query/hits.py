"""What a search returns, and the merge of shards' responses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain
from typing import Any, NamedTuple, Self

import pyarrow as pa

from indexer.errors import LimitExceeded
from indexer.graph import values
from indexer.store.fields import Fields, build_field_columns, infer_fields


class Candidate(NamedTuple):
    """A shard's hit. Candidates sort in the order of hits."""

    distance: float
    tie_break: float
    identity_rank: int
    """0 for the query itself, 1 for another copy of it, and 2 for any other graph."""
    id: str
    metadata: str
    lower_bound: float | None = None


@dataclass(frozen=True, slots=True)
class Hit:
    id: str
    distance: float
    metadata: dict[str, Any]
    lower_bound: float | None = None
    """For `edit`: the graph edit distance is at least this. It equals `distance` where that is proven."""


class Hits(list[Hit]):
    """The hits of one query, nearest first."""

    def __init__(self, hits: Iterable[Hit] = (), undecided: Iterable[str] = (), offset: int = 0) -> None:
        super().__init__(hits)
        self.offset = offset
        """How many hits precede this page."""
        self.undecided = list(undecided)
        """For `edit` with a `max_distance` above 8: the ids of graphs that may or may not be within it."""

    def require_decided(self, query_name: str) -> Self:
        """Return the hits unless some are undecided, for output as rows, which cannot show that."""
        if self.undecided:
            raise LimitExceeded(
                f"the work budget left open whether graph {self.undecided[0]!r} is within max_distance of "
                f"{query_name}; pass exact=True, or use search, which lists such graphs"
            )
        return self

    def to_arrow(self) -> pa.Table:
        """Return `rank`, `id`, `distance`, for `edit` also `lower_bound`, and a column per metadata field."""
        columns = {
            "rank": pa.array(range(self.offset + 1, self.offset + len(self) + 1), pa.int64()),
            "id": pa.array([hit.id for hit in self], pa.string()),
            "distance": pa.array([hit.distance for hit in self], pa.float64()),
        }
        if any(hit.lower_bound is not None for hit in self):
            columns["lower_bound"] = pa.array([hit.lower_bound for hit in self], pa.float64())
        return append_metadata_columns(columns, self)

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def _repr_html_(self) -> str:
        return format_html_table(self.to_arrow())


def append_metadata_columns(columns: dict[str, pa.Array], results: Sequence[Any]) -> pa.Table:
    """Return a table of `columns`, and of each field in the `metadata` of `results`."""
    fields: Fields = {}
    for result in results:
        fields = infer_fields(result.metadata, fields, result.id)
    metadata = build_field_columns([result.metadata for result in results], fields)
    return pa.table(
        columns | {f"meta_{name}" if name in columns else name: metadata[name] for name in metadata}
    )


def format_html_table(table: pa.Table) -> str:
    def format_row(tag: str, cells: Iterable[Any]) -> str:
        texts = (
            f"{cell:.4g}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in cells
        )
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(format_row("td", cells.values()) for cells in table.to_pylist())
    return f"<table><thead>{format_row('th', table.column_names)}</thead><tbody>{body}</tbody></table>"


def merge_candidates(responses: Iterable[list[Candidate]], k: int) -> Hits:
    nearest = sorted(chain.from_iterable(responses))[:k]
    return Hits(
        Hit(item.id, item.distance, values.loads(item.metadata), item.lower_bound) for item in nearest
    )
