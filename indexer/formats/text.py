"""Text files as records, lines and fields."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from indexer.errors import LimitExceeded
from indexer.formats.files import BLOCK_BYTES, File, check_record_size
from indexer.formats.source import (
    DeferredPart,
    Record,
    batch_by_fraction,
    estimate_part_fraction,
    parse_record,
)
from indexer.graph.graph import Graph

type TextRecord = tuple[int, str]
"""A record's first line number and its text."""
type RecordParser = Callable[[str, str], Graph] | ParserFactory
"""Converts a record's text and its default id to a graph."""

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 14
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")
_FIELD_PATTERNS = {
    "": re.compile(r'"([^"]*)"|(\S+)'),
    **{
        delimiter: re.compile(rf' *+(?:"([^"]*)" *(?![^{delimiter}])|([^{delimiter}]+))')
        for delimiter in ",;\t"
    },
}


class ParserFactory(NamedTuple):
    """For a parser that is faster if it has seen all records of a part."""

    create_parser: Callable[[list[str]], Callable[[str, str], Graph]]


class Sample(NamedTuple):
    """The first lines of a file."""

    lines: list[str]
    is_complete: bool


def read_sample(file: File) -> Sample:
    lines: list[str] = []
    size = 0
    with file.open_text() as stream:
        while line := stream.readline(BLOCK_BYTES):
            if len(lines) == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(lines) > 2):
                return Sample(lines, False)
            file.check_text(line, len(lines) + 1)
            lines.append(line)
            size += len(line)
    return Sample(lines, True)


def read_lines(stream: IO[str]) -> Iterator[str]:
    """Yield the lines of `stream`, and raise `LimitExceeded` for an excessively long one."""
    for line in iter(partial(stream.readline, BLOCK_BYTES), ""):
        if len(line) == BLOCK_BYTES:
            raise LimitExceeded(f"a line is longer than {BLOCK_BYTES >> 20} MiB")
        yield line


def split_fields(line: str, delimiter: str = "") -> list[str]:
    """Return the non-empty, optionally quoted fields between runs of `delimiter`, by default whitespace."""
    if '"' in line:
        return [quoted or bare.strip() for quoted, bare in _FIELD_PATTERNS[delimiter].findall(line)]
    return [*filter(None, map(str.strip, line.split(delimiter)))] if delimiter else line.split()


def is_number(field: str) -> bool:
    """Return whether `field` looks like a number, with either decimal separator."""
    return _NUMBER.fullmatch(field) is not None


def is_whole_number(field: str) -> bool:
    """Return whether `field` is a non-negative integer in any notation, such as `1.0e+01`."""
    try:
        return float(field) >= 0 and float(field).is_integer()
    except ValueError:
        return False


def parse_number(field: str, attribute: str = "weight") -> float:
    try:
        return float(field)
    except ValueError:
        raise ValueError(f"attribute {attribute!r}: expected a number, found {field!r:.40}") from None


def split_records(file: File, separator: str = "\n") -> Iterator[TextRecord]:
    """Yield the non-blank records between occurrences of `separator`."""
    line_number, remainder, separator_lines = file.first_line, "", separator.count("\n")
    with file.open_text() as stream:
        while block := stream.read(max(BLOCK_BYTES, len(remainder) // 4)):
            file.check_text(block, line_number + remainder.count("\n"))
            *records, remainder = (remainder + block).split(separator)
            check_record_size(len(remainder))
            for record in records:
                if record and not record.isspace():
                    yield line_number, record
                line_number += record.count("\n") + separator_lines
    if remainder.strip():
        yield line_number, remainder


def batch_text_records(
    file: File, records: Iterator[TextRecord], parse: RecordParser, characters_per_element: float
) -> Iterator[DeferredPart]:
    """Partition records of one graph each into parts of unparsed text."""
    position = file.first_position
    for batch, fraction in batch_by_fraction(
        records, lambda record: estimate_part_fraction(len(record[1]) / characters_per_element)
    ):
        yield DeferredPart(
            partial(_parse_batch, file.origin, file.name, position, batch, parse), fraction, len(batch)
        )
        position += len(batch)


def _parse_batch(
    origin: str, name: str, first_position: int, batch: list[TextRecord], parse: RecordParser
) -> list[Record]:
    if isinstance(parse, ParserFactory):
        parse = parse.create_parser([text for _, text in batch])
    return [
        parse_record(f"{origin}, line {line_number}", parse, text, f"{name}/{position}")
        for position, (line_number, text) in enumerate(batch, first_position)
    ]
