"""Everything that is computed from a canonical batch, each part on first access."""

import numpy as np

from indexer.embedding.descriptions import LABEL_BINS, TANGENT_DIMENSION, DescriptionInputs
from indexer.embedding.features import compute_graph_totals, standardise_features
from indexer.embedding.frame import Frame
from indexer.embedding.network import NetworkOutputs, run_network
from indexer.embedding.signatures import compute_signatures, compute_sketches
from indexer.embedding.vectors import compute_node_records
from indexer.geometry.coverages import Coverages, compute_coverages
from indexer.geometry.logarithms import compute_whitened_logs
from indexer.geometry.spd import write_lifted_tensor
from indexer.geometry.spectra import compute_laplacian_spectra
from indexer.graph.batch import Batch, Ragged
from indexer.graph.canonical import compute_canonical_hashes
from indexer.graph.settings import Settings
from indexer.kernels import Array, kernel
from indexer.lazy import lazy_property

_TENSORS_PER_BLOCK = 256  # their lifted forms and logarithms stay in the cache


class Embedding:
    """Canonical graphs in a frame. A graph's values do not depend on the other graphs of the batch."""

    def __init__(self, batch: Batch, frame: Frame, settings: Settings) -> None:
        self.batch, self.frame, self.settings = batch, frame, settings

    @lazy_property
    def canonical_hashes(self) -> Array:
        return compute_canonical_hashes(self.batch)

    @lazy_property
    def coverages(self) -> Coverages:
        """Rounded to float32 values, as they are stored."""
        exact = compute_coverages(
            self.batch, self.settings.radii, self.settings.max_coverage, self.frame.weight_scale
        )
        means, tensors = (array.astype(np.float32).astype(np.float64) for array in exact[:2])
        return Coverages(means, tensors, exact.index)

    @lazy_property
    def tangents(self) -> tuple[Array, Array]:
        """The `tangents` and the `tangent_index` of `DescriptionInputs`."""
        return _compute_tangents(*self.coverages, self.frame.means)

    @lazy_property
    def sources(self) -> DescriptionInputs:
        """The inputs of the node descriptions."""
        features = standardise_features(self.batch.features, self.frame)
        return DescriptionInputs(
            self.batch, *self.tangents, features, self.frame.vocabulary, count_label_bins(self.settings)
        )

    @lazy_property
    def vectors(self) -> Ragged:
        """The node records that the assignment distance compares."""
        return compute_node_records(self.sources, self.frame, self._network_outputs[0])

    @lazy_property
    def sketches(self) -> Array:
        return compute_sketches(*self.vectors, self.frame.landmark_map)

    @lazy_property
    def signatures(self) -> Array:
        """float32, shape (graphs, `SIGNATURE_WIDTH`)."""
        return compute_signatures(self.sketches, self.frame, self._network_outputs[1])

    @lazy_property
    def spectra(self) -> Ragged:
        return compute_laplacian_spectra(self.batch, self.frame.weight_scale)

    @lazy_property
    def _network_outputs(self) -> NetworkOutputs | tuple[None, None]:
        if self.frame.network is None:
            return None, None
        return run_network(self.sources, compute_graph_totals(self.batch, self.frame), self.frame.network)


def count_label_bins(settings: Settings) -> int:
    has_labels = settings.node_label is not None or settings.edge_label is not None or settings.directed
    return LABEL_BINS if has_labels else 0


@kernel
def _compute_tangents(means: Array, tensors: Array, index: Array, bases: Array) -> tuple[Array, Array]:
    """Return a tangent vector for each coverage and radius that occur together, and each node's rows."""
    tangents = np.empty((min(index.size, len(bases) * len(means)), TANGENT_DIMENSION), np.float32)
    rows, coverages, count = np.empty_like(index), np.empty(len(means), np.int64), 0
    lifted = np.empty((_TENSORS_PER_BLOCK, bases.shape[1], bases.shape[2]))
    for radius in range(len(bases)):
        row_by_coverage, first = np.full(len(means), -1, np.int32), count
        for node in range(len(index)):
            coverage = index[node, radius]
            if row_by_coverage[coverage] < 0:
                row_by_coverage[coverage], coverages[count - first] = count, coverage
                count += 1
            rows[node, radius] = row_by_coverage[coverage]
        for start in range(first, count, _TENSORS_PER_BLOCK):
            block_size = min(count - start, _TENSORS_PER_BLOCK)
            for row in range(block_size):
                coverage = coverages[start - first + row]
                write_lifted_tensor(means[coverage], tensors[coverage], lifted[row])
            logs = compute_whitened_logs(lifted[:block_size], bases[radius])
            for row in range(block_size):
                for entry in range(TANGENT_DIMENSION):
                    tangents[start + row, entry] = logs[row, entry]
    return tangents[:count], rows
