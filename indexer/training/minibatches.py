"""Minibatches of graphs, padded to fixed shapes so that the training step is compiled once."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from indexer.embedding.network import GRAPH_VECTOR_WIDTH
from indexer.graph.batch import Batch, expand_ranges
from indexer.kernels import Array
from indexer.training.examples import find_relevant_pairs

MIN_MINIBATCH_NODES = 2_048
MAX_MINIBATCH_NODES = 16_384
MAX_GRAPH_NODES = MAX_MINIBATCH_NODES // 8
"""Larger graphs are not trained on."""

_MIN_GRAPHS = 32
_MAX_GRAPHS = 512
_MEMBERS_PER_GROUP = 4
_GROUPS_PER_ANCHOR = 4
_SIZE_EXPONENT = -0.75  # small graphs cost less and are harder to tell apart, so they are drawn more often
_MAX_MESSAGES_PER_NODE = 16
_PADDING_FACTOR = 1.1


class Minibatch(NamedTuple):
    inputs: Array
    """float32, shape (nodes, input columns)."""
    senders: Array
    """By message: the node whose state it carries."""
    receivers: Array
    """By message: the receiving node times the number of directions, plus the direction."""
    message_weights: Array
    """By message: 1/√degree, or 0 for padding."""
    node_graphs: Array
    """By node: its graph, or the number of graphs for padding."""
    totals: Array
    """float32, shape (graphs, total columns)."""
    is_candidate: Array
    """bool, shape (graphs, graphs): false on the diagonal and in the columns of padding."""
    targets: Array
    """float32, shape (graphs, graphs): a uniform distribution over each graph's relevant graphs, or 0."""


