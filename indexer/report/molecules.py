"""Structural formulas, laid out and drawn by RDKit."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

from indexer.errors import Unsupported
from indexer.formats.molecules.conversion import to_rdkit
from indexer.graph.graph import Graph
from indexer.kernels import Array

_WIDTH, _MIN_HEIGHT, _MAX_HEIGHT = 340, 90, 260
_PIXELS_PER_ANGSTROM = 18
# Light tints of the colours in style.css.
_HIGHLIGHT_COLOURS = {
    "delete": (1.0, 0.68, 0.68),
    "insert": (0.56, 0.9, 0.66),
    "relabel": (0.82, 0.72, 1.0),
    "match": (1.0, 0.82, 0.42),
}


def lay_out_molecule(graph: Graph) -> tuple[Any, Array] | None:
    """Return a graph's molecule and its atoms' coordinates, or None if it has none or RDKit is missing."""
    try:
        if (molecule := to_rdkit(graph)) is None:
            return None
    except Unsupported:
        return None
    from rdkit.Chem import rdDepictor

    rdDepictor.Compute2DCoords(molecule, useRingTemplates=True)
    rdDepictor.StraightenDepiction(molecule)
    return molecule, molecule.GetConformer().GetPositions()[:, :2]


def draw_molecule(
    molecule: Any, points: Array, changes: Mapping[tuple[int, ...], str], notes: Mapping[int, str]
) -> str:
    """Return an SVG data URI. `changes` is keyed by (atom,) or a bond's two atoms, and `notes` by atom."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.Draw import rdMolDraw2D

    molecule = Chem.Mol(molecule)
    molecule.GetConformer().SetPositions(np.pad(points, ((0, 0), (0, 1))))
    atom_colours, bond_colours = {}, {}
    for atoms, change in changes.items():
        if len(atoms) == 1:
            atom_colours[atoms[0]] = _HIGHLIGHT_COLOURS[change]
        elif bond := molecule.GetBondBetweenAtoms(*atoms):
            bond_colours[bond.GetIdx()] = _HIGHLIGHT_COLOURS[change]
    for atom, note in notes.items():
        molecule.GetAtomWithIdx(atom).SetProp("atomNote", note)
    width, height = np.ptp(points, axis=0) + 2
    pixel_height = np.clip(height * min(_PIXELS_PER_ANGSTROM, _WIDTH / width) + 20, _MIN_HEIGHT, _MAX_HEIGHT)
    drawer = rdMolDraw2D.MolDraw2DSVG(_WIDTH, int(pixel_height))
    options = drawer.drawOptions()
    options.fixedBondLength, options.clearBackground, options.bondLineWidth = _PIXELS_PER_ANGSTROM, False, 1.3
    options.highlightBondWidthMultiplier, options.annotationFontScale = 20, 0.7
    options.useAvalonAtomPalette()  # The default's yellow sulfur is illegible on white.
    with rdBase.BlockLogs():
        drawer.DrawMolecule(molecule, list(atom_colours), list(bond_colours), atom_colours, bond_colours)
    drawer.FinishDrawing()
    return f"data:image/svg+xml;base64,{base64.b64encode(drawer.GetDrawingText().encode()).decode()}"
