"""Implicit hydrogens, and the check that a molecule written as aromatic has a Kekulé structure."""

import numpy as np

from indexer.formats.molecules.fast_smiles.syntax import (
    AROMATIC,
    BEGIN,
    CHARGE,
    DECLINED,
    ELEMENT,
    END,
    HYDROGENS,
    IMPLICIT,
    IS_AROMATIC,
    MULTIPLY_BONDED,
    RING_NEIGHBOURS,
    SINGLE,
    TYPE,
    VALENCE,
)
from indexer.kernels import Array, count_set_bits, count_trailing_zeros, inner_kernel

# By atomic number and charge: the valences that leave no radical and that RDKit does not rewrite.
_VALENCES = {
    **{(metal, 1): [0] for metal in (3, 11, 19)},
    **{(halogen, charge): [1 + charge] for halogen in (9, 17, 35, 53) for charge in (0, -1)},
    (5, 0): [3],
    (5, -1): [4],
    (6, 0): [4],
    (6, -1): [3],
    (6, 1): [3],
    (14, 0): [4],
    (7, 0): [3],
    (7, -1): [2],
    (7, 1): [4],
    (15, 0): [3, 5],
    (15, 1): [4],
    (8, 0): [2],
    (8, -1): [1],
    (8, 1): [3],
    (16, 0): [2, 4, 6],
    (16, -1): [1],
    (16, 1): [3],
}
_VALENCE_MASKS = np.zeros((54, 3), np.int64)
for (_element, _charge), _valences in _VALENCES.items():
    _VALENCE_MASKS[_element, _charge + 1] = sum(1 << valence for valence in _valences)
_MAX_VALENCE, _PHOSPHORUS, _MAX_MATCHING_STEPS = 6, 15, 1_000


@inner_kernel
def assign_valences(atoms: Array) -> int:
    """Set each atom's hydrogens and total valence. Return the aromatic atoms that need a double bond."""
    unsaturated = 0
    for index in range(len(atoms)):
        atom = atoms[index]
        explicit = atom[VALENCE] + max(atom[HYDROGENS], 0)
        allowed = _VALENCE_MASKS[atom[ELEMENT], atom[CHARGE] + 1]
        if explicit > _MAX_VALENCE or not allowed >> explicit:
            return DECLINED
        if atom[ELEMENT] == _PHOSPHORUS and count_set_bits(atom[MULTIPLY_BONDED]) > 1:
            return DECLINED  # RDKit separates the charges of some of these
        deficit = count_trailing_zeros(allowed >> explicit)
        atom[VALENCE] = explicit + deficit
        if atom[IS_AROMATIC]:
            has_ring_double_bond = atom[MULTIPLY_BONDED] & atom[RING_NEIGHBOURS]
            if has_ring_double_bond or atom[VALENCE] != count_trailing_zeros(allowed):
                return DECLINED
            if deficit:
                unsaturated, deficit = unsaturated | 1 << index, deficit - 1
        if atom[HYDROGENS] == IMPLICIT:
            atom[HYDROGENS] = deficit
        elif deficit:
            return DECLINED
    return unsaturated


@inner_kernel
def has_kekule_structure(atoms: Array, bonds: Array, unsaturated: int, scratch: Array) -> bool:
    """Search for a perfect matching of `unsaturated` by aromatic bonds. Those outside rings become single."""
    partners, unmatched, untried = scratch[0], scratch[1], scratch[2]
    for atom in range(len(atoms)):
        partners[atom] = 0
    for bond in bonds:
        if bond[TYPE] == AROMATIC and atoms[bond[BEGIN], RING_NEIGHBOURS] >> bond[END] & 1:
            partners[bond[BEGIN]] |= 1 << bond[END]
            partners[bond[END]] |= 1 << bond[BEGIN]
        elif bond[TYPE] == AROMATIC:
            bond[TYPE] = SINGLE
    for atom in range(len(atoms)):
        if atoms[atom, IS_AROMATIC] and count_set_bits(partners[atom]) < 2:
            return False
    depth, unmatched[0], untried[0] = 0, unsaturated, -1
    for _ in range(_MAX_MATCHING_STEPS):
        if depth < 0 or not unmatched[depth]:
            return depth >= 0
        atom = count_trailing_zeros(unmatched[depth])
        candidates = untried[depth] & partners[atom] & unmatched[depth]
        if candidates:
            partner = candidates & -candidates
            untried[depth] ^= partner
            unmatched[depth + 1], untried[depth + 1] = unmatched[depth] ^ partner ^ 1 << atom, -1
            depth += 1
        else:
            depth -= 1
    return False