class MinibatchSampler:
    """Draws groups, and a few members of each. Members of other groups serve as negatives.

    Random negatives soon become too easy, so if there are more groups than a minibatch holds, each random
    group is drawn with those whose latest learned vectors are nearest to its own.
    """

    def __init__(self, batch: Batch, inputs: Array, totals: Array, membership: sparse.csr_array) -> None:
        self._batch, self._inputs, self._totals, self._membership = batch, inputs, totals, membership
        self.input_width, self.total_width = inputs.shape[1], totals.shape[1]
        self._members, self._sizes = membership.tocsc(), np.diff(batch.node_offsets)
        counts = np.diff(self._members.indptr)
        mean_sizes = (self._sizes @ membership / counts.clip(1)).clip(1)
        weights = counts * (counts > 1) * mean_sizes**_SIZE_EXPONENT
        self._cumulative_weights = np.cumsum(weights)
        self._group_vectors = np.zeros((len(weights), GRAPH_VECTOR_WIDTH), np.float32)
        mean_size = np.average(mean_sizes, weights=weights)
        node_count = max(_MIN_GRAPHS * mean_size, 4 * np.quantile(self._sizes, 0.9))
        self.node_count = int(np.clip(node_count, MIN_MINIBATCH_NODES, MAX_MINIBATCH_NODES))
        self.graph_count = int(
            np.clip(_PADDING_FACTOR * self.node_count / mean_size, _MIN_GRAPHS, _MAX_GRAPHS)
        )
        self._adjacencies = _build_adjacencies(batch)
        self.direction_count = len(self._adjacencies)
        degree = sum(adjacency.nnz for adjacency in self._adjacencies) / len(inputs)
        self._message_count = int(_PADDING_FACTOR * min(degree, _MAX_MESSAGES_PER_NODE) * self.node_count) + 1

    def draw_graphs(self, rng: np.random.Generator) -> Array:
        """Return distinct graphs that fit in one minibatch."""
        groups = np.repeat(self._draw_groups(rng), _MEMBERS_PER_GROUP)
        graphs = self._members.indices[
            rng.integers(self._members.indptr[groups], self._members.indptr[groups + 1])
        ]
        graphs = graphs[np.sort(np.unique(graphs, return_index=True)[1])][: self.graph_count]
        return np.asarray(graphs[np.cumsum(self._sizes[graphs]) <= self.node_count])

    def record_vectors(self, graphs: Array, vectors: Array) -> None:
        """Update the vectors of the groups of `graphs`, whose learned vectors are the first rows."""
        membership = self._membership[graphs]
        groups, positions = np.unique(membership.indices, return_inverse=True)
        sums = sparse.csc_array((membership.data, positions, membership.indptr)) @ vectors[: len(graphs)]
        self._group_vectors[groups] = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-6)

    def build_minibatch(self, graphs: Array, rng: np.random.Generator) -> Minibatch:
        sizes = self._sizes[graphs]
        nodes = expand_ranges(self._batch.node_offsets[graphs], sizes)
        senders, receivers, weights = (
            _pad(values, self._message_count) for values in self._list_messages(nodes, rng)
        )
        targets = np.zeros((self.graph_count, self.graph_count), np.float32)
        targets[: len(graphs), : len(graphs)] = find_relevant_pairs(self._membership, graphs, graphs)
        return Minibatch(
            self._inputs[_pad(nodes, self.node_count)],
            senders,
            receivers,
            weights,
            node_graphs=_pad(np.repeat(np.arange(len(graphs)), sizes), self.node_count, self.graph_count),
            totals=self._totals[_pad(graphs, self.graph_count)],
            is_candidate=~np.eye(self.graph_count, dtype=bool) & (np.arange(self.graph_count) < len(graphs)),
            targets=targets / targets.sum(axis=1, keepdims=True).clip(1),
        )

    def _draw_groups(self, rng: np.random.Generator) -> Array:
        count = 2 * self.graph_count // _MEMBERS_PER_GROUP  # draws repeat, so twice as many are made as fit
        levels = rng.random(count) * self._cumulative_weights[-1]
        groups: Array = np.searchsorted(self._cumulative_weights, levels, "right")
        if len(self._group_vectors) > count:
            rows = groups[: count - count % _GROUPS_PER_ANCHOR].reshape(-1, _GROUPS_PER_ANCHOR)
            similarities = self._group_vectors[rows[:, 0]] @ self._group_vectors.T
            similarities[np.arange(len(rows)), rows[:, 0]] = 0
            for column in range(1, _GROUPS_PER_ANCHOR):
                cells = np.arange(len(rows)), similarities.argmax(axis=1)
                # A group that was never drawn has a zero vector, and keeps its random companions.
                rows[:, column] = np.where(similarities[cells] > 0, cells[1], rows[:, column])
                similarities[cells] = 0
        return groups

    def _list_messages(self, nodes: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return `senders`, `receivers` and `message_weights`. Too many messages are subsampled."""
        parts = []
        for direction, adjacency in enumerate(self._adjacencies):
            degrees = adjacency.indptr[nodes + 1] - adjacency.indptr[nodes]
            receivers = np.repeat(np.arange(len(nodes)), degrees)
            senders = adjacency.indices[expand_ranges(adjacency.indptr[nodes], degrees)]
            senders = senders - nodes[receivers] + receivers
            parts.append((senders, receivers * self.direction_count + direction, degrees[receivers] ** -0.5))
        senders, receivers, weights = map(np.concatenate, zip(*parts, strict=True))
        if (excess := len(senders) / self._message_count) > 1:
            kept = rng.choice(len(senders), self._message_count, replace=False)
            senders, receivers, weights = senders[kept], receivers[kept], excess * weights[kept]
        return senders, receivers, weights.astype(np.float32)


def _build_adjacencies(batch: Batch) -> list[sparse.csr_array]:
    """Return the adjacency matrix of all nodes of a batch, followed by its transpose if it is directed."""
    node_count = len(batch.node_labels)
    owners = np.repeat(np.arange(node_count), np.diff(batch.slot_offsets))
    neighbours = batch.neighbours + np.repeat(batch.node_offsets[:-1], np.diff(batch.node_offsets))[owners]
    masks = [labels != 0 for labels in (batch.out_labels, batch.in_labels)[: 1 + batch.directed]]
    return [
        sparse.csr_array((mask[mask], (owners[mask], neighbours[mask])), (node_count,) * 2) for mask in masks
    ]


def _pad(values: Array, length: int, fill: int = 0) -> Array:
    padded = np.full(length, fill, np.float32 if values.dtype.kind == "f" else np.int32)
    padded[: len(values)] = values
    return padded
