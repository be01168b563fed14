"""Converts the attributes named in `Settings` to validated arrays of labels, features and weights."""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Literal

import numpy as np

from indexer.errors import InvalidInput
from indexer.graph.graph import Graph
from indexer.graph.limits import MAX_FEATURES
from indexer.graph.values import ABSENT
from indexer.kernels import Array

ElementKind = Literal["node", "edge"]
UNLABELLED = 1
_MAX_MAGNITUDE = 1e150  # squares must stay finite


def hash_labels(graphs: Sequence[Graph], kind: ElementKind, name: str) -> Array:
    """Return an odd 64-bit hash of each label. Labels are equal where their text is: 1, 1.0 and "1"."""
    return _convert_attribute(graphs, kind, name, hash_label_values)


def extract_features(graphs: Sequence[Graph], name: str) -> Array:
    """Return each node's vector, shape (n, f). A scalar becomes a vector of length 1."""
    return _convert_attribute(graphs, "node", name, _parse_features)


def extract_weights(graphs: Sequence[Graph], name: str) -> Array:
    """Return each edge's weight."""
    return _convert_attribute(graphs, "edge", name, _parse_weights)


def _convert_attribute(
    graphs: Sequence[Graph], kind: ElementKind, name: str, convert: Callable[[list[Any]], Array]
) -> Array:
    """Convert all values in one call. If that fails, convert them one by one to name the invalid value."""
    columns = [_get_column(graph, kind, name) for graph in graphs]
    values = list(chain.from_iterable(columns))
    try:
        return convert(values)
    except ValueError:
        for graph, column in zip(graphs, columns, strict=True):
            for index, value in enumerate(column):
                try:
                    convert([values[0], value])
                except ValueError as error:
                    reason = f"has no {name!r}" if value is ABSENT else f"has {name} = {value!r:.60}: {error}"
                    raise InvalidInput(
                        f"{graph.name}: {_describe_element(graph, kind, index)} {reason}"
                    ) from None
        raise


def _get_column(graph: Graph, kind: ElementKind, name: str) -> list[Any]:
    if kind == "node":
        return graph.node_attributes.get(name) or [ABSENT] * graph.node_count
    return graph.edge_attributes.get(name) or [ABSENT] * len(graph.edges)


def _describe_element(graph: Graph, kind: ElementKind, index: int) -> str:
    if kind == "node":
        return f"node {graph.nodes[index]!r}"
    source, target = graph.edges[index]
    return f"edge ({graph.nodes[source]!r}, {graph.nodes[target]!r})"


def hash_label_values(values: list[Any]) -> Array:
    """Return the hashes of `hash_labels`. Raises ValueError for a missing or NaN value."""
    try:
        distinct = set(values)
    except TypeError:  # lists and arrays
        return hash_label_values([_format_label(value) for value in values])
    hashes = {value: _hash_text(_format_label(value)) for value in distinct}
    return np.fromiter(map(hashes.__getitem__, values), np.int64, len(values))


@lru_cache(maxsize=256)
def _hash_text(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True) | 1


def _format_label(label: Any) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, np.ndarray | np.generic):
        return _format_label(label.tolist())
    if isinstance(label, list | tuple):
        return repr([_format_label(item) for item in label])
    if isinstance(label, set | frozenset):
        return repr(sorted(_format_label(item) for item in label))
    if label is ABSENT or label is None or label != label:
        raise ValueError("a label cannot be missing or NaN")
    is_integral = isinstance(label, int) or (isinstance(label, float) and label.is_integer())
    return str(int(label) if is_integral else label)


def _parse_numbers(values: list[Any], expected: str) -> Array:
    try:
        numbers = np.array(values, np.float64)
    except TypeError, ValueError, OverflowError:
        raise ValueError(f"expected {expected}") from None
    if not (np.abs(numbers) < _MAX_MAGNITUDE).all():
        raise ValueError(f"numbers must be finite, and below {_MAX_MAGNITUDE}")
    return numbers


def _parse_features(values: list[Any]) -> Array:
    vectors = _parse_numbers(values, "a numeric vector of the same length on every node")
    vectors = vectors.reshape(len(values), -1 if vectors.size else 0)
    if values and not 0 < vectors.shape[1] <= MAX_FEATURES:
        raise ValueError(f"expected 1 to {MAX_FEATURES:,} features, got {vectors.shape[1]:,}")
    return vectors


def _parse_weights(values: list[Any]) -> Array:
    weights = _parse_numbers(values, "one number")
    if weights.size != len(values) or (weights < 0).any():
        raise ValueError("a weight must be a single non-negative number")
    return weights.reshape(-1)
