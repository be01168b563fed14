"""The `Index` of a collection on a server. Each method delegates to its module in `rpc`."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Literal, Self

import pyarrow as pa

from indexer.evaluation.results import Evaluation, EvaluationPlan
from indexer.formats.source import Source
from indexer.graph.graph import Graph
from indexer.index.api import GraphOrId, Index
from indexer.index.info import CollectionInfo
from indexer.query.analysis.plans import AnalysisPlan
from indexer.query.hits import Hits
from indexer.query.matches import Matches, MatchOptions
from indexer.query.options import SearchOptions
from indexer.query.patterns import PatternSource
from indexer.query.relevance import Judgements
from indexer.query.results import DuplicateGroup, Explanation, Page
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import (
    analysis,
    collections,
    delete,
    duplicates,
    evaluate,
    examples,
    explain,
    get,
    insert,
    maintenance,
    metadata,
    search,
    sql,
    subgraph,
    train,
)
from indexer.service.rpc.collections import drop_collection, list_collections
from indexer.service.rpc.copy import request_copy
from indexer.store.entries import Commit
from indexer.training.result import TrainingResult
from indexer.writes.options import CollectionOptions
from indexer.writes.result import WriteResult
from indexer.writes.update import MetadataUpdates

__all__ = ["RemoteIndex", "drop_collection", "list_collections"]


class RemoteIndex(Index):
    """The collection at `grpc://host:port[/collection]`, or `grpcs://` for TLS. See `indexer.connect`."""

    def __init__(
        self,
        target: str,
        options: CollectionOptions,
        *,
        create: bool | Literal["on write"] = False,
        version: int | None = None,
        token: str | None = None,
    ) -> None:
        self._target, self._remote = target, RemoteCollection(target, token, version)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            collections.open_collection(self._remote, options, create)
            on_failure.pop_all()

    def __repr__(self) -> str:
        return f"Index({self._target!r})"

    def page(self, *, where: str | None = None, page_size: int = 100, page_token: str = "") -> Page:
        return get.request_page(self._remote, where, page_size, page_token)

    def sql(self, query: str) -> pa.Table:
        return sql.request_sql(self._remote, query)

    def info(self) -> CollectionInfo:
        return collections.request_info(self._remote)

    def history(self, limit: int | None = None) -> list[Commit]:
        return maintenance.request_history(self._remote, limit)

    def restore(self, version: int, *, request_id: str | None = None) -> WriteResult:
        return maintenance.request_restore(self._remote, version, request_id)

    def refit(self) -> WriteResult:
        return maintenance.request_refit(self._remote)

    def compact(self, *, forget: bool = False) -> WriteResult:
        return maintenance.request_compact(self._remote, forget)

    def set_retention(self, days: int) -> WriteResult:
        return maintenance.request_set_retention(self._remote, days)

    def migrate(self) -> WriteResult:
        return maintenance.request_migrate(self._remote)

    def copy_collection(self, target: str | os.PathLike[str]) -> WriteResult:
        return request_copy(self._remote, target)

    def verify(self) -> list[str]:
        return maintenance.request_verify(self._remote)

    def pin_version(self) -> Self:
        view = copy.copy(self)
        view._remote = self._remote.pin_version()
        return view

    def close(self) -> None:
        self._remote.close()

    def _insert_graphs(
        self, source: Source, replace: bool, skip_bad: bool, request_id: str | None
    ) -> WriteResult:
        return insert.request_ingest(self._remote, source, replace, skip_bad, request_id)

    def _delete_graphs(
        self, ids: Sequence[str] | None, where: str | None, request_id: str | None
    ) -> WriteResult:
        return delete.request_delete(self._remote, ids, where, request_id)

    def _update_metadata(self, updates: MetadataUpdates, request_id: str | None) -> WriteResult:
        return metadata.request_metadata_update(self._remote, updates, request_id)

    def _read_graphs(self, ids: Sequence[str] | None, where: str | None) -> Iterator[Graph]:
        return get.request_graphs(self._remote, ids, where)

    def _search_batch(self, queries: Sequence[GraphOrId], options: SearchOptions) -> list[Hits]:
        return search.request_search(self._remote, queries, options)

    def _search_subgraph(self, pattern: PatternSource, options: MatchOptions) -> Matches:
        return subgraph.request_subgraph_search(self._remote, pattern, options)

    def _search_supergraph(self, query: GraphOrId, options: MatchOptions) -> Matches:
        return subgraph.request_supergraph_search(self._remote, query, options)

    def _search_examples(
        self, positive: Sequence[GraphOrId], negative: Sequence[GraphOrId], options: SearchOptions
    ) -> Hits:
        return examples.request_examples(self._remote, positive, negative, options)

    def _run_analysis(self, plan: AnalysisPlan) -> pa.Table:
        return analysis.request_analysis(self._remote, plan)

    def _compute_distance(self, a: GraphOrId, b: GraphOrId, options: SearchOptions) -> float:
        return search.request_distance(self._remote, a, b, options)

    def _explain_hit(self, query: GraphOrId, id: str, method: str) -> Explanation:
        return explain.request_explanation(self._remote, query, id, method)

    def _train_metric(self, by: str, judgements: Judgements | None) -> TrainingResult:
        return train.request_training(self._remote, by, judgements)

    def _run_evaluation(self, plan: EvaluationPlan) -> Evaluation:
        return evaluate.request_evaluation(self._remote, plan)

    def _find_duplicates(
        self, others: Source | None, max_edits: int, ignore: Sequence[str]
    ) -> list[DuplicateGroup]:
        return duplicates.request_duplicates(self._remote, others, max_edits, ignore)
