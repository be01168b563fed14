"""The client's state for one collection, from which the modules of `rpc` build their requests."""

import uuid
from collections.abc import Iterator
from typing import Any

from indexer.errors import NotFound, Unavailable, Unsupported
from indexer.service.connection import Connection
from indexer.v1 import indexer_pb2 as pb


class RemoteCollection(Connection):
    def __init__(self, target: str, token: str | None, version: int | None) -> None:
        super().__init__(target, token)
        self.version = version
        self.pending_settings: pb.Settings | None = None
        """The settings of a collection whose creation is deferred until its first write."""

    def ensure_created(self) -> str:
        """Create the collection if its creation is pending, and return its name."""
        if (settings := self.pending_settings) is not None:
            request = pb.CreateCollectionRequest(
                collection=self.collection_name, settings=settings, exist_ok=True
            )
            self.collection_name = self.call_unary("CreateCollection", request).collection
            self.pending_settings = None
        return self.collection_name

    def pin_version(self) -> RemoteCollection:
        """Return a view that reads the current version, and shares this object's channel."""
        return self if self.version is not None else _PinnedCollection(self)

    def get_read_fields(self) -> dict[str, Any]:
        """Return the fields `collection` and `version` of a read request."""
        return {"collection": self.ensure_created(), "version": self.version}

    def get_write_fields(self) -> dict[str, Any]:
        """Return the field `collection` of a write request."""
        self.check_writable()
        return {"collection": self.ensure_created()}

    def check_writable(self) -> None:
        if self.version is not None:
            raise Unsupported(f"this index is pinned to version {self.version}, and is read-only")


class _PinnedCollection(RemoteCollection):
    """If its version expires before any result is returned, it moves to the latest; later, calls fail."""

    def __init__(self, source: RemoteCollection) -> None:
        source.ensure_created()
        vars(self).update(vars(source))
        self.version, self._has_responded = self._request_version(None), False

    def call_unary(self, method: str, request: Any, *, idempotent: bool = True) -> Any:
        while True:
            try:
                response = super().call_unary(method, request, idempotent=idempotent)
            except NotFound as error:
                self._repin_or_raise(request, error)
            else:
                self._has_responded = True
                return response

    def call_streaming(self, method: str, request: Any, *, idempotent: bool = True) -> Iterator[Any]:
        while True:
            try:
                for response in super().call_streaming(method, request, idempotent=idempotent):
                    self._has_responded = True
                    yield response
                return
            except NotFound as error:
                self._repin_or_raise(request, error)

    def _repin_or_raise(self, request: Any, error: NotFound) -> None:
        latest_version = self._request_version(None)
        is_upload = isinstance(request, Iterator)
        version = self.version if is_upload else getattr(request, "version", self.version)
        try:
            self._request_version(version)
        except NotFound:
            if is_upload or (self._has_responded and version == self.version):
                raise Unavailable(
                    f"version {version} expired while it was being read; repeat the call"
                ) from None
            request.version = self.version = self.version if self._has_responded else latest_version
        else:
            raise error

    def _request_version(self, version: int | None) -> int:
        request = pb.InfoRequest(collection=self.collection_name, version=version)
        return int(super().call_unary("Info", request).version)


def ensure_request_id(request_id: str | None) -> str:
    """Return `request_id` or a new one, which makes the retries of a write idempotent."""
    return request_id or uuid.uuid4().hex
