"""The collections of a server: a single one, or those directly under a directory or S3 prefix."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from indexer.cluster.executor import Executor
from indexer.errors import AlreadyExists, InvalidInput, NotFound, Unavailable, Unsupported
from indexer.index.local import LocalIndex
from indexer.store.collection import delete_collection, is_collection
from indexer.store.location import Location
from indexer.writes.options import CollectionOptions
from indexer.writes.state import CollectionState

DEFAULT_NAME = "default"
_NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")


class OpenCollection:
    def __init__(self, name: str, state: CollectionState, executor: Executor, staleness: float) -> None:
        self.name, self._state = name, state
        self.latest = LocalIndex(state, executor, staleness=staleness)
        self._open_cached_version = lru_cache(maxsize=8)(self.latest.open_version)

    def check_options(self, options: CollectionOptions) -> None:
        info = self.latest.info()
        options.check_compatible(info.settings, info.retention_days)

    def open_version(self, version: int) -> LocalIndex:
        """Return a view of `version`, or raise `NotFound` if it has expired, even if the view is cached."""
        if version < self._state.log.get_latest_intact().oldest_version:
            return self.latest.open_version(version)
        return self._open_cached_version(version)


class Catalog:
    def __init__(self, root: Location, executor: Executor, staleness: float) -> None:
        self._root, self._executor, self._staleness = root, executor, staleness
        self._single_name = root.uri.rpartition("/")[2] if is_collection(root) else None
        self._lock = threading.RLock()
        self._open_collections: dict[str, OpenCollection] = {}
        self._writer_counts: Counter[str] = Counter()
        self._dropping_names: set[str] = set()

    def list_names(self) -> list[str]:
        if self._single_name:
            return [self._single_name]
        names = (entry.base_name for entry in self._root.list_directory() if not entry.is_file)
        return sorted(
            name for name in names if self._is_inside_root(name) and is_collection(self._get_location(name))
        )

    def resolve_name(self, name: str) -> str:
        """Return `name` or, if it is empty, the name of the only or the default collection."""
        if name or len(names := self.list_names()) == 1:
            return name or names[0]
        if names and DEFAULT_NAME not in names:
            raise InvalidInput(
                f"a collection name is required: this server has {len(names)}, such as {names[0]!r}"
            )
        return DEFAULT_NAME

    def get_collection(self, name: str) -> OpenCollection:
        if collection := self._open_collections.get(name := self.resolve_name(name)):
            return collection
        with self._lock:
            self._check_exists(name)
            if name not in self._open_collections:
                self._open_collections[name] = self._open_collection(name, CollectionOptions(), create=False)
            return self._open_collections[name]

    def create_collection(self, name: str, options: CollectionOptions, *, exist_ok: bool) -> OpenCollection:
        with self._lock:
            if not exist_ok and self._has_collection(name := self.resolve_name(name)):
                raise AlreadyExists(f"collection {name!r} already exists")
            with self.open_for_writing(name, create=options) as collection:
                collection.check_options(options)
            return self.get_collection(collection.name)

    @contextmanager
    def open_for_writing(
        self, name: str, *, create: CollectionOptions | None = None
    ) -> Iterator[OpenCollection]:
        """Protect a collection from being dropped. With `create`, the first valid write creates it."""
        name = self.resolve_name(name)
        with self._lock:
            if name in self._dropping_names:
                raise Unavailable(f"collection {name!r} is being dropped")
            is_new = create is not None and name not in self._open_collections
            if is_new := is_new and not self._has_collection(name):
                self._check_multiple_collections("create another")
            if create and is_new:
                collection = self._open_collection(name, create, create=True)
            else:
                collection = self.get_collection(name)
            self._writer_counts[name] += 1
        try:
            if create and not is_new:
                collection.check_options(create)
            yield collection
            if is_new:  # A reader may have opened the collection between its creation and this write.
                self.get_collection(name).latest.get_snapshot(refresh=True)
        finally:
            self._release_writer(name)

    @contextmanager
    def reserve_location(self, name: str) -> Iterator[Location]:
        """Yield the location of a new collection named `name`, which cannot be dropped meanwhile."""
        self._check_multiple_collections("create another")
        with self._lock:
            if name in self._dropping_names or self._has_collection(name):
                raise AlreadyExists(f"collection {name!r} already exists")
            self._writer_counts[name] += 1
        try:
            yield self._get_location(name)
        finally:
            self._release_writer(name)

    def drop_collection(self, name: str) -> None:
        self._check_multiple_collections("drop it")
        if not name:
            raise InvalidInput("the name of the collection to drop is required")
        with self._lock:
            self._check_exists(name)
            if self._writer_counts[name]:
                raise Unavailable(f"collection {name!r} has a write in progress, so it was not dropped")
            self._dropping_names.add(name)
            collection = self._open_collections.pop(name, None)
        try:
            if collection:
                collection.latest.close()
            delete_collection(self._get_location(name))
        finally:
            self._dropping_names.remove(name)

    def _release_writer(self, name: str) -> None:
        with self._lock:
            self._writer_counts -= Counter([name])

    def _open_collection(self, name: str, options: CollectionOptions, *, create: bool) -> OpenCollection:
        state = CollectionState(self._get_location(name), options, create=create)
        return OpenCollection(name, state, self._executor, self._staleness)

    def _check_exists(self, name: str) -> None:
        if name in self._dropping_names or not self._has_collection(name):
            raise NotFound(f"there is no collection {name!r} on this server")

    def _check_multiple_collections(self, action: str) -> None:
        if self._single_name:
            raise Unsupported(
                f"this server serves the single collection {self._single_name!r}, and cannot {action}"
            )

    def _has_collection(self, name: str) -> bool:
        if self._single_name:
            return name == self._single_name
        if not _NAME_PATTERN.fullmatch(name):
            raise InvalidInput(
                f"invalid collection name {name[:140]!r}: use up to 128 letters, digits, dots, "
                "hyphens and underscores, and start with a letter or digit"
            )
        if not self._is_inside_root(name):
            raise InvalidInput(f"{name!r} is a symbolic link, which the server does not follow")
        return is_collection(self._get_location(name))

    def _is_inside_root(self, name: str) -> bool:
        return bool(_NAME_PATTERN.fullmatch(name)) and not (
            self._root.is_local and Path(self._root.uri, name).is_symlink()
        )

    def _get_location(self, name: str) -> Location:
        return self._root if self._single_name else Location(f"{self._root}/{name}")
