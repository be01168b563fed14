"""A client's source of graphs as a stream of records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from indexer.errors import InvalidInput
from indexer.formats.source import Record, Reject, Source, build_reject, records_to_parts
from indexer.graph.graph import Graph
from indexer.service.codec.graphs import (
    check_node_count,
    decode_graph,
    encode_graph,
    encode_query_graph,
    get_message_cost,
)
from indexer.service.codec.messages import escape_surrogates, split_into_chunks
from indexer.v1 import indexer_pb2 as pb


def encode_source(source: Source, *, for_storage: bool) -> Iterator[list[pb.Record]]:
    """Yield the records of each request. Rejects are sent too, so that the server reports them in order."""
    records = chain.from_iterable(part.read() for part in source.parts())
    return split_into_chunks((_encode_record(record, for_storage) for record in records), get_message_cost)


def decode_source(chunks: Iterable[Sequence[pb.Record]], *, is_upsert: bool = False) -> Source:
    """Invert `encode_source`. The result can be read once."""
    return Source(lambda: records_to_parts(_decode_records(chunks, is_upsert)))


def _encode_record(record: Record, for_storage: bool) -> pb.Record:
    if isinstance(record, Graph):
        try:
            return pb.Record(graph=encode_graph(record) if for_storage else encode_query_graph(record))
        except InvalidInput as error:
            record = Reject(record.origin or str(record.id), str(error))
    origin, reason = escape_surrogates(record.origin), escape_surrogates(record.reason)
    return pb.Record(reject=pb.Reject(origin=origin, reason=reason))


def _decode_records(chunks: Iterable[Sequence[pb.Record]], is_upsert: bool) -> Iterator[Record]:
    position = 0
    for chunk in chunks:
        check_node_count(record.graph for record in chunk)
        for record in chunk:
            position += 1
            yield _decode_record(record, position, is_upsert)


def _decode_record(record: pb.Record, position: int, is_upsert: bool) -> Record:
    if record.HasField("reject"):
        return Reject(record.reject.origin, record.reject.reason)
    if not record.HasField("graph"):
        return Reject(f"record {position}", "the field graph is not set")
    default_id = f"graph/{position}"
    try:
        graph = decode_graph(record.graph, default_id)
        # The Python client of 0.1.0 has no field `empty`, but sends the node attributes of every graph.
        is_deliberate = record.graph.empty or record.graph.packed.node_attributes
        if is_upsert and not graph.node_count and not is_deliberate:
            raise InvalidInput(
                "the upsert has no nodes, and would erase the stored graph; use UpdateMetadata "
                "(update_metadata) to change only metadata, or set empty to store an empty graph"
            )
        return graph
    except InvalidInput as error:
        return build_reject(f"graph {record.graph.id or default_id!r}", error)
