"""Server configuration. The command line imports this module at start-up, so it has no heavy imports."""

import ipaddress
import re
from dataclasses import dataclass, field

from indexer.errors import InvalidInput

DEFAULT_PORT = 50051
LOG_LEVELS = ("debug", "info", "warning", "error")

_VALID_RANGES = {
    "port": (0, 65_535),
    "metrics_port": (0, 65_535),
    "staleness": (0, 86_400),
    "grace_seconds": (0, 86_400),
    "idle_seconds": (0.1, 86_400),
    "max_message_mb": (1, 1_024),
    "max_reads": (1, 1_024),
    "max_writes": (1, 1_024),
    "max_heavy": (1, 1_024),
    "max_sql": (1, 1_024),
    "max_queued": (0, 4_096),
    "sql_seconds": (0.1, 86_400),
    "sql_memory_mb": (64, 1 << 24),
    "sql_rows": (1, 1 << 40),
}


@dataclass(frozen=True, slots=True)
class ServerConfig:
    host: str = "127.0.0.1"
    """A host other than loopback requires a token, and TLS or `behind_proxy`."""
    port: int = DEFAULT_PORT
    """0 selects a free port."""
    ray: str | None = None
    """`local`, or the address of a Ray cluster. By default, shards are threads."""
    shards: int | None = None
    replicas: int = 1
    token: str | None = field(default=None, repr=False)
    """The read-write token."""
    read_token: str | None = field(default=None, repr=False)
    """The read-only token."""
    tls_cert: str | None = None
    """A PEM file with the certificate chain."""
    tls_key: str | None = None
    """A PEM file with the private key."""
    behind_proxy: bool = False
    """A proxy in front of the server provides TLS."""
    metrics_port: int | None = None
    """The port for Prometheus, with the same host, tokens and TLS as gRPC."""
    log_level: str = "info"
    staleness: float = 1.0
    """The maximum delay, in seconds, before other writers' commits are visible."""
    grace_seconds: float = 20.0
    """How long shutdown waits for running calls before it cancels them."""
    idle_seconds: float = 120.0
    """How long a call waits for its client's next request before it is cancelled."""
    max_message_mb: int = 64
    """The largest request message, and so the largest graph, in MiB."""
    max_reads: int = 4
    """Maximum concurrent searches and other light calls."""
    max_writes: int = 32
    """Maximum concurrent writes, and so the most that can share a commit."""
    max_heavy: int = 2
    """Maximum concurrent evaluations, exhaustive scans and large batches."""
    max_sql: int = 2
    """Maximum concurrent SQL queries, each in its own process."""
    max_queued: int = 64
    """Maximum waiting calls of each of those four kinds. Further calls are rejected."""
    sql_seconds: float = 60.0
    """The timeout of a SQL query."""
    sql_memory_mb: int = 2_048
    """The memory limit of a SQL query, in MiB."""
    sql_rows: int = 10_000_000
    """The maximum row count of a SQL result."""

    def __post_init__(self) -> None:
        for name, (minimum, maximum) in _VALID_RANGES.items():
            if (value := getattr(self, name)) is not None and not minimum <= value <= maximum:
                raise InvalidInput(f"{name} must be from {minimum:,} to {maximum:,}, got {value}")
        if self.log_level not in LOG_LEVELS:
            raise InvalidInput(f"log_level must be one of {', '.join(LOG_LEVELS)}, got {self.log_level!r}")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise InvalidInput("TLS requires both tls_cert and tls_key")
        tokens = [validate_token(token) for token in (self.token, self.read_token) if token is not None]
        if len(set(tokens)) < len(tokens):
            raise InvalidInput("token and read_token must differ")
        if not is_loopback(self.host) and not tokens:
            raise InvalidInput(
                f"serving on {self.host!r} requires a token: set INDEXER_TOKEN or INDEXER_READ_TOKEN"
            )
        if not is_loopback(self.host) and not (self.tls_cert or self.behind_proxy):
            raise InvalidInput(
                f"serving on {self.host!r} requires TLS: set tls_cert and tls_key, or behind_proxy if a "
                "proxy provides it"
            )


def validate_token(token: str) -> str:
    """Reject a token that is not a valid header value. The error message does not include it."""
    if not re.fullmatch(r"[!-~]{1,1024}", token):
        raise InvalidInput(
            "a token must be 1 to 1,024 printable ASCII characters, without spaces or newlines"
        )
    return token


def is_loopback(host: str) -> bool:
    """The only host name accepted is `localhost`, as name resolution can change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
