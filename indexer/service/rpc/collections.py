"""CreateCollection, ListCollections, DropCollection and Info."""

from contextlib import closing
from dataclasses import asdict
from typing import Literal

from indexer.errors import InvalidInput, NotFound
from indexer.graph.settings import Settings
from indexer.index.info import CollectionInfo
from indexer.service.call import ServerCall
from indexer.service.codec.messages import (
    decode_dataclass,
    get_dataclass_fields,
    get_present_fields,
)
from indexer.service.connection import Connection
from indexer.service.remote import RemoteCollection
from indexer.service.rpc import register_handler
from indexer.v1 import indexer_pb2 as pb
from indexer.writes.options import CollectionOptions

_MAX_PAGE_SIZE = 1_000


def open_collection(
    remote: RemoteCollection, options: CollectionOptions, create: bool | Literal["on write"]
) -> None:
    """Check `options` against an existing collection, or create one as `indexer.connect` describes."""
    try:
        response = remote.call_unary(
            "Info", pb.InfoRequest(collection=remote.collection_name, version=remote.version)
        )
    except NotFound:
        if not create or remote.version is not None:
            raise
        remote.pending_settings = pb.Settings(**asdict(options))
        if create is True:
            remote.ensure_created()
    else:
        remote.collection_name, info = response.collection, _decode_info(response)
        options.check_compatible(info.settings, info.retention_days)


@register_handler("CreateCollection", is_write=True)
def handle_create_collection(
    request: pb.CreateCollectionRequest, call: ServerCall
) -> pb.CreateCollectionResponse:
    options = CollectionOptions(**get_present_fields(request.settings))
    with call.hold_slot(call.queues.write):
        collection = call.catalog.create_collection(request.collection, options, exist_ok=request.exist_ok)
    call.collection_name = collection.name
    return pb.CreateCollectionResponse(collection=collection.name)


def list_collections(target: str, token: str | None = None) -> list[str]:
    """Return the sorted names of a server's collections."""
    with closing(Connection(target, token)) as connection:
        pages = [connection.call_unary("ListCollections", pb.ListCollectionsRequest())]
        while page_token := pages[-1].next_page_token:
            pages.append(
                connection.call_unary("ListCollections", pb.ListCollectionsRequest(page_token=page_token))
            )
    return [name for page in pages for name in page.collections]


@register_handler("ListCollections", is_write=False)
def handle_list_collections(
    request: pb.ListCollectionsRequest, call: ServerCall
) -> pb.ListCollectionsResponse:
    if request.page_size < 0:
        raise InvalidInput(f"page_size must not be negative, got {request.page_size}")
    page_size = min(request.page_size or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE)
    with call.hold_slot(call.queues.read):
        names = [name for name in call.catalog.list_names() if name > request.page_token]
    next_page_token = names[page_size - 1] if len(names) > page_size else ""
    return pb.ListCollectionsResponse(collections=names[:page_size], next_page_token=next_page_token)


def drop_collection(target: str, token: str | None = None) -> None:
    """Delete the collection at `grpc://host:port/collection`, with all its versions."""
    with closing(Connection(target, token)) as connection:
        request = pb.DropCollectionRequest(collection=connection.collection_name)
        connection.call_unary("DropCollection", request, idempotent=False)


@register_handler("DropCollection", is_write=True)
def handle_drop_collection(request: pb.DropCollectionRequest, call: ServerCall) -> pb.DropCollectionResponse:
    with call.hold_slot(call.queues.write):
        call.catalog.drop_collection(request.collection)
    call.collection_name = request.collection
    return pb.DropCollectionResponse()


def request_info(remote: RemoteCollection) -> CollectionInfo:
    return _decode_info(remote.call_unary("Info", pb.InfoRequest(**remote.get_read_fields())))


@register_handler("Info", is_write=False)
def handle_info(request: pb.InfoRequest, call: ServerCall) -> pb.InfoResponse:
    with call.hold_slot(call.queues.read):
        info = call.open_index(request).info()
    return pb.InfoResponse(
        collection=call.collection_name,
        settings=pb.Settings(**asdict(info.settings), retention_days=info.retention_days),
        fields=[pb.Field(name=name, type=arrow_type) for name, arrow_type in info.fields.items()],
        **get_dataclass_fields(info, exclude=["settings", "retention_days", "fields"]),
    )


def _decode_info(message: pb.InfoResponse) -> CollectionInfo:
    return decode_dataclass(
        CollectionInfo,
        message,
        settings=decode_dataclass(Settings, message.settings),
        retention_days=message.settings.retention_days,
        fields={field.name: field.type for field in message.fields},
    )
