"""The columns that record a molecule's atoms, bonds and rings, so that no query has to parse SMILES."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from indexer.errors import Unsupported
from indexer.formats.molecules.conversion import get_molecule_facts, get_molecule_smiles
from indexer.graph.graph import Graph
from indexer.matching.smarts.molecules import pack_molecules

MOLECULE_COLUMN_TYPES = {"_atoms": pa.int64(), "_bonds": pa.int64(), "_rings": pa.int16()}


def encode_molecules(graphs: Sequence[Graph]) -> dict[str, pa.Array]:
    """Lists are empty for a graph that is not a molecule, and null for a molecule if RDKit is missing."""
    try:
        facts, is_unparsed = list(map(get_molecule_facts, graphs)), None
    except Unsupported:
        facts = [None] * len(graphs)
        is_unparsed = pa.array([bool(get_molecule_smiles(graph)) for graph in graphs])
    return {
        name: pa.ListArray.from_arrays(offsets.astype(np.int32), values, mask=is_unparsed)
        for name, (offsets, values) in zip(MOLECULE_COLUMN_TYPES, pack_molecules(facts), strict=True)
    }
