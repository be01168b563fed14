"""Types of text columns. A column has one type in the whole file, so `007` keeps `7` beside it as text."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from indexer.errors import InvalidInput

_INTEGER = r"[-+−]?(0|[1-9]\d{0,17})"
_DIGIT_SPACERS = "\u00a0\u202f'’"
_GROUP_SEPARATORS = {".": f", {_DIGIT_SPACERS}", ",": f". {_DIGIT_SPACERS}"}  # by decimal separator
_NULL_VALUES = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None"]


def _build_real_pattern(integer: str, decimal: str) -> str:
    return rf"({integer}([{decimal}]\d*)?|[-+−]?[{decimal}]\d+)([eE][-+]?\d{{1,3}})?|[-+]?(?i:inf|infinity)"


_GROUPED_INTEGER = {
    decimal: rf"({_INTEGER}|[-+−]?[1-9]\d{{0,2}}([{separators}]\d{{3}}){{1,5}})"
    for decimal, separators in _GROUP_SEPARATORS.items()
}
_PATTERNS = {
    "integer": _INTEGER,
    "boolean": "(?i:true|false)",
    "plain real": _build_real_pattern(_INTEGER, "."),
    "code": rf"{_INTEGER}|\d+E\d+|\d\d+e\d+",  # such as the plate well 12E3
    "spaced integer": rf"{_INTEGER}|[-+−]?[1-9]\d{{0,2}}([{_DIGIT_SPACERS}]\d{{3}}){{1,5}}",
    "list": r"(0|[1-9]\d*)(,(0|[1-9]\d*))*",
    **{f"integer{decimal}": pattern for decimal, pattern in _GROUPED_INTEGER.items()},
    **{
        f"real{decimal}": _build_real_pattern(pattern, decimal)
        for decimal, pattern in _GROUPED_INTEGER.items()
    },
}


class ColumnType(NamedTuple):
    """How to convert a column of text."""

    arrow_type: pa.DataType
    decimal: str | None = None
    """The decimal separator, if digits may be grouped."""

    def convert_cells(self, cells: pa.Array) -> pa.Array:
        """Convert `cells`. In a column that is not text, `NA` and its variants are null."""
        if self.arrow_type == pa.string():
            return cells
        cells = pc.utf8_ltrim(pc.if_else(_is_null_value(cells), None, cells), "+")
        cells = pc.replace_substring(cells, "−", "-")
        if self.decimal:
            cells = pc.replace_substring_regex(cells, f"[{_GROUP_SEPARATORS[self.decimal]}]", "")
            cells = pc.replace_substring(cells, ",", ".")
        return cells.cast(self.arrow_type)


_TEXT = ColumnType(pa.string())


class ColumnProfile:
    """The patterns that all observed cells of a column match."""

    def __init__(self) -> None:
        self.patterns = set(_PATTERNS)
        self.example: str | None = None
        """The first cell that is not an integer."""

    def observe_cells(self, cells: pa.Array) -> None:
        if not self.patterns:
            return
        distinct = pc.unique(cells).drop_null()
        distinct = distinct.filter(pc.invert(_is_null_value(distinct)))
        if not len(distinct):
            return
        if "integer" in self.patterns:
            index = pc.index(_match_cells(distinct, "integer"), False).as_py()
            if index < 0:
                self.patterns.discard("boolean")
                return
            self.example = distinct[index].as_py()
        self.patterns = {name for name in self.patterns if pc.all(_match_cells(distinct, name)).as_py()}

    def merge_profile(self, later: ColumnProfile) -> None:
        """Account for the cells that another profile observed."""
        self.patterns &= later.patterns
        self.example = self.example or later.example

    @property
    def are_integers(self) -> bool:
        return "integer" in self.patterns

    def has_decimal(self, decimal: str) -> bool:
        """Return whether the cells are numbers with a fraction if `decimal` is the decimal separator."""
        return f"real{decimal}" in self.patterns and f"integer{decimal}" not in self.patterns


class _TableEvidence(NamedTuple):
    """What the kind of file and all of its columns indicate about the decimal separator."""

    decimal: str | None = None
    """The separator that settles a column with two readings."""
    has_comma_locale: bool = False
    """Points may group digits, and commas may be decimal separators."""


def resolve_column_types(
    profiles: Mapping[str, ColumnProfile], decimal: str | None = None, convention: str | None = None
) -> dict[str, ColumnType]:
    """Return each column's type, or raise `InvalidInput` if a column's decimal separator is ambiguous.

    `decimal` is the user's choice. `convention` is the separator that the kind of file suggests: `,` for
    semicolon-delimited text, and `.` for formats that do not depend on a locale.
    """
    evidence = _collect_evidence(profiles, convention)
    return {name: _resolve_type(name, profile, decimal, evidence) for name, profile in profiles.items()}


def _collect_evidence(profiles: Mapping[str, ColumnProfile], convention: str | None) -> _TableEvidence:
    # With semicolons as delimiters, `1,5` is a number unless another column shows lists such as `1,5,7`.
    may_have_lists = convention != "," or any(map(_holds_lists, profiles.values()))
    has_comma = any(
        _requires_decimal_comma(name, profile, may_have_lists) for name, profile in profiles.items()
    )
    has_comma_locale = has_comma or convention == ","
    if convention == "." or any(
        profile.has_decimal(".") and not (has_comma_locale and "integer," in profile.patterns)
        for profile in profiles.values()
    ):
        return _TableEvidence(".")
    return _TableEvidence("," if has_comma and convention == "," else None, has_comma_locale)


def _holds_lists(profile: ColumnProfile) -> bool:
    return "list" in profile.patterns and not profile.patterns & {"real.", "real,"}


def _requires_decimal_comma(name: str, profile: ColumnProfile, may_have_lists: bool = True) -> bool:
    """Return whether the cells are numbers with commas that neither group digits nor separate list items."""
    may_be_list = may_have_lists and "list" in profile.patterns and name != "weight"
    return profile.has_decimal(",") and "real." not in profile.patterns and not may_be_list


def _resolve_type(
    name: str, profile: ColumnProfile, decimal: str | None, evidence: _TableEvidence
) -> ColumnType:
    patterns, must_be_numeric = profile.patterns, name == "weight"
    if patterns == _PATTERNS.keys():  # no values
        return _TEXT
    if "integer" in patterns:
        return ColumnType(pa.int64())
    if "boolean" in patterns:
        return ColumnType(pa.bool_())
    if "code" in patterns and not must_be_numeric:
        return _TEXT
    if decimal:
        if f"integer{decimal}" in patterns:
            return ColumnType(pa.int64(), decimal)
        return ColumnType(pa.float64(), decimal) if f"real{decimal}" in patterns else _TEXT
    if "spaced integer" in patterns or (evidence.decimal == "." and _is_grouped_by_commas(profile)):
        return ColumnType(pa.int64(), ".")
    if "plain real" in patterns:
        if not evidence.has_comma_locale or "integer," not in patterns:
            return ColumnType(pa.float64())
    elif profile.has_decimal("."):
        return ColumnType(pa.float64(), ".")
    elif profile.has_decimal(","):
        if _requires_decimal_comma(name, profile) or evidence.decimal == ",":
            return ColumnType(pa.float64(), ",")
        may_be_grouped = "integer." in patterns and not evidence.has_comma_locale
        if not must_be_numeric and (evidence.decimal == "." or may_be_grouped):
            return _TEXT
    elif not must_be_numeric or not patterns & {"integer.", "integer,"}:
        return _TEXT
    raise InvalidInput(
        f"column {name!r}: the decimal separator of {profile.example!r} is ambiguous; "
        "pass --decimal '.' or --decimal ','"
    )


def _is_grouped_by_commas(profile: ColumnProfile) -> bool:
    """Return whether a cell such as `45,000` rules out that the commas separate items of a list."""
    return "integer." in profile.patterns and not profile.patterns & {"list", "integer,"}


def convert_column(
    name: str, cells: pa.Array, decimal: str | None, convention: str | None = None
) -> pa.Array:
    """Convert a whole column, independently of any others."""
    profile = ColumnProfile()
    profile.observe_cells(cells)
    return resolve_column_types({name: profile}, decimal, convention)[name].convert_cells(cells)


def find_non_number(cells: pa.Array, decimal: str | None, allow_null: bool = False) -> int:
    """Return the index of a cell that prevents `convert_column` from returning numbers."""
    is_null = pc.and_(_is_null_value(cells), allow_null)
    matches = [pc.or_(is_null, _match_cells(cells, f"real{separator}")) for separator in decimal or ".,"]
    return int(pc.index(max(matches, key=lambda is_match: pc.sum(is_match).as_py()), False).as_py())


def is_special_number(cell: str) -> bool:
    """Return whether a numeric column may hold `cell` although it has no digit."""
    return cell in _NULL_VALUES or cell.lower().lstrip("+-") in ("inf", "infinity")


def _is_null_value(cells: pa.Array) -> pa.Array:
    return pc.is_in(cells, pa.array(_NULL_VALUES, pa.string()))


def _match_cells(cells: pa.Array, pattern_name: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({_PATTERNS[pattern_name]})$")
