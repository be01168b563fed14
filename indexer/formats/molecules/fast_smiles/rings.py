"""Ring perception for molecules whose smallest set of smallest rings is unique."""

from indexer.formats.molecules.fast_smiles.syntax import (
    BEGIN,
    DECLINED,
    END,
    MAX_RINGS,
    NEIGHBOURS,
    RING_LABEL,
    RING_NEIGHBOURS,
)
from indexer.kernels import Array, count_set_bits, count_trailing_zeros, inner_kernel


@inner_kernel
def find_rings(atoms: Array, bonds: Array, ring_masks: Array, ring_atoms: Array, layers: Array) -> int:
    """Store each ring's mask and its atoms in cyclic order, and return the ring count or `DECLINED`.

    The only shortest cycle through a bond is in every minimum cycle basis. If there are as many such cycles
    as ring closures, they are the only basis.
    """
    closure_count = ring_count = 0
    for bond in range(len(bonds)):
        closure_count += bonds[bond, RING_LABEL] >= 0
    if closure_count > MAX_RINGS:
        return DECLINED
    for bond in range(len(bonds) - 1, -1, -1):
        begin, end = bonds[bond, BEGIN], bonds[bond, END]
        if ring_count == closure_count:
            break
        if atoms[begin, RING_NEIGHBOURS] >> end & 1:
            continue
        ring, mask = ring_atoms[ring_count], 0
        size = _find_unique_shortest_cycle(atoms, begin, end, ring, layers)
        for index in range(size):
            atom, neighbour = ring[index], ring[(index + 1) % size]
            atoms[atom, RING_NEIGHBOURS] |= 1 << neighbour
            atoms[neighbour, RING_NEIGHBOURS] |= 1 << atom
            mask |= 1 << atom
        ring_masks[ring_count] = mask
        ring_count += size > 0
    return ring_count if ring_count == closure_count else DECLINED


@inner_kernel
def _find_unique_shortest_cycle(atoms: Array, begin: int, end: int, cycle: Array, layers: Array) -> int:
    """Store the shortest cycle through a bond and return its size, or 0 if there are none or several."""
    layers[0], layers[1], depth = 1 << begin, atoms[begin, NEIGHBOURS] & ~(1 << end), 1
    visited = layers[0] | layers[1]
    while layers[depth] and not layers[depth] >> end & 1:
        layers[depth + 1] = _get_neighbourhood(atoms, layers[depth]) & ~visited
        depth += 1
        visited |= layers[depth]
    if not layers[depth]:
        return 0
    cycle[depth] = end
    for index in range(depth - 1, -1, -1):
        predecessors = atoms[cycle[index + 1], NEIGHBOURS] & layers[index]
        if count_set_bits(predecessors) > 1:
            return 0
        cycle[index] = count_trailing_zeros(predecessors)
    return depth + 1


@inner_kernel
def _get_neighbourhood(atoms: Array, mask: int) -> int:
    neighbours = 0
    while mask:
        neighbours |= atoms[count_trailing_zeros(mask), NEIGHBOURS]
        mask &= mask - 1
    return neighbours
