"""Options that supply what a file does not record."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from indexer.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The options of `read`. Column names are case-insensitive."""

    directed: bool | None = None
    """Whether edges are directed, in formats that do not record it."""
    nodes: str | Path | None = None
    """A table with one row per node of an edge table."""
    metadata: str | Path | None = None
    """A table with one row per graph."""
    columns: str | None = None
    """The column names of a table without a header, such as `graph,source,target`."""
    id_column: str | None = None
    """The column, or SDF field, of graph ids. The empty string means that there is none."""
    source_column: str | None = None
    """The column of source nodes."""
    target_column: str | None = None
    """The column of target nodes."""
    smiles_column: str | None = None
    """The column of SMILES or InChI."""
    class_column: str | None = None
    """The metadata field to copy to `class`."""
    encoding: str | None = None
    """The encoding of text files. The default is UTF-8, or what an XML file declares."""
    decimal: str | None = None
    """The decimal separator of numbers in text tables: `.` or `,`."""
    sheet: str | None = None
    """The name of the worksheet that holds the graphs."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InvalidInput(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError, TypeError, ValueError:
                raise InvalidInput(f"encoding {self.encoding!r} is not a known text encoding") from None
            if codecs.lookup(self.encoding).name == "utf-8":  # skip a byte order mark, as the default does
                object.__setattr__(self, "encoding", "utf-8-sig")
