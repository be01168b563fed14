"""What a molecule's SMILES has beyond its graph: stereochemistry, isotopes, hydrogen counts and salts."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

from indexer.errors import Unsupported, import_extra
from indexer.formats.molecules.conversion import from_smiles, get_molecule_facts, get_molecule_smiles
from indexer.formats.molecules.toolkit import generate_smiles, load_toolkit, parse_smiles
from indexer.graph.graph import Graph

STEREOCHEMISTRY, ISOTOPES, SALTS, HYDROGENS = "stereochemistry", "isotopes", "salts", "hydrogens"
_FRAGMENT_OR_CHARGE = re.compile(r"\.|\+|\[[^]]*-")


def find_smiles(graph: Graph) -> str | None:
    """Return the SMILES of a molecule, also after a round trip through networkx, or None for other graphs."""
    if graph.categorical or "smiles" not in graph.metadata or "label" not in graph.node_attributes:
        return get_molecule_smiles(graph)
    with suppress(Unsupported):  # without RDKit, `smiles` is ordinary metadata
        facts = get_molecule_facts(replace(graph, categorical=True))
        return facts.smiles if facts else None
    return None


def canonicalise_smiles(smiles: str, ignored: Collection[str] = ()) -> str:
    """Return RDKit's canonical isomeric SMILES, without the `ignored` stereochemistry or isotopes."""
    try:
        return generate_smiles(parse_molecule(smiles, ignored))
    except ValueError:  # only another format's field of that name can be invalid
        return ""


def parse_molecule(smiles: str, ignored: Collection[str]) -> Any:
    toolkit, molecule = load_toolkit(), parse_smiles(smiles)
    if STEREOCHEMISTRY in ignored:
        toolkit.chem.RemoveStereochemistry(molecule)
    if ISOTOPES in ignored:
        for atom in molecule.GetAtoms():
            atom.SetIsotope(0)
    if ignored:  # hydrogen atoms and stereocentres may have lost their reason
        with toolkit.block_logs():
            molecule = parse_smiles(generate_smiles(molecule))
    with toolkit.block_logs():
        toolkit.chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return molecule


def strip_salts(graph: Graph, smiles: str) -> Graph:
    """Return the graph of a molecule's largest fragment, neutralised where protons can do that."""
    if not _FRAGMENT_OR_CHARGE.search(smiles):
        return graph
    standardize = import_extra("rdkit.Chem.MolStandardize.rdMolStandardize", "molecules")
    try:
        with load_toolkit().block_logs():
            parent = standardize.LargestFragmentChooser(preferOrganic=True).choose(parse_smiles(smiles))
            return from_smiles(generate_smiles(standardize.Uncharger().uncharge(parent)), graph.id)
    except ValueError, RuntimeError:  # a complex that RDKit cannot standardise is its own parent
        return graph


def compare_matched_atoms(a: Any, b: Any, images: list[int]) -> set[str]:
    """Return what differs between two molecules where `images` preserves an atom and its neighbours.

    `images` has the index among the heavy atoms of `b`, or -1, for each heavy atom of `a`.
    """
    atoms_a, atoms_b = ([atom for atom in m.GetAtoms() if atom.GetAtomicNum() != 1] for m in (a, b))
    pairs = [(atom, atoms_b[image]) for atom, image in zip(atoms_a, images, strict=True) if image >= 0]
    names_a, names_b = ({pair[side].GetIdx(): name for name, pair in enumerate(pairs)} for side in range(2))
    differences, preserved = set(), set()
    for name, (atom_a, atom_b) in enumerate(pairs):
        if _list_isotopes(atom_a) != _list_isotopes(atom_b):
            differences.add(ISOTOPES)
        if _describe_environment(atom_a, names_a) == _describe_environment(atom_b, names_b):
            preserved.add(name)
            if atom_a.GetTotalNumHs(includeNeighbors=True) != atom_b.GetTotalNumHs(includeNeighbors=True):
                differences.add(HYDROGENS)
    changed = {*_list_stereo_elements(a, names_a)} ^ {*_list_stereo_elements(b, names_b)}
    if any(preserved.issuperset(centres) for centres, _ in changed):
        differences.add(STEREOCHEMISTRY)
    return differences


def _list_isotopes(atom: Any) -> list[int]:
    hydrogens = (other.GetIsotope() for other in atom.GetNeighbors() if other.GetAtomicNum() == 1)
    return [atom.GetIsotope(), *sorted(filter(None, hydrogens))]


def _describe_environment(atom: Any, names: dict[int, int]) -> tuple[Any, ...]:
    bonds = (
        (names.get(other.GetIdx(), -1), bond.GetBondTypeAsDouble())
        for bond in atom.GetBonds()
        if (other := bond.GetOtherAtom(atom)).GetAtomicNum() != 1
    )
    return atom.GetAtomicNum(), atom.GetFormalCharge(), sorted(bonds)


def _list_stereo_elements(molecule: Any, names: dict[int, int]) -> Iterator[tuple[frozenset[int], int]]:
    """Yield the atoms of each specified centre or double bond, and its parity in the order of `names`."""
    chem = load_toolkit().chem
    even_descriptors = chem.StereoDescriptor.Tet_CW, chem.StereoDescriptor.Bond_Cis
    for element in chem.FindPotentialStereo(molecule):
        if element.specified != chem.StereoSpecified.Specified:
            continue
        neighbours = [names.get(index, len(names)) for index in element.controllingAtoms]
        if element.type in (chem.StereoType.Bond_Double, chem.StereoType.Bond_Atropisomer):
            bond = molecule.GetBondWithIdx(element.centeredOn)
            centres, groups = [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()], [neighbours[:2], neighbours[2:]]
        else:
            centres, groups = [element.centeredOn], [neighbours]
        inversions = sum(x > y for group in groups for x, y in combinations(group, 2))
        parity = (inversions + (element.descriptor not in even_descriptors)) % 2
        yield frozenset(names.get(index, -1) for index in centres), parity
