"""The public methods of an index, whether it is in this process or behind a server."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.evaluation.results import Evaluation, EvaluationPlan
from indexer.formats import as_graph, as_source
from indexer.formats.source import Source
from indexer.graph.graph import Graph
from indexer.index.info import CollectionInfo
from indexer.index.updates import parse_metadata_updates
from indexer.matching.smarts.toolkit import Smarts
from indexer.query.analysis.plans import AnalysisPlan, ClusterPlan, DiversityPlan, SplitPlan
from indexer.query.batching import run_in_batches
from indexer.query.hits import Hits
from indexer.query.matches import Matches, MatchOptions
from indexer.query.methods import build_search_options
from indexer.query.options import ALL_HITS, DEFAULT_K, DEFAULT_METHOD, SUBGRAPH_EDIT, SearchOptions
from indexer.query.options import Stored as Stored
from indexer.query.patterns import PatternSource, as_pattern
from indexer.query.relevance import Judgements, normalise_judgements
from indexer.query.results import DuplicateGroup, Explanation, Page
from indexer.store.entries import Commit
from indexer.store.snapshot import Snapshot
from indexer.training.result import TrainingResult
from indexer.writes.result import WriteResult
from indexer.writes.update import MetadataUpdates

if TYPE_CHECKING:
    import duckdb
    import networkx as nx

GraphOrId = Graph | str
"""A graph, or the id of a stored one."""

NEIGHBOUR_SCHEMA = pa.schema(
    [("query", pa.string()), ("rank", pa.int32()), ("id", pa.string()), ("distance", pa.float64())]
)
_NEIGHBOUR_BATCH_ROWS = 65_536


class Index(ABC):
    """A collection of graphs. Threads may share one.

    Wherever a graph is expected, anything that `indexer.formats.as_graph` takes will do. A write with a
    `request_id` is applied once, however often it is repeated within a day.
    """

    def add(self, graphs: Any, *, skip_bad: bool = False, request_id: str | None = None) -> WriteResult:
        """Add all the graphs, or none if one is bad or its id exists. `skip_bad` lists those instead."""
        return self._insert_graphs(as_source(graphs), False, skip_bad, request_id)

    def upsert(self, graphs: Any, *, skip_bad: bool = False, request_id: str | None = None) -> WriteResult:
        """Like `add`, but replace the graphs that have these ids."""
        return self._insert_graphs(as_source(graphs), True, skip_bad, request_id)

    def delete(
        self, ids: Iterable[str] | None = None, *, where: str | None = None, request_id: str | None = None
    ) -> WriteResult:
        """Delete the graphs that have these ids, or that match a filter. Unknown ids are ignored."""
        if (ids is None) == (where is None):
            raise InvalidInput("give either the ids to delete or a filter")
        return self._delete_graphs(None if ids is None else _to_list(ids), where, request_id)

    def update_metadata(self, updates: Any, *, request_id: str | None = None) -> WriteResult:
        """Set metadata fields by id, from a mapping or a table with the column `id`. None clears a field."""
        return self._update_metadata(parse_metadata_updates(updates), request_id)

    def get(self, id: str) -> nx.Graph:
        """Return a graph as it was given, with its metadata in `graph`."""
        [graph] = self.graphs([id])
        return graph.to_networkx()

    def graphs(self, ids: Iterable[str] | None = None, *, where: str | None = None) -> Iterator[Graph]:
        """Yield the graphs of one version: those with these ids, in order, those that match, or all."""
        if ids is not None and where is not None:
            raise InvalidInput("give either ids or a filter, not both")
        return self._read_graphs(None if ids is None else _to_list(ids), where)

    def search(
        self,
        query: Any = None,
        k: int | None = None,
        method: str = DEFAULT_METHOD,
        *,
        id: str | None = None,
        **options: Any,
    ) -> Hits:
        """Return the k graphs nearest to a query, or to the stored graph `id`, which is then among them.

        Options are `where`, `exact`, `max_distance`, `contains`, `offset`, `resize` and `radius`.
        By default k is 10, but `edit` with `max_distance` returns every graph within that distance.
        """
        if (query is None) == (id is None):
            raise InvalidInput("give either a query graph or the id of a stored one")
        search_options = SearchOptions.from_keywords(k=k, method=method, **options)
        return self._search_batch([_to_query(query) if id is None else id], search_options)[0]

    def search_many(
        self, queries: Any, k: int | None = None, method: str = DEFAULT_METHOD, **options: Any
    ) -> list[Hits]:
        """Return the hits of each graph of anything that `add` takes, in order."""
        search_options = SearchOptions.from_keywords(k=k, method=method, **options)
        return [hits for _, hits in self.iterate_hits(as_source(queries), search_options)]

    def search_examples(
        self,
        positive: Iterable[Any],
        negative: Iterable[Any] = (),
        k: int = DEFAULT_K,
        method: str = DEFAULT_METHOD,
        **options: Any,
    ) -> Hits:
        """Return the k graphs nearest to any positive example, of those that no negative one is nearer to.

        An example is what `search` takes as a query. `Stored` examples are not returned.
        """
        search_options = SearchOptions.from_keywords(k=k, method=method, **options)
        if not (positive_examples := _to_examples(positive, "positive")):
            raise InvalidInput("positive requires at least one example")
        return self._search_examples(positive_examples, _to_examples(negative, "negative"), search_options)

    def search_subgraph(
        self,
        pattern: Any,
        where: str | None = None,
        limit: int | None = None,
        induced: bool = False,
        *,
        use_chirality: bool = False,
    ) -> Matches:
        """Return the graphs that contain a graph, a molecule or `Smarts`, in order of id."""
        return self._search_subgraph(
            as_pattern(pattern), MatchOptions(where, limit, bool(induced), bool(use_chirality))
        )

    def search_supergraph(
        self, graph: Any, where: str | None = None, limit: int | None = None, *, use_chirality: bool = False
    ) -> Matches:
        """Return the stored graphs that `graph` contains, in order of id."""
        return self._search_supergraph(
            _to_query(graph), MatchOptions(where, limit, False, bool(use_chirality))
        )

    def neighbours(
        self, queries: Any = None, k: int | None = None, method: str = DEFAULT_METHOD, **options: Any
    ) -> pa.RecordBatchReader:
        """Stream `search_many` as rows. Without queries, it is each stored graph's k nearest others."""
        is_self_join, pinned = queries is None, self.pin_version()
        if is_self_join and options.get("offset"):
            raise InvalidInput("offset requires queries; for stored graphs' later neighbours, raise k")
        k = SearchOptions.from_keywords(k, method=method, **options).k
        search_options = SearchOptions.from_keywords(
            min(k + is_self_join, ALL_HITS), method=method, **options
        )
        graphs = pinned.graphs(where=search_options.where) if is_self_join else as_source(queries)
        rows = (
            {"query": query.id, "rank": rank, "id": hit.id, "distance": hit.distance}
            for query, hits in pinned.iterate_hits(graphs, search_options)
            for rank, hit in enumerate(
                [
                    hit
                    for hit in hits.require_decided(query.name)
                    if not (is_self_join and hit.id == query.id)
                ][:k],
                hits.offset + 1,
            )
        )
        batches = (
            pa.RecordBatch.from_pylist(batch, NEIGHBOUR_SCHEMA)
            for batch in batched(rows, _NEIGHBOUR_BATCH_ROWS, strict=False)
        )
        return pa.RecordBatchReader.from_batches(NEIGHBOUR_SCHEMA, batches)

    def iterate_hits[Query: GraphOrId](
        self, queries: Iterable[Query], options: SearchOptions
    ) -> Iterator[tuple[Query, Hits]]:
        """Yield each graph or stored id with its hits, lazily and all from one version."""
        pinned = self.pin_version()
        return run_in_batches(
            lambda batch: pinned._search_batch(batch, options), queries, options.offset + options.k
        )

    def distance(self, a: Any, b: Any, method: str = DEFAULT_METHOD, **options: Any) -> float:
        """Return the distance of two graphs under this collection's frame and settings."""
        return self._compute_distance(
            _to_query(a, "a"), _to_query(b, "b"), SearchOptions.from_keywords(method=method, **options)
        )

    def explain(self, query: Any, id: str, method: str = "edit") -> Explanation:
        """Return a node map, and the edits that turn a query into a stored graph or a subgraph of it."""
        if method not in ("edit", SUBGRAPH_EDIT):
            raise InvalidInput(f"explain takes the method 'edit' or {SUBGRAPH_EDIT!r}, not {method!r}")
        return self._explain_hit(_to_query(query), id, method)

    def evaluate(
        self,
        methods: str | Sequence[str] = DEFAULT_METHOD,
        *,
        queries: Any = None,
        judgements: Judgements | None = None,
        by: str = "class",
        sample: int = 200,
        query_where: str | None = None,
        scan_sample: int | None = None,
        **options: Any,
    ) -> Evaluation:
        """Score methods side by side (see `EvaluationPlan`), with `k`, `where`, `resize` and `radius`."""
        graphs = None if queries is None else list(as_source(queries))
        searches = build_search_options(_to_list(methods), **options)
        judgements = normalise_judgements(judgements)
        return self._run_evaluation(
            EvaluationPlan(searches, graphs, judgements, by, sample, query_where, scan_sample)
        )

    def train_metric(self, by: str = "class", *, judgements: Judgements | None = None) -> TrainingResult:
        """Train the frame so that graphs are near if they share the metadata field `by`, or a judgement.

        The trained frame becomes a new version only if it ranks held-out graphs significantly better.
        """
        return self._train_metric(by, normalise_judgements(judgements))

    def duplicates(
        self, against: Any = None, *, max_edits: int = 0, ignore: str | Iterable[str] = ()
    ) -> list[DuplicateGroup]:
        """Return the groups of identical graphs and, if `max_edits` is above 0, of near-identical ones.

        `against` is another index, or anything that `add` takes; each group then has members on both sides.
        `ignore` takes attribute names, `attributes`, `stereochemistry`, `isotopes` and `salts`.
        """
        if not isinstance(max_edits, Integral) or max_edits < 0:
            raise InvalidInput(f"max_edits must be a non-negative integer, not {max_edits!r}")
        ignored = _to_list(ignore)
        if invalid := [name for name in ignored if not isinstance(name, str)]:
            raise InvalidInput(f"ignore takes names, not {invalid[0]!r}")
        others = against.graphs() if isinstance(against, Index) else against
        return self._find_duplicates(None if others is None else as_source(others), int(max_edits), ignored)

    def cluster_graphs(self, max_distance: float | None = None, **options: Any) -> pa.Table:
        """Return `id`, `cluster` and `is_representative`, by Butina's algorithm.

        Each graph is within `max_distance` of its representative. By default that is chosen from the graphs'
        neighbour distances; the schema's metadata reports it. Options are `method`, `where` and `exact`.
        """
        return self._run_analysis(
            ClusterPlan(SearchOptions.from_keywords(max_distance=max_distance, **options))
        )

    def split_graphs(self, test_fraction: float = 0.2, *, seed: int = 0, **options: Any) -> pa.Table:
        """Return `id` and `split`, "train" or "test", with each cluster and linked neighbours on one side.

        Options are those of `cluster_graphs`. `max_distance` is lowered if no split of this size exists.
        """
        return self._run_analysis(SplitPlan(SearchOptions.from_keywords(**options), test_fraction, seed))

    def select_diverse(self, count: int, *, seed: int = 0, **options: Any) -> pa.Table:
        """Return `id`, `pick_rank` and `pick_distance` of `count` graphs, picked by MaxMin.

        `seed` chooses the first. Options are `method` and `where`.
        """
        search_options = SearchOptions.from_keywords(**options)
        return self._run_analysis(DiversityPlan(search_options, count, seed, has_method="method" in options))

    def attach_duckdb(self, connection: duckdb.DuckDBPyConnection, *, prefix: str = "") -> None:
        """Define SQL's views and functions in a DuckDB connection, with `prefix` before each name.

        They read the current version while this index is open. Call it again for a later version.
        """
        from indexer.index.table_functions import call_table_function
        from indexer.sql.attachment import attach_collection

        pinned = self.pin_version()
        attach_collection(connection, prefix, pinned._get_view_source(), partial(call_table_function, pinned))

    @abstractmethod
    def page(self, *, where: str | None = None, page_size: int = 100, page_token: str = "") -> Page:
        """Return a page of the graphs' ids, sizes and metadata, in order of id."""

    @abstractmethod
    def sql(self, query: str) -> pa.Table:
        """Run one read-only query over the collection's views and table functions."""

    @abstractmethod
    def info(self) -> CollectionInfo: ...

    @abstractmethod
    def history(self, limit: int | None = None) -> list[Commit]:
        """Return the versions, newest first."""

    @abstractmethod
    def restore(self, version: int, *, request_id: str | None = None) -> WriteResult:
        """Create a new version that equals an earlier one."""

    @abstractmethod
    def refit(self) -> WriteResult:
        """Fit the frame again and embed every graph in it. Distances and signatures shift."""

    @abstractmethod
    def compact(self, *, forget: bool = False) -> WriteResult:
        """Merge segments, and delete the files of expired versions; with `forget`, of all earlier ones."""

    @abstractmethod
    def set_retention(self, days: int) -> WriteResult:
        """Keep each version for `days` days after it is superseded."""

    @abstractmethod
    def migrate(self) -> WriteResult:
        """Upgrade a collection of an earlier format now, as its first write would."""

    @abstractmethod
    def copy_collection(self, target: str | os.PathLike[str]) -> WriteResult:
        """Create a collection at `target` with one version's graphs, settings and frame.

        For a collection on a server, `target` is a new name or address on the same server.
        """

    @abstractmethod
    def verify(self) -> list[str]:
        """Read every file, and describe each that is missing or damaged."""

    @abstractmethod
    def pin_version(self) -> Index:
        """Return a read-only view of the current version, which needs no closing."""

    @abstractmethod
    def close(self) -> None: ...

    def __len__(self) -> int:
        return self.info().graphs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _get_view_source(self) -> Snapshot | Callable[[str], pa.Table]:
        """Return what attached views read: a snapshot's files, or the results of SQL queries."""
        return self.sql

    @abstractmethod
    def _insert_graphs(
        self, source: Source, replace: bool, skip_bad: bool, request_id: str | None
    ) -> WriteResult: ...

    @abstractmethod
    def _delete_graphs(
        self, ids: Sequence[str] | None, where: str | None, request_id: str | None
    ) -> WriteResult: ...

    @abstractmethod
    def _update_metadata(self, updates: MetadataUpdates, request_id: str | None) -> WriteResult: ...

    @abstractmethod
    def _read_graphs(self, ids: Sequence[str] | None, where: str | None) -> Iterator[Graph]: ...

    @abstractmethod
    def _search_batch(self, queries: Sequence[GraphOrId], options: SearchOptions) -> list[Hits]: ...

    @abstractmethod
    def _search_subgraph(self, pattern: PatternSource, options: MatchOptions) -> Matches: ...

    @abstractmethod
    def _search_supergraph(self, query: GraphOrId, options: MatchOptions) -> Matches: ...

    @abstractmethod
    def _search_examples(
        self, positive: Sequence[GraphOrId], negative: Sequence[GraphOrId], options: SearchOptions
    ) -> Hits: ...

    @abstractmethod
    def _run_analysis(self, plan: AnalysisPlan) -> pa.Table: ...

    @abstractmethod
    def _compute_distance(self, a: GraphOrId, b: GraphOrId, options: SearchOptions) -> float: ...

    @abstractmethod
    def _explain_hit(self, query: GraphOrId, id: str, method: str) -> Explanation: ...

    @abstractmethod
    def _train_metric(self, by: str, judgements: Judgements | None) -> TrainingResult: ...

    @abstractmethod
    def _run_evaluation(self, plan: EvaluationPlan) -> Evaluation: ...

    @abstractmethod
    def _find_duplicates(
        self, others: Source | None, max_edits: int, ignore: Sequence[str]
    ) -> list[DuplicateGroup]: ...


def _to_query(value: Any, id: str = "query") -> GraphOrId:
    if isinstance(value, Smarts):
        raise InvalidInput(f"the SMARTS {value.text!r:.80} is a pattern, not a graph; use search_subgraph")
    return str(value) if isinstance(value, Stored) else as_graph(value, id)


def _to_examples(examples: Any, name: str) -> list[GraphOrId]:
    """A string or a graph is iterable too, but its items are not graphs."""
    if not isinstance(examples, list | tuple | set | Iterator | Source):
        raise InvalidInput(f"{name} must be a list of examples, not a {type(examples).__name__}")
    return [_to_query(example, name) for example in examples]


def _to_list(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
