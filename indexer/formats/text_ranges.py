"""Splitting a text file into byte ranges that workers read independently.

A first pass, on the workers, moves each range's ends to record boundaries, counts its lines and records,
and profiles its columns. From those totals each range gets the line numbers, default ids and column types
that it has when the file is read from the start.
"""

import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from indexer.errors import InvalidInput, LimitExceeded
from indexer.formats import registry
from indexer.formats.files import File, TextRange
from indexer.formats.options import ReadOptions
from indexer.formats.source import Workers, choose_parts_per_task, translate_parser_errors
from indexer.formats.tables.cells import ColumnProfile
from indexer.formats.tables.parquet import is_parquet
from indexer.formats.tables.text_table import MAX_TITLE_ROWS
from indexer.formats.tables.workbook import is_workbook

_HEAD_BYTES = 64 << 10
_MAX_RANGE_BYTES = 32 << 20
_MAX_BOUNDARY_DISTANCE = 16 << 20
_PART_FILL = 0.95  # a range that slightly exceeded its parts would end in a tiny one

_LINE_END = re.compile(rb"\n")
_BOUNDARY_PATTERNS = {
    **dict.fromkeys(("csv", "graph6", "jsonl", "smiles"), _LINE_END),
    "gspan": re.compile(rb"\n(?=t)"),
    "sdf": re.compile(rb"\n\$\$\$\$\r?\n(?=[^$])"),
}
"""For each splittable format, a pattern whose matches end where a record starts."""


class _RangeScan(NamedTuple):
    text_range: TextRange
    line_count: int
    record_count: int
    fraction: float


def split_text_file(
    file: File, format: str, options: ReadOptions, workers: Workers
) -> list[tuple[File, float]]:
    """Return the ranges of `file`, each with its size in parts, or none if it must be read sequentially."""
    is_utf8 = file.encoding in (None, "utf-8-sig")
    if format not in _BOUNDARY_PATTERNS or file.is_gzip or not is_utf8 or file.size < 2 * _HEAD_BYTES:
        return []
    if is_parquet(file) or is_workbook(file):  # tables are recognised by content, whatever their name
        return []
    try:
        head_stop = _find_boundary(file, format, _HEAD_BYTES)
        head = _scan_range(file, format, options, 0, _HEAD_BYTES, head_stop)
        # An edge table counts no records. With few lines, the head may not show a table's header.
        if not head.record_count or (format == "csv" and head.line_count < MAX_TITLE_ROWS):
            return []
        bytes_per_part = head_stop / head.fraction
        range_bytes = _PART_FILL * bytes_per_part * choose_parts_per_task(file.size / bytes_per_part)
        range_count = math.ceil(file.size / max(min(range_bytes, _MAX_RANGE_BYTES), head_stop))
        offsets = [file.size * index // range_count for index in range(range_count + 1)]
        tasks = ((file, format, options, *bounds, head_stop) for bounds in pairwise(offsets))
        return _combine_scans(file, format, options, list(workers.map(_scan_range, tasks)))
    except InvalidInput:
        # Either a boundary fell inside a quoted cell, or the sequential reader will report the error.
        return []


def _combine_scans(
    file: File, format: str, options: ReadOptions, scans: list[_RangeScan]
) -> list[tuple[File, float]]:
    profiles: dict[str, ColumnProfile] = defaultdict(ColumnProfile)
    for scan in scans:
        for name, profile in scan.text_range.profiles.items():
            profiles[name].merge_profile(profile)
    ranges, first_line, first_position = [], 1, 1
    for scan in scans:
        text_range = replace(
            scan.text_range,
            first_line=first_line,
            first_position=first_position,
            profiles=profiles,
            is_profiled=True,
        )
        if scan.record_count:
            ranges.append((replace(file, text_range=text_range), scan.fraction))
        first_line, first_position = first_line + scan.line_count, first_position + scan.record_count
    _count_records(ranges[0][0].head, format, options)  # raises if a column is ambiguous in the whole file
    return ranges


def _scan_range(
    file: File, format: str, options: ReadOptions, start: int, stop: int, head_stop: int
) -> _RangeScan:
    """Run the format's reader on the records that start between two offsets, without parsing any graph."""
    file.check_unchanged()
    start, stop = (_find_boundary(file, format, offset) for offset in (start, stop))
    text_range = TextRange(start, stop, head_stop, defaultdict(ColumnProfile))
    file = replace(file, text_range=text_range)
    content = file.read_bytes()
    line_count = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    return _RangeScan(text_range, line_count, *(_count_records(file, format, options) if content else (0, 0)))


def _count_records(file: File, format: str, options: ReadOptions) -> tuple[int, float]:
    record_count, fraction = 0, 0.0
    with translate_parser_errors(file.origin):
        for part in registry.REGISTRY[format].load_reader()(file, options):
            record_count, fraction = record_count + part.record_count, fraction + part.fraction
    return record_count, fraction


def _find_boundary(file: File, format: str, offset: int) -> int:
    """Return the start of the first record after `offset`, or the file's size. 0 is itself a boundary."""
    if offset in (0, file.size):
        return offset
    with translate_parser_errors(file.origin), file.open_raw() as stream:
        stream.seek(offset)
        content = b""
        while block := stream.read(max(len(content), 8 << 10)):
            content += block
            if match := _BOUNDARY_PATTERNS[format].search(content):
                return offset + match.end()
            if len(content) >= _MAX_BOUNDARY_DISTANCE:
                raise LimitExceeded(f"no record starts within {len(content):,} bytes of offset {offset:,}")
    return file.size
