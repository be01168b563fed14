"""A page of the graphs' ids, sizes and metadata, in order of id."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import pyarrow.compute as pc

from indexer.errors import InvalidInput
from indexer.graph import values
from indexer.query.results import Page, PageEntry
from indexer.shard.selection import Selection
from indexer.store.snapshot import Snapshot

MAX_PAGE_SIZE = 10_000

type _Row = tuple[str, int, int, str]


@dataclass(frozen=True, slots=True)
class PageQuery:
    where: str | None
    page_size: int
    after_id: str

    def __post_init__(self) -> None:
        if not 1 <= self.page_size <= MAX_PAGE_SIZE:
            raise InvalidInput(f"page_size must be from 1 to {MAX_PAGE_SIZE:,}, not {self.page_size}")

    def prepare(self, snapshot: Snapshot) -> Self:
        return self

    @staticmethod
    def execute(request: PageQuery, selections: list[Selection]) -> list[_Row]:
        """Return one row more than a page, which shows whether another page follows."""
        rows: list[_Row] = []
        for selection in selections:
            table = selection.read_columns(["id", "nodes", "edges"]).append_column("row", [selection.rows])
            if table := table.filter(pc.greater(table["id"], request.after_id)):
                table = table.take(pc.select_k_unstable(table, request.page_size + 1, [("id", "ascending")]))
                columns = [table[name].to_pylist() for name in ("id", "nodes", "edges")]
                rows += zip(*columns, selection.get_metadata(table["row"].to_numpy()), strict=True)
        return sorted(rows)[: request.page_size + 1]

    def merge(self, responses: list[list[_Row]]) -> Page:
        rows = sorted(chain.from_iterable(responses))
        entries = [
            PageEntry(id, nodes, edges, values.loads(text))
            for id, nodes, edges, text in rows[: self.page_size]
        ]
        return Page(entries, entries[-1].id if len(rows) > self.page_size else "")
