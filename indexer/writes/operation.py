"""What each kind of write implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from indexer.store.log import Log
from indexer.store.snapshot import Snapshot
from indexer.writes.sources import StagedRows


class Change(NamedTuple):
    """The step from one snapshot to the next. If `snapshot` is the base itself, nothing is committed."""

    snapshot: Snapshot
    added: int = 0
    removed: int = 0
    revoked_jobs: Sequence[str] = ()
    deferred_rows: Sequence[StagedRows] = ()
    """Valid new rows that are not in `snapshot` yet. The commit writes those of all its writes together."""


class Operation(ABC):
    """A write as a function of the snapshot that it starts from."""

    name: str
    """What the history calls it."""
    shares_commit: ClassVar[bool] = False
    """Whether concurrent operations of this kind may be committed as one version."""
    writes_full_entry: ClassVar[bool | None] = None
    """Whether its log entry holds the whole state. By default, it does when one is due."""

    @abstractmethod
    def build_change(self, base: Snapshot) -> Change:
        """Validate the write against `base`, write the files that it needs, and return the next snapshot.

        It is called again for each newer base, so expensive work goes through `Job.run_tasks`. The base may
        hold uncommitted changes of other operations, and cannot be sent to shards.
        """

    def is_independent_of(self, deferred_rows: Sequence[StagedRows], base: Snapshot) -> bool:
        """Tell whether `build_change` gives the same result on `base` with or without `deferred_rows`."""
        return False

    def get_base(self, log: Log) -> Snapshot:
        return log.get_latest()
