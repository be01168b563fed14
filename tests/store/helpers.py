"""Inspecting a collection's files, and staging races between handles."""

import time
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

import indexer

DAY_SECONDS = 86_400


def list_files(directory, pattern="*"):
    return {path for path in directory.rglob(pattern) if path.is_file()}


def get_entry_path(directory, version):
    return directory / "_delta_log" / f"{version:020}.json"


def list_ids(index, where=None):
    return [entry.id for entry in index.page(where=where, page_size=10_000).entries]


def read_with_delta(directory, *columns):
    """Return the rows that another tool sees, by both of the manual's recipes."""
    table, columns = DeltaTable(directory), ["id", *columns]
    rows = table.to_pyarrow_table(columns=columns, engine="datafusion").to_pylist()
    rows.sort(key=lambda row: row["id"])
    assert table.to_pyarrow_dataset().to_table(columns=columns).sort_by("id").to_pylist() == rows
    return rows


def find_files_containing(directory, text):
    """Search each file's bytes and, as they are compressed, the contents of its tables."""

    def contains_text(path):
        content = path.read_bytes()
        try:
            if ".parquet" in path.name:
                return text in str(pq.ParquetFile(path).read().to_pydict())
            if path.suffix == ".arrow":
                return text in str(pa.ipc.open_file(content[8:]).read_all().to_pydict())
        except pa.ArrowInvalid:  # a killed writer left it incomplete
            pass
        return text.encode() in content

    return sorted(path.name for path in list_files(directory) if contains_text(path))


class Clock:
    """Moves `time.time` ahead."""

    def __init__(self, monkeypatch):
        self._offset, get_real_time = 0, time.time
        monkeypatch.setattr(time, "time", lambda: get_real_time() + self._offset)

    def advance(self, days):
        self._offset += days * DAY_SECONDS


@contextmanager
def run_after_stage(stage, action):
    """Run `action` once, when the first task of a write's stage ends. Yield the stages that start."""
    pending, started = [action], []

    def handle_progress(progress):
        if progress.done == 0:
            started.append(progress.stage)
        elif progress.stage == stage and pending:
            with indexer.watch(lambda _: None):
                pending.pop()()

    with indexer.watch(handle_progress):
        yield started
    assert not pending
