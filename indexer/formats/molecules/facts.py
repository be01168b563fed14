"""A molecule's atoms, bonds and rings as plain values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from indexer.kernels import Array


class AtomType(NamedTuple):
    atomic_number: int
    is_aromatic: bool
    charge: int
    isotope: int
    hydrogen_count: int
    """Attached hydrogens, other than those that are atoms of the molecule."""
    valence: int
    radical_count: int


class MoleculeFacts(NamedTuple):
    """What RDKit perceives in a molecule."""

    smiles: str
    atoms: list[AtomType]
    """The graph's nodes, then the hydrogens that RDKit keeps as atoms, such as `[2H]` and `[H-]`."""
    edges: Array
    """The begin and end atom of each bond, shape (m, 2)."""
    bond_types: Sequence[int]
    """Values of RDKit's `BondType`."""
    rings: list[Sequence[int]]
    """The symmetrized smallest set of smallest rings, each as atoms in cyclic order."""

    def renumber_atoms(self, new_indices: Array) -> MoleculeFacts:
        """Return the facts with atom `i` moved to `new_indices[i]`."""
        return self._replace(
            atoms=[self.atoms[index] for index in np.argsort(new_indices)],
            edges=new_indices[self.edges].astype(np.int32),
            rings=[new_indices[list(ring)].tolist() for ring in self.rings],
        )


def extract_facts(molecule: Any, smiles: str) -> MoleculeFacts:
    """Read a sanitized molecule through RDKit's accessors, keeping its atom order."""
    atoms = [
        AtomType(
            atom.GetAtomicNum(),
            atom.GetIsAromatic(),
            atom.GetFormalCharge(),
            atom.GetIsotope(),
            atom.GetTotalNumHs(),
            atom.GetTotalValence(),
            atom.GetNumRadicalElectrons(),
        )
        for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    ]
    bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
    edges = np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds], np.int32)
    bond_types = bytes(int(bond.GetBondType()) for bond in bonds)
    return MoleculeFacts(
        smiles, atoms, edges.reshape(-1, 2), bond_types, [*molecule.GetRingInfo().AtomRings()]
    )
