"""Conversion of a batch of SMILES, by the compiled parser where it applies and otherwise by RDKit."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from indexer.formats.molecules import conversion
from indexer.formats.molecules.facts import AtomType, MoleculeFacts
from indexer.formats.molecules.fast_smiles import syntax
from indexer.formats.molecules.fast_smiles.aromaticity import perceive_aromaticity
from indexer.formats.molecules.fast_smiles.rings import find_rings
from indexer.formats.molecules.fast_smiles.syntax import DECLINED, parse_molecule
from indexer.formats.molecules.fast_smiles.valence import assign_valences, has_kekule_structure
from indexer.graph.graph import Graph
from indexer.kernels import Array, count_set_bits, inner_kernel, kernel

MIN_BATCH_SIZE = 256  # a smaller batch does not repay loading, or compiling, the kernels
_ATOM_TYPE_COLUMNS = syntax.VALENCE + 1
_BOND_ORDERS = np.array([*map(float, range(syntax.AROMATIC)), 1.5], object)  # by bond type


class SmilesBatch:
    """Parses all of `texts` on construction, and builds their graphs on request."""

    def __init__(self, texts: list[str]) -> None:
        self._indices: dict[str, int] = {}
        if len(texts) >= MIN_BATCH_SIZE:
            self._parse_texts([text for text in texts if text.isascii() and "\n" not in text])

    def is_parsed(self, text: str) -> bool:
        return text in self._indices

    def build_graph(self, text: str, id: str) -> Graph:
        """Return what `conversion.from_line_notation` does."""
        if (index := self._indices.get(text)) is None:
            return conversion.from_line_notation(text, id)
        (atom_start, bond_start, ring_start), (atom_stop, bond_stop, ring_stop) = self._offsets[
            index : index + 2
        ]
        edges = self._edges[bond_start:bond_stop]
        facts = MoleculeFacts(
            text,
            self._atom_types[atom_start:atom_stop],
            edges,
            self._bond_types[bond_start:bond_stop],
            self._rings[ring_start:ring_stop],
        )
        return conversion.assemble_graph(
            id, self._labels[atom_start:atom_stop], edges, self._orders[bond_start:bond_stop], facts
        )

    def _parse_texts(self, texts: list[str]) -> None:
        text = np.frombuffer(bytearray("\n".join([*texts, ""]), "ascii"), np.uint8)
        offsets = np.zeros((len(texts) + 1, 3), np.int64)
        # An atom or a bond takes at least one character, and a ring closure two.
        atom_codes, bonds = np.empty(len(text), np.int64), np.empty((len(text), 3), np.int32)
        max_ring_count = min(len(text) // 2, len(texts) * syntax.MAX_RINGS)
        ring_atoms = np.empty(max_ring_count * syntax.MAX_ATOMS, np.uint8)
        ring_offsets = np.zeros(max_ring_count + 1, np.int64)
        _parse_batch(text, offsets, atom_codes, bonds, ring_offsets, ring_atoms, *_allocate_workspace())

        atom_count, bond_count, ring_count = offsets[-1]
        distinct_codes, type_indices = np.unique(atom_codes[:atom_count], return_inverse=True)
        atom_types = list(map(_decode_atom_type, distinct_codes.tolist()))
        self._atom_types = _take_objects(atom_types, type_indices)
        self._labels = _take_objects(list(map(conversion.format_label, atom_types)), type_indices)
        self._edges, bond_types = bonds[:bond_count, :2].copy(), bonds[:bond_count, 2]
        self._bond_types, self._orders = (
            bond_types.astype(np.uint8).tobytes(),
            _BOND_ORDERS[bond_types].tolist(),
        )
        ring_bytes = ring_atoms[: ring_offsets[ring_count]].tobytes()
        self._rings: list[Any] = [
            ring_bytes[start:stop] for start, stop in pairwise(ring_offsets[: ring_count + 1].tolist())
        ]
        self._offsets = offsets.tolist()
        self._indices = {texts[index]: index for index in np.flatnonzero(np.diff(offsets[:, 0])).tolist()}


def _allocate_workspace() -> list[Array]:
    shapes = (
        (syntax.MAX_ATOMS, syntax.ATOM_COLUMNS),
        (syntax.MAX_BONDS, syntax.BOND_COLUMNS),
        (syntax.MAX_RINGS, syntax.MAX_ATOMS),
        (4, syntax.RING_LABEL_COUNT),
    )
    return [np.zeros(shape, np.int64) for shape in shapes]


def _take_objects(objects: list[Any], indices: Array) -> list[Any]:
    taken: list[Any] = np.fromiter(objects, object, len(objects))[indices].tolist()
    return taken


@lru_cache(1 << 12)
def _decode_atom_type(code: int) -> AtomType:
    element, is_aromatic, charge, hydrogen_count, valence = memoryview(
        code.to_bytes(_ATOM_TYPE_COLUMNS)
    ).cast("b")
    return AtomType(element, bool(is_aromatic), charge, 0, hydrogen_count, valence, 0)


@kernel
def _parse_batch(
    text: Array,
    offsets: Array,
    all_atom_codes: Array,
    all_bonds: Array,
    ring_offsets: Array,
    all_ring_atoms: Array,
    atoms: Array,
    bonds: Array,
    ring_atoms: Array,
    scratch: Array,
) -> None:
    """Append each line's atoms, bonds and rings to the outputs. A declined molecule has no atoms."""
    text_offset = atom_offset = bond_offset = ring_offset = 0
    ring_masks = scratch[3]
    for molecule in range(1, len(offsets)):
        atom_count, bond_count = parse_molecule(text, text_offset, atoms, bonds, scratch)
        ring_count = DECLINED
        if atom_count != DECLINED:
            ring_count = _sanitize_molecule(
                atoms[:atom_count], bonds[:bond_count], ring_masks, ring_atoms, scratch
            )
        if ring_count != DECLINED:
            for atom in range(atom_count):
                code = 0
                for column in range(_ATOM_TYPE_COLUMNS):
                    code = code << 8 | atoms[atom, column] & 0xFF
                all_atom_codes[atom_offset + atom] = code
            for bond in range(bond_count):
                for column in range(3):
                    all_bonds[bond_offset + bond, column] = bonds[bond, column]
            for ring in range(ring_count):
                start, size = ring_offsets[ring_offset + ring], count_set_bits(ring_masks[ring])
                for index in range(size):
                    all_ring_atoms[start + index] = ring_atoms[ring, index]
                ring_offsets[ring_offset + ring + 1] = start + size
            atom_offset, bond_offset, ring_offset = (
                atom_offset + atom_count,
                bond_offset + bond_count,
                ring_offset + ring_count,
            )
        offsets[molecule, 0], offsets[molecule, 1], offsets[molecule, 2] = (
            atom_offset,
            bond_offset,
            ring_offset,
        )
        while text[text_offset] != ord("\n"):
            text_offset += 1
        text_offset += 1


@inner_kernel
def _sanitize_molecule(
    atoms: Array, bonds: Array, ring_masks: Array, ring_atoms: Array, scratch: Array
) -> int:
    """Perceive rings, hydrogens and aromaticity, and return the ring count or `DECLINED`."""
    ring_count = find_rings(atoms, bonds, ring_masks, ring_atoms, scratch[0])
    unsaturated = assign_valences(atoms)
    if ring_count == DECLINED or unsaturated == DECLINED:
        return DECLINED
    if not has_kekule_structure(atoms, bonds, unsaturated, scratch):
        return DECLINED
    return (
        ring_count
        if perceive_aromaticity(atoms, bonds, ring_masks[:ring_count], unsaturated, scratch)
        else DECLINED
    )
