"""The charts of an evaluation. Each function draws on the axes passed to it."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from indexer.evaluation.results import Evaluation, Scores
from indexer.report.layout import Layout
from indexer.report.signatures import Signatures
from indexer.report.text import escape_control_characters, truncate_text

MAX_CLASSES = 20
_GREY = "#aab3c0"
_PALETTE = matplotlib.color_sequences["tab10"]
_STYLE = {
    "text.parse_math": False,  # A `$` in an id must not start a formula.
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8ebf0",
    "legend.frameon": False,
    "savefig.dpi": 160,
}


@contextmanager
def apply_chart_style() -> Iterator[None]:
    """Override the user's matplotlibrc. Figures must be created and saved inside this context."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def format_caption(text: str, max_length: int = 22) -> str:
    return truncate_text(escape_control_characters(text), max_length)


def plot_recall_curves(axes: Axes, evaluation: Evaluation) -> None:
    for scores in evaluation.values():
        axes.plot([0, *scores.curve_ranks], [0, *scores.curve], label=scores.method)
    max_rank = max(scores.curve_ranks[-1] for scores in evaluation.values())
    axes.plot([0, max_rank], [0, 1], color=_GREY, linestyle=":", label="chance")
    axes.set(title="Average recall", xlabel="graphs retrieved", ylabel="fraction of relevant graphs found")
    axes.set(xlim=(0, max_rank), ylim=(0, 1.02))
    axes.grid()
    axes.legend(loc="lower right")


def plot_precision_by_class(axes: Axes, evaluation: Evaluation) -> None:
    """Draw the classes that are hardest for the first method, the hardest on top."""
    means = [_compute_class_means(scores) for scores in evaluation.values()]
    classes = sorted(means[0], key=means[0].__getitem__)[:MAX_CLASSES]
    rows, height = np.arange(len(classes)), 0.8 / len(means)
    for method_index, (method, mean) in enumerate(zip(evaluation, means, strict=True)):
        positions = rows - 0.4 + height * (method_index + 0.5)
        axes.barh(positions, [mean[name] for name in classes], height, label=method)
    axes.set_yticks(rows, [format_caption(name) for name in classes])
    x_label = (
        f"the {len(classes)} hardest of {len(means[0]):,} classes" if len(classes) < len(means[0]) else ""
    )
    k = next(iter(evaluation.values())).k
    axes.set(title=f"Precision@{k} by class", xlabel=x_label, xlim=(0, 1))
    axes.invert_yaxis()
    axes.grid(axis="x")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=3)


def plot_collection_map(axes: Axes, sample: Signatures) -> None:
    """Draw the signatures' first two principal components, with a colour for each of the largest classes."""
    left_vectors, singular_values, _ = np.linalg.svd(
        sample.vectors - sample.vectors.mean(axis=0), full_matrices=False
    )
    points = np.pad(left_vectors * singular_values, ((0, 0), (0, 1)))[:, :2]
    variance_fractions = np.pad(singular_values**2, (0, 1)) / ((singular_values**2).sum() or 1)
    classes = np.array(sample.classes, object)
    largest_classes = sorted(
        name for name, _ in Counter(filter(None, sample.classes)).most_common(len(_PALETTE))
    )
    marker_style: dict[str, Any] = {"s": np.clip(5_000 / len(points), 6, 24), "linewidths": 0, "alpha": 0.8}
    axes.scatter(*points[[name not in largest_classes for name in classes]].T, color=_GREY, **marker_style)
    legend_handles = [
        axes.scatter(*points[classes == name].T, color=colour, **marker_style)
        for name, colour in zip(largest_classes, _PALETTE, strict=False)
    ]
    if legend_handles:
        names = [format_caption(name, 14) for name in largest_classes]
        axes.legend(
            legend_handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=4, columnspacing=0.6
        )
    axes.set(title=f"Map of {len(points):,} signatures", xticks=[], yticks=[])
    axes.set(
        xlabel=f"first principal component ({variance_fractions[0]:.0%})",
        ylabel=f"second ({variance_fractions[1]:.0%})",
    )


def plot_graph(axes: Axes, layout: Layout, colour: str, title: str) -> None:
    axes.add_collection(LineCollection(list(layout.points[layout.edges]), colors=_GREY, linewidths=0.7))
    x, y = layout.points.T
    axes.scatter(x, y, s=min(500 / (len(layout.nodes) + 1), 30), color=colour, zorder=2)
    axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
    axes.set_title(title, loc="center", fontsize=8, fontweight="normal")


def _compute_class_means(scores: Scores) -> dict[str, float]:
    samples = defaultdict(list)
    for query in scores.queries:
        if query.precision is not None:
            samples["no class" if query.category is None else query.category].append(query.precision)
    return {name: float(np.mean(values)) for name, values in samples.items()}
