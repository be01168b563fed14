"""What RDKit does for SMARTS: parsing, and confirming matches that depend on more than atom types."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations
from typing import Any, Self

from indexer.errors import InvalidInput, LimitExceeded, Unsupported
from indexer.formats.molecules.toolkit import load_toolkit
from indexer.progress import raise_if_cancelled

MAX_SMARTS_LENGTH = 10_000
MAX_SMARTS_NESTING = 20
_OUTERMOST = "_is_outermost"
_REWRITTEN_QUERY = re.compile(r"(Atom|Bond)(And|Or|Null)\b|AtomInRing|RecursiveStructure|(Single|Double)Or")
"""The nodes of RDKit's query trees that its SMARTS writer expresses correctly in other terms."""


@dataclass(frozen=True, slots=True)
class Smarts:
    """A SMARTS pattern, as RDKit reads it. Its nodes are its atoms' indices."""

    text: str
    merge_hydrogens: bool = False
    """Read hydrogen atoms as a minimum hydrogen count of their neighbour, as the PAINS patterns require."""
    atom_indices: tuple[int, ...] | None = None
    """For a pattern from `from_rdkit`: the molecule's index of each atom of `text`."""

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InvalidInput(f"Smarts takes a string, not {type(self.text).__name__}")

    @classmethod
    def from_rdkit(cls, query: Any) -> Self:
        """Convert a query molecule, unless its SMARTS would match other molecules than it does."""
        toolkit = load_toolkit()
        with toolkit.block_logs():
            text = toolkit.chem.MolToSmarts(query := toolkit.chem.Mol(query))
        order = query.GetPropsAsDict(includePrivate=True, includeComputed=True).get(
            "_smilesAtomOutputOrder", ()
        )
        smarts = cls(text, atom_indices=tuple(order))
        _check_conversion(query, parse_smarts(smarts), list(order))
        return smarts


def parse_query_molfile(block: str) -> Smarts:
    """Return the pattern of a molfile with atom lists, query bonds and the like."""
    toolkit = load_toolkit()
    with toolkit.block_logs():
        query = toolkit.chem.MolFromMolBlock(block)
    if query is None:
        raise InvalidInput("RDKit cannot sanitize the pattern's molfile; give it as indexer.Smarts(text)")
    return Smarts.from_rdkit(query)


def _check_conversion(query: Any, converted: Any, atom_indices: list[int]) -> None:
    """RDKit's SMARTS writer silently omits or changes the conditions that it cannot express."""
    pairs = [(query.GetAtomWithIdx(atom_indices[a.GetIdx()]), a, "atom") for a in converted.GetAtoms()]
    for bond in converted.GetBonds():
        ends = atom_indices[bond.GetBeginAtomIdx()], atom_indices[bond.GetEndAtomIdx()]
        pairs.append((query.GetBondBetweenAtoms(*ends), bond, "bond"))
    for original, copy, kind in pairs:
        if lost := _list_conditions(original) - _list_conditions(copy):
            raise Unsupported(
                f"RDKit cannot write the condition {min(lost)!r} of the pattern's {kind} {original.GetIdx()} "
                "as SMARTS; give the pattern as indexer.Smarts(text)"
            )


def _list_conditions(element: Any) -> set[str]:
    """Return the conditions of an atom or bond that its SMARTS must contain literally."""
    if element.HasQuery():
        return set(_list_leaves(element.DescribeQuery()))
    if isinstance(element, load_toolkit().chem.Bond):
        return set()
    if count := element.GetNumRadicalElectrons():
        return {f"{count} radical electrons"}
    is_labelled_dummy = element.GetIsotope() and not element.GetAtomicNum()
    return {f"isotope {element.GetIsotope()} or none"} if is_labelled_dummy else set()


def _list_leaves(description: str) -> Iterator[str]:
    """Yield the leaves of an indented query tree, with their ancestors' negations applied."""
    negations: list[bool] = []
    for line in description.splitlines():
        text = line.lstrip()
        negations[(len(line) - len(text)) // 2 :] = [text.startswith("not ") or " != " in text]
        if not _REWRITTEN_QUERY.match(text := text.removeprefix("not ").replace(" != ", " = ")):
            yield "not " * (sum(negations) % 2) + text


def parse_smarts(smarts: Smarts) -> Any:
    """Return RDKit's query molecule."""
    text, toolkit = smarts.text, load_toolkit()
    if len(text) > MAX_SMARTS_LENGTH:
        raise LimitExceeded(f"the SMARTS has {len(text):,} characters; the limit is {MAX_SMARTS_LENGTH:,}")
    if (
        max(accumulate((character == "[") - (character == "]") for character in text), default=0)
        > MAX_SMARTS_NESTING
    ):
        raise LimitExceeded(f"the SMARTS nests recursive patterns more than {MAX_SMARTS_NESTING} deep")
    text = text.strip()
    with toolkit.block_logs():
        # RDKit stops at white space or a non-ASCII character, and returns the prefix.
        is_one_word = text.isascii() and text.isprintable() and " " not in text
        query = toolkit.chem.MolFromSmarts(text, mergeHs=smarts.merge_hydrogens) if is_one_word else None
    if query is None or not query.GetNumAtoms():
        raise InvalidInput(f"{text!r:.200} is not valid SMARTS")
    return query


def convert_to_json(query: Any) -> dict[str, Any]:
    """Return a query molecule in RDKit's JSON format, the only public form of its query trees."""
    toolkit = load_toolkit()
    with toolkit.block_logs():
        return json.loads(toolkit.chem.MolToJSON(query))["molecules"][0]  # type: ignore[no-any-return]


def match_with_rdkit(query: Any, molecule: Any, induced: bool, use_chirality: bool) -> tuple[int, ...]:
    """Return the molecule's atom for each atom of `query`, or an empty tuple if it does not match."""
    chem, is_outermost = load_toolkit().chem, True

    def check_atom(query_atom: Any, _: Any) -> bool:
        nonlocal is_outermost
        is_outermost = query_atom.HasProp(_OUTERMOST)
        raise_if_cancelled()
        return True

    def check_induced(_: Any, images: Any) -> bool:
        bonds = (molecule.GetBondBetweenAtoms(*pair) for pair in combinations(images, 2))
        return not is_outermost or sum(bond is not None for bond in bonds) == int(query.GetNumBonds())

    parameters = chem.SubstructMatchParameters()
    parameters.useChirality = use_chirality
    parameters.setExtraAtomCheckFunc(check_atom)
    if use_chirality:
        for structure in (molecule, *([] if query.HasQuery() else [query])):
            chem.AssignStereochemistry(structure, cleanIt=True)
    if induced:  # RDKit also runs the check for recursive patterns, which need not be induced
        parameters.setExtraFinalCheck(check_induced)
        for atom in query.GetAtoms():
            atom.SetBoolProp(_OUTERMOST, True)
    return tuple(molecule.GetSubstructMatch(query, parameters))
