"""The HTML report of a search: each query beside its hits, with what matches and what differs."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from indexer.graph.graph import Graph
from indexer.index.api import Index
from indexer.progress import track_progress
from indexer.query.hits import Hit, Hits
from indexer.query.options import DEFAULT_METHOD, SUBGRAPH_EDIT, Stored
from indexer.query.patterns import PatternSource, as_pattern
from indexer.query.results import Explanation
from indexer.report.cards import build_card, build_card_grid, build_figure, build_legend, build_metadata_note
from indexer.report.drawing import Highlights, colour_by_position, describe_size, draw_graph
from indexer.report.html import build_element, build_note, render_page
from indexer.report.layout import MAX_LAID_OUT_NODES, Layout, compute_layout
from indexer.report.matches import highlight_match
from indexer.report.text import describe_differences, describe_edit, format_count, format_value
from indexer.sql.namespace import quote_literal

MAX_QUERIES = 10
MAX_HITS = 24
_MAX_EDITS_LISTED = 200
_MAX_FLAT_HEIGHT = 0.45


class _Comparison(NamedTuple):
    hit_layout: Layout
    query_highlights: Highlights
    hit_highlights: Highlights
    details: Element


def render_search_report(index: Index, queries: Iterable[Graph], k: int | None = None, **options: Any) -> str:
    """Search, and return the HTML of the first queries' first hits. Options are those of `Index.search`."""
    first_queries = list(islice(queries, MAX_QUERIES + 1))
    layouts = [compute_layout(query) for query in first_queries[:MAX_QUERIES]]
    settings, method = index.info().settings, options.pop("method", DEFAULT_METHOD)
    # With subgraph-edit, the highlight `match` is already that of the query.
    contains = None if method == SUBGRAPH_EDIT else options.get("contains")
    marked_pattern = None if contains is None else as_pattern(contains)
    sections = [
        _build_section(
            index,
            layout,
            index.search(layout.graph, k, method, **options),
            method,
            settings.node_label,
            marked_pattern,
        )
        for layout in track_progress("drawing", layouts, len(layouts))
    ]
    if len(first_queries) > MAX_QUERIES:
        sections.append(build_note(f"Only the first {MAX_QUERIES} queries are drawn."))
    meanings = {"delete": "only in the query"}
    meanings |= {"match": "matched"} if method == SUBGRAPH_EDIT else {"insert": "only in the hit"}
    if marked_pattern is not None:
        meanings["match"] = "the contained pattern"
    if settings.node_label or settings.edge_label:
        meanings["relabel"] = "another label"
    are_molecules = all(layout.molecule for layout in layouts)
    introduction = "Differences are highlighted." if are_molecules else "Matched nodes have the same colour."
    if (pattern := options.get("contains")) is not None:
        options["contains"] = pattern.id if isinstance(pattern, Graph) else getattr(pattern, "text", pattern)
    parameters = (f"{name}: {value}" for name, value in ({"method": method} | options).items())
    return render_page(
        "Nearest graphs", build_legend(introduction, meanings), build_note(" · ".join(parameters)), *sections
    )


def _build_section(
    index: Index, query: Layout, hits: Hits, method: str, label: str | None, pattern: PatternSource | None
) -> Element:
    drawn_hits = hits[:MAX_HITS]
    comparisons = [
        _compare_with_hit(index, query, graph, method)
        for graph in index.graphs([hit.id for hit in drawn_hits])
    ]
    if pattern is not None and comparisons:
        comparisons = _mark_pattern(index, pattern, comparisons)
    cards = [
        _build_hit_card(query, rank, hit, comparison, label)
        for rank, (hit, comparison) in enumerate(zip(drawn_hits, comparisons, strict=True), hits.offset + 1)
    ]
    layouts = [query, *(comparison.hit_layout for comparison in comparisons)]
    return build_element(
        "section",
        build_element("h2", query.graph.id, build_element("small", describe_size(query))),
        build_metadata_note(query.graph),
        build_card_grid(cards, layouts) if hits else build_note("No hits."),
        build_note(f"Only the first {MAX_HITS} of {len(hits):,} hits are drawn.")
        if hits[MAX_HITS:]
        else None,
    )


