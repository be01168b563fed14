"""The edit script that a node map stands for."""

from typing import Literal, NamedTuple

import numpy as np

from indexer.graph.batch import Batch
from indexer.kernels import Array


class Edit(NamedTuple):
    """One step from a graph `a` to a graph `b`. An edge is a pair of nodes, from tail to head if directed."""

    kind: Literal["delete_edge", "delete_node", "relabel_node", "insert_node", "relabel_edge", "insert_edge"]
    source: tuple[int, ...]
    """The node or edge in `a`; empty for an insertion."""
    target: tuple[int, ...]
    """The node or edge in `b`; empty for a deletion."""


def list_edits(a: Batch, i: int, b: Batch, j: int, node_map: Array) -> list[Edit]:
    """Return the edits that a node map stands for, in an order in which they can be applied."""
    (nodes_a, edges_a), (nodes_b, edges_b) = _collect_labels(a, i), _collect_labels(b, j)
    images = node_map.tolist()
    node_images = {(u,): (x,) for u, x in enumerate(images)}
    edge_images = {(u, v): (images[u], images[v]) for u, v in edges_a if a.directed or u <= v}
    preserved = {*node_images.values(), *edge_images.values()}
    if not a.directed:
        preserved |= {(y, x) for x, y in edge_images.values()} | {(x, y) for x, y in edges_b if x > y}
    return [
        *(Edit("delete_edge", e, ()) for e, f in edge_images.items() if f not in edges_b),
        *(Edit("delete_node", u, ()) for u, x in node_images.items() if x not in nodes_b),
        *(
            Edit("relabel_node", u, x)
            for u, x in node_images.items()
            if _is_relabelled(nodes_a[u], nodes_b.get(x))
        ),
        *(Edit("insert_node", (), x) for x in nodes_b if x not in preserved),
        *(
            Edit("relabel_edge", e, f)
            for e, f in edge_images.items()
            if _is_relabelled(edges_a[e], edges_b.get(f))
        ),
        *(Edit("insert_edge", (), f) for f in edges_b if f not in preserved),
    ]


def _is_relabelled(label_a: int, label_b: int | None) -> bool:
    return label_b not in (None, label_a)


def _collect_labels(
    batch: Batch, graph: int
) -> tuple[dict[tuple[int, ...], int], dict[tuple[int, ...], int]]:
    """Return the label of each node and of each arc."""
    first, last = batch.node_offsets[graph : graph + 2]
    offsets = batch.slot_offsets[first : last + 1]
    tails = np.repeat(np.arange(last - first), np.diff(offsets)).tolist()
    heads, labels = (
        values[offsets[0] : offsets[-1]].tolist() for values in (batch.neighbours, batch.out_labels)
    )
    nodes = enumerate(batch.node_labels[first:last].tolist())
    arcs = zip(tails, heads, labels, strict=True)
    loops = ((v, v, label) for v, label in enumerate(batch.loop_labels[first:last].tolist()))
    return {(v,): label for v, label in nodes}, {(u, v): label for u, v, label in (*arcs, *loops) if label}
