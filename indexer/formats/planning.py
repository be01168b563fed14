"""Parts that refer to an input file instead of carrying its data, for workers that can open the file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from indexer.errors import InvalidInput, Unavailable
from indexer.formats import detection, registry
from indexer.formats.files import File
from indexer.formats.options import ReadOptions
from indexer.formats.source import (
    DeferredPart,
    Record,
    Workers,
    estimate_part_fraction,
    translate_parser_errors,
)
from indexer.formats.tables import dispatch, parquet
from indexer.formats.text_ranges import split_text_file

_FILES_PER_WORKER = 4  # with this many, whole files keep all workers busy
_MAX_SMALL_FILE_PARTS = 2
_MAX_WHOLE_FILE_PARTS = 64  # one of many files is split above this size, if its format allows
_BYTES_PER_ELEMENT = {"csv": 4, "graph6": 0.4, "gspan": 9, "jsonl": 25, "parquet": 1, "sdf": 80, "smiles": 1}

type FileReader = Callable[[File, str | None], Iterator[DeferredPart]]
"""The sequential reader of a file or of a range of it, in a format. It is picklable."""


@dataclass(frozen=True)
class ReadPlanner:
    workers: Workers
    has_many_files: bool

    @classmethod
    def create_if_readable(
        cls, workers: Workers, files: list[File], probe_files: list[File]
    ) -> ReadPlanner | None:
        """Return None unless every worker sees `probe_files` with the same size and modification time."""
        try:
            workers.broadcast(_check_files, probe_files)
        except Unavailable:
            return None
        return cls(workers, len(files) >= _FILES_PER_WORKER * workers.size)

    def plan_parts(
        self, file: File, format: str | None, options: ReadOptions, read_file: FileReader
    ) -> Iterator[DeferredPart]:
        """Assign `file` to workers whole or in ranges. If neither suits it, read it in this process."""
        try:
            with translate_parser_errors(file.origin):
                format = format or registry.get_format_by_name(file) or detection.detect_format(file, options)
        except InvalidInput:
            return read_file(file, format)
        entry = registry.REGISTRY[format]
        fraction = estimate_part_fraction(
            file.estimated_size / (entry.bytes_per_element or _BYTES_PER_ELEMENT.get(format, 1))
        )
        pieces = []
        if not self.has_many_files or fraction > _MAX_WHOLE_FILE_PARTS:
            pieces = self._split_file(file, format, options)
        if not pieces and (self.has_many_files or fraction <= _MAX_SMALL_FILE_PARTS):
            pieces = [(file, fraction)]
        if not pieces:  # one worker would parse all of it, whereas this process only cuts it into parts
            return read_file(file, format)
        return (DeferredPart(partial(_read_piece, read_file, piece, format), size) for piece, size in pieces)

    def _split_file(self, file: File, format: str, options: ReadOptions) -> list[tuple[File, float]]:
        if format != "parquet":
            return split_text_file(file, format, options, self.workers)
        try:
            with translate_parser_errors(file.origin):
                column_names, pieces = parquet.split_file(file)
        except InvalidInput:
            return []  # the sequential reader reports the error
        return pieces if dispatch.has_one_graph_per_row(column_names, options) else []


def _check_files(files: list[File]) -> None:
    for file in files:
        file.check_unchanged()


def _read_piece(read_file: FileReader, file: File, format: str) -> Iterator[Record]:
    file.check_unchanged()
    for part in read_file(file, format):
        yield from part.read()
