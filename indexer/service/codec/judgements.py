"""Relevance judgements."""

from collections.abc import Iterable, Iterator

from indexer.query.relevance import Judgements
from indexer.service.codec.messages import split_into_chunks
from indexer.service.codec.values import encode_ids
from indexer.v1 import indexer_pb2 as pb


def encode_judgement_chunks(judgements: Judgements | None) -> Iterator[list[pb.Judgement]]:
    """Yield the judgements of each message. A query with very many relevant ids is repeated."""
    return split_into_chunks(
        pb.Judgement(query=query, relevant=chunk)
        for query, ids in (judgements or {}).items()
        for chunk in list(split_into_chunks(encode_ids(ids), len)) or [[]]
    )


def decode_judgements(messages: Iterable[pb.Judgement]) -> Judgements | None:
    judgements: dict[str, list[str]] = {}
    for message in messages:
        judgements.setdefault(message.query, []).extend(message.relevant)
    return judgements or None
