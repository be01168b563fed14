"""The options of a search. The command line imports this module, so it imports no large library."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from indexer.errors import InvalidInput, LimitExceeded

DEFAULT_METHOD = "assignment"
METHOD_NAMES = ("assignment", "edit", "signature", "henze-penrose", "kdp", "joeig", "umeyama", "caelli")
SUBGRAPH_EDIT = "subgraph-edit"
"""A method whose query is a pattern. It is not among `METHOD_NAMES`, which are symmetric distances."""
DEFAULT_K, MAX_K = 10, 100_000
ALL_HITS = MAX_K + 1
"""The default k of an edit threshold search: one more hit than the limit shows that it is exceeded."""


class Stored(str):
    """The id of a stored graph, where a graph is expected. A plain string there is a SMILES or a path."""


@dataclass(frozen=True, slots=True)
class SearchOptions:
    k: int = DEFAULT_K
    method: str = DEFAULT_METHOD
    where: str | None = None
    exact: bool = False
    max_distance: float | None = None
    resize: str | int | None = None
    """For the eigenspace methods: `max` (the default), `min`, `small` or a number of eigenvalues."""
    radius: str | int | None = None
    """For the divergences: one of the collection's radii (by default the largest), or `optimal`."""
    contains: Any = None
    """Rank only the graphs that contain this pattern."""
    offset: int = 0
    """How many hits to skip, for later pages of k hits."""

    def __post_init__(self) -> None:
        if self.contains is not None:
            from indexer.query.patterns import as_pattern

            object.__setattr__(self, "contains", as_pattern(self.contains))
        if not isinstance(self.k, Integral) or self.k < 1:
            raise InvalidInput(f"k must be a positive integer, not {self.k!r}")
        if self.max_distance is not None and not (
            isinstance(self.max_distance, Real) and self.max_distance >= 0
        ):
            raise InvalidInput(f"max_distance must be a non-negative number, not {self.max_distance!r}")
        if self.k > (ALL_HITS if self.is_edit_threshold else MAX_K):
            raise LimitExceeded(f"k is {self.k:,}; the limit is {MAX_K:,}")
        if not isinstance(self.offset, Integral) or self.offset < 0:
            raise InvalidInput(f"offset must be a non-negative integer, not {self.offset!r}")
        if self.offset + (0 if self.k == ALL_HITS else self.k) > MAX_K:
            raise LimitExceeded(f"offset + k is {self.offset + self.k:,}; the limit is {MAX_K:,}")
        object.__setattr__(self, "k", int(self.k))
        object.__setattr__(self, "offset", int(self.offset))
        for name in ("resize", "radius"):  # the command line and the proto give numbers as text
            if (text := str(getattr(self, name))).isdecimal():
                object.__setattr__(self, name, int(text))

    @property
    def is_edit_threshold(self) -> bool:
        """Whether the search is complete and exact within `max_distance`."""
        return self.method == "edit" and self.max_distance is not None and self.max_distance < math.inf

    @classmethod
    def from_keywords(cls, k: int | None = None, **options: Any) -> SearchOptions:
        if unknown := options.keys() - _OPTION_NAMES:
            raise InvalidInput(
                f"{min(unknown)!r} is not an option; the options are {', '.join(_OPTION_NAMES)}"
            )
        if k is None:
            k = ALL_HITS if "max_distance" in options and cls(**options).is_edit_threshold else DEFAULT_K
        return cls(k, **options)


_OPTION_NAMES = [field.name for field in fields(SearchOptions)]
