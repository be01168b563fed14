"""`compact`: merging small segments, and rewriting those that hold deleted rows."""

from indexer.store.maintenance import plan_compaction
from indexer.store.segment import Segment
from indexer.store.snapshot import Snapshot
from indexer.store.verification import find_file_problem
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.rewrite import SegmentRewriter
from indexer.writes.segments import list_persisted_structures


class CompactOperation(Operation):
    """A `thorough` one also rebuilds the search structures that are missing or damaged."""

    name = "compact"

    def __init__(self, job: Job, *, thorough: bool) -> None:
        self._job, self._rewriter, self._thorough = job, SegmentRewriter(job), thorough
        self._needs_rebuild: dict[str, bool] = {}

    def build_change(self, base: Snapshot) -> Change:
        def plan_rewrites(segments: list[Segment]) -> list[list[Segment]]:
            groups = plan_compaction(segments, base.retention_days, thorough=self._thorough)
            unplanned = set(segments).difference(*groups) if self._thorough else ()
            return groups + [[segment] for segment in unplanned if self._has_faulty_structure(segment)]

        return Change(self._rewriter.rewrite(base, base.manifest_key, plan_rewrites))

    def _has_faulty_structure(self, segment: Segment) -> bool:
        if segment.name not in self._needs_rebuild:
            tasks = ((self._job.location, file) for file in segment.structure_files.values())
            is_complete = segment.structure_files.keys() == set(list_persisted_structures(segment.blocks))
            self._needs_rebuild[segment.name] = not is_complete or any(
                list(self._job.executor.map(find_file_problem, tasks))
            )
        return self._needs_rebuild[segment.name]
