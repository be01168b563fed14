"""The formats that a file's first lines are consistent with, for files whose name does not imply one."""

import re
from collections import Counter
from itertools import chain

from indexer.errors import InvalidInput
from indexer.formats import registry
from indexer.formats.files import File
from indexer.formats.graph_files.edgelist import split_rows
from indexer.formats.options import ReadOptions
from indexer.formats.tables import adjacency
from indexer.formats.tables.delimited import split_header_line
from indexer.formats.tables.dispatch import is_graph_header
from indexer.formats.tables.text_table import MAX_TITLE_ROWS
from indexer.formats.text import Sample, is_number, is_whole_number, read_sample

_GENERIC_SUFFIXES = ("", ".txt", ".dat", ".data", ".xml", ".mat")
_DOCUMENTATION_NAME = re.compile(r"(?i)readme|licen[cs]e|copying|changelog|notes|citation|makefile")
# Matched against the whole sample.
_HEADER_SIGNATURES = {
    "mtx": re.compile(r"(?i)%%MatrixMarket"),
    "edgelist": re.compile(r"%\s*(bip|a?sym)\s"),
    "sdf": re.compile(r"(.*\n){3}[ \d]{6}.*V[23]000"),
}
# Matched against the sample without comments and blank lines.
_BODY_SIGNATURES = {
    "gspan": re.compile(r"t\s+(#\s*-?\d+.*|-?\d+( \d+)?)\nv\s|t\s.*\nv\s+\S+ \S+\n|t # .*\nt # "),
    **{name: re.compile(rf"(?s)<(.*<)?(\w+:)?{name}[\s>]") for name in ("graphml", "gexf", "gxl")},
    "pajek": re.compile(r"(?i)\*(vertices|network|partition)\b"),
    "dl": re.compile(r"(?i)dl[\s,]+(n|nr|nc|nm|format)\b"),
    "dot": re.compile(r'(?is)(//[^\n]*\n|/\*.*?\*/\s*)*+(strict\s+)?(di)?graph\s*("[^"]*"|[\w.]*)\s*\{'),
    "gml": re.compile(r"((Creator|Version)\s.*\n)*graph\s*\["),
    "jsonl": re.compile(r'\{\s*".*\}\n\{\s*"'),
    "json": re.compile(r'(\[\s*)?\{\s*"'),
    "smiles": re.compile(r"InChI="),
}
_LETTER = re.compile(r"[^\W\d]")
_SMILES_ATOM = r"\[\d*[A-Za-z*][^\[\]\s]*\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_SMILES_ATOM})(?:{_SMILES_ATOM}|[-=#$:/\\.()%\d])*+")
_RING_CLOSURE = re.compile(r"\[[^\]]*\]|(%\d\d|\d)")
_INTEGER_PAIRS = re.compile(r"(?:#.*\n)*+(?:\d++[ \t]++\d++ ?(?:\n|$))++")
_DECIMAL = re.compile(r"[-+]?(0|[1-9]\d*)?\.\d+([eE][-+]?\d+)?")


def has_generic_name(file: File) -> bool:
    """Return whether the name implies neither a format nor documentation."""
    is_generic = file.suffix in _GENERIC_SUFFIXES or file.suffix[1:].isdigit()
    return is_generic and not _DOCUMENTATION_NAME.search(file.name.rpartition("/")[2])


def detect_format(file: File, options: ReadOptions) -> str:
    """Return the only format that fits `file`, or raise `InvalidInput`."""
    formats = list_candidate_formats(file, options)
    if len(formats) > 1:
        hint = " (csv and edgelist take --columns)" if "csv" in formats else ""
        raise InvalidInput(f"the format is ambiguous; pass --format {' or '.join(formats)}{hint}")
    if not formats:
        raise InvalidInput(
            f"the name and first lines do not identify a format; pass --format with one of "
            f"{', '.join(registry.FORMATS)}"
        )
    return formats[0]


def list_candidate_formats(file: File, options: ReadOptions) -> list[str]:
    """Return every format that fits. Formats without a signature are considered only for generic names."""
    try:
        sample = read_sample(file)
    except InvalidInput:
        if file.suffix == ".txt":
            raise
        sample = Sample([_decode_prefix(file)], False)  # binary, or XML that declares its encoding
        return _match_signature(sample)
    if _INTEGER_PAIRS.fullmatch("".join(sample.lines)) and has_generic_name(file):  # the most common case
        last_rows = [line.split() for line in sample.lines[-3:] if line[0] != "#"]
        return _classify_number_pairs(last_rows)
    if (formats := _match_signature(sample)) or not has_generic_name(file):
        return formats
    rows = [fields for _, fields in split_rows(enumerate(sample.lines))]
    if not rows or rows[0][0][0] in "<{":
        return []
    if len(rows[-1]) > 2 and not options.columns and adjacency.is_matrix(sample):
        has_edge_shape = len(rows[0]) == 3 and all(
            is_whole_number(field) for row in rows for field in row[:2]
        )
        return ["edgelist", "matrix"] if has_edge_shape else ["matrix"]
    if all(len(row) == 2 and all(map(is_number, row)) for row in rows) and (
        any(map(_DECIMAL.fullmatch, chain(*rows))) or adjacency.may_be_two_node_matrix(rows)
    ):
        return _classify_number_pairs(rows)
    return _classify_table(sample, rows, options)


