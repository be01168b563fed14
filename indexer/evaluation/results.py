"""The parameters and results of an evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput
from indexer.graph.graph import Graph
from indexer.query.options import SearchOptions
from indexer.query.relevance import Judgements

_BOOTSTRAP_RESAMPLES = 1_000


@dataclass(frozen=True, slots=True)
class EvaluationPlan:
    searches: Sequence[SearchOptions]
    """One for each method, all with the same k and the same filter of candidates."""
    queries: Sequence[Graph] | None = None
    """None for stored graphs, each excluded from its own ranking."""
    judgements: Judgements | None = None
    """The relevant graphs of each query, by id. Without them, those of the query's class are relevant."""
    by: str = "class"
    sample: int = 200
    """The maximum number of queries, selected by hash of id; 0 for all."""
    query_where: str | None = None
    """The filter of stored queries."""
    scan_sample: int | None = None
    """How many of the queries to rank in full; 0 for all. By default, as many as a bounded time allows."""

    def __post_init__(self) -> None:
        if not self.searches:
            raise InvalidInput("methods must name at least one method")
        for name, count in ("sample", self.sample), ("scan_sample", self.scan_sample or 0):
            if not isinstance(count, Integral) or count < 0:
                raise InvalidInput(f"{name} must be a number of queries, or 0 for all, not {count!r}")
        if self.queries is not None and self.query_where is not None:
            raise InvalidInput("query_where filters stored graphs, so it cannot be combined with queries")


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean over queries, with its 95% bootstrap interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def from_samples(cls, samples: Sequence[float]) -> Estimate:
        values, rng = np.array(samples), np.random.default_rng(0)
        means = [rng.choice(values, len(values)).mean() for _ in range(_BOOTSTRAP_RESAMPLES)]
        return cls(float(values.mean()), *np.quantile(means, [0.025, 0.975]).tolist())

    def __str__(self) -> str:
        return f"{self.mean:.3f} ({self.low:.3f}–{self.high:.3f})"


@dataclass(frozen=True, slots=True)
class QueryScores:
    """See `Scores`. All but `recall` are None if no graph is relevant to the query.

    `recall`, `average_precision` and `area` are None if the query was not ranked in full.
    """

    id: str
    category: str | None
    recall: float | None = None
    precision: float | None = None
    average_precision: float | None = None
    area: float | None = None
    recall_at_k: float | None = None
    reciprocal_rank: float | None = None


@dataclass(frozen=True, slots=True)
class Scores:
    """One method's results. Those about relevance are None if there are no classes or judgements."""

    method: str
    k: int
    recall: Estimate
    """The shortlist's recall: the fraction of the exhaustive scan's k hits that the fast search finds."""
    precision: Estimate | None
    """The fraction of the first k hits that are relevant."""
    recall_at_k: Estimate | None
    """The fraction of the relevant graphs that are among the first k hits."""
    mean_reciprocal_rank: Estimate | None
    """Of the first relevant hit."""
    mean_average_precision: Estimate | None
    area: Estimate | None
    """The area under the average recall curve: about 0.5 by chance."""
    milliseconds: float
    """The median time of a fast search."""
    curve_ranks: list[int] = field(repr=False)
    curve: list[float] = field(repr=False)
    """The average recall curve: the fraction of relevant graphs found within each of `curve_ranks`."""
    queries: list[QueryScores] = field(repr=False)


class Evaluation(dict[str, Scores]):
    """Each method's scores, by its name."""

    def to_arrow(self) -> pa.Table:
        """Return a row for each method and query."""
        numbers = [(entry.name, pa.float64()) for entry in fields(QueryScores)[2:]]
        schema = pa.schema([*((name, pa.string()) for name in ("method", "id", "category")), *numbers])
        rows: list[dict[str, Any]] = [
            {"method": method, **{name: getattr(query, name) for name in schema.names[1:]}}
            for method, scores in self.items()
            for query in scores.queries
        ]
        return pa.Table.from_pylist(rows, schema)
