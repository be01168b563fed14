"""Size limits of a graph and of a part."""

from indexer.errors import LimitExceeded

MAX_NODES = 2_000_000
MAX_EDGES = 20_000_000
MAX_FEATURES = 4_096
MAX_NESTING = 32
MAX_ID_LENGTH = 1_024

# A part is the unit of reading, embedding and storage. Its size counts nodes and edges.
PART_GRAPHS = 2_048
PART_SIZE = 100_000


def check_size(name: str, node_count: int, edge_count: int = 0) -> None:
    """Raise `LimitExceeded` if a graph is too large. Readers call this before they allocate."""
    if node_count > MAX_NODES:
        raise LimitExceeded(f"{name} has {node_count:,} nodes; the limit is {MAX_NODES:,}")
    if edge_count > MAX_EDGES:
        raise LimitExceeded(f"{name} has {edge_count:,} edges; the limit is {MAX_EDGES:,}")
