"""Admission control: one bounded queue per kind of work, so that no kind can starve another."""

import threading
from collections import deque
from typing import NamedTuple

from indexer.errors import Cancelled
from indexer.progress import raise_if_cancelled
from indexer.service.config import ServerConfig
from indexer.service.status import Overloaded

POLL_SECONDS = 0.05


class AdmissionQueue:
    """Admits up to `capacity` calls, and grants its execution slots in order of arrival."""

    def __init__(self, name: str, slot_count: int, max_queued: int) -> None:
        self.name, self.capacity = name, slot_count + max_queued
        self.admitted_count = self.running_count = 0
        self._slot_count, self._lock = slot_count, threading.Lock()
        self._waiters: deque[threading.Event] = deque()

    @property
    def is_full(self) -> bool:
        return self.admitted_count == self.capacity

    @property
    def has_waiters(self) -> bool:
        return bool(self._waiters)

    def admit_call(self) -> None:
        with self._lock:
            if self.is_full:
                raise Overloaded(f"the server is overloaded: its {self.name} queue is full; retry later")
            self.admitted_count += 1

    def remove_call(self) -> None:
        with self._lock:
            self.admitted_count -= 1

    def acquire_slot(self) -> None:
        with self._lock:
            if self.running_count < self._slot_count:
                self.running_count += 1
                return
            self._waiters.append(granted := threading.Event())
        try:
            while not granted.wait(POLL_SECONDS):
                raise_if_cancelled()
            raise_if_cancelled()
        except Cancelled:
            with self._lock:
                if not granted.is_set():
                    self._waiters.remove(granted)
                    raise
            self.release_slot()
            raise

    def release_slot(self) -> None:
        with self._lock:
            if self._waiters:
                self._waiters.popleft().set()
            else:
                self.running_count -= 1


class AdmissionQueues(NamedTuple):
    read: AdmissionQueue
    write: AdmissionQueue
    heavy: AdmissionQueue
    sql: AdmissionQueue

    @classmethod
    def from_config(cls, config: ServerConfig) -> AdmissionQueues:
        return cls(
            AdmissionQueue("read", config.max_reads, config.max_queued),
            AdmissionQueue("write", config.max_writes, config.max_queued),
            AdmissionQueue("heavy", config.max_heavy, config.max_queued),
            AdmissionQueue("sql", config.max_sql, config.max_queued),
        )
