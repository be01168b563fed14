"""The rows that new blocks are written from: staged input, or the live rows of existing blocks."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from indexer.graph.settings import Settings
from indexer.store.blocks import read_block
from indexer.store.columns import COLUMNS, METADATA, Stage, list_columns
from indexer.store.fields import Fields, cast_fields
from indexer.store.files import read_parquet
from indexer.store.location import Location
from indexer.store.manifest import load_manifest
from indexer.store.segment import Block, Segment
from indexer.store.snapshot import Snapshot
from indexer.writes.staging import StagedPart


class StagedRows(NamedTuple):
    part: StagedPart
    skipped_rows: tuple[int, ...] = ()

    @property
    def row_count(self) -> int:
        return self.part.row_count - len(self.skipped_rows)

    def read_columns(self, names: list[str]) -> pa.Table:
        return self._drop_skipped(self.part.read(names))

    def read_rows(self, last_stage: Stage, settings: Settings, fields: Fields) -> pa.Table:
        """Return the metadata, and the columns up to `last_stage` that are valid under `settings`."""
        last_stage = last_stage if settings == self.part.settings else Stage.GRAPH
        table = self.read_columns([*list_columns(last_stage), *fields])
        return cast_fields(table.replace_schema_metadata(), fields)

    def split_evenly(self, count: int) -> list[StagedRows]:
        """Return up to `count` sources of consecutive rows."""
        if (count := min(count, self.row_count)) < 2:
            return [self]
        all_rows = np.arange(self.part.row_count)
        pieces = np.array_split(np.setdiff1d(all_rows, self.skipped_rows), count)
        return [StagedRows(self.part, tuple(np.setdiff1d(all_rows, rows).tolist())) for rows in pieces]

    def _drop_skipped(self, table: pa.Table) -> pa.Table:
        return table.take(np.delete(np.arange(len(table)), self.skipped_rows)) if self.skipped_rows else table


class StoredRows(NamedTuple):
    location: Location
    manifest_key: int
    block: Block

    @property
    def row_count(self) -> int:
        return self.block.live_count

    def read_columns(self, names: list[str]) -> pa.Table:
        table = read_block(
            self.location, self.block.file, names, load_manifest(self.location, self.manifest_key)
        )
        return table if self.row_count == len(table) else table.filter(self.block.live_mask)

    def read_rows(self, last_stage: Stage, settings: Settings, fields: Fields) -> pa.Table:
        """Return the current metadata, and the columns up to `last_stage`."""
        table = self.read_columns([name for name in list_columns(last_stage) if name != METADATA])
        files = (stripe.file for stripe in self.block.stripes if stripe.file)
        stripes = [
            cast_fields(read_parquet(self.location, file, [METADATA, *fields]), fields) for file in files
        ]
        metadata = pa.concat_tables(stripes, promote_options="default")
        for name in metadata.column_names:
            if name in COLUMNS or metadata[name].null_count < len(metadata):
                table = table.append_column(name, metadata[name])
        return table


type RowSource = StagedRows | StoredRows


def list_stored_rows(snapshot: Snapshot, segments: list[Segment] | tuple[Segment, ...]) -> list[StoredRows]:
    blocks = (block for segment in segments for block in segment.blocks if block.live_count)
    return [StoredRows(snapshot.location, snapshot.manifest_key, block) for block in blocks]
