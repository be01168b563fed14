"""The result of training."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TrainingScores:
    """Precision on held-out queries: the fraction of a query's first 10 hits that are relevant, or of its
    first r hits if it has only r < 10 relevant graphs."""

    precision_before: float
    precision_after: float
    is_improved: bool
    """Whether the gain is statistically significant. Only then is the trained frame used."""
    training_graphs: int
    holdout_queries: int


@dataclass(frozen=True, slots=True)
class TrainingResult(TrainingScores):
    version: int
    """The new version if `is_improved`, or else the version that was read."""
