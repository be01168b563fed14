"""What differs between two graphs besides their edits."""

from dataclasses import replace

import numpy as np

from indexer.formats.build import has_repeated_edges
from indexer.formats.molecules.conversion import from_smiles
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.identity.definition import Identity
from indexer.identity.digests import Projection, compute_graph_digests
from indexer.identity.molecules import (
    HYDROGENS,
    ISOTOPES,
    STEREOCHEMISTRY,
    canonicalise_smiles,
    compare_matched_atoms,
    parse_molecule,
)
from indexer.kernels import Array
from indexer.matching.edit.distance import find_edit_map

DIRECTION, REPEATED_EDGES = "direction", "repeated edges"
MAP_BUDGET = 1 << 22
"""The default budget of the exact search for a node map."""
_MOLECULE_SETTINGS = Settings(node_label="label", edge_label="label")
_MATCH = "\0match"


def find_differences(
    a: Graph, b: Graph, identity: Identity, is_edited: bool, budget: int = MAP_BUDGET
) -> list[str]:
    """Return the names of what differs, other than the labels and edges that the edit distance counts.

    Unless `is_edited`, the graphs are 0 edits apart, and the result is empty exactly if they are identical.
    Otherwise they are compared where the best node map preserves them.
    """
    a, b = identity.normalise(a), identity.normalise(b)
    differences = _compare_graphs(a, b, identity, is_edited, budget)
    smiles_a, smiles_b = identity.get_smiles(a), identity.get_smiles(b)
    if smiles_a is not None and smiles_b is not None:
        is_edited = is_edited or "label" in differences
        differences |= _compare_molecules(smiles_a, smiles_b, identity, is_edited)
    elif smiles_a != smiles_b and not is_edited:
        differences.add(HYDROGENS)  # only the molecule has them
    return sorted(differences)


def _compare_graphs(a: Graph, b: Graph, identity: Identity, is_edited: bool, budget: int) -> set[str]:
    """Add one aspect after another to the comparison, and leave out those that break the isomorphism."""
    settings, ignored = identity.settings, identity.list_ignored_attributes([a, b])
    names = {name for graph in (a, b) for name in graph.node_attributes if name != settings.node_label}
    names |= {name for graph in (a, b) for name in graph.edge_attributes if name != settings.edge_label}
    aspects = [
        *([DIRECTION] if a.directed or b.directed else []),
        *(
            [REPEATED_EDGES]
            if has_repeated_edges(a.edges, a.directed) or has_repeated_edges(b.edges, b.directed)
            else []
        ),
        *sorted(names - ignored, key=str),
    ]
    if aspects and is_edited:
        a, b = _restrict_to_preserved(a, b, _find_images(a, b, settings, budget), settings)
        settings = replace(settings, node_label=_MATCH, edge_label=None)
    differences: set[str] = set()
    for index, aspect in enumerate(aspects):
        omitted = {*ignored, *differences, *aspects[index + 1 :]}
        projection = Projection(settings, omitted, DIRECTION not in omitted, REPEATED_EDGES not in omitted)
        if len(set(compute_graph_digests([a, b], projection))) > 1:
            differences.add(aspect)
    return differences


def _find_images(a: Graph, b: Graph, settings: Settings, budget: int) -> Array:
    """Return the node of `b`, or -1, for each node of `a`."""
    pair = canonicalise(simplify_graphs([a, b], settings))
    canonical_images, _ = find_edit_map(pair, 0, pair, 1, budget)
    positions_b = np.append(pair.positions[a.node_count :], -1)
    images: Array = positions_b[canonical_images][np.argsort(pair.positions[: a.node_count])]
    return images


def _restrict_to_preserved(a: Graph, b: Graph, images: Array, settings: Settings) -> tuple[Graph, Graph]:
    """Return the nodes and edges that `images` preserves, with equal numbers and without labels."""
    sides = (a, np.flatnonzero(images >= 0)), (b, images[images >= 0])
    renumbered, edge_keys = [], []
    for graph, nodes in sides:
        numbers = np.full(graph.node_count, -1, np.int32)
        numbers[nodes] = range(len(nodes))
        edges = numbers[graph.edges]
        renumbered.append(edges)
        edges = edges if settings.directed and a.directed and b.directed else np.sort(edges)
        edge_keys.append(np.where(edges.min(axis=1, initial=0) < 0, -1, edges @ [len(nodes), 1]))
    common_keys, restricted = np.setdiff1d(np.intersect1d(edge_keys[0], edge_keys[1]), [-1]), []
    for (graph, nodes), edges, keys in zip(sides, renumbered, edge_keys, strict=True):
        kept = np.flatnonzero(np.isin(keys, common_keys))
        node_columns, edge_columns = (
            {name: [column[i] for i in indices] for name, column in columns.items() if name != label_name}
            for columns, indices, label_name in (
                (graph.node_attributes, nodes, settings.node_label),
                (graph.edge_attributes, kept, settings.edge_label),
            )
        )
        node_columns[_MATCH] = list(range(len(nodes)))
        restricted.append(
            Graph(
                graph.id, len(nodes), edges[kept], None, node_columns, edge_columns, directed=graph.directed
            )
        )
    return restricted[0], restricted[1]


def _compare_molecules(a: str, b: str, identity: Identity, is_edited: bool) -> set[str]:
    if a == b or not set(a + b) & set("[/\\|"):  # the graph determines all of such a molecule
        return set()
    ignored = identity.ignored & {STEREOCHEMISTRY, ISOTOPES}

    def differ_without(*names: str) -> bool:
        return canonicalise_smiles(a, {*ignored, *names}) != canonicalise_smiles(b, {*ignored, *names})

    if not is_edited and not differ_without(STEREOCHEMISTRY, ISOTOPES):
        differences = {ISOTOPES} if differ_without(STEREOCHEMISTRY) else set()
        if differ_without(*differences):
            differences.add(STEREOCHEMISTRY)
        return differences
    try:
        images = _find_images(from_smiles(a, "a"), from_smiles(b, "b"), _MOLECULE_SETTINGS, MAP_BUDGET)
    except ValueError:  # only another format's field of that name can be invalid
        return set()
    differences = (
        compare_matched_atoms(parse_molecule(a, ()), parse_molecule(b, ()), images.tolist()) - ignored
    )
    return differences if is_edited else differences | {HYDROGENS}
