"""`restore`."""

from dataclasses import replace

import numpy as np

from indexer.errors import NotFound
from indexer.store.log import Log
from indexer.store.manifest import FORMAT_VERSION
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.migrate import SnapshotConverter
from indexer.writes.operation import Change, Operation


class RestoreOperation(Operation):
    """Its entry holds the whole state, so it also gets past damaged entries and other tools' commits."""

    name = "restore"
    writes_full_entry = True

    def __init__(self, job: Job, log: Log, version: int) -> None:
        self._earlier, self._converter = log.get_snapshot(version), SnapshotConverter(job)

    def get_base(self, log: Log) -> Snapshot:
        version, intact = log.find_latest_version(), log.get_latest_intact()
        return intact if intact.version >= version else replace(intact, version=version)

    def build_change(self, base: Snapshot) -> Change:
        if self._earlier.version < base.oldest_version:
            raise NotFound(f"version {self._earlier.version} of {base.location} has expired")
        earlier = self._converter.convert(self._earlier)
        for file in earlier.list_files() - base.list_files():
            if file.name.endswith(".parquet"):  # a search structure can be rebuilt
                with base.location.open(file.name):
                    pass
        snapshot = replace(
            base,
            segments=earlier.segments,
            fields=earlier.fields,
            manifest_key=earlier.manifest_key,
            format_version=FORMAT_VERSION,
        )
        kept_count = _count_common_rows(base, earlier)
        return Change(snapshot, earlier.graph_count - kept_count, base.graph_count - kept_count)


def _count_common_rows(a: Snapshot, b: Snapshot) -> int:
    others = {segment.name: segment for segment in b.segments}
    shared = (segment for segment in a.segments if segment.name in others)
    return sum(
        int(np.count_nonzero(segment.live_mask & others[segment.name].live_mask)) for segment in shared
    )
