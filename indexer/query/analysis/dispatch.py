"""Running the analysis that a plan describes."""

import pyarrow as pa

from indexer.query.analysis.clusters import cluster_graphs
from indexer.query.analysis.diversity import select_diverse
from indexer.query.analysis.graph_set import GraphSet
from indexer.query.analysis.neighbour_graph import SelfJoin
from indexer.query.analysis.plans import AnalysisPlan, ClusterPlan, DiversityPlan, SplitPlan
from indexer.query.analysis.splits import split_graphs
from indexer.query.runner import QueryRunner


def run_analysis(runner: QueryRunner, plan: AnalysisPlan, self_join: SelfJoin) -> pa.Table:
    graphs = GraphSet(runner, plan.options)
    match plan:
        case ClusterPlan():
            return cluster_graphs(graphs, self_join)
        case SplitPlan():
            return split_graphs(graphs, self_join, plan.test_fraction, plan.seed)
        case DiversityPlan():
            return select_diverse(graphs, plan)
