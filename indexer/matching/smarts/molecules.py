"""Molecules as a `Library`. An atom's type is everything that a SMARTS primitive can test about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from indexer.formats.molecules.facts import AtomType, MoleculeFacts
from indexer.graph.batch import Ragged
from indexer.kernels import Array, compute_offsets, int64, kernel
from indexer.matching.subgraph.graphs import (
    Costs,
    TypedGraphs,
    build_typed_graphs,
    encode_types,
    find_slot,
    get_graph,
)
from indexer.matching.subgraph.library import Library, Pattern, allocate_costs, check_pattern_size
from indexer.matching.subgraph.screening import Keys, hash_keys

UNSPECIFIED, SINGLE, AROMATIC, DATIVE = 0, 1, 12, 17
"""Values of RDKit's `BondType`."""

# Stored collections depend on these two layouts, each of which fills an int64.
_PACKED_ATOM = np.dtype(list(zip(AtomType._fields, ["u1", "?", "i1", "<u2", "u1", "u1", "u1"], strict=True)))
_PACKED_BOND = np.dtype([("begin", "<u2"), ("end", "<u2"), ("bond_type", "<u4")])
_END_OF_RING = -1

_ENVIRONMENT_FIELDS = (
    "degree",
    "hydrogen_neighbours",
    "non_hydrogen_degree",
    "heteroatom_neighbours",
    "aliphatic_heteroatom_neighbours",
    "ring_count",
    "min_ring_size",
    "ring_bond_count",
)
_DEGREE, _HYDROGENS, _NON_HYDROGENS, _HETEROATOMS, _ALIPHATIC_HETEROATOMS = range(5)
_RING_COUNT, _MIN_RING_SIZE, _RING_BOND_COUNT = range(5, 8)
_ATOM_TYPE = np.dtype([*_PACKED_ATOM.descr, *((name, "<u2") for name in _ENVIRONMENT_FIELDS)])
_BOND_TYPE = np.dtype([("bond_type", "u1"), ("is_reversed", "?"), ("is_in_ring", "?"), ("padding", "u1")])
_IS_REVERSED, _IS_IN_RING = 1 << 8, 1 << 16


class PackedMolecules(NamedTuple):
    atoms: Ragged
    bonds: Ragged
    rings: Ragged
    """int16: the atoms of each ring in cyclic order, followed by -1."""


def pack_molecules(molecules: Sequence[MoleculeFacts | None]) -> PackedMolecules:
    """Return the facts as flat arrays. None becomes a molecule without atoms."""
    empty = MoleculeFacts("", [], np.empty((0, 2), np.int32), b"", [])
    _, atoms, edges, bond_types, rings = zip(empty, *(facts or empty for facts in molecules), strict=True)
    bonds = np.empty(sum(map(len, edges)), _PACKED_BOND)
    bonds["begin"], bonds["end"] = np.concatenate(edges).T
    bonds["bond_type"] = np.frombuffer(b"".join(map(bytes, bond_types)), np.uint8)
    ring_atoms = [[atom for ring in items for atom in (*ring, _END_OF_RING)] for items in rings]

    def build_ragged(lists: Sequence[Sequence[object]], values: Array) -> Ragged:
        return Ragged(compute_offsets(list(map(len, lists[1:]))), values)

    return PackedMolecules(
        build_ragged(atoms, np.fromiter(map(_pack_atom, chain.from_iterable(atoms)), np.int64)),
        build_ragged(edges, bonds.view(np.int64)),
        build_ragged(ring_atoms, np.fromiter(chain.from_iterable(ring_atoms), np.int16)),
    )


@cache
def _pack_atom(atom: AtomType) -> int:
    return int(np.array(tuple(atom), _PACKED_ATOM).view(np.int64))


def build_molecule_library(molecules: PackedMolecules) -> Library:
    node_offsets, atoms = molecules.atoms.offsets, molecules.atoms.values.view(_PACKED_ATOM)
    bonds = molecules.bonds.values.view(_PACKED_BOND)
    first_nodes = np.repeat(node_offsets[:-1], np.diff(molecules.bonds.offsets))
    edges = np.column_stack([first_nodes + bonds["begin"], first_nodes + bonds["end"]])
    bond_types = bonds["bond_type"].astype(np.int32)
    edge_types = np.column_stack(
        [bond_types, np.where(bond_types == DATIVE, DATIVE | _IS_REVERSED, bond_types)]
    )
    graphs = build_typed_graphs(node_offsets, atoms["atomic_number"], edges, edge_types)
    environments = np.zeros((len(atoms), len(_ENVIRONMENT_FIELDS)), np.uint16)
    _mark_rings(graphs, molecules.rings, environments)
    _count_neighbours(graphs, atoms["is_aromatic"].copy(), atoms["isotope"] > 1, environments)
    node_types, atom_rows = encode_types(molecules.atoms.values, *environments.view(np.int64).T)
    arc_types, bond_rows = encode_types(graphs.arc_types.astype(np.int64))
    atom_table = np.ascontiguousarray(atom_rows).reshape(-1).view(_ATOM_TYPE)
    bond_table = bond_rows[:, 0].astype(np.int32).view(_BOND_TYPE)
    # The first screen serves patterns that give bond orders, as SMILES does. The second serves those that
    # give atoms' aromaticity and leave bonds single or aromatic, as most handwritten SMARTS does.
    elements, orders = atom_table["atomic_number"].astype(np.int64), bond_table["bond_type"]
    keys = (
        Keys(hash_keys(elements), hash_keys(orders)),
        Keys(
            hash_keys(2 * elements + atom_table["is_aromatic"]),
            hash_keys(np.where(orders == AROMATIC, SINGLE, orders)),
        ),
    )
    return Library(graphs._replace(node_types=node_types, arc_types=arc_types), atom_table, bond_table, keys)


