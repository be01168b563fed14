"""`refit`: fitting a collection's frame on the graphs whose ids have the smallest hashes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from indexer.cluster.executor import Executor
from indexer.embedding.drift import MAX_DRIFT, measure_drift
from indexer.embedding.embed import Embedding
from indexer.embedding.fitting import (
    MAX_SAMPLE_GRAPHS,
    MAX_SAMPLE_NODES,
    MIN_SAMPLE_GRAPHS,
    build_default_frame,
    count_sample_graphs,
    fit_embedding,
    fit_frame,
)
from indexer.graph.batch import Batch
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.settings import Settings
from indexer.graph.simplify import simplify_graphs
from indexer.kernels import Array
from indexer.progress import report_progress
from indexer.store.columns import BATCH_COLUMNS, Rows, Stage, build_schema
from indexer.store.ids import hash_ids
from indexer.store.manifest import Manifest, save_manifest
from indexer.store.snapshot import Snapshot
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.rewrite import SegmentRewriter
from indexer.writes.sample import EmbeddedSample
from indexer.writes.sources import RowSource, StagedRows, list_stored_rows


class RefitOperation(Operation):
    name = "refit"

    def __init__(self, job: Job) -> None:
        self._refitter = Refitter(job)

    def build_change(self, base: Snapshot) -> Change:
        return Change(self._refitter.refit(base, (), base.manifest.settings) if base.segments else base)


class Refitter:
    def __init__(self, job: Job) -> None:
        self._job, self._rewriter = job, SegmentRewriter(job, embed=True)
        self._fitted_keys: dict[int, int | None] = {}
        self.samples: dict[int, EmbeddedSample] = {}
        """The sample of each frame that it has fitted, by manifest key."""

    def refit(
        self,
        base: Snapshot,
        new_rows: Sequence[StagedRows],
        settings: Settings,
        *,
        is_automatic: bool = False,
    ) -> Snapshot:
        """Fit a frame to the stored and the new graphs, and return `base` embedded in it.

        An automatic refit returns `base` itself if its frame is about as good as the new one.
        """
        if base.manifest_key not in self._fitted_keys:
            self._fitted_keys[base.manifest_key] = self._fit_manifest(base, new_rows, settings, is_automatic)
        key = self._fitted_keys[base.manifest_key]
        return base if key is None else self._rewriter.rewrite(base, key)

    def _fit_manifest(
        self, base: Snapshot, new_rows: Sequence[StagedRows], settings: Settings, is_automatic: bool
    ) -> int | None:
        """Save a manifest with a new frame and return its key, or return None to keep the old frame."""
        report_progress("fitting the frame", 0)
        executor = self._job.executor
        sources: list[RowSource] = [*list_stored_rows(base, base.segments), *new_rows]
        source_indices, rows = _choose_sample_rows(executor, sources)
        sample = read_canonical_graphs(executor, sources, settings, source_indices, rows)
        fitted = fit_embedding(sample, settings, lambda function, tasks: list(executor.map(function, tasks)))
        embedding = fitted or Embedding(sample, build_default_frame(sample, settings), settings)
        if is_automatic and _is_frame_adequate(base, embedding):
            return None
        manifest = Manifest(settings, (), embedding.frame, sum(source.row_count for source in sources))
        key = save_manifest(base.location, manifest)
        if fitted:
            self.samples[key] = EmbeddedSample(fitted, sources, source_indices, rows)
        return key


def is_refit_due(snapshot: Snapshot, previous_count: int, added_count: int, feature_count: int) -> bool:
    """Tell whether the frame fits none of an insert's graphs, or the insert takes the collection from
    `previous_count` past 2, 4, 8, … times its size at the last fit. `snapshot` lacks the replaced graphs."""
    manifest = snapshot.manifest
    if manifest.frame is None or feature_count != manifest.feature_count:
        return True
    if manifest.frame.is_trained:
        return False
    before, after = (
        (count // max(manifest.fitted_on, 1)).bit_length()
        for count in (previous_count, snapshot.graph_count + added_count)
    )
    return not snapshot.segments or after > max(before, 1)


def _is_frame_adequate(snapshot: Snapshot, refitted: Embedding) -> bool:
    """Tell whether the snapshot's frame was fitted on a full sample, and has not drifted since."""
    manifest, node_counts = snapshot.manifest, np.diff(refitted.batch.node_offsets)
    if (
        manifest.frame is None
        or not snapshot.segments
        or manifest.feature_count != refitted.frame.feature_count
    ):
        return False
    is_full = len(node_counts) >= MAX_SAMPLE_GRAPHS or node_counts.sum() >= MAX_SAMPLE_NODES
    return (
        is_full
        and manifest.fitted_on >= max(len(node_counts), MIN_SAMPLE_GRAPHS)
        and measure_drift(Embedding(refitted.batch, manifest.frame, manifest.settings), refitted) <= MAX_DRIFT
    )


def fit_manifest_in_memory(graphs: Sequence[Graph], settings: Settings) -> Manifest:
    """Fit a frame to graphs that are in no collection."""
    order = np.random.default_rng(0).permutation(len(graphs))
    chosen = _select_sample(np.array([(rank, graphs[row].node_count, row) for rank, row in enumerate(order)]))
    sample = canonicalise(simplify_graphs([graphs[row] for row in chosen[:, 2]], settings))
    return Manifest(settings, (), fit_frame(sample, settings), len(graphs))


def _choose_sample_rows(executor: Executor, sources: Sequence[RowSource]) -> tuple[Array, Array]:
    """Return the source and the row of each sampled graph, in order of hash, which ignores the layout."""
    chosen = np.empty((0, 4), np.int64)  # hash, node count, source, row
    for number, (hashes, node_counts) in enumerate(
        executor.map(_read_hashes_and_sizes, zip(sources, strict=True))
    ):
        candidates = np.column_stack(
            [hashes, node_counts, np.full(len(hashes), number), np.arange(len(hashes))]
        )
        chosen = _select_sample(np.vstack([chosen, candidates]))
    return chosen[:, 2], chosen[:, 3]


def read_canonical_graphs(
    executor: Executor, sources: Sequence[RowSource], settings: Settings, source_indices: Array, rows: Array
) -> Batch:
    """Return the graph at each pair of a source and a row, in that order."""
    if not len(rows):
        return simplify_graphs([], settings)
    tasks = ((sources[index], settings, rows[source_indices == index]) for index in np.unique(source_indices))
    by_source = pa.concat_tables(executor.map(_read_canonical_rows, tasks))
    return Rows(
        by_source.take(np.argsort(np.argsort(source_indices, kind="stable"))), Manifest(settings)
    ).batch


def _select_sample(rows: Array) -> Array:
    """Return the rows of (hash, node count, …) with the smallest hashes, up to the limits of a sample."""
    rows = rows[rows[:, 1] > 0]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return rows[: count_sample_graphs(rows[:, 1])]


def _read_hashes_and_sizes(source: RowSource) -> tuple[Array, Array]:
    table = source.read_columns(["id", "nodes"])
    return hash_ids(table["id"].combine_chunks()), table["nodes"].to_numpy()


def _read_canonical_rows(source: RowSource, settings: Settings, rows: Array) -> pa.Table:
    if isinstance(source, StagedRows) and source.part.settings != settings:
        table = source.read_rows(Stage.GRAPH, settings, {})
    else:
        table = source.read_columns(list(BATCH_COLUMNS))
    table = Rows(table.take(rows), Manifest(settings)).compute_missing_columns(BATCH_COLUMNS)
    return table.select(BATCH_COLUMNS).cast(build_schema(BATCH_COLUMNS, {}))
