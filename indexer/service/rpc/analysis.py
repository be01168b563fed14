"""Cluster, Split and SelectDiverse."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from indexer.query.analysis.plans import AnalysisPlan, ClusterPlan, DiversityPlan, SplitPlan
from indexer.query.analysis.tables import (
    CLUSTER_SCHEMA,
    PICK_SCHEMA,
    SPLIT_SCHEMA,
    build_result_table,
    get_threshold,
)
from indexer.service.call import ServerCall
from indexer.service.codec.messages import get_present_fields, split_into_chunks
from indexer.service.codec.queries import decode_search_keywords, encode_search_options
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb

_ROWS_PER_CONVERSION = 16_384


def request_analysis(remote: RemoteCollection, plan: AnalysisPlan) -> pa.Table:
    fields = {**remote.get_read_fields(), "options": encode_search_options(plan.options)}
    request: Any
    match plan:
        case ClusterPlan():
            method_name, schema, request = "Cluster", CLUSTER_SCHEMA, pb.ClusterRequest(**fields)
        case SplitPlan():
            method_name, schema = "Split", SPLIT_SCHEMA
            request = pb.SplitRequest(**fields, test_fraction=plan.test_fraction, seed=plan.seed)
        case DiversityPlan():
            method_name, schema = "SelectDiverse", PICK_SCHEMA
            request = pb.SelectDiverseRequest(**fields, count=plan.count, seed=plan.seed)
            if not plan.has_method:
                request.options.ClearField("method")
    columns: dict[str, list[Any]] = {name: [] for name in schema.names}
    max_distance = None
    for response in remote.call_streaming(method_name, request):
        max_distance = get_present_fields(response, "max_distance").get("max_distance", max_distance)
        for row in map(get_present_fields, response.rows):
            for name, column in columns.items():
                column.append(row.get(name))
    return build_result_table(list(columns.values()), schema, max_distance)


@register_handler("Cluster", is_write=False)
def handle_cluster(request: pb.ClusterRequest, call: ServerCall) -> Iterator[pb.ClusterResponse]:
    analyse = call.open_index(request).cluster_graphs
    return _stream_table(request, call, analyse, {}, pb.ClusterResponse, pb.ClusterMember)


@register_handler("Split", is_write=False)
def handle_split(request: pb.SplitRequest, call: ServerCall) -> Iterator[pb.SplitResponse]:
    analyse = call.open_index(request).split_graphs
    arguments = get_present_fields(request, "test_fraction", "seed")
    return _stream_table(request, call, analyse, arguments, pb.SplitResponse, pb.SplitMember)


@register_handler("SelectDiverse", is_write=False)
def handle_select_diverse(
    request: pb.SelectDiverseRequest, call: ServerCall
) -> Iterator[pb.SelectDiverseResponse]:
    analyse = call.open_index(request).select_diverse
    arguments = {"count": request.count, "seed": request.seed}
    return _stream_table(request, call, analyse, arguments, pb.SelectDiverseResponse, pb.Pick)


def _stream_table[Response](
    request: Any,
    call: ServerCall,
    analyse: Callable[..., pa.Table],
    arguments: dict[str, Any],
    response_type: Callable[..., Response],
    row_type: Callable[..., Any],
) -> Iterator[Response]:
    keywords = arguments | decode_search_keywords(request.options)
    table = yield from call.run_with_progress(call.queues.heavy, lambda: analyse(**keywords), response_type)
    if (max_distance := get_threshold(table)) is not None:
        yield response_type(max_distance=max_distance)
    rows = (row_type(**row) for batch in table.to_batches(_ROWS_PER_CONVERSION) for row in batch.to_pylist())
    for chunk in split_into_chunks(rows):
        yield response_type(rows=chunk)
