"""What a method may read of the graphs that it compares."""

from typing import Any, NamedTuple, Protocol, Self

from indexer.embedding.embed import Embedding
from indexer.geometry.coverages import Coverages
from indexer.graph.batch import Batch, Ragged
from indexer.kernels import Array
from indexer.store.manifest import Manifest


class EmbeddedGraphs(Protocol):
    """Graphs with their embedding: computed for queries, and read from a segment for stored graphs."""

    @property
    def batch(self) -> Batch: ...
    @property
    def coverages(self) -> Coverages: ...
    @property
    def vectors(self) -> Ragged: ...
    @property
    def signatures(self) -> Array: ...
    @property
    def spectra(self) -> Ragged: ...


class PackedEmbedding(NamedTuple):
    """An `Embedding` without its frame, small enough to send to every shard."""

    batch: Batch
    attributes: dict[str, Any]

    @classmethod
    def from_embedding(cls, embedding: Embedding, attribute_names: tuple[str, ...]) -> Self:
        """Compute the named attributes now, so that no shard has to."""
        return cls(embedding.batch, {name: getattr(embedding, name) for name in attribute_names})

    def to_embedding(self, manifest: Manifest) -> Embedding:
        assert manifest.frame is not None
        embedding = Embedding(self.batch, manifest.frame, manifest.settings)
        vars(embedding).update(self.attributes)
        return embedding
