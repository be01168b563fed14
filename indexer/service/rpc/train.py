"""TrainMetric."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

from indexer.query.relevance import Judgements
from indexer.service.call import ServerCall
from indexer.service.codec.judgements import decode_judgements, encode_judgement_chunks
from indexer.service.codec.messages import decode_dataclass, get_present_fields
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.training.result import TrainingResult
from indexer.v1 import indexer_pb2 as pb


def request_training(remote: RemoteCollection, by: str, judgements: Judgements | None) -> TrainingResult:
    header = pb.TrainMetricRequest(**remote.get_write_fields(), by=by)
    chunks = (pb.TrainMetricRequest(judgements=chunk) for chunk in encode_judgement_chunks(judgements))
    [response] = remote.call_streaming("TrainMetric", chain([header], chunks), idempotent=False)
    return decode_dataclass(TrainingResult, response.result)


@register_handler("TrainMetric", is_write=True)
def handle_train_metric(request: pb.TrainMetricRequest, call: ServerCall) -> Iterator[pb.TrainMetricResponse]:
    def run_training() -> TrainingResult:
        judgements = decode_judgements(
            item for message in call.receive_upload(request) for item in message.judgements
        )
        with call.open_writable_index(request) as index:
            return index.train_metric(judgements=judgements, **get_present_fields(request, "by"))

    # The heavy queue bounds how many trainings compete with searches for the processors.
    result = yield from call.run_with_progress(call.queues.heavy, run_training, pb.TrainMetricResponse)
    yield pb.TrainMetricResponse(result=pb.TrainingResult(**asdict(result)))
