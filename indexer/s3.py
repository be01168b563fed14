"""S3 clients, configured from the AWS_* environment variables."""

import os
from functools import lru_cache
from typing import Any

import pyarrow.fs as fs

from indexer.errors import InvalidInput

_CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
_METADATA_DISABLED_VARIABLE = "AWS_EC2_METADATA_DISABLED"


def get_s3_filesystem() -> fs.FileSystem:
    return _create_filesystem(*_read_endpoint_and_region(), os.environ.get("AWS_ACCESS_KEY_ID"))


def _get_object_store_options() -> dict[str, str]:
    """Return the configuration of obstore's client."""
    endpoint, region = _read_endpoint_and_region()
    if not endpoint:
        return {"AWS_REGION": region}
    allow_http = str(endpoint.startswith("http://")).lower()
    return {"AWS_REGION": region, "AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": allow_http}


def put_if_absent(path: str, content: bytes) -> None:
    """Create `bucket/key` with `If-None-Match`, which Arrow cannot send, or raise `FileExistsError`."""
    from obstore import exceptions

    bucket, _, key = path.partition("/")
    store = _create_object_store(bucket, os.environ.get("AWS_ACCESS_KEY_ID"), **_get_object_store_options())
    try:
        store.put(key, content, mode="create")
    except exceptions.AlreadyExistsError as error:
        raise FileExistsError(path) from error
    except exceptions.BaseError as error:
        raise OSError(str(error).partition("\n")[0]) from error


def _read_endpoint_and_region() -> tuple[str | None, str]:
    """Without explicit values, the clients would query the cloud's instance metadata address."""
    get = os.environ.get
    if get(_METADATA_DISABLED_VARIABLE, "").lower() != "false":
        if not any(map(get, _CREDENTIAL_VARIABLES)):
            raise InvalidInput(
                "s3:// needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                f"{_METADATA_DISABLED_VARIABLE}=false to use the machine's own role"
            )
        os.environ.setdefault(_METADATA_DISABLED_VARIABLE, "true")
    endpoint = get("AWS_ENDPOINT_URL_S3") or get("AWS_ENDPOINT_URL")
    return endpoint, get("AWS_REGION") or get("AWS_DEFAULT_REGION") or "us-east-1"


@lru_cache
def _create_filesystem(endpoint: str | None, region: str, _access_key: str | None) -> fs.FileSystem:
    # With a delayed open, writing a small file takes one request instead of three.
    return fs.S3FileSystem(endpoint_override=endpoint, region=region, allow_delayed_open=True)


@lru_cache
def _create_object_store(bucket: str, _access_key: str | None, **options: str) -> Any:
    from obstore.store import S3Store

    client_options: Any = {"allow_http": options.pop("AWS_ALLOW_HTTP", "false")}
    config: Any = options
    return S3Store(bucket, config=config, client_options=client_options)
