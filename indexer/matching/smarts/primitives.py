"""SMARTS primitives, evaluated on a library's atom types or bond types. Their names are RDKit's."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from indexer.kernels import Array
from indexer.matching.smarts.molecules import AROMATIC, SINGLE

_AROMATIC_OFFSET = 1_000

_PROPERTIES: dict[str, Callable[[Array], Array]] = {
    "AtomAtomicNum": itemgetter("atomic_number"),
    "AtomType": lambda atoms: atoms["atomic_number"] + _AROMATIC_OFFSET * atoms["is_aromatic"],
    "AtomIsAromatic": itemgetter("is_aromatic"),
    "AtomIsAliphatic": lambda atoms: ~atoms["is_aromatic"],
    "AtomFormalCharge": itemgetter("charge"),
    "AtomNegativeFormalCharge": lambda atoms: -atoms["charge"],
    "AtomIsotope": itemgetter("isotope"),
    "AtomHCount": lambda atoms: atoms["hydrogen_count"] + atoms["hydrogen_neighbours"],
    "AtomImplicitHCount": itemgetter("hydrogen_count"),
    "AtomHasImplicitH": lambda atoms: atoms["hydrogen_count"] > 0,
    "AtomExplicitDegree": itemgetter("degree"),
    "AtomTotalDegree": lambda atoms: atoms["degree"] + atoms["hydrogen_count"],
    "AtomNonHydrogenDegree": itemgetter("non_hydrogen_degree"),
    "AtomTotalValence": itemgetter("valence"),
    "AtomNumHeteroatomNeighbors": itemgetter("heteroatom_neighbours"),
    "AtomHasHeteroatomNeighbors": lambda atoms: atoms["heteroatom_neighbours"] > 0,
    "AtomNumAliphaticHeteroatomNeighbors": itemgetter("aliphatic_heteroatom_neighbours"),
    "AtomHasAliphaticHeteroatomNeighbors": lambda atoms: atoms["aliphatic_heteroatom_neighbours"] > 0,
    "AtomInNRings": itemgetter("ring_count"),
    "AtomInRing": lambda atoms: atoms["ring_count"] > 0,
    "AtomMinRingSize": itemgetter("min_ring_size"),
    "AtomRingBondCount": itemgetter("ring_bond_count"),
    "AtomHasRingBond": lambda atoms: atoms["ring_bond_count"] > 0,
    "BondOrder": itemgetter("bond_type"),
    "SingleOrAromaticBond": lambda bonds: (bonds["bond_type"] == SINGLE) | (bonds["bond_type"] == AROMATIC),
    "BondInRing": itemgetter("is_in_ring"),
    "AtomNull": lambda atoms: np.zeros(len(atoms)),
    "BondNull": lambda bonds: np.zeros(len(bonds)),
}


class Primitive(NamedTuple):
    """The test that a property lies in a range."""

    name: str
    low: float
    high: float

    @classmethod
    def from_json(cls, query: dict[str, Any]) -> Self:
        comparison, _, name = query["descr"].rpartition("_")
        low, high = query.get("lower", query.get("val", 0)), query.get("upper", query.get("val", 0))
        if name == "AtomInNRings" and low < 0:  # `R` without a number
            return cls(name, 1, np.inf)
        # RDKit's comparisons have the query's value on the left.
        return cls(
            name, -np.inf if comparison == "greater" else low, np.inf if comparison == "less" else high
        )

    @property
    def is_exact(self) -> bool:
        """Whether types decide it. They hold neither hybridization (`^`) nor every ring size (`k`)."""
        return self.name in _PROPERTIES

    def evaluate(self, table: Array) -> Array:
        values = _PROPERTIES[self.name](table)
        return values == self.low if self.low == self.high else (self.low <= values) & (values <= self.high)
