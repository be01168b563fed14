"""The settings that determine how a collection compares graphs."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

from indexer.errors import InvalidInput

MAX_RADIUS = 8
MAX_COVERAGE = 256
MAX_WEIGHT = 1_000_000


@dataclass(frozen=True, slots=True)
class Settings:
    """Fixed when a collection is created. The first four name attributes; None leaves that aspect out."""

    node_label: str | None = None
    node_features: str | None = None
    edge_label: str | None = None
    edge_weight: str | None = None
    directed: bool = False
    radii: tuple[int, ...] = (1, 2, 3)
    max_coverage: int = 64
    structure_weight: float = 1.0
    label_weight: float = 1.0
    feature_weights: tuple[float, ...] = (1.0,)
    """One weight for all feature columns, or one for each. A number is converted to a tuple."""

    def __post_init__(self) -> None:
        radii = tuple(self.radii)
        object.__setattr__(self, "radii", radii)
        if not radii or list(radii) != sorted(set(radii) & set(range(1, MAX_RADIUS + 1))):
            raise InvalidInput(f"radii must be ascending integers from 1 to {MAX_RADIUS}, not {radii}")
        if self.max_coverage not in range(2, MAX_COVERAGE + 1):
            raise InvalidInput(f"max_coverage must be from 2 to {MAX_COVERAGE}, not {self.max_coverage}")
        for name in ("structure_weight", "label_weight"):
            object.__setattr__(self, name, _convert_weight(name, getattr(self, name)))
        given = self.feature_weights if isinstance(self.feature_weights, Iterable) else [self.feature_weights]
        weights = tuple(_convert_weight("feature_weights", weight) for weight in given) or (1.0,)
        object.__setattr__(self, "feature_weights", weights)
        if not (self.structure_weight or self.label_weight or any(weights)):
            raise InvalidInput("structure_weight, label_weight and feature_weights cannot all be 0")


def _convert_weight(name: str, weight: object) -> float:
    if not (isinstance(weight, Real) and 0 <= float(weight) <= MAX_WEIGHT):
        raise InvalidInput(f"{name} must be numeric and from 0 to {MAX_WEIGHT:,}, not {weight!r}")
    return float(weight)
