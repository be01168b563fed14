"""A collection's log, which a handle's reads and writes share."""

from indexer.errors import NotFound
from indexer.lazy import lazy_property
from indexer.store.collection import check_vacant, create_collection, is_collection
from indexer.store.location import Location
from indexer.store.log import Log
from indexer.writes.options import CollectionOptions
from indexer.writes.retention import DEFAULT_RETENTION_DAYS


class CollectionState:
    """A collection that may not exist yet. If so, the first use of `log` creates it."""

    def __init__(self, location: Location, options: CollectionOptions, *, create: bool) -> None:
        self.location, self._options, self.exists = location, options, is_collection(location)
        self.initial_manifest = options.build_initial_manifest()
        if not self.exists and not create:
            raise NotFound(f"there is no collection at {location}")
        if not self.exists:
            check_vacant(location)

    @lazy_property
    def log(self) -> Log:
        if not self.exists:
            days = self._options.retention_days
            create_collection(
                self.location, self.initial_manifest, DEFAULT_RETENTION_DAYS if days is None else days
            )
            self.exists = True
        log = Log(self.location)
        intact = log.get_latest_intact()  # a damaged collection opens, so that it can be restored
        self._options.check_compatible(intact.manifest.settings, intact.retention_days)
        return log
