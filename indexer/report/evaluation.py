"""An evaluation as an HTML report or one image: scores, charts, and the lowest-scoring queries."""

import base64
import io
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from indexer.evaluation.results import Evaluation, QueryScores, Scores
from indexer.graph.graph import Graph
from indexer.index.api import Index
from indexer.query.methods import build_search_options
from indexer.report import charts
from indexer.report.drawing import Highlights, draw_graph
from indexer.report.html import build_element, build_note, build_table, render_page
from indexer.report.layout import Layout, compute_layout
from indexer.report.signatures import read_signatures
from indexer.report.text import format_score_notes, format_score_rows, format_value

MAP_SAMPLE_SIZE = 2_000
WORST_QUERY_COUNT = 4
HITS_PER_QUERY = 5
_QUERY_COLOUR, _RELEVANT_COLOUR, _OTHER_COLOUR = "#6f9bea", "#55bd85", "#f0a04b"


class _Tile(NamedTuple):
    """A query or one of its hits."""

    layout: Layout
    colour: str
    caption: str


class EvaluationReport:
    """The arguments after `evaluation` are those passed to `Index.evaluate`."""

    def __init__(
        self,
        index: Index,
        evaluation: Evaluation,
        *,
        queries: Sequence[Graph] | None = None,
        judgements: Mapping[str, Collection[str]] | None = None,
        by: str = "class",
        **options: Any,
    ) -> None:
        self._evaluation, self._judgements, self._by = evaluation, judgements, by
        self._label = index.info().settings.node_label
        first_scores = next(iter(evaluation.values()))
        self._charts: dict[str, Callable[[Axes], None]] = {}
        if first_scores.curve:
            self._charts["Recall curves"] = partial(charts.plot_recall_curves, evaluation=evaluation)
            self._charts["Precision by class"] = partial(
                charts.plot_precision_by_class, evaluation=evaluation
            )
        sample = read_signatures(index, options.get("where"), by, MAP_SAMPLE_SIZE)
        self._charts["Map of the collection"] = partial(charts.plot_collection_map, sample=sample)
        self._heading = f"The worst queries of {first_scores.method}, with their nearest graphs"
        search = asdict(replace(build_search_options(list(evaluation), **options)[0], k=HITS_PER_QUERY + 1))
        queries_by_id = {query.id: query for query in queries or ()}
        self._rows = []
        for scores in _select_worst_queries(first_scores):
            query = queries_by_id.get(scores.id) or next(index.graphs([scores.id]))
            hits = [hit.id for hit in index.search(query, **search) if queries_by_id or hit.id != query.id]
            self._rows.append(self._build_row(query, scores, list(index.graphs(hits[:HITS_PER_QUERY]))))

    def render_html(self) -> str:
        rows = (build_element("article", *map(self._build_figure, row), class_="row") for row in self._rows)
        return render_page(
            "Evaluation",
            build_note(" ".join(format_score_notes(self._evaluation))),
            build_table(format_score_rows(self._evaluation)),
            build_element(
                "div", *(_render_chart(name, draw) for name, draw in self._charts.items()), class_="cards"
            ),
            build_element("section", build_element("h2", self._heading), *rows),
        )

    def save_plot(self, path: Path) -> None:
        """Save one image, in the format of the path's suffix."""
        with charts.apply_chart_style():
            figure = Figure((14, 5 + 2 * len(self._rows)), layout="constrained")
            heights = 4.6, 0.4 + 2 * len(self._rows)
            top, bottom = figure.subfigures(2, squeeze=False, height_ratios=heights, hspace=0.04)[:, 0]
            for axes, draw in zip(
                top.subplots(1, len(self._charts), squeeze=False)[0], self._charts.values(), strict=True
            ):
                draw(axes)
            bottom.suptitle(self._heading, fontsize=11, fontweight="bold")
            grid = bottom.subplots(
                len(self._rows),
                1 + HITS_PER_QUERY,
                squeeze=False,
                subplot_kw={"frame_on": False, "xticks": [], "yticks": []},
            )
            for cells, row in zip(grid, self._rows, strict=True):
                for axes, (layout, colour, caption) in zip(cells, row, strict=False):
                    title = (
                        f"{charts.format_caption(layout.graph.id, 32)}\n{charts.format_caption(caption, 40)}"
                    )
                    charts.plot_graph(axes, layout, colour, title)
            figure.savefig(path)

    def _build_row(self, query: Graph, scores: QueryScores, hits: list[Graph]) -> list[_Tile]:
        if scores.average_precision is None:
            score = f"shortlist recall {scores.recall:.2f}"
        else:
            score = f"avg. prec. {scores.average_precision:.2f}"
        tiles = [_Tile(compute_layout(query), _QUERY_COLOUR, self._format_caption(query, score))]
        for hit in hits:
            if scores.average_precision is None:
                colour, relevance = _OTHER_COLOUR, "hit"
            else:
                colour, relevance = (
                    (_RELEVANT_COLOUR, "relevant")
                    if self._is_relevant(hit, query)
                    else (_OTHER_COLOUR, "not relevant")
                )
            tiles.append(_Tile(compute_layout(hit), colour, self._format_caption(hit, relevance)))
        return tiles

    def _is_relevant(self, hit: Graph, query: Graph) -> bool:
        if self._judgements is not None:
            return hit.id in self._judgements[query.id]
        return self._get_class(hit) == self._get_class(query)

    def _get_class(self, graph: Graph) -> str:
        value = graph.metadata.get(self._by)
        return str(value).removesuffix(".0") if isinstance(value, float) else format_value(value)

    def _format_caption(self, graph: Graph, relevance: str) -> str:
        return f"{relevance} · {self._by} {name}" if (name := self._get_class(graph)) else relevance

    def _build_figure(self, tile: _Tile) -> Element:
        graph = tile.layout.graph
        highlights = Highlights(dict.fromkeys(tile.layout.node_ids, tile.colour))
        caption = build_element(
            "figcaption",
            build_element("b", graph.id),
            tile.caption,
            " · in part" * (not tile.layout.is_complete),
        )
        drawing = draw_graph(tile.layout, highlights, self._label)
        return build_element("figure", drawing, caption, style=f"--relevance: {tile.colour}")


def _select_worst_queries(scores: Scores) -> list[QueryScores]:
    """Rank by average precision or, if no graph is relevant, by the recall of the fast search."""
    scanned = [query for query in scores.queries if query.recall is not None]
    judged = [query for query in scanned if query.average_precision is not None]
    ranked = sorted(judged or scanned, key=lambda query: (query.average_precision or 0, query.recall))
    return ranked[:WORST_QUERY_COUNT]


def _render_chart(name: str, draw: Callable[[Axes], None]) -> Element:
    png = io.BytesIO()
    with charts.apply_chart_style():
        figure = Figure((4.4, 4.2), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(png, format="png", dpi=200)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return build_element("article", build_element("img", src=source, alt=name))
