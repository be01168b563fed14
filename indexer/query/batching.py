"""The one loop that runs many queries in batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

from indexer.progress import track_progress

QUERY_BATCH_SIZE = 256
_MAX_BATCH_RESULTS = 100_000


def run_in_batches[Input, Result](
    run_batch: Callable[[Sequence[Input]], Iterable[Result]],
    queries: Iterable[Input],
    results_per_query: int = 1,
) -> Iterator[tuple[Input, Result]]:
    """Yield each query with its result, lazily, reporting progress and checking for cancellation."""
    batch_size = max(1, min(QUERY_BATCH_SIZE, _MAX_BATCH_RESULTS // results_per_query))
    batches = batched(queries, batch_size, strict=False)
    return track_progress(
        "searching", (pair for batch in batches for pair in zip(batch, run_batch(batch), strict=True))
    )
