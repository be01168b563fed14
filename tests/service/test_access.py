import json
import logging
import ssl
import subprocess
import sys

import networkx as nx
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

import indexer
from indexer.errors import Denied, InvalidInput, Unavailable
from indexer.service import connection
from indexer.service.config import ServerConfig
from indexer.service.telemetry import JsonFormatter
from indexer.v1 import indexer_pb2 as pb
from tests.service.helpers import GRAPHS, capture_rpc_error, get_metric, scrape_metrics

TOKENS = {"token": "writer-secret", "read_token": "reader-secret"}
WRITE_METHODS = {
    "CreateCollection",
    "DropCollection",
    "Add",
    "Ingest",
    "Delete",
    "Restore",
    "Refit",
    "TrainMetric",
    "Compact",
    "UpdateMetadata",
    "CopyCollection",
    "SetRetention",
    "Migrate",
}


@pytest.fixture
def tls_options(tmp_path):
    cert, key = str(tmp_path / "cert.pem"), str(tmp_path / "key.pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    return {"tls_cert": cert, "tls_key": key}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_non_loopback_host_requires_token_and_tls(host):
    with pytest.raises(InvalidInput, match="requires a token"):
        ServerConfig(host=host, behind_proxy=True)
    with pytest.raises(InvalidInput, match="requires TLS"):
        ServerConfig(host=host, **TOKENS)
    assert "secret" not in repr(ServerConfig(host=host, behind_proxy=True, **TOKENS))


@pytest.mark.parametrize(
    "options",
    [{"token": ""}, {"token": "a b"}, {"token": "a", "read_token": "a"}, {"tls_cert": "a"}, {"max_reads": 0}],
)
def test_invalid_config_is_rejected(options):
    with pytest.raises(InvalidInput):
        ServerConfig(**options)


def test_every_call_requires_a_token_and_writes_require_the_read_write_token(start_server):
    server = start_server(**TOKENS)
    for method in pb.DESCRIPTOR.services_by_name["IndexerService"].methods:
        call = server.channel.unary_stream(f"/indexer.v1.IndexerService/{method.name}")

        def get_status_code(header, call=call):
            # The request is malformed, so an authorised call fails with INVALID_ARGUMENT.
            return capture_rpc_error(
                call, b"\xff", metadata=[("authorization", header)] if header else []
            ).code()

        for header in ("", "Bearer ", "Bearer writer-secre", "writer-secret", "Basic writer-secret"):
            assert get_status_code(header) is StatusCode.UNAUTHENTICATED
        assert get_status_code("Bearer writer-secret") is StatusCode.INVALID_ARGUMENT
        expected = (
            StatusCode.PERMISSION_DENIED if method.name in WRITE_METHODS else StatusCode.INVALID_ARGUMENT
        )
        assert get_status_code("Bearer reader-secret") is expected


def test_reflection_requires_a_token_and_health_does_not(start_server):
    channel = start_server(**TOKENS).channel
    assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status
    reflection_call = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
    requests = [reflection_pb2.ServerReflectionRequest(list_services="")]
    assert capture_rpc_error(reflection_call, iter(requests)).code() is StatusCode.UNAUTHENTICATED
    [response] = reflection_call(iter(requests), metadata=[("authorization", "Bearer reader-secret")])
    assert "indexer.v1.IndexerService" in [
        service.name for service in response.list_services_response.service
    ]


def test_no_token_reaches_the_log_or_the_metrics(start_server, caplog, monkeypatch):
    server = start_server(metrics_port=0, log_level="debug", **TOKENS)
    with pytest.raises(Denied, match="invalid"):
        indexer.connect(server.target, token="wrong-secret")
    monkeypatch.setenv("INDEXER_TOKEN", "reader-secret")
    with indexer.connect(server.target, create=True) as index, pytest.raises(Denied, match="read-only"):
        index.add({"a": nx.path_graph(3)})
    with indexer.connect(server.target, token="writer-secret") as index:
        index.delete(["g0001"])
    assert (scrape_metrics(server)[0], scrape_metrics(server, "wrong-secret")[0]) == (401, 401)
    status, metrics = scrape_metrics(server, "reader-secret")
    assert status == 200
    assert 'indexer_calls_total{code="PERMISSION_DENIED",method="Ingest"} 1' in metrics
    assert "secret" not in metrics + caplog.text
    lines = [json.loads(record.getMessage()) for record in caplog.records if record.name == "indexer.service"]
    assert any(
        line.items() >= {"method": "Delete", "collection": "main", "code": "OK"}.items() for line in lines
    )


def test_client_cannot_create_time_series(start_server):
    server = start_server(metrics_port=0)
    for number in range(3):
        capture_rpc_error(server.stub.Info, pb.InfoRequest(collection=f"unknown{number}"))
        capture_rpc_error(server.channel.unary_unary(f"/indexer.v1.IndexerService/unknown{number}"), b"")
    assert get_metric(server, "indexer_calls_total", method="Info", code="NOT_FOUND") == 3
    assert "unknown" not in scrape_metrics(server)[1]


def test_tls_is_verified_against_a_private_authority(start_server, tls_options, monkeypatch):
    server = start_server(metrics_port=0, **tls_options, **TOKENS)
    monkeypatch.setattr(connection.time, "sleep", lambda _: None)
    with pytest.raises(Unavailable):
        indexer.connect(f"grpcs://{server.address}", token="reader-secret")
    monkeypatch.setenv("INDEXER_TLS_CA", tls_options["tls_cert"])
    with indexer.connect(f"grpcs://{server.address}", token="reader-secret") as index:
        assert len(index) == len(GRAPHS)
    assert (
        scrape_metrics(server, "reader-secret", ssl.create_default_context(cafile=tls_options["tls_cert"]))[0]
        == 200
    )
    with pytest.raises(InvalidInput, match="not a certificate"):
        start_server(tls_cert=tls_options["tls_key"], tls_key=tls_options["tls_key"])


def test_unencrypted_token_requires_loopback_or_opt_in(start_server, monkeypatch):
    server = start_server(**TOKENS)
    monkeypatch.setattr(connection, "is_loopback", lambda _: False)  # Avoids the need for a second host.
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    with pytest.raises(Denied, match="unencrypted"):
        indexer.connect(server.target, token="reader-secret")
    monkeypatch.setenv("INDEXER_CLEARTEXT", "1")
    with indexer.connect(server.target, token="reader-secret") as index:
        assert len(index) == len(GRAPHS)


def test_failure_logged_by_another_module_is_one_json_line():
    try:
        raise OSError("disk \udcff full")
    except OSError:
        record = logging.makeLogRecord(
            {
                "name": "indexer.write",
                "levelno": logging.ERROR,
                "msg": "merge failed",
                "exc_info": sys.exc_info(),
            }
        )
    [line] = JsonFormatter().format(record).splitlines()
    event = json.loads(line)
    assert (event["level"], event["logger"]) == ("error", "indexer.write")
    assert event["message"].startswith("merge failed") and "OSError: disk" in event["message"]
