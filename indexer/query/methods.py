"""The methods: for each, what it reads, its limits, and how many graphs a fast search compares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from indexer.embedding.distance import compute_frame_distances
from indexer.errors import InvalidInput, LimitExceeded
from indexer.geometry import divergences, eigenspaces
from indexer.geometry.saliency import find_optimal_radii
from indexer.geometry.spectra import MAX_SPECTRUM_NODES
from indexer.graph.batch import Ragged
from indexer.kernels import Array, compute_offsets
from indexer.matching.edit.distance import MAX_EDIT_NODES, compute_edit_distances
from indexer.matching.edit.estimates import estimate_edit_distances
from indexer.query.embedded import EmbeddedGraphs
from indexer.query.options import DEFAULT_METHOD, METHOD_NAMES, SUBGRAPH_EDIT, SearchOptions
from indexer.shard.signature_index import compute_signature_distances
from indexer.store.manifest import Manifest


class Method(ABC):
    """A distance, with a search's options and a collection's frame."""

    query_attributes: ClassVar[tuple[str, ...]]
    """The attributes of a query that it needs."""
    specific_option: ClassVar[str | None] = None
    """The name of the option that only some methods have, if this one does."""
    max_nodes: ClassVar[int | None] = None
    rows_per_step: ClassVar[int] = 256
    """How many graphs it compares between two checks for cancellation."""
    has_adaptive_shortlist: ClassVar[bool] = False
    """Whether a search adapts `get_shortlist_size` to the distances that it finds."""

    def __init__(self, options: SearchOptions, manifest: Manifest) -> None:
        self.options, self.manifest = options, manifest
        for option in ("resize", "radius"):
            if getattr(options, option) is not None and option != self.specific_option:
                method_names = ", ".join(
                    name for name, method in METHODS.items() if method.specific_option == option
                )
                raise InvalidInput(f"{option} is an option of {method_names}, not of {options.method}")

    @property
    def reads_only_vectors(self) -> bool:
        """Whether node records and signatures are all that it reads of a graph."""
        return {"signatures", "vectors"}.issuperset(self.query_attributes)

    @abstractmethod
    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        """Return the distance of one query to each row.

        It may be infinite for a row above the cutoff, or behind the k nearest unless k is 0.
        """

    def compute_tie_breaks(
        self, query: EmbeddedGraphs, query_index: int, stored: EmbeddedGraphs, rows: Array
    ) -> Array:
        """Return what orders rows at an equal distance."""
        return np.zeros(len(rows))

    def get_shortlist_size(self, node_count: int, graph_count: int) -> int | None:
        """Return how many of a collection's graphs to compare with a query of this size, or None for all."""
        return None

    def narrow_shortlist(
        self, query: EmbeddedGraphs, query_index: int, stored: EmbeddedGraphs, rows: Array
    ) -> Array:
        """Return the rows of a shortlist that are worth comparing, the most promising first."""
        return rows

    def check_size(self, name: str, node_count: int, advice: str = "") -> None:
        if self.max_nodes is not None and node_count > self.max_nodes:
            raise LimitExceeded(
                f"{self.options.method} takes graphs of up to {self.max_nodes:,} nodes, and {name} has "
                f"{node_count:,}: use the method {DEFAULT_METHOD} or signature{advice}"
            )


class Signature(Method):
    query_attributes = ("signatures",)
    rows_per_step = 1 << 20

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        return compute_signature_distances(query.signatures[query_index], stored.signatures, rows)

    def get_shortlist_size(self, node_count: int, graph_count: int) -> int:
        return 2 * self.options.k + 32  # quantised distances may misrank the last few


class Assignment(Method):
    query_attributes: ClassVar[tuple[str, ...]] = ("signatures", "vectors")
    rows_per_step = 2_048
    has_adaptive_shortlist = True

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        assert self.manifest.frame is not None
        return compute_frame_distances(self.manifest.frame, query, query_index, stored, rows, k, cutoff)

    def get_shortlist_size(self, node_count: int, graph_count: int) -> int:
        """Spend a fixed amount of work, and let it grow slowly with the collection."""
        base_size = max(700 * min(1, (40 / max(node_count, 1)) ** 2), 120)
        return int(base_size * max(1, graph_count / 25_000) ** 0.25) + 10 * self.options.k


