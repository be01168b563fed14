"""Node vectors, as the records that the assignment distance reads."""

import numpy as np

from indexer.embedding.descriptions import DescriptionInputs, compute_record_offsets, describe_nodes
from indexer.embedding.frame import Frame
from indexer.embedding.projections import project_rows
from indexer.graph.batch import Batch, Ragged
from indexer.kernels import Array, called_kernel, compact_kernel, inlined_kernel, mix_hash
from indexer.matching.assignment import (
    COLOUR_DEPTH,
    NODE_RECORD,
    QUANTISATION_SCALE,
    QUANTISATION_ZERO,
    VECTOR_DIMENSION,
    get_sample_index,
)

_SCALE, _ROUNDED_ZERO = np.float32(QUANTISATION_SCALE), np.float32(QUANTISATION_ZERO + 0.5)
_NO_ROWS = np.empty((0, 0), np.float32)


def compute_node_records(inputs: DescriptionInputs, frame: Frame, states: Array | None) -> Ragged:
    """Return each graph's records. `states` are from the frame's network, if it has one."""
    learned = (
        _NO_ROWS if frame.network is None or states is None else project_rows(states, frame.network.state_map)
    )
    return Ragged(*_build_records(inputs, frame.vector_map, frame.loop_length, learned))


def dequantise_vectors(records: Array) -> Array:
    return np.asarray((records["vector"].astype(np.float32) - QUANTISATION_ZERO) / QUANTISATION_SCALE)


@compact_kernel
def _build_records(
    inputs: DescriptionInputs, vector_map: Array, loop_length: float, learned: Array
) -> tuple[Array, Array]:
    """`learned` is empty, or has a row for each record that is added to its vector."""
    node_offsets, loop_labels = inputs.batch.node_offsets, inputs.batch.loop_labels
    offsets = compute_record_offsets(node_offsets)
    records = np.empty(offsets[-1], NODE_RECORD)
    for graph in range(len(node_offsets) - 1):
        vectors = project_rows(describe_nodes(inputs, graph), vector_map)
        colours = _compute_colours(inputs.batch, graph)
        for row in range(len(vectors)):
            record, node = records[offsets[graph] + row], get_sample_index(row, len(vectors), len(colours))
            if len(loop_labels) and loop_labels[node_offsets[graph] + node]:
                _add_loop(vectors[row], loop_labels[node_offsets[graph] + node], loop_length)
            for axis in range(VECTOR_DIMENSION if len(learned) else 0):
                vectors[row, axis] += learned[offsets[graph] + row, axis]
            quantised = record.vector
            for axis in range(VECTOR_DIMENSION):
                level = vectors[row, axis] * _SCALE + _ROUNDED_ZERO
                quantised[axis] = np.int32(min(max(level, np.float32(0)), np.float32(255)))
            record.colours = colours[node]
            record.nodes = len(colours)
    return offsets, records


@inlined_kernel
def _add_loop(vector: Array, label: int, length: float) -> None:
    """Move a vector in a direction hashed from `label`. Fitted axes would miss loops that a sample lacks."""
    step, signs = np.float32(length / VECTOR_DIMENSION**0.5), mix_hash(0, label)
    for axis in range(VECTOR_DIMENSION):
        vector[axis] += step if signs >> axis & 1 else -step


@called_kernel
def _compute_colours(batch: Batch, graph: int) -> Array:
    """Return 16 bits of each node's Weisfeiler-Lehman colour at each depth, packed into one integer."""
    first, last = batch.node_offsets[graph], batch.node_offsets[graph + 1]
    colours, refined = batch.node_labels[first:last].copy(), np.empty(last - first, np.int64)
    packed = np.zeros(last - first, np.int64)
    for depth in range(COLOUR_DEPTH):
        for node in range(last - first):
            neighbour_hash = 0
            for slot in range(batch.slot_offsets[first + node], batch.slot_offsets[first + node + 1]):
                arc_label = batch.out_labels[slot] + 3 * batch.in_labels[slot]
                neighbour_hash += mix_hash(colours[np.uint32(batch.neighbours[slot])], arc_label)
            refined[node] = mix_hash(colours[node], neighbour_hash)
            packed[node] |= (refined[node] & 0xFFFF) << 16 * depth
        colours, refined = refined, colours
    return packed
