"""The queries of an evaluation, and the graphs that are relevant to each."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput
from indexer.evaluation.results import EvaluationPlan
from indexer.graph.graph import Graph
from indexer.kernels import Array
from indexer.query.relevance import check_class_field, find_judged_rows, get_class, read_classes
from indexer.query.runner import QueryRunner
from indexer.store.ids import build_id_array, hash_ids


def sample_by_hash(ids: pa.Array, count: int) -> Array:
    """Return the ascending indices of the `count` ids that have the smallest hashes."""
    return np.sort(np.argsort(hash_ids(ids), kind="stable")[:count])


class GroundTruth:
    """`ids` are the candidates: the graphs that pass the searches' filter."""

    def __init__(self, runner: QueryRunner, plan: EvaluationPlan) -> None:
        self._runner, self.plan, where = runner, plan, plan.searches[0].where
        if plan.by != "class":
            check_class_field(runner, plan.by)
        if plan.judgements is not None:
            stored_queries = plan.judgements if plan.queries is None else ()
            find_judged_rows(
                chain(stored_queries, *plan.judgements.values()), runner.read_columns(["id"], None)["id"]
            )
        candidates = read_classes(runner, plan.by, where)
        self.ids, self._classes = candidates["id"].combine_chunks(), candidates["class"].combine_chunks()
        if len(self.ids) < (min_count := 2 if plan.queries is None else 1):
            raise InvalidInput(
                f"too few graphs to evaluate: {len(self.ids)} are candidates, and {min_count} are needed"
            )

    def select_queries(self, max_nodes: int | None) -> list[Graph]:
        """Return the sample of queries. Stored graphs above `max_nodes` are skipped."""
        plan = self.plan
        if plan.queries is None:
            ids = self._list_stored_queries(max_nodes)
            queries = list(self._runner.read_graphs(ids.take(self._sample_indices(ids)).to_pylist()))
        else:
            queries = [
                query for query in plan.queries if plan.judgements is None or query.id in plan.judgements
            ]
            queries = [
                queries[index]
                for index in self._sample_indices(build_id_array(query.id for query in queries))
            ]
        if not queries:
            raise InvalidInput(
                "there is no query to evaluate"
                + " that the judgements name" * bool(plan.judgements)
                + f" with query_where {plan.query_where!r}" * bool(plan.query_where)
            )
        return queries

    def find_relevant_ids(self, query: Graph) -> pa.Array:
        """Return the relevant candidates. A stored query is not relevant to itself."""
        if self.plan.judgements is not None:
            ids = self.ids.filter(pc.is_in(self.ids, build_id_array(self.plan.judgements[query.id])))
        else:
            ids = self.ids.filter(
                pc.equal(self._classes, pa.scalar(get_class(query, self.plan.by), pa.string()))
            )
        return ids.filter(pc.not_equal(ids, query.id)) if self.plan.queries is None else ids

    def _list_stored_queries(self, max_nodes: int | None) -> pa.Array:
        """Return the graphs that pass `query_where` and have a relevant candidate, or all if none has."""
        table = read_classes(self._runner, self.plan.by, self.plan.query_where)
        if max_nodes is not None:
            table = table.filter(pc.less_equal(table["nodes"], max_nodes))
        ids = table["id"].combine_chunks()
        if self.plan.judgements is not None:
            return ids.filter(pc.is_in(ids, build_id_array(self.plan.judgements)))
        counts = pc.value_counts(self._classes.drop_null())
        class_sizes = (
            counts.field("counts").take(pc.index_in(table["class"], counts.field("values"))).fill_null(0)
        )
        has_relevant = np.array(class_sizes) > np.array(pc.is_in(ids, self.ids))
        return ids.filter(has_relevant) if has_relevant.any() else ids

    def _sample_indices(self, ids: pa.Array) -> Array:
        return sample_by_hash(ids, self.plan.sample or len(ids))
