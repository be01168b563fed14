"""Replacing a segment's outdated copy of its metadata, which costs much less than rewriting the segment."""

from dataclasses import replace

from indexer.shard.structures import PUBLIC_STRUCTURE_NAME
from indexer.store.fields import Fields
from indexer.store.files import StoredFile
from indexer.store.jobs import compute_digest
from indexer.store.maintenance import is_public_copy_outdated
from indexer.store.segment import Segment
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.segments import write_public_copy


class RefreshMetadataOperation(Operation):
    name = "compact"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._fields: Fields | None = None
        self._copies: dict[str, tuple[Segment, StoredFile]] = {}

    def build_change(self, base: Snapshot) -> Change:
        if self._fields is None or not self._fields.items() <= base.fields.items():
            outdated = filter(is_public_copy_outdated, base.segments)
            self._copies = {s.name: (s, write_public_copy(self._job, base, s)) for s in outdated}
            self._fields = base.fields
        segments = tuple(
            _attach_public_copy(segment, *self._copies[segment.name])
            if segment.name in self._copies
            else segment
            for segment in base.segments
        )
        return Change(base if segments == base.segments else replace(base, segments=segments))


def _attach_public_copy(segment: Segment, source: Segment, file: StoredFile) -> Segment:
    """`file` was built from `source`, so it is outdated for the stripes that have changed since."""
    pairs = enumerate(zip(source.stripes, segment.stripes, strict=True))
    stripes = {i: new._replace(is_updated=new.file != old.file) for i, (old, new) in pairs}
    is_stale = any(stripe.is_updated or stripe.deleted_bits for stripe in stripes.values())
    return replace(
        segment.replace_stripes(stripes, (segment.stale_since or source.stale_since) if is_stale else None),
        name=compute_digest(file)[:16],
        structure_files={**segment.structure_files, PUBLIC_STRUCTURE_NAME: file},
    )
