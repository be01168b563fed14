"""Molecule facts decoded from `Mol.ToBinary`, which is several times faster than a call per atom and bond.

The layout is internal to RDKit, so only one version of it is decoded, and only the common kinds of record.
"""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from indexer.formats.molecules.facts import AtomType, MoleculeFacts

_VERSION_HEADER = struct.pack("<5I", 0xDEADBEEF, 0, 16, 4, 0)
_COUNTS = struct.Struct("<2I")
_ATOMS_OFFSET = len(_VERSION_HEADER) + _COUNTS.size + 2
_MAX_ATOMS = 255  # larger molecules use 4-byte indices
_BONDS_TAG, _RINGS_TAG = b"\x0b", b"\x42"
_IS_AROMATIC, _HAS_BOND_TYPE, _SINGLE_BOND = 0x40, 0x08, 1
# An atom is its atomic number, a flag byte, a 4-byte mask, and a byte for each of these fields in the mask.
_ATOM_FIELDS = (
    "charge",
    "chirality",
    "hybridization",
    "explicit_h",
    "explicit_valence",
    "implicit_h",
    "radicals",
)


def _build_atom_pattern() -> re.Pattern[bytes]:
    alternatives = []
    for count in (2, 1, 3, 4, 0, 5, 6, 7):  # by frequency
        masks = re.escape(bytes(mask for mask in range(0, 256, 2) if mask.bit_count() == count))
        alternatives.append(rb"[%s](?:\0\0\0|\x01\0\0.{4}).{%d}" % (masks, count))  # \x01: a 4-byte isotope
    return re.compile(rb".[\x00\x20\x40\x60](?:%s)|.+" % b"|".join(alternatives), re.DOTALL)


# The last alternative of each pattern consumes the rest at an unknown record, so no match is misaligned.
_ATOM = _build_atom_pattern()
# A bond is two atom indices, a flag byte, and a byte each for its type and direction if they are flagged.
_BOND = re.compile(
    rb"..(?:[\x00\x20\x40\x60]|[\x08\x28\x48\x68\x04\x24\x44\x64].|[\x0c\x2c\x4c\x6c]..)|.+", re.DOTALL
)


def decode_facts(molecule: Any, smiles: str) -> MoleculeFacts | None:
    """Return what `extract_facts` does, or None if the molecule's serialization is not supported."""
    data = molecule.ToBinary(0)
    atom_count, bond_count = _COUNTS.unpack_from(data, len(_VERSION_HEADER))
    if not data.startswith(_VERSION_HEADER) or atom_count > _MAX_ATOMS:
        return None
    atom_records = _ATOM.findall(data, _ATOMS_OFFSET)
    remainder = atom_records.pop()
    if len(atom_records) != atom_count or not remainder.startswith(_BONDS_TAG):
        return None
    bond_records = _BOND.findall(remainder, 1)[:bond_count]
    offset = 1 + len(b"".join(bond_records))
    if not remainder.startswith(_RINGS_TAG, offset):
        return None
    bonds = b"".join(map(_decode_bond, bond_records))
    edges = np.ndarray((bond_count, 2), np.uint8, bonds, 0, (3, 1)).astype(np.int32)
    atoms = list(map(_decode_atom, atom_records))
    return MoleculeFacts(smiles, atoms, edges, bonds[2::3], _decode_rings(remainder, offset + 1))


@lru_cache(1 << 12)
def _decode_atom(record: bytes) -> AtomType:
    atomic_number, flags, mask, has_isotope = record[:4]
    values = iter(struct.unpack_from(f"{mask.bit_count()}b", record, 6))
    field = {name: next(values) if mask >> bit & 1 else 0 for bit, name in enumerate(_ATOM_FIELDS, 1)}
    return AtomType(
        atomic_number,
        bool(flags & _IS_AROMATIC),
        field["charge"],
        int.from_bytes(record[-4:], "little") if has_isotope else 0,
        field["explicit_h"] + field["implicit_h"],
        field["explicit_valence"] + field["implicit_h"],
        field["radicals"],
    )


@lru_cache(1 << 16)
def _decode_bond(record: bytes) -> bytes:
    """Return the begin atom, the end atom and the bond type."""
    return record[:2] + bytes([record[3] if record[2] & _HAS_BOND_TYPE else _SINGLE_BOND])


def _decode_rings(data: bytes, offset: int) -> list[Sequence[int]]:
    """Decode a 4-byte ring count, then each ring's size and atoms."""
    rings: list[Sequence[int]] = []
    stop = offset + 4
    for _ in range(int.from_bytes(data[offset:stop], "little")):
        start, stop = stop + 1, stop + 1 + data[stop]
        rings.append(data[start:stop])
    return rings