def _mark_pattern(index: Index, pattern: PatternSource, comparisons: list[_Comparison]) -> list[_Comparison]:
    """Highlight one occurrence of `pattern` in each hit, instead of the edits of its nodes and edges."""
    hits = [comparison.hit_layout.graph for comparison in comparisons]
    where = f"id IN ({', '.join(quote_literal(hit.id) for hit in hits)})"
    node_maps = {match.id: match.node_map for match in index.search_subgraph(pattern, where)}
    source = next(index.graphs([pattern])) if isinstance(pattern, Stored) else pattern
    marked = []
    for hit, comparison in zip(hits, comparisons, strict=True):
        changes = dict(highlight_match(source, node_maps.get(hit.id, {}), {}).changes)
        if not hit.directed:
            changes |= {nodes[::-1]: change for nodes, change in changes.items()}
        highlights = comparison.hit_highlights
        marked.append(
            comparison._replace(
                hit_highlights=Highlights(highlights.colours, {**highlights.changes, **changes})
            )
        )
    return marked


def _build_hit_card(
    query: Layout, rank: int, hit: Hit, comparison: _Comparison, label: str | None
) -> Element:
    layout = comparison.hit_layout
    # A wide, flat query is drawn larger, above its hit.
    is_flat = not query.layers and np.abs(query.points[:, 1]).max(initial=0) <= _MAX_FLAT_HEIGHT
    is_stacked = is_flat or query.molecule is not None
    drawings = build_element(
        "div",
        build_figure(draw_graph(query, comparison.query_highlights, label, square=not is_stacked), "query"),
        build_figure(
            draw_graph(layout, comparison.hit_highlights, label, square=not is_stacked), describe_size(layout)
        ),
        class_="pair stacked" if is_stacked else "pair",
    )
    return build_card(
        rank, layout.graph, f"distance {format_value(hit.distance)}", drawings, comparison.details
    )


def _compare_with_hit(index: Index, query: Layout, hit: Graph, method: str) -> _Comparison:
    if not query.is_complete or max(query.graph.node_count, hit.node_count) > MAX_LAID_OUT_NODES:
        return _Comparison(
            compute_layout(hit), Highlights(), Highlights(), build_note("Too large to show the match.")
        )
    explanation = index.explain(query.graph, hit.id, SUBGRAPH_EDIT if method == SUBGRAPH_EDIT else "edit")
    node_map, colours = explanation.node_map, colour_by_position(query)
    query_points = dict(zip(query.node_ids, query.points, strict=True))
    hit_indices = {id: index for index, id in enumerate(hit.nodes)}
    changes = [(edit, edit.kind.partition("_")[0]) for edit in explanation.edits]
    hit_changes = {edit.hit_nodes: change for edit, change in changes}
    if method == SUBGRAPH_EDIT:  # The rest of the hit is only context.
        hit_changes = dict(highlight_match(query.graph, node_map, colours).changes) | hit_changes
    return _Comparison(
        compute_layout(hit, {hit_indices[image]: query_points[node] for node, image in node_map.items()}),
        Highlights(colours, {edit.query_nodes: change for edit, change in changes}),
        Highlights({image: colours[node] for node, image in node_map.items()}, hit_changes),
        _build_edit_list(explanation),
    )


def _build_edit_list(explanation: Explanation) -> Element:
    edits = explanation.edits
    if not edits:
        return build_note(describe_differences(explanation))
    counts = Counter(edit.kind.partition("_")[2] for edit in edits)
    summary = " and ".join(
        format_count(counts[kind], f"{kind} edit") for kind in ("node", "edge") if counts[kind]
    )
    items = [build_element("li", describe_edit(edit)) for edit in edits[:_MAX_EDITS_LISTED]]
    differences_note = build_note(describe_differences(explanation)) if explanation.differences else None
    overflow_note = build_note(f"and {len(edits) - len(items):,} more") if len(edits) > len(items) else None
    return build_element(
        "details",
        build_element("summary", summary),
        build_element("ol", *items),
        overflow_note,
        differences_note,
    )
