"""The validated arguments of each analysis."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from indexer.errors import InvalidInput
from indexer.query.options import SearchOptions

_DISTANCE_OPTIONS = ("method", "where", "resize", "radius")
CLUSTER_OPTIONS = (*_DISTANCE_OPTIONS, "max_distance", "exact")


@dataclass(frozen=True, slots=True)
class ClusterPlan:
    options: SearchOptions

    def __post_init__(self) -> None:
        _check_options(self.options, CLUSTER_OPTIONS)


@dataclass(frozen=True, slots=True)
class SplitPlan:
    options: SearchOptions
    test_fraction: float
    seed: int

    def __post_init__(self) -> None:
        _check_options(self.options, CLUSTER_OPTIONS)
        _check_integer("seed", self.seed, 0)
        if not (isinstance(self.test_fraction, Real) and 0 < self.test_fraction < 1):
            raise InvalidInput(f"test_fraction must be above 0 and below 1, not {self.test_fraction!r}")


@dataclass(frozen=True, slots=True)
class DiversityPlan:
    options: SearchOptions
    count: int
    seed: int
    has_method: bool
    """Whether the caller chose `options.method`."""

    def __post_init__(self) -> None:
        _check_options(self.options, _DISTANCE_OPTIONS)
        _check_integer("count", self.count, 1)
        _check_integer("seed", self.seed, 0)


type AnalysisPlan = ClusterPlan | SplitPlan | DiversityPlan


def _check_options(options: SearchOptions, names: tuple[str, ...]) -> None:
    if options != SearchOptions.from_keywords(**{name: getattr(options, name) for name in names}):
        raise InvalidInput(f"the search options of this call are {', '.join(names)}")


def _check_integer(name: str, value: Any, minimum: int) -> None:
    if not (isinstance(value, Integral) and minimum <= int(value) < 2**63):
        raise InvalidInput(f"{name} must be a 64-bit integer of at least {minimum}, not {value!r}")
