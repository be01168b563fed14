import http.client
import queue
import time

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from indexer.v1 import indexer_pb2 as pb
from tests.samples import generate_mixed_graphs

GRAPHS = generate_mixed_graphs(40)


def capture_rpc_error(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as error_info:
        if isinstance(response := call(*arguments, **options), grpc.Call):
            list(response)
    return error_info.value


def wait_until(condition):
    """Poll until `condition()` is true. The timeout only prevents a failing test from hanging."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def build_path_message(id="", node_count=3):
    return pb.Graph(id=id, edges=[pb.Edge(source=str(n), target=str(n + 1)) for n in range(node_count - 1)])


def open_stream(method, first_request=None, **options):
    """Start a streaming call. Return it, and a function that sends a request, or None to end the stream."""
    requests = queue.SimpleQueue()
    if first_request is not None:
        requests.put(first_request)
    call = method(iter(requests.get, None), **options)
    call.add_callback(lambda: requests.put(None))
    return call, requests.put


def scrape_metrics(server, token=None, tls=None):
    if tls:
        connection = http.client.HTTPSConnection(server.metrics_address, context=tls)
    else:
        connection = http.client.HTTPConnection(server.metrics_address)
    connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def get_metric(server, name, **labels):
    samples = (
        sample
        for family in text_string_to_metric_families(scrape_metrics(server)[1])
        for sample in family.samples
    )
    return sum(
        sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
    )
