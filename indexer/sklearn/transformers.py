"""Transformers whose samples are graphs. `fit` fits a frame, as a collection of those graphs would.

With `train_metric=True`, `fit` also trains the frame on the classes `y`, and sets `training_scores_`.
"""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from indexer.errors import InvalidInput
from indexer.formats import as_graph
from indexer.graph.graph import Graph, split_into_parts
from indexer.index.standalone import infer_collection_settings
from indexer.kernels import Array
from indexer.query import pairs
from indexer.query.methods import create_method
from indexer.query.options import DEFAULT_METHOD, SearchOptions
from indexer.writes.refit import fit_manifest_in_memory
from indexer.writes.train import train_manifest_in_memory

_SETTING_NAMES = (
    "node_label",
    "node_features",
    "edge_label",
    "edge_weight",
    "directed",
    "radii",
    "structure_only",
    "structure_weight",
    "label_weight",
    "feature_weights",
)


class _GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _fit_frame(self, samples: Iterable[Any], classes: Any) -> list[Graph]:
        graphs = _convert_samples(samples)
        settings = infer_collection_settings(graphs, **{name: getattr(self, name) for name in _SETTING_NAMES})
        self.manifest_ = fit_manifest_in_memory(graphs, settings)
        if self.train_metric:
            if classes is None:
                raise InvalidInput("train_metric=True needs y, the class of each graph")
            self.manifest_, self.training_scores_ = train_manifest_in_memory(
                graphs, np.asarray(classes), self.manifest_
            )
        return graphs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = self.train_metric
        return tags


class Signatures(_GraphTransformer):
    """Graphs to their signatures, shape (graphs, width). The parameters are a collection's settings."""

    def __init__(
        self,
        *,
        node_label: str | None = None,
        node_features: str | None = None,
        edge_label: str | None = None,
        edge_weight: str | None = None,
        directed: bool | None = None,
        radii: tuple[int, ...] | None = None,
        structure_only: bool = False,
        structure_weight: float | None = None,
        label_weight: float | None = None,
        feature_weights: float | tuple[float, ...] | None = None,
        train_metric: bool = False,
    ) -> None:
        self.node_label, self.node_features, self.structure_only = node_label, node_features, structure_only
        self.edge_label, self.edge_weight, self.directed = edge_label, edge_weight, directed
        self.structure_weight, self.label_weight = structure_weight, label_weight
        self.feature_weights, self.radii, self.train_metric = feature_weights, radii, train_metric

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        self._n_features_out = self._compute_signatures(self._fit_frame(X, y)[:1]).shape[1]
        return self

    def transform(self, X: Iterable[Any]) -> Array:
        check_is_fitted(self)
        return self._compute_signatures(_convert_samples(X))

    def _compute_signatures(self, graphs: list[Graph]) -> Array:
        method = create_method(SearchOptions(method="signature"), self.manifest_)
        return np.vstack(
            [
                pairs.embed_queries(part, self.manifest_, method).signatures
                for part in split_into_parts(graphs)
            ]
        )


class Distances(_GraphTransformer):
    """Graphs to their distances from the graphs that were fitted on, for `metric="precomputed"`.

    With a number of `representatives`, a random subset of that size is kept: a dissimilarity space.
    `method`, `resize` and `radius` are a search's options, and the rest a collection's settings.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        representatives: int | None = None,
        random_state: Any = 0,
        resize: str | int | None = None,
        radius: str | int | None = None,
        node_label: str | None = None,
        node_features: str | None = None,
        edge_label: str | None = None,
        edge_weight: str | None = None,
        directed: bool | None = None,
        radii: tuple[int, ...] | None = None,
        structure_only: bool = False,
        structure_weight: float | None = None,
        label_weight: float | None = None,
        feature_weights: float | tuple[float, ...] | None = None,
        train_metric: bool = False,
    ) -> None:
        self.method, self.resize, self.radius = method, resize, radius
        self.representatives, self.random_state = representatives, random_state
        self.node_label, self.node_features, self.structure_only = node_label, node_features, structure_only
        self.edge_label, self.edge_weight, self.directed = edge_label, edge_weight, directed
        self.structure_weight, self.label_weight = structure_weight, label_weight
        self.feature_weights, self.radii, self.train_metric = feature_weights, radii, train_metric

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        graphs = self._fit_frame(X, y)
        self.options_ = SearchOptions(method=self.method, resize=self.resize, radius=self.radius)
        create_method(self.options_, self.manifest_)
        if self.representatives is not None:
            if not 1 <= self.representatives <= len(graphs):
                raise InvalidInput(
                    f"representatives must be from 1 to {len(graphs)}, not {self.representatives}"
                )
            rows = check_random_state(self.random_state).choice(
                len(graphs), self.representatives, replace=False
            )
            graphs = [graphs[row] for row in sorted(rows)]
        self.representatives_, self._n_features_out = graphs, len(graphs)
        return self

    def transform(self, X: Iterable[Any]) -> Array:
        check_is_fitted(self)
        return pairs.compute_distance_matrix(
            _convert_samples(X), self.representatives_, self.manifest_, self.options_
        )

    def fit_transform(self, X: Iterable[Any], y: Any = None) -> Array:
        """Compare each pair once, as every distance is symmetric."""
        self.fit(graphs := _convert_samples(X), y)
        if self.representatives is not None:
            return self.transform(graphs)
        return pairs.compute_distance_matrix(graphs, None, self.manifest_, self.options_)


def _convert_samples(samples: Iterable[Any]) -> list[Graph]:
    graphs = [as_graph(sample, f"sample {index}") for index, sample in enumerate(samples)]
    if not graphs:
        raise InvalidInput("X contains no graphs")
    return graphs