@kernel
def _mark_rings(graphs: TypedGraphs, rings: Ragged, environments: Array) -> None:
    """Set the ring flag of arc types, and the atoms' ring counts and least ring sizes."""
    for row in range(len(rings.offsets) - 1):
        graph, start = get_graph(graphs, row), rings.offsets[row]
        for stop in range(rings.offsets[row], rings.offsets[row + 1]):
            if rings.values[stop] != _END_OF_RING:
                continue
            previous = int64(rings.values[stop - 1])
            for index in range(start, stop):
                atom = int64(rings.values[index])
                graph.arc_types[find_slot(graph, atom, previous)] |= _IS_IN_RING
                graph.arc_types[find_slot(graph, previous, atom)] |= _IS_IN_RING
                node, previous = graphs.node_offsets[row] + atom, atom
                if environments[node, _RING_COUNT] == 0 or stop - start < environments[node, _MIN_RING_SIZE]:
                    environments[node, _MIN_RING_SIZE] = stop - start
                environments[node, _RING_COUNT] += 1
            start = stop + 1


@kernel
def _count_neighbours(
    graphs: TypedGraphs, is_aromatic: Array, is_isotope: Array, environments: Array
) -> None:
    """Fill the other `_ENVIRONMENT_FIELDS`. The node types of `graphs` are atomic numbers."""
    for row in range(len(graphs.node_offsets) - 1):
        for node in range(graphs.node_offsets[row], graphs.node_offsets[row + 1]):
            for slot in range(graphs.slot_offsets[node], graphs.slot_offsets[node + 1]):
                neighbour = graphs.node_offsets[row] + graphs.neighbours[slot]
                element = graphs.node_types[neighbour]
                is_heteroatom = element != 1 and element != 6
                environments[node, _DEGREE] += 1
                environments[node, _HYDROGENS] += element == 1
                environments[node, _NON_HYDROGENS] += element != 1 or is_isotope[neighbour]
                environments[node, _HETEROATOMS] += is_heteroatom
                environments[node, _ALIPHATIC_HETEROATOMS] += is_heteroatom and not is_aromatic[neighbour]
                environments[node, _RING_BOND_COUNT] += graphs.arc_types[slot] & _IS_IN_RING != 0


def compare_molecule_types(patterns: Library, targets: Library) -> Costs:
    """Return the costs of molecules as patterns: 0 for a match, and otherwise 1.

    As in RDKit, atoms need the same element, and the same charge, isotope and radical count where the pattern
    has one. Bonds need the same order.
    """
    required, present = patterns.node_table[:, None], targets.node_table
    nodes = allocate_costs(len(required), len(present))
    nodes |= required["atomic_number"] != present["atomic_number"].copy()  # contiguous, to be vectorised
    for name in ("charge", "isotope", "radical_count"):
        if required[name].any():
            is_element = required["atomic_number"] != 0
            is_compared = is_element | (present[name] != 0) if name == "isotope" else is_element
            nodes |= (required[name] != 0) & (required[name] != present[name]) & is_compared
    required, present = patterns.arc_table[:, None], targets.arc_table
    differs = (required["bond_type"] != present["bond_type"]) | (
        required["is_reversed"] != present["is_reversed"]
    )
    is_specified = (required["bond_type"] != UNSPECIFIED) & (present["bond_type"] != UNSPECIFIED)
    return Costs(nodes, (differs & is_specified).astype(np.uint8))


@dataclass(frozen=True, eq=False)
class MoleculePattern(Pattern):
    """A molecule used as a pattern: see `compare_molecule_types`."""

    molecule: Library

    @classmethod
    def from_facts(cls, facts: MoleculeFacts) -> Self:
        check_pattern_size("the pattern", len(facts.atoms), len(facts.edges))
        molecule = build_molecule_library(pack_molecules([facts]))
        return cls(molecule.topology, molecule)

    def compute_costs(self, library: Library, induced: bool) -> Costs:
        return compare_molecule_types(self.molecule, library)
