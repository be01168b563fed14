"""MaxMin selection: each pick is the graph that is farthest from its nearest earlier pick.

A graph's distance to the picks only falls, so an outdated one is an upper bound. Only the graphs whose bounds
reach a floor are kept up to date, and the floor is lowered when none remains. The picks are still exact.
"""

import numpy as np
import pyarrow as pa

from indexer.embedding.rarity import compute_rarity_distances
from indexer.kernels import Array
from indexer.progress import report_progress
from indexer.query.analysis.graph_set import GraphSet
from indexer.query.analysis.plans import DiversityPlan
from indexer.query.analysis.tables import PICK_SCHEMA, build_result_table
from indexer.query.embedded import EmbeddedGraphs
from indexer.query.methods import Assignment

_ACTIVATED_FRACTION = 0.1  # of all graphs, each time the floor is lowered


class _RarityTerm(Assignment):
    """The rarity term of the default distance. The assignment term grows with the difference in size, so
    under it MaxMin spends many picks on the smallest and largest graphs."""

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        assert self.manifest.frame is not None
        records, colour_weights = query.vectors.get_values(query_index), self.manifest.frame.colour_weights
        return compute_rarity_distances(records, stored.vectors, rows, colour_weights)


def select_diverse(graphs: GraphSet, plan: DiversityPlan) -> pa.Table:
    manifest = graphs.method.manifest
    if not plan.has_method and manifest.frame is not None:
        assignment_weight, rarity_weight, learned_weight = manifest.frame.distance_weights.tolist()
        if rarity_weight > assignment_weight and not learned_weight:
            graphs.method = _RarityTerm(plan.options, manifest)
    return _pick_max_min(graphs, min(int(plan.count), len(graphs)), int(plan.seed))


def _pick_max_min(graphs: GraphSet, count: int, seed: int) -> pa.Table:
    graph_count = len(graphs)
    bounds = np.full(graph_count, np.inf)  # -1 for a pick
    compared_counts = np.zeros(graph_count, np.int64)  # how many of the first picks each bound accounts for
    picks: list[int] = []
    pick_distances: list[float | None] = []
    active, floor = np.arange(graph_count), 0.0
    if count:
        active = active[[np.random.default_rng(seed).integers(graph_count)]]
    while len(picks) < count:
        if len(active):
            picks.append(pick := int(active[bounds[active].argmax()]))
            pick_distances.append(float(bounds[pick]) if pick_distances else None)
            bounds[pick] = -1
            report_progress("selecting", len(picks), count)
        else:
            floor = max(float(np.quantile(bounds, 1 - _ACTIVATED_FRACTION, method="lower")), 0.0)
            active = np.arange(graph_count)
        active = active[bounds[active] >= floor]
        while len(active) and (pick_index := int(compared_counts[active].min())) < len(picks) < count:
            outdated = active[compared_counts[active] == pick_index]
            distances = graphs.compute_distances(picks[pick_index], outdated, bounds[outdated].max())
            bounds[outdated], compared_counts[outdated] = (
                np.minimum(bounds[outdated], distances),
                pick_index + 1,
            )
            active = active[bounds[active] >= floor]
    columns = [graphs.ids.take(np.array(picks, np.int64)), range(1, count + 1), pick_distances]
    return build_result_table(columns, PICK_SCHEMA)
