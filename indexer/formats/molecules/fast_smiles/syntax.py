"""The SMILES grammar. A molecule is a table of atoms and a table of bonds; a set of atoms is a bit mask."""

import numpy as np

from indexer.kernels import Array, inner_kernel, int64

MAX_ATOMS = 63
MAX_RINGS = 16
MAX_BONDS = MAX_ATOMS + MAX_RINGS
RING_LABEL_COUNT = 100
DECLINED = -1

# Columns of the atom table. HYDROGENS is IMPLICIT until it is computed.
ELEMENT, IS_AROMATIC, CHARGE, HYDROGENS, VALENCE, NEIGHBOURS, RING_NEIGHBOURS, MULTIPLY_BONDED = range(8)
ATOM_COLUMNS, IMPLICIT = 8, -1
# Columns of the bond table, and RDKit's bond types.
BEGIN, END, TYPE, RING_LABEL = range(4)
BOND_COLUMNS = 4
UNSPECIFIED, SINGLE, DOUBLE, TRIPLE, AROMATIC = 0, 1, 2, 3, 12

_ORGANIC_ELEMENTS = {"B": 5, "C": 6, "N": 7, "O": 8, "F": 9, "P": 15, "S": 16, "Cl": 17, "Br": 35, "I": 53}
_AROMATIC_ELEMENTS = {"c": 6, "n": 7, "o": 8, "s": 16}
_BRACKET_ELEMENTS = {"Li": 3, "Na": 11, "Si": 14, "K": 19}
# By whether the atom is in brackets, and the two characters of its symbol.
_ATOMIC_NUMBERS = np.zeros((2, 256, 256), np.uint8)
for _symbol, _number in (_ORGANIC_ELEMENTS | _AROMATIC_ELEMENTS | _BRACKET_ELEMENTS).items():
    _ATOMIC_NUMBERS[int(_symbol in _BRACKET_ELEMENTS) :, *_symbol.encode().ljust(2, b"\0")] = _number
_BOND_TYPES = np.full(256, DECLINED)
_BOND_TYPES[list(b"-=#/\\")] = SINGLE, DOUBLE, TRIPLE, UNSPECIFIED, UNSPECIFIED

_NEWLINE, _OPEN_BRANCH, _CLOSE_BRANCH, _OPEN_BRACKET, _CLOSE_BRACKET, _DOT, _PERCENT = b"\n()[].%"
_AT, _H, _PLUS, _MINUS, _ZERO, _NINE, _LOWER_A = b"@H+-09a"


@inner_kernel
def parse_molecule(text: Array, offset: int, atoms: Array, bonds: Array, scratch: Array) -> tuple[int, int]:
    """Parse up to the next newline. Return the atom and bond counts, or `DECLINED` as the atom count.

    Bonds are in RDKit's order: ring closures come last, sorted by label.
    """
    branches, open_atoms, open_types = scratch[0], scratch[1], scratch[2]
    for label in range(RING_LABEL_COUNT):
        open_atoms[label] = -1
    atom_count = bond_count = depth = open_count = 0
    previous, follows_atom = -1, False
    while text[offset] != _NEWLINE:
        has_bond = _BOND_TYPES[text[offset]] != DECLINED
        bond_type = _BOND_TYPES[text[offset]] if has_bond else UNSPECIFIED
        offset += has_bond
        character = text[offset]
        if atom_count == MAX_ATOMS or bond_count == MAX_BONDS or (has_bond and previous < 0):
            return DECLINED, 0
        if _ZERO <= character <= _NINE or character == _PERCENT:
            label, offset = _parse_ring_label(text, offset)
            if label == DECLINED or not follows_atom:
                return DECLINED, 0
            other, opening_type = open_atoms[label], open_types[label]
            if other < 0:
                open_atoms[label], open_types[label] = previous, bond_type
                open_count += 1
                continue
            if other == previous or atoms[other, NEIGHBOURS] >> previous & 1:
                return DECLINED, 0
            if opening_type == UNSPECIFIED:
                _add_bond(atoms, bonds, bond_count, previous, other, bond_type, label)
            elif bond_type == opening_type or not has_bond:
                _add_bond(atoms, bonds, bond_count, other, previous, opening_type, label)
            else:
                return DECLINED, 0
            open_atoms[label] = -1
            open_count, bond_count = open_count - 1, bond_count + 1
        elif character in (_OPEN_BRANCH, _CLOSE_BRANCH, _DOT):
            if has_bond or previous < 0 or text[offset - 1] == _OPEN_BRANCH:
                return DECLINED, 0
            if character == _OPEN_BRANCH:
                branches[depth] = previous
                depth += 1
            elif character == _CLOSE_BRANCH and depth:
                depth -= 1
                previous = branches[depth]
            elif character == _DOT and not depth:
                previous = -1
            else:
                return DECLINED, 0
            offset, follows_atom = offset + 1, False
        else:
            offset = _parse_atom(text, offset, atoms[atom_count])
            if offset == DECLINED:
                return DECLINED, 0
            if previous >= 0:
                _add_bond(atoms, bonds, bond_count, previous, atom_count, bond_type, int64(-1))
                bond_count += 1
            previous, atom_count, follows_atom = atom_count, atom_count + 1, True
    return (DECLINED if depth or open_count or previous < 0 else atom_count), bond_count


