"""Molecules as graphs of their heavy atoms.

A node's `label` is its element, in lower case if aromatic, and its charge: `C`, `n`, `O-`, `Fe+2`.
An edge's is its bond order: 1, 2, 3, or 1.5 if aromatic. The metadata field `smiles` has the full structure.
"""

from functools import cache, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from indexer.errors import InvalidInput
from indexer.formats.molecules import toolkit
from indexer.formats.molecules.facts import AtomType, MoleculeFacts, extract_facts
from indexer.formats.molecules.rdkit_binary import decode_facts
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.kernels import Array


def from_smiles(smiles: str, id: str) -> Graph:
    """Convert a SMILES or CXSMILES string, which is stored as given."""
    return _build_graph(toolkit.parse_smiles(smiles, stereo=False), smiles, id)


def from_line_notation(text: str, id: str) -> Graph:
    """Convert SMILES, CXSMILES or InChI."""
    if not text.startswith(toolkit.INCHI_PREFIX):
        return from_smiles(text, id)
    graph = _convert_sanitized(toolkit.parse_inchi(text), id)
    graph.metadata["inchi"] = text
    return graph


def from_mol_block(block: str, id: str) -> Graph:
    """Convert a molfile, or the connection table of an SDF record."""
    graph = _convert_sanitized(molecule := toolkit.parse_mol_block(block), id)
    graph.query_molfile = block if molecule.HasQuery() else ""
    return graph


def from_rdkit(molecule: Any, id: str) -> Graph:
    """Convert an RDKit molecule. Its name is the field `title`, and its properties keep their types."""
    graph = _convert_sanitized(toolkit.copy_molecule(molecule), id)
    title = molecule.GetProp("_Name").strip() if molecule.HasProp("_Name") else ""
    properties = molecule.GetPropsAsDict(autoConvertStrings=False)
    add_fields(graph, ({"title": title} if title else {}) | properties)
    return graph


def add_fields(graph: Graph, fields: dict[str, Any]) -> None:
    """Add a record's fields to the metadata. A SMILES field that differs becomes `source_smiles`."""
    if not fields:
        return
    structure = graph.metadata
    if "inchi" in structure:
        fields = {name: value for name, value in fields.items() if name.lower() != "inchi"}
    graph.metadata = {
        "source_smiles" if name.lower() == "smiles" else name: value
        for name, value in fields.items()
        if name.lower() != "smiles" or value != structure["smiles"]
    } | structure


def get_molecule_smiles(graph: Graph) -> str | None:
    """Return the SMILES of a graph that was read as a molecule, without parsing it."""
    smiles = graph.metadata.get("smiles")
    return smiles if graph.categorical and isinstance(smiles, str) else None


def get_molecule_facts(graph: Graph) -> MoleculeFacts | None:
    """Return the facts in the order of the graph's nodes, or None unless its SMILES describes the graph.

    The SMILES is parsed only if the graph does not come directly from a reader.
    """
    if (smiles := get_molecule_smiles(graph)) is None:
        return None
    facts: MoleculeFacts | None = graph.molecule
    if facts is not None and facts.smiles == smiles:
        return facts
    try:
        parsed = from_smiles(smiles, graph.id)
        new_indices = _align_nodes(parsed, graph)
    except InvalidInput, ValueError:
        return None
    if new_indices is None:
        return None
    parsed_facts: MoleculeFacts = parsed.molecule
    hydrogens = np.arange(graph.node_count, len(parsed_facts.atoms))
    return parsed_facts.renumber_atoms(np.concatenate([new_indices, hydrogens]))


def to_rdkit(graph: Graph) -> Any | None:
    """Return the RDKit molecule whose atom i is node i, or None unless the graph's SMILES describes it.

    Hydrogen atoms that RDKit keeps, such as deuterium, come last.
    """
    if (smiles := get_molecule_smiles(graph)) is None:
        return None
    try:
        molecule = toolkit.parse_smiles(smiles)
        new_indices = _align_nodes(_build_graph(molecule, smiles, graph.id), graph)
    except InvalidInput, ValueError:
        return None
    if new_indices is None:
        return None
    atoms = np.argsort([atom.GetAtomicNum() == 1 for atom in molecule.GetAtoms()], kind="stable")
    atoms[: graph.node_count] = atoms[np.argsort(new_indices)]
    return toolkit.load_toolkit().chem.RenumberAtoms(molecule, atoms.tolist())


def _align_nodes(parsed: Graph, graph: Graph) -> Array | None:
    """Return the node of `graph` for each node of `parsed`, or None if they are not isomorphic."""
    if (parsed.node_count, len(parsed.edges)) != (graph.node_count, len(graph.edges)):
        return None
    if (
        parsed.node_attributes["label"] == graph.node_attributes.get("label")
        and parsed.edge_attributes["label"] == graph.edge_attributes.get("label")
        and np.array_equal(parsed.edges, graph.edges)
    ):
        return np.arange(graph.node_count)
    from indexer.graph.canonical import canonicalise, serialise_canonical_graph
    from indexer.graph.simplify import simplify_graphs

    batch = canonicalise(simplify_graphs([parsed, graph], Settings(node_label="label", edge_label="label")))
    if serialise_canonical_graph(batch, 0) != serialise_canonical_graph(batch, 1):
        return None
    parsed_order, graph_order = batch.positions.reshape(2, -1)
    new_indices: Array = graph_order[np.argsort(parsed_order)]
    return new_indices


def _convert_sanitized(molecule: Any, id: str) -> Graph:
    return _build_graph(molecule, toolkit.generate_smiles(molecule), id)


def _build_graph(molecule: Any, smiles: str, id: str) -> Graph:
    facts = decode_facts(molecule, smiles) or extract_facts(molecule, smiles)
    atoms, edges, bond_types = facts.atoms, facts.edges, facts.bond_types
    if molecule.GetNumHeavyAtoms() < len(atoms):
        is_hydrogen = np.array([atom.atomic_number == 1 for atom in atoms])
        facts = facts.renumber_atoms(np.argsort(np.argsort(is_hydrogen, kind="stable")))
        is_heavy_bond = ~is_hydrogen[edges].any(axis=1)
        atoms, edges = list(compress(atoms, ~is_hydrogen)), facts.edges[is_heavy_bond]
        bond_types = list(compress(bond_types, is_heavy_bond))
    labels, orders = list(map(format_label, atoms)), list(map(_get_bond_order, bond_types))
    return assemble_graph(id, labels, edges, orders, facts)


def assemble_graph(
    id: str, labels: list[str], edges: Array, orders: list[float], facts: MoleculeFacts
) -> Graph:
    attributes = {"label": labels}, {"label": orders}, {"smiles": facts.smiles}
    return Graph(id, len(labels), edges, None, *attributes, categorical=True, molecule=facts)


@lru_cache(1 << 12)
def format_label(atom: AtomType) -> str:
    """Return an atom's label. R groups and other dummy atoms are all `*`."""
    symbol: str = toolkit.load_toolkit().chem.Atom(atom.atomic_number).GetSymbol()
    charge = {0: "", 1: "+", -1: "-"}.get(atom.charge, f"{atom.charge:+}")
    return (symbol.lower() if atom.is_aromatic else symbol) + charge


@cache
def _get_bond_order(bond_type: int) -> float:
    chem = toolkit.load_toolkit().chem
    bond = chem.MolFromSmiles("CC").GetBondWithIdx(0)
    bond.SetBondType(chem.BondType.values[bond_type])
    return float(bond.GetBondTypeAsDouble())
