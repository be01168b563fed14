"""Parsing, sanitization and SMILES generation with RDKit, within limits and without log output."""

from functools import cache
from typing import Any

from indexer.errors import LimitExceeded, import_extra

# Ring perception takes superlinear time.
MAX_ATOMS = 10_000
MAX_RINGS = 500
MAX_SMILES_LENGTH = 100_000
INCHI_PREFIX = "InChI="
_STRICT_VALENCE_ELEMENTS = {"H", "C", "N", "O", "F"}
_STEREO_STEPS = ("SETCONJUGATION", "SETHYBRIDIZATION", "CLEANUPCHIRALITY", "CLEANUPATROPISOMERS")


class _Toolkit:
    """RDKit's modules and parameters, loaded on first use."""

    def __init__(self) -> None:
        self.chem = chem = import_extra("rdkit.Chem", "molecules")
        self.block_logs = import_extra("rdkit.rdBase", "molecules").BlockLogs
        self.smiles_parameters = parameters = chem.SmilesParserParams()
        parameters.sanitize = parameters.removeHs = parameters.parseName = False
        flags = chem.SanitizeFlags
        self.all_steps, self.valence_step = flags.SANITIZE_ALL, flags.SANITIZE_PROPERTIES
        self.graph_steps = self.all_steps - sum(getattr(flags, f"SANITIZE_{step}") for step in _STEREO_STEPS)


load_toolkit = cache(_Toolkit)


def parse_smiles(smiles: str, stereo: bool = True) -> Any:
    """Return the sanitized molecule of a SMILES or CXSMILES string.

    With `stereo=False`, the steps that only stereochemistry needs are skipped.
    """
    _check_length(smiles)
    toolkit = load_toolkit()
    with toolkit.block_logs():
        # RDKit stops at a line break or a non-ASCII character, and returns the prefix.
        is_printable = smiles and smiles.isascii() and smiles.isprintable()
        molecule = toolkit.chem.MolFromSmiles(smiles, toolkit.smiles_parameters) if is_printable else None
        if molecule is None:
            raise ValueError(f"{smiles!r:.80} is not valid SMILES")
        return _normalize_molecule(molecule, stereo)


def parse_inchi(inchi: str) -> Any:
    _check_length(inchi)
    toolkit = load_toolkit()
    with toolkit.block_logs():
        is_printable = inchi.isascii() and inchi.isprintable()
        molecule = toolkit.chem.MolFromInchi(inchi, sanitize=False, removeHs=False) if is_printable else None
        if molecule is None:
            raise ValueError(f"{inchi!r:.80} is not valid InChI")
        return _normalize_molecule(molecule, stereo=True)


def parse_mol_block(block: str) -> Any:
    toolkit = load_toolkit()
    with toolkit.block_logs():
        molecule = toolkit.chem.MolFromMolBlock(block, sanitize=False, removeHs=False)
        if molecule is None:
            raise ValueError("the record is not a valid molfile")
        return _normalize_molecule(molecule, stereo=True)


def copy_molecule(molecule: Any) -> Any:
    """Return a sanitized copy of a caller's molecule."""
    # A molfile's R groups and atom lists are queries too, but only SMARTS makes every atom one.
    if molecule.HasQuery() and all(atom.HasQuery() for atom in molecule.GetAtoms()):
        raise ValueError("the RDKit object is a SMARTS query, not a molecule; use search_subgraph")
    toolkit = load_toolkit()
    with toolkit.block_logs():
        return _normalize_molecule(toolkit.chem.Mol(molecule), stereo=True)


def generate_smiles(molecule: Any) -> str:
    """Return canonical isomeric SMILES, with a CXSMILES extension if the molecule has stereo groups."""
    toolkit = load_toolkit()
    chem = toolkit.chem
    with toolkit.block_logs():
        try:
            if molecule.GetStereoGroups():
                fields = chem.CXSmilesFields.CX_ENHANCEDSTEREO
                return str(chem.MolToCXSmiles(molecule, chem.SmilesWriteParams(), fields))
            return str(chem.MolToSmiles(molecule))
        except RuntimeError as error:
            raise _build_molecule_error(str(error)) from None


def generate_mol_block(smiles: str) -> str:
    """Return a molfile with 2D coordinates and an empty title."""
    molecule, toolkit = parse_smiles(smiles), load_toolkit()
    with toolkit.block_logs():
        try:
            toolkit.chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
            return str(toolkit.chem.MolToMolBlock(molecule))
        except RuntimeError as error:
            raise _build_molecule_error(str(error)) from None


def _check_length(text: str) -> None:
    if len(text) > MAX_SMILES_LENGTH:
        raise LimitExceeded(f"the SMILES or InChI is longer than {MAX_SMILES_LENGTH:,} characters")


def _normalize_molecule(molecule: Any, stereo: bool) -> Any:
    """Sanitize `molecule` in place, and return it without the hydrogen atoms that RDKit makes implicit."""
    toolkit, atom_count = load_toolkit(), molecule.GetNumAtoms()
    if atom_count > MAX_ATOMS:
        raise LimitExceeded(f"the molecule has {atom_count:,} atoms; the limit is {MAX_ATOMS:,}")
    if molecule.GetNumBonds() - atom_count >= MAX_RINGS:
        raise LimitExceeded(f"the molecule has more rings than the limit of {MAX_RINGS}")
    try:
        _sanitize_molecule(molecule, toolkit.all_steps if stereo else toolkit.graph_steps)
        if molecule.GetNumHeavyAtoms() < atom_count:
            molecule = toolkit.chem.RemoveHs(molecule, updateExplicitCount=True, sanitize=False)
            molecule.UpdatePropertyCache(strict=False)
            toolkit.chem.GetSymmSSSR(molecule)
    except (RuntimeError, toolkit.chem.MolSanitizeException) as error:
        raise _build_molecule_error(str(error)) from None
    return molecule


def _sanitize_molecule(molecule: Any, steps: int) -> None:
    toolkit = load_toolkit()
    try:
        toolkit.chem.SanitizeMol(molecule, steps)
    except toolkit.chem.AtomValenceException:
        # Public data sets hold complexes of metals, boron and others that RDKit's valence table lacks.
        for problem in toolkit.chem.DetectChemistryProblems(molecule, toolkit.valence_step):
            if molecule.GetAtomWithIdx(problem.GetAtomIdx()).GetSymbol() in _STRICT_VALENCE_ELEMENTS:
                raise _build_molecule_error(problem.Message()) from None
        toolkit.chem.SanitizeMol(molecule, steps ^ toolkit.valence_step)


def _build_molecule_error(message: str) -> ValueError:
    return ValueError(f"not a valid molecule: {' '.join(message.split())}")