@inner_kernel
def _parse_ring_label(text: Array, offset: int) -> tuple[int, int]:
    if text[offset] != _PERCENT:
        return text[offset] - _ZERO, offset + 1
    if _ZERO < text[offset + 1] <= _NINE and _ZERO <= text[offset + 2] <= _NINE:
        return 10 * (text[offset + 1] - _ZERO) + text[offset + 2] - _ZERO, offset + 3
    return DECLINED, offset


@inner_kernel
def _parse_atom(text: Array, offset: int, atom: Array) -> int:
    """Fill the row `atom`, and return the offset after it or `DECLINED`. Chirality is skipped."""
    for column in range(ATOM_COLUMNS):
        atom[column] = 0
    in_brackets = int64(text[offset] == _OPEN_BRACKET)
    offset += in_brackets
    first = text[offset]
    if first == _NEWLINE:
        return DECLINED
    two_letter_element = _ATOMIC_NUMBERS[in_brackets, first, text[offset + 1]] if text[offset + 1] else 0
    atom[ELEMENT] = two_letter_element or _ATOMIC_NUMBERS[in_brackets, first, 0]
    atom[IS_AROMATIC] = first >= _LOWER_A
    offset += 2 if two_letter_element else 1
    if not atom[ELEMENT]:
        return DECLINED
    if not in_brackets:
        atom[HYDROGENS] = IMPLICIT
        return offset
    for _ in range(2):
        offset += text[offset] == _AT
    if text[offset] == _H:
        has_count = _ZERO <= text[offset + 1] <= _NINE
        atom[HYDROGENS] = text[offset + 1] - _ZERO if has_count else 1
        offset += 1 + has_count
    if text[offset] == _PLUS or text[offset] == _MINUS:
        atom[CHARGE] = 1 if text[offset] == _PLUS else -1
        offset += 1
    return offset + 1 if text[offset] == _CLOSE_BRACKET else DECLINED


@inner_kernel
def _add_bond(atoms: Array, bonds: Array, row: int, begin: int, end: int, bond_type: int, label: int) -> None:
    """Insert a bond among the first `row` bonds, which are sorted by ring label."""
    if bond_type == UNSPECIFIED:
        bond_type = AROMATIC if atoms[begin, IS_AROMATIC] and atoms[end, IS_AROMATIC] else SINGLE
    while row and bonds[row - 1, RING_LABEL] > label:
        for column in range(BOND_COLUMNS):
            bonds[row, column] = bonds[row - 1, column]
        row -= 1
    bonds[row, BEGIN], bonds[row, END], bonds[row, TYPE], bonds[row, RING_LABEL] = (
        begin,
        end,
        bond_type,
        label,
    )
    order = 1 if bond_type == AROMATIC else bond_type
    for atom, other in ((begin, end), (end, begin)):
        atoms[atom, NEIGHBOURS] |= 1 << other
        atoms[atom, MULTIPLY_BONDED] |= (order > 1) << other
        atoms[atom, VALENCE] += order
