"""What the SMILES and SDF writers share."""

from indexer.errors import InvalidInput
from indexer.formats.molecules.conversion import get_molecule_smiles
from indexer.graph import values
from indexer.graph.graph import Graph


def get_required_smiles(graph: Graph) -> str:
    if (smiles := get_molecule_smiles(graph)) is None:
        raise InvalidInput("only molecules can be written as SMILES or SDF; use graphml, jsonl or parquet")
    return smiles


def format_fields(graph: Graph) -> dict[str, str]:
    """Return the metadata other than `smiles` as text, with containers as JSON."""
    return {
        str(name): values.dumps(value).decode() if isinstance(value, list | tuple | dict) else str(value)
        for name, value in graph.metadata.items()
        if name != "smiles" and value is not None
    }
