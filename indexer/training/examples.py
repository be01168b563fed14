"""Training examples: graphs, and the groups within which graphs are relevant to each other."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from indexer.errors import InvalidInput
from indexer.graph.batch import Batch
from indexer.kernels import Array, compute_offsets

MAX_TRAINING_GRAPHS = 50_000
MAX_TRAINING_NODES = 500_000
MIN_GROUPED_GRAPHS = 40

_MEMBERS_PER_ROUND = 16
_HOLDOUT_FRACTION = 0.1
_MIN_HOLDOUT_GRAPHS = 16
_MIN_HOLDOUT_GROUPS = 4
_MAX_HOLDOUT_FRACTION = 0.3


class Examples(NamedTuple):
    """Graphs and groups are each in a pseudo-random order that is stable, such as by hash of id."""

    batch: Batch
    """Canonical graphs."""
    membership: sparse.csr_array
    """bool, shape (graphs, groups)."""


def build_membership(groups: Iterable[Array], graph_count: int) -> sparse.csr_array:
    """Return the membership matrix of the distinct groups, given as graph indices, that have two or more."""
    distinct = {members.tobytes(): members for members in map(np.unique, groups) if len(members) > 1}
    indices = np.concatenate([np.empty(0, np.int64), *distinct.values()])
    if (grouped_count := len(np.unique(indices))) < MIN_GROUPED_GRAPHS or len(distinct) < 2:
        raise InvalidInput(
            f"training needs at least {MIN_GROUPED_GRAPHS} graphs that share a class or a judgement with "
            f"another graph, in at least 2 groups; found {grouped_count} graphs in {len(distinct)} groups"
        )
    offsets = compute_offsets([len(members) for members in distinct.values()])
    columns = sparse.csc_array((np.ones(len(indices), bool), indices, offsets), (graph_count, len(distinct)))
    return columns.tocsr()


def group_by_class(classes: Array) -> list[Array]:
    """Return the ascending indices of each value of `classes`, which are integers, in order of value."""
    order = np.argsort(classes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def select_training_sample(membership: sparse.csr_array, node_counts: Array) -> Array:
    """Return the ascending indices of the graphs to train on, within the limits on graphs and nodes.

    Groups contribute members in rounds, so that small groups stay whole and large ones are subsampled.
    """
    columns = membership.tocsc()
    ranks = np.arange(columns.nnz) - np.repeat(columns.indptr[:-1], np.diff(columns.indptr))
    graphs = columns.indices[np.argsort(ranks // _MEMBERS_PER_ROUND, kind="stable")]
    graphs = graphs[np.sort(np.unique(graphs, return_index=True)[1])][:MAX_TRAINING_GRAPHS]
    count = max(np.searchsorted(np.cumsum(node_counts[graphs]), MAX_TRAINING_NODES), MIN_GROUPED_GRAPHS)
    return np.asarray(np.sort(graphs[:count]))


def select_holdout(membership: sparse.csr_array) -> Array:
    """Return a mask of the graphs to hold out: whole groups if there are many, or else part of each group.

    With many groups, queries are likely to come from groups that training never saw.
    """
    graph_count = membership.shape[0]
    groups = np.flatnonzero(membership.sum(axis=0) > 1)
    groups = groups[: int(_HOLDOUT_FRACTION * len(groups))]
    mask: Array = membership[:, groups].sum(axis=1) > 0
    if len(groups) >= _MIN_HOLDOUT_GROUPS and mask.mean() <= _MAX_HOLDOUT_FRACTION:
        return mask
    return np.arange(graph_count) < max(_HOLDOUT_FRACTION * graph_count, _MIN_HOLDOUT_GRAPHS)


def find_relevant_pairs(membership: sparse.csr_array, rows: Array, columns: Array) -> Array:
    """Return whether each graph in `rows` shares a group with each different graph in `columns`."""
    starts = membership.indptr
    if all((starts[graphs + 1] - starts[graphs] == 1).all() for graphs in (rows, columns)):
        is_shared = membership.indices[starts[rows], None] == membership.indices[starts[columns]]
    else:
        is_shared = (membership[rows] @ membership[columns].T).toarray()
    return np.asarray(is_shared & (rows[:, None] != columns))