def _classify_number_pairs(rows: list[list[str]]) -> list[str]:
    """Distinguish edges, points and the matrix of two nodes."""
    if not any(map(_DECIMAL.fullmatch, chain(*rows))):
        formats = ["edgelist"]
    else:
        formats = ["edgelist", "points"] if all(map(is_whole_number, chain(*rows))) else ["points"]
    return [*formats, "matrix"] if adjacency.may_be_two_node_matrix(rows) else formats


def _decode_prefix(file: File) -> str:
    with file.open() as stream:
        return stream.read(1 << 14).decode("utf-8-sig", "replace")


def _match_signature(sample: Sample) -> list[str]:
    text = "".join(sample.lines)
    body = "".join(f"{line.strip()[:1000]}\n" for line in text.splitlines() if line.strip()[:1] not in "#%")
    matches = [name for name, pattern in _HEADER_SIGNATURES.items() if pattern.match(text)]
    return (matches or [name for name, pattern in _BODY_SIGNATURES.items() if pattern.match(body)])[:1]


def _classify_table(sample: Sample, rows: list[list[str]], options: ReadOptions) -> list[str]:
    """Distinguish delimited tables, SMILES, SIF and edge lists."""
    first_line = next(line for line in sample.lines if line.strip()[:1] not in "#%")
    is_comma_delimited = bool(re.match(r"[^\s,;]+[,;]", first_line))
    if options.columns:
        names = [name.strip() for name in options.columns.split(",")]
        is_plain = len(names) <= 3 and {*names} <= {"source", "target", "weight"}
        return [
            "csv" if is_comma_delimited or ("\t" in first_line and not is_plain) else _classify_header(names)
        ]
    for line in filter(_LETTER.search, sample.lines[:MAX_TITLE_ROWS]):
        names = split_header_line(line)[1]
        if len(names) > 1 and line[0] not in "#%" and is_graph_header(names, options):
            return ["csv"]
    if is_comma_delimited:
        return ["csv"]
    if _classify_header(rows[0]) == "smiles":
        return ["smiles"]
    formats = ["edgelist"] if 2 <= len(rows[0]) <= 4 else []
    if _is_sif(rows):
        formats = ["edgelist", "sif"]
    for index in range(min(len(rows[0]), 16)):
        if _is_smiles_column([row[index] for row in rows if len(row) > index]):
            formats.append("smiles" if index == 0 or "\t" not in first_line else "csv")
    if _are_named_atoms(rows):
        formats.append("smiles")
    return list(dict.fromkeys(formats))


def _classify_header(names: list[str]) -> str:
    has_structure = any(re.fullmatch(r"(?i)(\w+_)?(cx)?smiles|(standard_)?inchi", name) for name in names)
    return "smiles" if has_structure else "edgelist"


def _is_sif(rows: list[list[str]]) -> bool:
    """Return whether the second column may hold interaction types rather than target nodes."""
    edges = [row for row in rows if len(row) > 1]
    if not edges or any(len(row) < 3 or is_number(row[1]) or row[-1].endswith("}") for row in edges):
        return False
    sources, middles, thirds = ({row[index] for row in edges} for index in range(3))
    if len(edges[0]) > 4 and 2 * len(middles) > len(edges):
        return False
    has_weights = all(is_number(row[2]) for row in edges[1:] or edges)
    return not middles & sources and (not has_weights or bool(thirds & sources))


def _is_smiles_column(fields: list[str]) -> bool:
    """Return whether at least half of the fields are plausible SMILES, not all of them single letters."""
    matches = list(filter(_is_plausible_smiles, fields))
    return 2 * len(matches) >= len(fields) and any(len(field) > 1 for field in matches)


def _are_named_atoms(rows: list[list[str]]) -> bool:
    """Return whether each row is a one-letter SMILES with a longer name or a number, as in `O water`."""
    has_atoms = all(len(row[0]) == 1 and _is_plausible_smiles(row[0]) for row in rows)
    return has_atoms and not any(len(name) == 1 and name.isalpha() for row in rows for name in row[1:2])


def _is_plausible_smiles(field: str) -> bool:
    """Check the alphabet and the rings, which tells SMILES from node names such as `bob`, `n1` and `C12`."""
    if not _SMILES.fullmatch(field):
        return False
    if not (closures := Counter(filter(None, _RING_CLOSURE.findall(field)))):
        return not field.islower()
    return len(re.findall(_SMILES_ATOM, field)) >= 3 and all(count % 2 == 0 for count in closures.values())
