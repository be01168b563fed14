"""`copy_collection`."""

from indexer.cluster.executor import Executor
from indexer.errors import AlreadyExists
from indexer.store.collection import check_vacant, create_collection, is_collection
from indexer.store.location import Location
from indexer.store.manifest import save_manifest
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.result import WriteResult
from indexer.writes.segments import SegmentTarget, write_segments
from indexer.writes.sources import list_stored_rows
from indexer.writes.transaction import WriteTransaction


def copy_snapshot(snapshot: Snapshot, target: Location, executor: Executor) -> WriteResult:
    """Create a collection whose version 0 has the live rows of `snapshot`, and none that was deleted."""
    already_exists = AlreadyExists(f"{target} is already a collection; copy to an empty directory or prefix")
    if is_collection(target):
        raise already_exists
    check_vacant(target)
    target.check_conditional_writes()
    executor.check_access(target)
    with WriteTransaction(Job(target, executor), start_version=0) as transaction:
        job, key = transaction.job, save_manifest(target, snapshot.manifest)
        sources = list_stored_rows(snapshot, snapshot.segments)
        segments = write_segments(job, sources, SegmentTarget.create(key, snapshot.fields), embed=False)
        for directory in job.list_directories():
            target.sync(directory)
        transaction.committed_names = None
        if not create_collection(
            target, snapshot.manifest, snapshot.retention_days, segments, snapshot.fields
        ):
            transaction.committed_names = set()
            raise already_exists
    return WriteResult(0, snapshot.graph_count, snapshot.graph_count)
