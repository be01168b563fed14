"""The definition of identity for a collection's settings and a list of things to ignore."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from indexer.graph.batch import Batch
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.identity.digests import Projection, compute_graph_digests, compute_invariant_hashes
from indexer.identity.molecules import (
    ISOTOPES,
    SALTS,
    STEREOCHEMISTRY,
    canonicalise_smiles,
    find_smiles,
    strip_salts,
)
from indexer.kernels import Array
from indexer.progress import raise_if_cancelled

ATTRIBUTES = "attributes"
KEYWORDS = (ATTRIBUTES, STEREOCHEMISTRY, ISOTOPES, SALTS)
_ATTRIBUTE_SETTINGS = ("node_label", "node_features", "edge_label", "edge_weight")


@dataclass(frozen=True, slots=True)
class Identity:
    settings: Settings
    """The collection's settings, without the attributes that are ignored by name."""
    ignored: frozenset[str] = frozenset()
    """Attribute names and `KEYWORDS`."""
    changes_structure: bool = False
    """Whether the simple graphs that it compares can differ from the stored ones."""

    @classmethod
    def from_settings(cls, settings: Settings, ignore: Iterable[str]) -> Self:
        ignored = frozenset(ignore)
        cleared = {name: None for name in _ATTRIBUTE_SETTINGS if getattr(settings, name) in ignored}
        return cls(replace(settings, **cleared), ignored, bool(cleared) or SALTS in ignored)  # type: ignore[arg-type]

    def list_ignored_attributes(self, graphs: Iterable[Graph]) -> set[str]:
        if ATTRIBUTES not in self.ignored:
            return set(self.ignored)
        compared = {getattr(self.settings, name) for name in _ATTRIBUTE_SETTINGS}
        return {name for name in list_attribute_names(graphs) if name not in compared}

    def get_smiles(self, graph: Graph) -> str | None:
        """Return a molecule's SMILES, unless its atom and bond labels are ignored."""
        return None if "label" in self.list_ignored_attributes([graph]) else find_smiles(graph)

    def normalise(self, graph: Graph) -> Graph:
        """Return the graph that is compared in place of `graph`."""
        raise_if_cancelled()
        smiles = find_smiles(graph) if SALTS in self.ignored else None
        return graph if smiles is None else strip_salts(graph, smiles)

    def build_batch(self, graphs: Sequence[Graph]) -> Batch:
        """Return the simple graphs between which edits are counted, not yet in canonical order."""
        return simplify_graphs(list(map(self.normalise, graphs)), self.settings)

    def compute_screening_hashes(self, graphs: Sequence[Graph]) -> Array:
        """Return cheap hashes that are equal for identical graphs."""
        if SALTS not in self.ignored:
            return compute_invariant_hashes(self.build_batch(graphs))
        # Neutralising changes no element and no adjacency, so only mixtures need RDKit.
        parents = [self.normalise(g) if "." in str(g.metadata.get("smiles")) else g for g in graphs]
        settings = Settings(node_label="element", directed=self.settings.directed)
        return compute_invariant_hashes(simplify_graphs(list(map(self._label_elements, parents)), settings))

    def compute_digests(self, graphs: Sequence[Graph]) -> list[bytes]:
        """Return digests that are equal exactly if the graphs are identical."""
        graphs = list(map(self.normalise, graphs))
        ignored_attributes = self.list_ignored_attributes(graphs)
        digests = compute_graph_digests(graphs, Projection(self.settings, ignored_attributes))
        for index, graph in enumerate(graphs):
            if (smiles := self.get_smiles(graph)) is not None:
                raise_if_cancelled()
                digests[index] += canonicalise_smiles(
                    smiles, self.ignored & {STEREOCHEMISTRY, ISOTOPES}
                ).encode()
        return digests

    def _label_elements(self, graph: Graph) -> Graph:
        labels = graph.node_attributes.get("label") if self.get_smiles(graph) else None
        elements = [str(label).rstrip("+-0123456789").lower() for label in labels or [""] * graph.node_count]
        return replace(graph, node_attributes={"element": elements})


def list_attribute_names(graphs: Iterable[Graph]) -> set[str]:
    return {name for graph in graphs for name in (*graph.node_attributes, *graph.edge_attributes)}
