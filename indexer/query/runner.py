"""Running queries on one pinned snapshot."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import pyarrow as pa

from indexer.cluster.executor import Executor
from indexer.errors import NotFound
from indexer.graph.graph import Graph
from indexer.graph.limits import PART_GRAPHS
from indexer.lazy import lazy_property
from indexer.matching.smarts.toolkit import Smarts
from indexer.progress import raise_if_cancelled
from indexer.query.edit_nearest import EditNearestQuery
from indexer.query.edit_threshold import EditThresholdQuery
from indexer.query.hits import Hits
from indexer.query.matches import Matches, MatchOptions
from indexer.query.nearest import NearestQuery
from indexer.query.options import SUBGRAPH_EDIT, SearchOptions
from indexer.query.patterns import PatternSource, drop_uncompared_attributes
from indexer.query.protocol import Query
from indexer.query.stored_nearest import VECTOR_METHODS, EmbeddingLookup, StoredNearestQuery
from indexer.query.subgraph import ContainsFilter, SubgraphQuery
from indexer.query.subgraph_edit import SubgraphEditQuery
from indexer.shard.placement import Placement
from indexer.shard.snapshot_reader import SnapshotReader, execute_on_shard, open_snapshot
from indexer.store.columns import build_schema
from indexer.store.ids import build_id_array
from indexer.store.segment import group_rows
from indexer.store.snapshot import Snapshot

_IDS_PER_LOOKUP = 8 * PART_GRAPHS


class QueryRunner:
    def __init__(self, snapshot: Snapshot, executor: Executor, placement: Placement) -> None:
        self.snapshot, self.executor, self._placement = snapshot, executor, placement

    @lazy_property
    def reader(self) -> SnapshotReader:
        """The snapshot's segments in this process, for what the coordinator reads itself."""
        return open_snapshot(self.snapshot)

    def run[Request, Response, Result](self, query: Query[Request, Response, Result]) -> Result:
        raise_if_cancelled()
        snapshot, where = self.snapshot, query.where
        if not snapshot.segments:
            self.reader.select(where)  # validates the filter
            return query.merge([])
        request = query.prepare(snapshot)
        arguments = {
            shard: (query.execute, request, snapshot, ranges, where)
            for shard, ranges in self._placement.assign_ranges(snapshot).items()
        }
        # No caller can cancel a replayed call, so one whose time is unbounded must not warm up a replica.
        warmup_key = snapshot.location if isinstance(query, NearestQuery) else None
        return query.merge(self.executor.call_shards(execute_on_shard, arguments, warmup_key=warmup_key))

    def search_graphs(self, queries: Sequence[Graph | str], options: SearchOptions) -> list[Hits]:
        """Return the hits of each graph, or of each stored graph's id."""
        if not queries:
            return []
        if options.contains is None:
            return self.run(self._build_search_query(queries, options))
        query = self._build_search_query(queries, replace(options, contains=None))
        return self.run(ContainsFilter(query, self._build_subgraph_query(options.contains, MatchOptions())))

    def search_subgraph(self, pattern: PatternSource, options: MatchOptions) -> Matches:
        return self.run(self._build_subgraph_query(pattern, options))

    def read_graphs(self, ids: Sequence[str]) -> Iterator[Graph]:
        """Yield the graphs with these ids, in order."""
        for batch in batched(ids, _IDS_PER_LOOKUP, strict=False):
            matches = self.reader.find_ids(build_id_array(dict.fromkeys(batch)))
            graphs = {graph.id: graph for view, _, rows in matches for graph in view.read_graphs(rows)}
            if missing := [id for id in batch if id not in graphs]:
                raise NotFound(f"there is no graph with id {missing[0]!r}")
            yield from (graphs[id] for id in batch)

    def scan_graphs(self, where: str | None) -> Iterator[Graph]:
        """Yield the graphs that pass a filter, reading one block at a time."""
        for selection in self.reader.select(where):
            for _, span in group_rows(selection.view.layout.block_offsets, selection.rows):
                yield from selection.view.read_graphs(selection.rows[span])

    def read_columns(self, names: Sequence[str], where: str | None) -> pa.Table:
        """Return `id`, `nodes`, `edges` or metadata columns of the graphs that pass a filter."""
        tables = [selection.read_columns(names) for selection in self.reader.select(where)]
        return pa.concat_tables([build_schema(names, self.snapshot.fields).empty_table(), *tables])

    def resolve_graphs(self, queries: Sequence[Graph | str]) -> list[Graph]:
        """Replace each id by its stored graph."""
        stored = self.read_graphs([query for query in queries if not isinstance(query, Graph)])
        return [query if isinstance(query, Graph) else next(stored) for query in queries]

    def resolve_queries(self, queries: Sequence[Graph | str], method: str) -> list[Graph]:
        """Like `resolve_graphs`. Where the method takes patterns, a stored graph is made a valid one."""
        graphs, settings = self.resolve_graphs(queries), self.snapshot.manifest.settings
        return [
            drop_uncompared_attributes(graph, settings)
            if method == SUBGRAPH_EDIT and graph is not query
            else graph
            for graph, query in zip(graphs, queries, strict=True)
        ]

    def _build_search_query(
        self, queries: Sequence[Graph | str], options: SearchOptions
    ) -> Query[Any, Any, list[Hits]]:
        manifest, ids = self.snapshot.manifest, [query for query in queries if isinstance(query, str)]
        if len(ids) == len(queries) and options.method in VECTOR_METHODS:
            return StoredNearestQuery(self.run(EmbeddingLookup(ids)), options, manifest)
        graphs = self.resolve_queries(queries, options.method)
        if options.method == SUBGRAPH_EDIT:
            return SubgraphEditQuery(graphs, options, manifest.settings)
        if options.is_edit_threshold:
            return EditThresholdQuery(graphs, options, manifest, self.executor.size)
        return (EditNearestQuery if options.method == "edit" else NearestQuery)(graphs, options, manifest)

    def _build_subgraph_query(self, pattern: PatternSource, options: MatchOptions) -> SubgraphQuery:
        source = pattern if isinstance(pattern, Smarts) else self.resolve_queries([pattern], SUBGRAPH_EDIT)[0]
        return SubgraphQuery(source, options, self.snapshot.manifest.settings)
