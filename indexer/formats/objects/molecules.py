"""Collections of RDKit molecules, which get the ids and field types that their SDF file would."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

from indexer.formats.molecules.names import NameRegistry
from indexer.formats.molecules.properties import convert_properties, profile_properties
from indexer.formats.source import Record, Reject
from indexer.formats.tables.cells import ColumnProfile, resolve_column_types
from indexer.formats.tables.rows import SPOOL_BYTES
from indexer.graph.graph import Graph
from indexer.graph.limits import PART_GRAPHS

type FlaggedRecord = tuple[Record, bool]
"""A record, and whether it was converted from an RDKit molecule."""


def finalize_molecules(records: Iterable[FlaggedRecord]) -> Iterator[Record]:
    """Use names as ids, and convert text properties. From the first such property on, records are spooled."""
    named = _apply_names(records)
    for record, is_molecule in named:
        if _get_text_properties(record, is_molecule):
            yield from _convert_text_properties(chain([(record, is_molecule)], named))
        else:
            yield record


def _apply_names(records: Iterable[FlaggedRecord]) -> Iterator[FlaggedRecord]:
    names = NameRegistry("pass (id, molecule) pairs")
    for record, is_molecule in records:
        if is_molecule and isinstance(record, Graph) and not record.named and "title" in record.metadata:
            name = str(record.metadata.pop("title"))
            if error := names.register_name(name):
                record = Reject(record.name, error)
            else:
                record.id, record.named = name, True
        yield record, is_molecule


def _get_text_properties(record: Record, is_molecule: bool) -> dict[str, str]:
    fields: dict[str, Any] = record.metadata if is_molecule and isinstance(record, Graph) else {}
    return {
        name: value
        for name, value in fields.items()
        if isinstance(value, str) and name not in ("smiles", "title")
    }


def _convert_text_properties(records: Iterable[FlaggedRecord]) -> Iterator[Record]:
    profiles: dict[str, ColumnProfile] = defaultdict(ColumnProfile)
    with tempfile.SpooledTemporaryFile(SPOOL_BYTES) as spool:
        batch_count = 0
        for batch in batched(records, PART_GRAPHS, strict=False):
            rows = [_get_text_properties(*item) for item in batch]
            profile_properties(rows, profiles)
            pickle.dump(([record for record, _ in batch], rows), spool)
            batch_count += 1
        types = resolve_column_types(profiles, convention=".")
        spool.seek(0)
        for _ in range(batch_count):
            spooled, rows = pickle.load(spool)
            for record, texts, fields in zip(spooled, rows, convert_properties(rows, types), strict=True):
                if texts:
                    others = {name: value for name, value in record.metadata.items() if name not in texts}
                    record.metadata = fields | others
                yield record
