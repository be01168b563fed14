"""Matrix Market files, through SciPy."""

import io
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from indexer.formats.files import File
from indexer.formats.matrix import check_square, from_matrix
from indexer.formats.options import ReadOptions
from indexer.formats.source import Record, parse_record
from indexer.graph.limits import check_size

_HEADER = re.compile(rb"(?:[ \t]*(?:%.*)?\n)*+.*\n")
_VALUE_PATTERNS = {"integer": r"[-+]?\d+", "real": r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"}


def read_graphs(file: File, options: ReadOptions) -> Iterator[Record]:
    from scipy.io import mminfo, mmread

    content = file.read_utf8()
    if not content.endswith(b"\n"):  # SciPy's parser crashes the process at a final space without it
        content += b"\n"
    row_count, column_count, entry_count, layout, field, _ = mminfo(io.BytesIO(content))
    check_square((row_count, column_count))
    check_size("the graph", row_count, entry_count // 2)
    if entry_count > 2 * len(content):  # SciPy would allocate them before it notices
        raise ValueError(f"the header declares {entry_count:,} entries, more than the file can hold")
    if field == "complex":
        raise ValueError("an adjacency matrix holds real numbers, not complex ones")
    offset = match.end() if (match := _HEADER.match(content)) else 0
    if content.find(b"D", offset) >= 0 or content.find(b"d", offset) >= 0:  # Fortran's exponents
        content = content[:offset] + content[offset:].lower().replace(b"d", b"e")
    _check_entries(memoryview(content)[offset:], content.count(b"\n", 0, offset) + 1, layout, field)
    matrix = mmread(io.BytesIO(content), spmatrix=False)
    yield parse_record(file.origin, from_matrix, matrix, file.name, options.directed)


def _check_entries(body: memoryview, first_line: int, layout: str, field: str) -> None:
    """SciPy ignores whatever follows the first valid prefix of a line, and so reads `1,5` as 1."""
    fields = {"row": r"\d+", "column": r"\d+"} if layout == "coordinate" else {}
    if field != "pattern":
        kind = "integer" if "integer" in field else "real"
        fields[f"{kind} weight"] = _VALUE_PATTERNS[kind]
    line_pattern = r"[ \t]*(?:" + r"[ \t]+".join(fields.values()) + r"[ \t]*)?"
    if not pc.match_substring_regex(pa.scalar(body, pa.large_binary()), rf"^(?:{line_pattern}\n)*$").as_py():
        lines = bytes(body).decode().split("\n")
        index = pc.index(pc.match_substring_regex(pa.array(lines), f"^{line_pattern}$"), False).as_py()
        raise ValueError(
            f"line {first_line + index}: expected {', '.join(fields)}; found {lines[index]!r:.60}"
        )
