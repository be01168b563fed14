"""A file of comma-separated numbers, parsed once into a spool file with random access by row."""

import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.formats.files import BLOCK_BYTES, MAX_RECORD_BYTES, File, check_record_size
from indexer.formats.source import translate_parser_errors
from indexer.graph.limits import MAX_FEATURES
from indexer.kernels import Array

# Arrow rejects an integer with a plus sign or a zero fraction.
_INTEGER_DECORATION = re.compile(rb"\+(?<![^\s,]\+)(?=\d)|\.(?<=\d\.)0*(?![^\s,])")

type BlockCallback = Callable[[Array, int], None]
"""Receives each block of rows and the index of its first row."""


class NumberFile:
    """The rows of a file of numbers."""

    def __init__(self, file: File, dtype: type, spool: IO[bytes], on_block: BlockCallback | None):
        self.origin, self.row_count = file.origin, 0
        self._dtype, self._spool, self._width = np.dtype(dtype), spool, 1
        with translate_parser_errors(file.origin):
            for block in _parse_blocks(file, self._dtype):
                if on_block:
                    on_block(block, self.row_count)
                self.row_count, self._width = self.row_count + len(block), block.shape[1]
                spool.write(block.data)

    def read_rows(self, start: int, stop: int) -> Array:
        row_bytes = self._width * self._dtype.itemsize
        self._spool.seek(start * row_bytes)
        content = self._spool.read((stop - start) * row_bytes)
        return np.frombuffer(content, self._dtype).reshape(-1, self._width)

    def reorder_rows(self, order: Array) -> None:
        rows = self.read_rows(0, self.row_count)[order]
        self._spool.seek(0)
        self._spool.write(rows.data)


def _parse_blocks(file: File, dtype: np.dtype[Any]) -> Iterator[Array]:
    line_number, width = 1, 0
    with file.open() as stream:
        while block := stream.read(BLOCK_BYTES):
            block += stream.readline(MAX_RECORD_BYTES)
            check_record_size(len(block))
            if block.strip():
                width = width or block.lstrip().partition(b"\n")[0].count(b",") + 1
                if width > MAX_FEATURES:
                    raise InvalidInput(f"a line has {width:,} numbers; the limit is {MAX_FEATURES:,}")
                try:
                    rows = _parse_block(block, width, dtype)
                except pa.ArrowInvalid as error:
                    raise InvalidInput(
                        _find_invalid_line(block, line_number, width, dtype) or error
                    ) from None
                yield rows
                line_number += len(rows)


def _parse_block(block: bytes, width: int, dtype: np.dtype[Any]) -> Array:
    from pyarrow import csv

    if dtype.kind == "i" and (b"+" in block or b"." in block):
        block = _INTEGER_DECORATION.sub(b"", block)
    names = list(map(str, range(width)))
    column_types = dict.fromkeys(names, pa.from_numpy_dtype(dtype))
    table = csv.read_csv(
        pa.BufferReader(block.rstrip()),
        csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
        convert_options=csv.ConvertOptions(column_types=column_types, null_values=[]),
    )
    # to_numpy would import pandas, which takes longer than reading most data sets.
    return np.column_stack([np.from_dlpack(column.chunk(0)) for column in table.columns])


def _find_invalid_line(block: bytes, first_line: int, width: int, dtype: np.dtype[Any]) -> str | None:
    """Return an error message for the first line that does not hold `width` values of `dtype`."""
    expected = f"{width} {'integer' if dtype.kind == 'i' else 'number'}{'s' * (width > 1)}"
    for line_number, line in enumerate(block.decode("utf-8-sig", "replace").splitlines(), first_line):
        try:
            if line:
                np.array(_INTEGER_DECORATION.sub(b"", line.encode()).decode().split(","), dtype).reshape(
                    width
                )
        except ValueError, OverflowError:
            return f"line {line_number}: expected {expected}, found {line!r:.60}"
    return None
