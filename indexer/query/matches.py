"""The options and the result of a subgraph or supergraph search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from typing import Any, overload

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph import values
from indexer.query.hits import append_metadata_columns, format_html_table

type NodeMap = dict[Any, Any]

_MAX_HTML_ROWS = 100


@dataclass(frozen=True, slots=True)
class MatchOptions:
    where: str | None = None
    limit: int | None = None
    induced: bool = False
    use_chirality: bool = False

    def __post_init__(self) -> None:
        if self.limit is not None and (not isinstance(self.limit, Integral) or not 1 <= self.limit < 2**63):
            raise InvalidInput(f"limit must be a positive integer, not {self.limit!r}")


@dataclass(frozen=True)
class Match:
    id: str
    metadata: dict[str, Any]
    _read_node_map: Callable[[], NodeMap] = field(repr=False, compare=False)

    @cached_property
    def node_map(self) -> NodeMap:
        """For each node of the contained graph, its node in the containing graph, by the user's ids."""
        return self._read_node_map()


class Matches(Sequence[Match]):
    """The matching graphs, in order of id. Each match is decoded when it is read."""

    def __init__(self, ids: list[str], metadata: list[str], read_node_map: Callable[[int], NodeMap]) -> None:
        """`metadata` is JSON. `read_node_map` takes a match's index."""
        self._ids, self._metadata, self._read_node_map = ids, metadata, read_node_map

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> Match: ...
    @overload
    def __getitem__(self, index: slice) -> list[Match]: ...
    def __getitem__(self, index: int | slice) -> Match | list[Match]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return Match(
            self._ids[index], values.loads(self._metadata[index]), partial(self._read_node_map, index)
        )

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Matches | list) else NotImplemented

    def __repr__(self) -> str:
        return (
            f"Matches({len(self):,}: {', '.join(map(repr, self._ids[:5]))}{', …' if len(self) > 5 else ''})"
        )

    @cached_property
    def ids(self) -> list[str]:
        return list(self._ids)

    def to_arrow(self) -> pa.Table:
        """Return the column `id`, and one for each metadata field."""
        return _build_table(list(self))

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def _repr_html_(self) -> str:
        return f"<p>{len(self):,} matches</p>{format_html_table(_build_table(self[:_MAX_HTML_ROWS]))}"


def _build_table(matches: list[Match]) -> pa.Table:
    return append_metadata_columns({"id": pa.array([match.id for match in matches], pa.string())}, matches)
