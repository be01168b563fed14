"""What every kind of query implements."""

from typing import Protocol

from indexer.shard.selection import Selection
from indexer.store.snapshot import Snapshot


class Query[Request, Response, Result](Protocol):
    """A query in three steps. `Request` and `Response` travel between processes, so they must pickle.

    `execute` reads search structures from its selections' segments. Each structure declares the columns that
    it requires, so a shard loads only those.
    """

    @property
    def where(self) -> str | None:
        """The filter that the selected rows pass."""

    def prepare(self, snapshot: Snapshot) -> Request:
        """On the coordinator: validate the input, and embed or compile it. Not called without any graph."""

    @staticmethod
    def execute(request: Request, selections: list[Selection]) -> Response:
        """On each shard: answer for its rows. Each selection has at least one; there may be no selection."""

    def merge(self, responses: list[Response]) -> Result:
        """On the coordinator: combine the responses, of which an empty collection has none."""
