"""The arrays that pattern queries read: a segment's libraries with their screens.

Every graph is in the labelled library. A molecule is also in the molecule library, where any other graph has
no nodes.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from indexer.graph.table import flatten_list_array
from indexer.kernels import Array
from indexer.matching.smarts.molecules import PackedMolecules, build_molecule_library
from indexer.matching.subgraph.labels import build_labelled_library
from indexer.matching.subgraph.serialization import group_label_sets, serialize_library
from indexer.store.codecs import decode_batch, decode_ragged
from indexer.store.columns import BATCH_COLUMNS, MOLECULE_COLUMNS
from indexer.store.manifest import Manifest

LABELLED, MOLECULES = "labelled", "molecules"
LABELLED_COLUMNS = (*BATCH_COLUMNS, "_label_sets")
PATTERN_COLUMNS = (*LABELLED_COLUMNS, *MOLECULE_COLUMNS)


def build_pattern_index(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    """Omit the labelled library if all rows are molecules, which are seldom searched by label."""
    molecules = PackedMolecules(*(decode_ragged(table[name]) for name in MOLECULE_COLUMNS))
    non_molecule_rows = np.flatnonzero(np.diff(molecules.atoms.offsets) == 0).astype(np.int32)
    arrays: dict[str, Array] = {
        "non_molecule_rows": non_molecule_rows,
        "unparsed_rows": np.flatnonzero(pc.is_null(table["_atoms"]).to_numpy()),
    }
    if len(non_molecule_rows) < len(table):
        arrays |= serialize_library(build_molecule_library(molecules), MOLECULES)
    return arrays | build_labelled_index(table, manifest) if len(non_molecule_rows) else arrays


def build_labelled_index(table: pa.Table, manifest: Manifest) -> dict[str, Array]:
    label_sets = group_label_sets(flatten_list_array(table["_label_sets"])[1])
    library = build_labelled_library(decode_batch(table, manifest.settings.directed), label_sets)
    return serialize_library(library, LABELLED)
