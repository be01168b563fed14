"""Reuse of the graphs that a fit has embedded, so that the write which follows does not repeat them."""

from typing import NamedTuple

import numpy as np

from indexer.embedding.embed import Embedding
from indexer.geometry.coverages import Coverages, concatenate_coverages, concatenate_indices
from indexer.graph.batch import Ragged, expand_ranges, take_graphs
from indexer.kernels import Array, compute_offsets


class KnownEmbedding(NamedTuple):
    """The attributes of an `Embedding` that a fit computes."""

    coverages: Coverages
    tangents: tuple[Array, Array]
    vectors: Ragged
    signatures: Array


def take_embedded_graphs(embedding: Embedding, graphs: Array) -> KnownEmbedding:
    """Return the values of the graphs at these indices, without the coverages that only others have."""
    nodes = _list_items(embedding.batch.node_offsets, graphs)
    (means, tensors, index), (tangents, tangent_index) = embedding.coverages, embedding.tangents
    coverage_rows, index = _compact_index(index[nodes])
    tangent_rows, tangent_index = _compact_index(tangent_index[nodes])
    return KnownEmbedding(
        Coverages(means.take(coverage_rows, axis=0), tensors.take(coverage_rows, axis=0), index),
        (tangents.take(tangent_rows, axis=0), tangent_index),
        _take_ragged(embedding.vectors, graphs),
        embedding.signatures[graphs],
    )


def complete_embedding(embedding: Embedding, known_graphs: Array, known: KnownEmbedding) -> None:
    """Set the values of `embedding` from `known` at the indices `known_graphs`, and compute the others."""
    batch = embedding.batch
    other_graphs = np.delete(np.arange(len(batch.node_offsets) - 1), known_graphs)
    other = Embedding(take_graphs(batch, other_graphs), embedding.frame, embedding.settings)
    graphs = np.concatenate([known_graphs, other_graphs])
    order = graphs.argsort()
    nodes = _list_items(compute_offsets(np.diff(batch.node_offsets)[graphs]), order)

    means, tensors, index = concatenate_coverages([known.coverages, other.coverages])
    embedding.coverages = Coverages(means, tensors, index[nodes])
    tangents, indices = zip(known.tangents, other.tangents, strict=True)
    embedding.tangents = np.concatenate(tangents), concatenate_indices(indices, map(len, tangents))[nodes]
    offsets, records = zip(known.vectors, other.vectors, strict=True)
    vectors = Ragged(compute_offsets(np.concatenate(list(map(np.diff, offsets)))), np.concatenate(records))
    embedding.vectors = _take_ragged(vectors, order)
    embedding.signatures = np.concatenate([known.signatures, other.signatures])[order]


def _list_items(offsets: Array, graphs: Array) -> Array:
    return expand_ranges(offsets[graphs], np.diff(offsets)[graphs])


def _take_ragged(rows: Ragged, graphs: Array) -> Ragged:
    offsets = compute_offsets(np.diff(rows.offsets)[graphs])
    return Ragged(offsets, rows.values.take(_list_items(rows.offsets, graphs)))


def _compact_index(index: Array) -> tuple[Array, Array]:
    """Return what `np.unique(index, return_inverse=True)` does, without sorting."""
    is_used = np.bincount(index.reshape(-1)) > 0
    return np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[index]
