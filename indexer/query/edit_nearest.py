"""The k nearest graphs by `edit`, each with a lower bound that says whether its distance is proven."""

import numpy as np

from indexer.graph.batch import Batch
from indexer.matching.edit.distance import compute_lower_bounds, pair_with_rows
from indexer.query.hits import Candidate
from indexer.query.nearest import NearestQuery, NearestRequest
from indexer.shard.selection import Selection
from indexer.store.ids import build_id_array

_PROOF_BUDGET = 1 << 16


class EditNearestQuery(NearestQuery):
    @staticmethod
    def execute(request: NearestRequest, selections: list[Selection]) -> list[list[Candidate]]:
        return [
            _add_lower_bounds(candidates, request.queries.batch, query_index, selections)
            for query_index, candidates in enumerate(NearestQuery.execute(request, selections))
        ]


def _add_lower_bounds(
    candidates: list[Candidate], queries: Batch, query_index: int, selections: list[Selection]
) -> list[Candidate]:
    ids, lower_bounds = build_id_array([candidate.id for candidate in candidates]), np.zeros(len(candidates))
    distances = np.array([candidate.distance for candidate in candidates])
    for selection in selections if candidates else ():
        indices, rows = selection.segment.find_ids(ids)
        is_selected = selection.mask[rows]
        indices, pairs = indices[is_selected], pair_with_rows(query_index, rows[is_selected])
        lower_bounds[indices] = compute_lower_bounds(
            queries, selection.segment.batch, pairs, distances[indices], _PROOF_BUDGET
        )
    return [c._replace(lower_bound=bound) for c, bound in zip(candidates, lower_bounds.tolist(), strict=True)]
