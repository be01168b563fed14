"""`set_retention`."""

from dataclasses import replace

from indexer.errors import InvalidInput
from indexer.store.snapshot import Snapshot
from indexer.writes.operation import Change, Operation

DEFAULT_RETENTION_DAYS = 7
MAX_RETENTION_DAYS = 36_500


class SetRetentionOperation(Operation):
    name = "set retention"

    def __init__(self, days: int) -> None:
        check_retention_days(days)
        self._days = int(days)

    def build_change(self, base: Snapshot) -> Change:
        return Change(base if base.retention_days == self._days else replace(base, retention_days=self._days))


def check_retention_days(days: int) -> None:
    if days not in range(MAX_RETENTION_DAYS + 1):
        raise InvalidInput(
            f"retention_days must be an integer from 0 to {MAX_RETENTION_DAYS:,}, not {days!r}"
        )
