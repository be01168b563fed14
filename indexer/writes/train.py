"""`train_metric`: reading a collection's labelled graphs, and committing a trained frame."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from indexer.errors import InvalidInput, Unavailable
from indexer.graph.canonical import canonicalise
from indexer.graph.graph import Graph
from indexer.graph.simplify import simplify_graphs
from indexer.kernels import Array, compute_offsets
from indexer.progress import report_progress
from indexer.query.relevance import Judgements, check_class_field, find_judged_rows, read_classes
from indexer.query.runner import QueryRunner
from indexer.store.ids import build_id_array, hash_ids
from indexer.store.manifest import Manifest, save_manifest
from indexer.store.snapshot import Snapshot
from indexer.training.examples import Examples, build_membership, group_by_class, select_training_sample
from indexer.training.frames import check_training_extra, train_frame
from indexer.training.result import TrainingResult, TrainingScores
from indexer.writes.job import Job
from indexer.writes.operation import Change, Operation
from indexer.writes.refit import read_canonical_graphs
from indexer.writes.rewrite import SegmentRewriter
from indexer.writes.sources import list_stored_rows
from indexer.writes.writer import Writer


class TrainOperation(Operation):
    """Embeds every graph in a frame that was trained beforehand, outside the transaction."""

    name = "train"

    def __init__(self, job: Job, manifest: Manifest) -> None:
        self._manifest, self._rewriter = manifest, SegmentRewriter(job, embed=True)
        self._key: int | None = None

    def build_change(self, base: Snapshot) -> Change:
        trained, current = self._manifest, base.manifest
        if (current.settings, current.feature_count) != (trained.settings, trained.feature_count):
            raise Unavailable(
                "a restore changed the collection's settings during training; no data was written"
            )
        self._key = self._key or save_manifest(base.location, trained)
        return Change(self._rewriter.rewrite(base, self._key))


def read_examples(runner: QueryRunner, by: str, judgements: Judgements | None) -> tuple[Examples, Snapshot]:
    """Return a sample of the labelled graphs, which does not depend on how they are laid out in files."""
    check_training_extra()
    report_progress("reading examples", 0)
    if judgements is None:
        check_class_field(runner, by)
    snapshot, table = runner.snapshot, read_classes(runner, by, None)
    rows = np.argsort(hash_ids(table["id"].combine_chunks()), kind="stable")
    table = table.take(rows)
    groups = (
        _group_classes(table["class"]) if judgements is None else _group_judgements(judgements, table["id"])
    )
    membership = build_membership(groups, len(rows))
    sample = select_training_sample(membership, table["nodes"].to_numpy())
    sources, rows = list_stored_rows(snapshot, snapshot.segments), rows[sample]
    offsets = compute_offsets([source.row_count for source in sources])
    source_indices = offsets.searchsorted(rows, "right") - 1
    batch = read_canonical_graphs(
        runner.executor, sources, snapshot.manifest.settings, source_indices, rows - offsets[source_indices]
    )
    return Examples(batch, membership[sample]), snapshot


def train_collection(writer: Writer, snapshot: Snapshot, examples: Examples) -> TrainingResult:
    """Train on examples from `snapshot` and, if that improves the frame, commit it on the latest version."""
    manifest, scores = _train_manifest(examples, snapshot.manifest, snapshot.graph_count)
    commit = writer.run(lambda job: TrainOperation(job, manifest)) if scores.is_improved else snapshot
    return TrainingResult(**asdict(scores), version=commit.version)


def _train_manifest(
    examples: Examples, manifest: Manifest, graph_count: int
) -> tuple[Manifest, TrainingScores]:
    assert manifest.frame is not None
    frame, scores = train_frame(examples, manifest.frame, manifest.settings)
    return replace(manifest, frame=frame, fitted_on=graph_count), scores


def train_manifest_in_memory(
    graphs: Sequence[Graph], classes: Array, manifest: Manifest
) -> tuple[Manifest, TrainingScores]:
    """Train on graphs that are in no collection. `classes` has a label of any type for each."""
    if classes.shape != (len(graphs),):
        raise InvalidInput(
            f"y must have one class for each of the {len(graphs)} graphs, not shape {classes.shape}"
        )
    rows = np.random.default_rng(0).permutation(len(graphs))
    labels = pa.array(
        [None if label is None or label != label else str(label) for label in classes[rows]], pa.string()
    )
    membership = build_membership(_group_classes(pa.chunked_array([labels])), len(rows))
    sample = select_training_sample(membership, np.array([graphs[row].node_count for row in rows]))
    batch = canonicalise(simplify_graphs([graphs[row] for row in rows[sample]], manifest.settings))
    return _train_manifest(Examples(batch, membership[sample]), manifest, len(graphs))


def _group_classes(classes: pa.ChunkedArray) -> list[Array]:
    rows = np.flatnonzero(classes.is_valid())
    return [rows[group] for group in group_by_class(hash_ids(classes.drop_null().combine_chunks()))]


def _group_judgements(judgements: Judgements, stored_ids: pa.ChunkedArray) -> list[Array]:
    """Each query forms a group with its relevant graphs."""
    queries = build_id_array(judgements)
    groups = [
        [query, *judgements[query]] for query in queries.take(np.argsort(hash_ids(queries))).to_pylist()
    ]
    rows = find_judged_rows(chain.from_iterable(groups), stored_ids).to_numpy().astype(np.int64)
    return np.split(rows, np.cumsum([len(group) for group in groups])[:-1])
