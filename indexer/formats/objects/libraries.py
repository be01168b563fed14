"""Graphs of igraph, rustworkx and PyTorch Geometric, read through their objects' own methods."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from indexer.formats.build import has_repeated_edges, index_edges
from indexer.formats.matrix import find_reverse_arcs
from indexer.graph.graph import AttributeColumns, Graph, rows_to_columns
from indexer.graph.limits import check_size
from indexer.graph.values import ABSENT
from indexer.kernels import Array

_GEOMETRIC_FIELDS = ("x", "pos", "z", "edge_attr", "edge_weight", "edge_type", "y")
_RUSTWORKX_NODE_KEY = "__networkx_node__"  # set by `rustworkx.networkx_converter`


def from_igraph(graph: Any, id: str) -> Graph:
    """Convert an igraph graph. The attribute `name` gives the node ids if its values are distinct."""
    check_size("the graph", graph.vcount(), graph.ecount())
    node_attributes, edge_attributes = _read_igraph_columns(graph.vs), _read_igraph_columns(graph.es)
    names = node_attributes.get("name", [ABSENT])
    are_ids = all(isinstance(name, str | int) for name in names) and len(set(names)) == len(names)
    node_ids = node_attributes.pop("name") if are_ids else None
    edges = np.array(graph.get_edgelist(), np.int32).reshape(-1, 2)
    metadata = {name: graph[name] for name in graph.attributes()}
    flags = graph.is_directed(), graph.has_multiple()
    return Graph(id, graph.vcount(), edges, node_ids, node_attributes, edge_attributes, metadata, *flags)


def _read_igraph_columns(elements: Any) -> AttributeColumns:
    return {
        name: [ABSENT if value is None else value for value in elements[name]]
        for name in elements.attributes()
    }


def from_rustworkx(graph: Any, id: str) -> Graph:
    """Convert a `PyGraph` or a `PyDiGraph`. Node ids are its indices."""
    check_size("the graph", graph.num_nodes(), graph.num_edges())
    indices, pairs = list(graph.node_indices()), list(graph.edge_list())
    edges = index_edges(indices, [source for source, _ in pairs], [target for _, target in pairs])
    node_attributes = _read_payloads(graph.nodes(), "label")
    has_original_ids = ABSENT not in node_attributes.get(_RUSTWORKX_NODE_KEY, [ABSENT])
    node_ids = node_attributes.pop(_RUSTWORKX_NODE_KEY) if has_original_ids else indices
    metadata = dict(graph.attrs) if isinstance(graph.attrs, dict) else {}
    directed = hasattr(graph, "predecessors")
    edge_attributes, multigraph = _read_payloads(graph.edges(), "weight"), has_repeated_edges(edges, directed)
    return Graph(
        id, len(indices), edges, node_ids, node_attributes, edge_attributes, metadata, directed, multigraph
    )


def _read_payloads(payloads: Iterable[Any], number_name: str) -> AttributeColumns:
    """A dictionary is the attributes, a number is `number_name`, and any other value is `label`."""
    rows = []
    for payload in payloads:
        if payload is None or isinstance(payload, dict):
            rows.append(payload or {})
        else:
            rows.append({number_name if isinstance(payload, int | float | np.number) else "label": payload})
    return rows_to_columns(rows)


def from_geometric(data: Any, id: str) -> Graph:
    """Convert a `Data`. It is undirected if each arc has its reverse, with the same attributes."""
    if getattr(data, "ptr", None) is not None:
        raise ValueError("the object is a batch of graphs; pass its to_data_list()")
    if hasattr(data, "edge_types"):
        raise ValueError("the object is heterogeneous; pass its to_homogeneous()")
    arrays = {
        name: _to_numpy(value)
        for name in _GEOMETRIC_FIELDS
        if (value := getattr(data, name, None)) is not None
    }
    node_count, arcs = int(data.num_nodes or 0), _read_geometric_arcs(data, arrays)
    check_size("the graph", node_count, len(arcs) // 2)
    if arcs.shape[1:] != (2,) or ((arcs < 0) | (arcs >= node_count)).any():
        raise ValueError(f"edge_index must have two rows of node indices below {node_count}")
    metadata = {}
    if "y" in arrays and (arrays["y"].size == 1 or len(arrays["y"]) != node_count):
        y = arrays.pop("y").squeeze()
        metadata["class" if y.ndim == 0 and y.dtype.kind != "f" else "y"] = y.tolist()
    edge_arrays = {name: arrays.pop(name) for name in list(arrays) if name.startswith("edge_")}
    for name, array in edge_arrays.items():
        if len(array) != len(arcs):
            raise ValueError(f"{name} has {len(array):,} rows for {len(arcs):,} edges")
    reverse = find_reverse_arcs(arcs)
    directed = reverse is None or not all(
        np.array_equal(array, array[reverse]) for array in edge_arrays.values()
    )
    rows = slice(None) if directed else arcs[:, 0] <= arcs[:, 1]
    return Graph(
        id,
        node_count,
        arcs[rows].astype(np.int32),
        node_attributes={name: array.tolist() for name, array in arrays.items()},
        edge_attributes={name: array[rows].tolist() for name, array in edge_arrays.items()},
        metadata=metadata,
        directed=directed,
        multigraph=has_repeated_edges(arcs, True),
    )


def _read_geometric_arcs(data: Any, arrays: dict[str, Array]) -> Array:
    """Return the arcs of `edge_index`, `adj_t`, `adj` or `face`. A matrix's values are added to `arrays`."""
    if getattr(data, "edge_index", None) is not None:
        return _to_numpy(data.edge_index).T
    for name in ("adj_t", "adj"):
        if (matrix := getattr(data, name, None)) is not None:
            arcs, weights = _read_tensor_entries(matrix, name)
            if weights is not None and not (weights == 1).all():
                arrays["edge_weight" if weights.ndim == 1 else "edge_attr"] = weights
            return arcs[:, ::-1] if name == "adj_t" else arcs
    if getattr(data, "face", None) is None:
        return np.empty((0, 2), int)
    corners = _to_numpy(data.face)
    if corners.ndim != 2 or len(corners) != 3:
        raise ValueError(f"face must have three rows, not shape {corners.shape}; apply FaceToEdge first")
    sides = np.column_stack([corners.ravel(), np.roll(corners, 1, axis=0).ravel()])
    return np.unique(np.vstack([sides, sides[:, ::-1]]), axis=0)


def _read_tensor_entries(matrix: Any, name: str) -> tuple[Array, Array | None]:
    """Return the (row, column) pairs and the values of a torch tensor or a `torch_sparse.SparseTensor`."""
    if hasattr(matrix, "coo"):
        rows, columns, weights = matrix.coo()
        return np.column_stack([_to_numpy(rows), _to_numpy(columns)]), None if weights is None else _to_numpy(
            weights
        )
    if not hasattr(matrix, "to_sparse_coo"):
        raise ValueError(f"{name} must be a tensor, not {type(matrix).__name__}; set edge_index instead")
    entries = matrix.to_sparse_coo().coalesce()
    return _to_numpy(entries.indices()).T, _to_numpy(entries.values())


def _to_numpy(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().numpy() if hasattr(tensor, "detach") else tensor)
