"""An index whose coordinator is this process."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Self

import pyarrow as pa

from indexer.cluster.executor import Executor
from indexer.errors import InvalidInput, NotFound, Unavailable, Unsupported
from indexer.evaluation.results import Evaluation, EvaluationPlan
from indexer.evaluation.retrieval import evaluate_methods
from indexer.formats.source import Source
from indexer.graph.graph import Graph
from indexer.index.api import GraphOrId, Index
from indexer.index.info import CollectionInfo
from indexer.progress import track_progress
from indexer.query import pairs
from indexer.query.analysis.plans import AnalysisPlan
from indexer.query.duplicates import find_duplicates
from indexer.query.examples import search_examples
from indexer.query.hits import Hits
from indexer.query.matches import Matches, MatchOptions
from indexer.query.options import SUBGRAPH_EDIT, SearchOptions
from indexer.query.page import PageQuery
from indexer.query.paging import search_page
from indexer.query.patterns import PatternSource
from indexer.query.relevance import Judgements
from indexer.query.results import DuplicateGroup, Explanation, Page
from indexer.query.runner import QueryRunner
from indexer.query.subgraph import SupergraphQuery
from indexer.query.subgraph_edit import explain_subgraph_edits
from indexer.shard.placement import Placement
from indexer.shard.snapshot_reader import evict_collection
from indexer.store.array_files import DamagedArrayFile
from indexer.store.entries import Commit
from indexer.store.ids import build_id_array
from indexer.store.location import Location, MissingFile
from indexer.store.snapshot import Snapshot
from indexer.store.verification import find_file_problem, find_log_problems
from indexer.training.result import TrainingResult
from indexer.writes.copy import copy_snapshot
from indexer.writes.refit import RefitOperation
from indexer.writes.result import WriteResult
from indexer.writes.retention import SetRetentionOperation
from indexer.writes.state import CollectionState
from indexer.writes.update import MetadataUpdates
from indexer.writes.writer import Writer

DEFAULT_STALENESS = 1.0
_MAX_READ_ATTEMPTS = 100


class LocalIndex(Index):
    """With a `version`, it shows that one and is read-only. Otherwise it sees its own writes at once, and
    other writers' within `staleness` seconds."""

    def __init__(
        self,
        state: CollectionState,
        executor: Executor,
        *,
        version: int | None = None,
        staleness: float = DEFAULT_STALENESS,
    ) -> None:
        self._state, self._executor, self._staleness = state, executor, staleness
        self._pinned = None if version is None else state.log.get_snapshot(version)
        self._is_time_travel, self._may_repin = version is not None, False
        self._placement = Placement(executor.size)
        self._writer: Writer | None = Writer(state, executor)
        self.resources = ExitStack()
        """What is closed with this index."""
        executor.check_access(state.location)

    def __repr__(self) -> str:
        return f"Index({self._state.location.uri!r})"

    def __len__(self) -> int:
        return self.get_snapshot().graph_count

    def get_snapshot(self, *, refresh: bool = False) -> Snapshot:
        """Return the snapshot that a query would read. With `refresh`, it has every writer's commits."""
        if self._writer is None:
            raise Unsupported("this index is closed")
        return self._pinned or self._state.log.get_latest(0 if refresh else self._staleness)

    def open_version(self, version: int) -> Self:
        """Return a read-only view of a version, which shares this index's shards and needs no closing."""
        view = copy.copy(self)
        view._pinned, view._is_time_travel = self._state.log.get_snapshot(version), True
        return view

    def open_snapshot(self, snapshot: Snapshot) -> Self:
        """Like `open_version`, for a snapshot that `get_snapshot` returned."""
        view = copy.copy(self)
        view._pinned, view._may_repin = snapshot, False
        return view

    def page(self, *, where: str | None = None, page_size: int = 100, page_token: str = "") -> Page:
        return self._run_read(lambda runner: runner.run(PageQuery(where, page_size, page_token)))

    def sql(self, query: str) -> pa.Table:
        from indexer.index.table_functions import call_table_function
        from indexer.sql.execution import run_sql

        def read_result(runner: QueryRunner) -> pa.Table:
            call_function = partial(call_table_function, self.open_snapshot(runner.snapshot))
            with run_sql(runner.snapshot, query, call_function) as batches:
                return batches.read_all()

        return self._run_read(read_result)

    def info(self) -> CollectionInfo:
        snapshot = self.get_snapshot()
        return CollectionInfo(
            version=snapshot.version,
            graphs=snapshot.graph_count,
            files=sum(bool(stripe.file) for segment in snapshot.segments for stripe in segment.stripes),
            bytes=sum(file.size for file in snapshot.list_files()),
            format_version=snapshot.format_version,
            settings=snapshot.manifest.settings,
            retention_days=snapshot.retention_days,
            fields={name: str(arrow_type) for name, arrow_type in snapshot.fields.items()},
            frame=f"{snapshot.manifest_key:016x}",
            fitted_on=snapshot.manifest.fitted_on,
        )

    def history(self, limit: int | None = None) -> list[Commit]:
        if limit is not None and not (isinstance(limit, Integral) and limit >= 0):
            raise InvalidInput(f"limit must be a non-negative integer, not {limit!r}")
        return list(islice(self._state.log.iterate_history(), limit))

    def restore(self, version: int, *, request_id: str | None = None) -> WriteResult:
        return self._get_writer().restore(version, request_id)

    def refit(self) -> WriteResult:
        return self._get_writer().run(RefitOperation)

    def compact(self, *, forget: bool = False) -> WriteResult:
        return self._get_writer().compact(forget=forget)

    def set_retention(self, days: int) -> WriteResult:
        operation = SetRetentionOperation(days)
        return self._get_writer().run(lambda _: operation)

    def migrate(self) -> WriteResult:
        self.get_snapshot(refresh=True)
        return self._get_writer().migrate()

    def copy_collection(self, target: str | os.PathLike[str]) -> WriteResult:
        if os.fspath(target).startswith(("grpc://", "grpcs://")):
            raise Unsupported("cannot copy to a server: copy into the directory or prefix that it serves")
        location = Location.from_target(target)
        return self._run_read(
            lambda runner: copy_snapshot(runner.snapshot, location, self._executor), refresh=True
        )

    def verify(self) -> list[str]:
        log = self._state.log
        snapshot = self._pinned or log.get_latest_intact()
        tasks = [(snapshot.location, file) for file in sorted(snapshot.list_files())]
        problems = [
            *find_log_problems(
                log, snapshot, snapshot.version if self._pinned else log.find_latest_version()
            ),
            *track_progress("verifying", self._executor.map(find_file_problem, tasks), len(tasks)),
        ]
        if any(problems) and not self._pinned and self._has_expired(snapshot):
            return self.verify()
        return [problem for problem in problems if problem]

    def pin_version(self) -> Self:
        view = copy.copy(self)
        view._pinned, view._may_repin = self.get_snapshot(), self._may_repin or not self._pinned
        return view

    def close(self) -> None:
        if self._writer is not None:
            self._writer, location = None, self._state.location
            with self.resources:
                evict_collection(location)
                self._executor.broadcast(evict_collection, location, drop_warmup_key=location)

    def _get_view_source(self) -> Snapshot:
        return self.get_snapshot()

    def _insert_graphs(
        self, source: Source, replace: bool, skip_bad: bool, request_id: str | None
    ) -> WriteResult:
        return self._get_writer().insert(source, upsert=replace, skip_bad=skip_bad, request_id=request_id)

    def _delete_graphs(
        self, ids: Sequence[str] | None, where: str | None, request_id: str | None
    ) -> WriteResult:
        return self._get_writer().delete(None if ids is None else build_id_array(ids), where, request_id)

    def _update_metadata(self, updates: MetadataUpdates, request_id: str | None) -> WriteResult:
        return self._get_writer().update_metadata(updates, request_id)

    def _read_graphs(self, ids: Sequence[str] | None, where: str | None) -> Iterator[Graph]:
        if ids is None:
            return self._stream_read(partial(QueryRunner.scan_graphs, where=where))
        return self._stream_read(partial(QueryRunner.read_graphs, ids=ids))

    def _search_batch(self, queries: Sequence[GraphOrId], options: SearchOptions) -> list[Hits]:
        return self._run_read(lambda runner: search_page(partial(runner.search_graphs, queries), options))

    def _search_subgraph(self, pattern: PatternSource, options: MatchOptions) -> Matches:
        return self._run_read(lambda runner: runner.search_subgraph(pattern, options))

    def _search_supergraph(self, query: GraphOrId, options: MatchOptions) -> Matches:
        def search_contained(runner: QueryRunner) -> Matches:
            [graph] = runner.resolve_graphs([query])
            return runner.run(SupergraphQuery(graph, options, runner.snapshot.manifest.settings))

        return self._run_read(search_contained)

    def _search_examples(
        self, positive: Sequence[GraphOrId], negative: Sequence[GraphOrId], options: SearchOptions
    ) -> Hits:
        return self._run_read(lambda runner: search_examples(runner, positive, negative, options))

    def _run_analysis(self, plan: AnalysisPlan) -> pa.Table:
        from indexer.query.analysis.dispatch import run_analysis

        return self._run_read(
            lambda runner: run_analysis(runner, plan, self.open_snapshot(runner.snapshot).neighbours),
            refresh=True,
        )

    def _compute_distance(self, a: GraphOrId, b: GraphOrId, options: SearchOptions) -> float:
        def compare_pair(runner: QueryRunner) -> float:
            [first], [second] = runner.resolve_queries([a], options.method), runner.resolve_graphs([b])
            return float(
                pairs.compute_distance_matrix([first], [second], runner.snapshot.manifest, options)[0, 0]
            )

        return self._run_read(compare_pair)

    def _explain_hit(self, query: GraphOrId, id: str, method: str) -> Explanation:
        def explain_hit(runner: QueryRunner) -> Explanation:
            [graph], [hit] = runner.resolve_queries([query], method), runner.resolve_graphs([id])
            explain = explain_subgraph_edits if method == SUBGRAPH_EDIT else pairs.explain_pair
            return explain(graph, hit, runner.snapshot.manifest.settings)

        return self._run_read(explain_hit)

    def _train_metric(self, by: str, judgements: Judgements | None) -> TrainingResult:
        from indexer.writes import train

        writer = self._get_writer()
        examples, snapshot = self._run_read(
            lambda runner: train.read_examples(runner, by, judgements), refresh=True
        )
        return train.train_collection(writer, snapshot, examples)

    def _run_evaluation(self, plan: EvaluationPlan) -> Evaluation:
        return self._run_read(lambda runner: evaluate_methods(runner, plan))

    def _find_duplicates(
        self, others: Source | None, max_edits: int, ignore: Sequence[str]
    ) -> list[DuplicateGroup]:
        return self._run_read(
            lambda runner: find_duplicates(runner, others, max_edits, ignore),
            refresh=True,
            retry=others is None,
        )

    def _run_read[Result](
        self, read: Callable[[QueryRunner], Result], *, refresh: bool = False, retry: bool = True
    ) -> Result:
        """Run `read` on one snapshot, and again on the latest if clean-up deletes that one's files.

        Pass `retry=False` if `read` consumes an input that cannot be read twice.
        """
        snapshot = self.get_snapshot(refresh=refresh)
        for _ in range(_MAX_READ_ATTEMPTS):
            try:
                result = read(QueryRunner(snapshot, self._executor, self._placement))
            except (MissingFile, DamagedArrayFile) as error:
                if not retry or (self._pinned and not self._may_repin and isinstance(error, MissingFile)):
                    raise self._explain_interruption(snapshot, error) from error
                if isinstance(error, MissingFile):
                    if not self._has_expired(snapshot):
                        raise
                    snapshot = self._state.log.get_latest()
                    self._pinned = self._pinned and snapshot
            else:
                self._may_repin = False
                return result
        raise Unavailable(f"clean-up interrupted the query {_MAX_READ_ATTEMPTS} times")

    def _stream_read[Item](self, read: Callable[[QueryRunner], Iterator[Item]]) -> Iterator[Item]:
        """Like `_run_read`, for a stream. After its first item, which is read now, the version is fixed."""

        def start_stream(runner: QueryRunner) -> tuple[Snapshot, list[Item], Iterator[Item]]:
            items = read(runner)
            return runner.snapshot, list(islice(items, 1)), items

        def continue_stream(snapshot: Snapshot, first: list[Item], items: Iterator[Item]) -> Iterator[Item]:
            try:
                yield from first
                yield from items
            except (MissingFile, DamagedArrayFile) as error:
                raise self._explain_interruption(snapshot, error) from error

        return continue_stream(*self._run_read(start_stream))

    def _explain_interruption(self, snapshot: Snapshot, error: MissingFile | DamagedArrayFile) -> Exception:
        if isinstance(error, MissingFile) and self._has_expired(snapshot):
            if self._is_time_travel:
                return NotFound(f"version {snapshot.version} of {snapshot.location} has expired")
            return Unavailable(f"version {snapshot.version} expired while it was being read; repeat the call")
        return type(error)(str(error))

    def _has_expired(self, snapshot: Snapshot) -> bool:
        latest = self._state.log.get_latest_intact()
        # Format 1 recorded no expiry.
        return snapshot.version < (latest.oldest_version if latest.format_version > 1 else latest.version)

    def _get_writer(self) -> Writer:
        if self._writer is None:
            raise Unsupported("this index is closed")
        if self._pinned:
            raise Unsupported(f"this index is pinned to version {self._pinned.version}, and is read-only")
        return self._writer
