import numpy as np

import indexer
from indexer.embedding.distance import compute_frame_distances
from indexer.embedding.embed import Embedding
from indexer.embedding.fitting import fit_frame
from indexer.graph.canonical import canonicalise
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs

SETTINGS = Settings(node_label="element")


def build_batch(graphs, settings=SETTINGS):
    return canonicalise(
        simplify_graphs([indexer.Graph.from_networkx(graph, "g") for graph in graphs], settings)
    )


def fit_embedding(graphs, settings=SETTINGS):
    batch = build_batch(graphs, settings)
    return Embedding(batch, fit_frame(batch, settings), settings)


def embed_like(embedding, graphs):
    return Embedding(build_batch(graphs, embedding.settings), embedding.frame, embedding.settings)


def compute_distance_matrix(queries, stored):
    rows = np.arange(len(stored.signatures))
    return np.array(
        [
            compute_frame_distances(stored.frame, queries, query, stored, rows)
            for query in range(len(queries.signatures))
        ]
    )
