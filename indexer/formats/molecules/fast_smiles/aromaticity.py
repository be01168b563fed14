"""RDKit's default aromaticity model: Hückel's rule on each ring and on each set of fused rings."""

import numpy as np

from indexer.formats.molecules.fast_smiles.syntax import (
    AROMATIC,
    BEGIN,
    CHARGE,
    DECLINED,
    ELEMENT,
    END,
    HYDROGENS,
    IS_AROMATIC,
    MULTIPLY_BONDED,
    NEIGHBOURS,
    RING_NEIGHBOURS,
    TYPE,
    VALENCE,
)
from indexer.kernels import Array, count_set_bits, count_trailing_zeros, inner_kernel

_CARBON, _NITROGEN, _OXYGEN, _SULFUR = 6, 7, 8, 16
_NOT_A_CANDIDATE = -2
_MAX_RING_SIZE, _MAX_CANDIDATE_RINGS, _MAX_FUSED_RINGS = 8, 10, 6
_IS_ELECTRONEGATIVE = np.isin(np.arange(54), (_NITROGEN, _OXYGEN, _SULFUR))


@inner_kernel
def perceive_aromaticity(atoms: Array, bonds: Array, rings: Array, unsaturated: int, scratch: Array) -> bool:
    """Mark the aromatic atoms and bonds. Return False if the result may differ from RDKit's."""
    aromatic_neighbours, candidate_rings = scratch[0], scratch[1]
    candidates = one_electron = two_electrons = 0
    for atom in range(len(atoms)):
        aromatic_neighbours[atom] = 0
        electrons = _count_pi_electrons(atoms, atom, unsaturated)
        if electrons == DECLINED:
            return False
        candidates |= (electrons != _NOT_A_CANDIDATE) << atom
        one_electron |= (electrons == 1) << atom
        two_electrons |= (electrons == 2) << atom
    ring_count = 0
    for ring in rings:
        if not ring & ~candidates:
            for other in candidate_rings[:ring_count]:
                if count_set_bits(ring & other) > 2:
                    return False
            if count_set_bits(ring) > _MAX_RING_SIZE or ring_count == _MAX_CANDIDATE_RINGS:
                return False
            candidate_rings[ring_count] = ring
            ring_count += 1
    for subset in range(1, 1 << ring_count):
        if count_set_bits(subset) <= _MAX_FUSED_RINGS:
            perimeter = _compute_perimeter(candidate_rings, subset)
            electrons = count_set_bits(perimeter & one_electron) + 2 * count_set_bits(
                perimeter & two_electrons
            )
            if electrons % 4 == 2:
                _mark_perimeter_bonds(atoms, candidate_rings[:ring_count], subset, aromatic_neighbours)
    for bond in bonds:
        if aromatic_neighbours[bond[BEGIN]] >> bond[END] & 1:
            bond[TYPE] = AROMATIC
            atoms[bond[BEGIN], IS_AROMATIC] = atoms[bond[END], IS_AROMATIC] = True
        elif bond[TYPE] == AROMATIC:  # its order would depend on the Kekulé structure that RDKit selects
            return False
    return True


@inner_kernel
def _count_pi_electrons(atoms: Array, index: int, unsaturated: int) -> int:
    """Return the electrons that an atom contributes to a ring, `_NOT_A_CANDIDATE` or `DECLINED`."""
    atom = atoms[index]
    element, degree = atom[ELEMENT], count_set_bits(atom[NEIGHBOURS]) + atom[HYDROGENS]
    if not atom[RING_NEIGHBOURS] or degree > 3 or (element == _SULFUR and atom[VALENCE] > 3):
        return _NOT_A_CANDIDATE
    is_heteroatom, unsaturation = _IS_ELECTRONEGATIVE[element], atom[VALENCE] - degree
    if unsaturation > 1 or not (is_heteroatom or (element == _CARBON and not atom[CHARGE])):
        return DECLINED
    if not unsaturation:
        return 2 if atom[CHARGE] <= 0 else DECLINED
    if unsaturated >> index & 1 or atom[MULTIPLY_BONDED] & atom[RING_NEIGHBOURS]:
        return 1
    exocyclic_element = atoms[count_trailing_zeros(atom[MULTIPLY_BONDED]), ELEMENT]
    if is_heteroatom:
        return DECLINED
    return 0 if _IS_ELECTRONEGATIVE[exocyclic_element] else 1 if exocyclic_element == _CARBON else DECLINED


@inner_kernel
def _compute_perimeter(rings: Array, subset: int) -> int:
    """Return the atoms in one or two rings of `subset`, or 0 if those rings are not fused."""
    atoms, shared, interior = rings[count_trailing_zeros(subset)], 0, 0
    remaining = pending = subset & (subset - 1)
    while pending:
        index = count_trailing_zeros(pending)
        pending &= pending - 1
        if rings[index] & atoms:  # candidates have three neighbours at most, so the rings share a bond
            interior |= shared & rings[index]
            shared |= atoms & rings[index]
            atoms |= rings[index]
            remaining = pending = remaining ^ 1 << index
    return 0 if remaining else atoms & ~interior


@inner_kernel
def _mark_perimeter_bonds(atoms: Array, rings: Array, subset: int, aromatic_neighbours: Array) -> None:
    """Mark the bonds that are in exactly one ring of `subset`."""
    for atom in range(len(atoms)):
        neighbours = 0
        for index in range(len(rings)):
            if subset >> index & rings[index] >> atom & 1:
                neighbours ^= atoms[atom, NEIGHBOURS] & rings[index]
        aromatic_neighbours[atom] |= neighbours
