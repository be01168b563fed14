"""Evaluate."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain

from indexer.errors import InvalidInput
from indexer.evaluation.results import Estimate, Evaluation, EvaluationPlan, QueryScores, Scores
from indexer.graph.graph import Graph
from indexer.query.options import DEFAULT_METHOD
from indexer.service.call import ServerCall
from indexer.service.codec.graphs import (
    check_node_count,
    decode_graph,
    encode_query_graph,
    get_message_cost,
)
from indexer.service.codec.judgements import decode_judgements, encode_judgement_chunks
from indexer.service.codec.messages import (
    decode_dataclass,
    get_present_fields,
    split_into_chunks,
)
from indexer.service.codec.queries import (
    encode_search_options,
)
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb


def request_evaluation(remote: RemoteCollection, plan: EvaluationPlan) -> Evaluation:
    if plan.queries is not None and not plan.queries:
        raise InvalidInput("there is no query to evaluate")  # In a request, an empty list means the default.
    options = pb.SearchOptions()
    for search in plan.searches:  # They differ only in the method and its specific option.
        options.MergeFrom(encode_search_options(search))
    options.ClearField("method")
    methods = [search.method for search in plan.searches]
    header = pb.EvaluateRequest(
        **remote.get_read_fields(),
        methods=methods,
        options=options,
        by=plan.by,
        sample=plan.sample,
        query_where=plan.query_where,
        scan_sample=plan.scan_sample,
    )
    query_chunks = split_into_chunks(map(encode_query_graph, plan.queries or ()), get_message_cost)
    requests = chain(
        [header],
        (pb.EvaluateRequest(queries=chunk) for chunk in query_chunks),
        (pb.EvaluateRequest(judgements=chunk) for chunk in encode_judgement_chunks(plan.judgements)),
    )
    return _decode_evaluation(remote.call_streaming("Evaluate", requests))


@register_handler("Evaluate", is_write=False)
def handle_evaluate(request: pb.EvaluateRequest, call: ServerCall) -> Iterator[pb.EvaluateResponse]:
    evaluation = yield from call.run_with_progress(
        call.queues.heavy, lambda: _run_evaluation(request, call), pb.EvaluateResponse
    )
    yield from _encode_evaluation(evaluation)


def _run_evaluation(request: pb.EvaluateRequest, call: ServerCall) -> Evaluation:
    index = call.open_index(request)
    if request.options.HasField("method"):
        raise InvalidInput("options.method must not be set; list the methods to evaluate in methods")
    queries: list[Graph] = []
    judgements: list[pb.Judgement] = []
    for message in call.receive_upload(request):
        check_node_count(message.queries)
        numbered_queries = enumerate(message.queries, len(queries) + 1)
        queries += [decode_graph(query, f"graph/{position}") for position, query in numbered_queries]
        judgements += message.judgements
    return index.evaluate(
        list(request.methods) or DEFAULT_METHOD,
        queries=queries or None,
        judgements=decode_judgements(judgements),
        **get_present_fields(request, "by", "sample", "query_where", "scan_sample"),
        **get_present_fields(request.options),
    )


def _encode_evaluation(evaluation: Evaluation) -> Iterator[pb.EvaluateResponse]:
    for scores in evaluation.values():
        fields = asdict(scores)
        queries = [
            pb.QueryScores(**query | {"recall": math.nan if query["recall"] is None else query["recall"]})
            for query in fields.pop("queries")
        ]
        yield pb.EvaluateResponse(scores=pb.Scores(**fields))
        yield from (pb.EvaluateResponse(queries=chunk) for chunk in split_into_chunks(queries))


def _decode_evaluation(messages: Iterable[pb.EvaluateResponse]) -> Evaluation:
    evaluation = Evaluation()
    queries: list[QueryScores] = []
    for message in messages:
        if message.HasField("scores"):
            scores, queries = message.scores, []
            estimates = {
                name: decode_dataclass(Estimate, value)
                for name, value in get_present_fields(scores).items()
                if isinstance(value, pb.Estimate)
            }
            evaluation[scores.method] = decode_dataclass(Scores, scores, queries=queries, **estimates)
        queries.extend(
            decode_dataclass(QueryScores, query, recall=None if math.isnan(query.recall) else query.recall)
            for query in message.queries
        )
    return evaluation