class Edit(Assignment):
    query_attributes = ("signatures", "vectors", "batch")
    max_nodes = MAX_EDIT_NODES
    rows_per_step = 512
    has_adaptive_shortlist = False
    _ESTIMATES_PER_SEARCH = 8

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        return compute_edit_distances(query.batch, query_index, stored.batch, rows, k, cutoff)

    def compute_tie_breaks(
        self, query: EmbeddedGraphs, query_index: int, stored: EmbeddedGraphs, rows: Array
    ) -> Array:
        return super().compute_distances(query, query_index, stored, rows, 0, np.inf)

    def get_shortlist_size(self, node_count: int, graph_count: int) -> int:
        return self._ESTIMATES_PER_SEARCH * super().get_shortlist_size(node_count, graph_count) // 2

    def narrow_shortlist(
        self, query: EmbeddedGraphs, query_index: int, stored: EmbeddedGraphs, rows: Array
    ) -> Array:
        by_estimate = rows[
            estimate_edit_distances(query.batch, query_index, stored.batch, rows).argsort(kind="stable")
        ]
        return by_estimate[: max(len(rows) // self._ESTIMATES_PER_SEARCH, 200 + 5 * self.options.k)]


class Divergence(Method):
    query_attributes = ("batch", "coverages")
    specific_option = "radius"
    name: ClassVar[divergences.Divergence] = "kdp"
    compared_fraction: ClassVar[float] = 0.005
    """The fraction of graphs that a fast search compares, after estimating every divergence."""

    def __init__(self, options: SearchOptions, manifest: Manifest) -> None:
        super().__init__(options, manifest)
        self.radii = manifest.settings.radii
        self.radius = self.radii[-1] if options.radius is None else options.radius
        if self.radius not in (*self.radii, "optimal"):
            raise InvalidInput(f"radius must be one of {list(self.radii)} or 'optimal', not {self.radius!r}")

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        population = self.get_populations(query, np.array([query_index])).values
        return divergences.compute_population_divergences(
            self.name, population, self.get_populations(stored, rows)
        )

    def get_populations(self, graphs: EmbeddedGraphs, rows: Array) -> Ragged:
        offsets, indices = self.get_tensor_indices(graphs, rows)
        return Ragged(offsets, graphs.coverages.tensors[indices])

    def get_tensor_indices(self, graphs: EmbeddedGraphs, rows: Array) -> Ragged:
        """Return each row's population, as indices into `graphs.coverages.tensors`."""
        starts, coverages = graphs.batch.node_offsets, graphs.coverages
        sizes = starts[rows + 1] - starts[rows]
        offsets = compute_offsets(sizes)
        nodes = np.arange(offsets[-1]) + np.repeat(starts[rows] - offsets[:-1], sizes)
        if self.radius != "optimal":
            return Ragged(offsets, coverages.index[:, self.radii.index(self.radius)][nodes])
        columns = find_optimal_radii(coverages.tensors[coverages.index[nodes]], self.radii)
        return Ragged(offsets, coverages.index[nodes, columns])


class HenzePenrose(Divergence):
    name = "henze-penrose"
    compared_fraction = 0.002
    max_nodes = divergences.MAX_HENZE_PENROSE_NODES


class Spectral(Method):
    specific_option = "resize"
    max_nodes = MAX_SPECTRUM_NODES

    def __init__(self, options: SearchOptions, manifest: Manifest) -> None:
        super().__init__(options, manifest)
        self.resize: Any = "max" if options.resize is None else options.resize
        eigenspaces.check_resize(self.resize)


class JoEig(Spectral):
    query_attributes = ("spectra",)
    rows_per_step = 1 << 20

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        return eigenspaces.compute_joeig_distances(
            query.spectra.get_values(query_index), stored.spectra, rows, self.resize
        )


class SeparateEigenspaces(Spectral):
    query_attributes = ("batch",)
    _FORMULAS: ClassVar[dict[str, Callable[..., float]]] = {
        "umeyama": eigenspaces.compute_umeyama_distance,
        "caelli": eigenspaces.compute_caelli_distance,
    }
    _MAX_CACHED_NUMBERS = 1 << 24
    _caches: ClassVar[WeakKeyDictionary[EmbeddedGraphs, dict[int, eigenspaces.Eigenspace] | None]] = (
        WeakKeyDictionary()
    )

    def compute_distances(
        self,
        query: EmbeddedGraphs,
        query_index: int,
        stored: EmbeddedGraphs,
        rows: Array,
        k: int,
        cutoff: float,
    ) -> Array:
        if stored not in self._caches:
            fits = (np.diff(stored.batch.node_offsets) ** 2).sum() <= self._MAX_CACHED_NUMBERS
            self._caches[stored] = {} if fits else None
        cache = {} if (shared := self._caches[stored]) is None else shared
        cache.update(
            {row: self._compute_eigenspace(stored, row) for row in rows.tolist() if row not in cache}
        )
        formula, query_eigenspace = (
            self._FORMULAS[self.options.method],
            self._compute_eigenspace(query, query_index),
        )
        return np.array(
            [formula(query_eigenspace, cache[row], self.resize) for row in rows.tolist()], np.float64
        )

    def _compute_eigenspace(self, graphs: EmbeddedGraphs, row: int) -> eigenspaces.Eigenspace:
        assert self.manifest.frame is not None
        return eigenspaces.compute_eigenspace(graphs.batch, row, self.manifest.frame.weight_scale)


METHODS: dict[str, type[Method]] = {
    "assignment": Assignment,
    "edit": Edit,
    "signature": Signature,
    "henze-penrose": HenzePenrose,
    "kdp": Divergence,
    "joeig": JoEig,
    "umeyama": SeparateEigenspaces,
    "caelli": SeparateEigenspaces,
}


def create_method(options: SearchOptions, manifest: Manifest) -> Method:
    return _get_method_class(options.method)(options, manifest)


def build_search_options(methods: Sequence[str], **options: Any) -> list[SearchOptions]:
    """Return a search for each method. A method-specific option goes only to the methods that have it."""
    if search_only := options.keys() & {"contains", "offset"}:
        raise InvalidInput(f"{min(search_only)} is an option of search, not of a comparison of methods")
    specific = {_get_method_class(method).specific_option for method in methods}
    return [
        SearchOptions.from_keywords(
            method=method,
            **{
                n: v
                for n, v in options.items()
                if n not in specific or n == _get_method_class(method).specific_option
            },
        )
        for method in dict.fromkeys(methods)
    ]


def _get_method_class(method: str) -> type[Method]:
    if method == SUBGRAPH_EDIT:
        raise InvalidInput(f"{method} takes patterns, so it applies only to search, distance and explain")
    if method not in METHODS:
        raise InvalidInput(
            f"there is no method {method!r}; the methods are {', '.join(METHOD_NAMES)}, {SUBGRAPH_EDIT}"
        )
    return METHODS[method]
