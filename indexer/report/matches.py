"""The HTML report of a subgraph or supergraph search, with each match highlighted."""

from typing import Any
from xml.etree.ElementTree import Element

from indexer.graph.graph import Graph
from indexer.index.api import Index
from indexer.matching.smarts.toolkit import Smarts, parse_smarts
from indexer.query.matches import Matches, NodeMap
from indexer.report.cards import build_card, build_card_grid, build_figure, build_legend
from indexer.report.drawing import Highlights, colour_by_position, describe_size, draw_graph
from indexer.report.html import build_element, build_note, render_page
from indexer.report.layout import Layout, compute_layout
from indexer.report.text import format_count

MAX_MATCHES = 48


def render_subgraph_report(
    index: Index, pattern: Graph | Smarts, matches: Matches, limit: int | None = None
) -> str:
    """Draw the first graphs that contain `pattern`."""
    label, drawn_matches = index.info().settings.node_label, matches[:MAX_MATCHES]
    if isinstance(pattern, Smarts):
        colours, heading = {}, [build_element("h2", pattern.text)]
    else:
        layout = compute_layout(pattern)
        colours = colour_by_position(layout)
        figure = build_figure(draw_graph(layout, Highlights(colours), label, square=False), "pattern")
        heading = [
            build_element("h2", pattern.id),
            build_element("div", build_element("article", figure), class_="cards"),
        ]
    layouts = [compute_layout(graph) for graph in index.graphs([match.id for match in drawn_matches])]
    cards = []
    for rank, (match, layout) in enumerate(zip(drawn_matches, layouts, strict=True), 1):
        drawing = draw_graph(layout, highlight_match(pattern, match.node_map, colours), label, square=False)
        cards.append(build_card(rank, layout.graph, describe_size(layout), drawing, None))
    return _render_matches("Graphs that contain the pattern", heading, cards, layouts, len(matches), limit)


def render_supergraph_report(index: Index, query: Graph, matches: Matches, limit: int | None = None) -> str:
    """Draw the first stored graphs that `query` contains, each beside its position in `query`."""
    label, drawn_matches = index.info().settings.node_label, matches[:MAX_MATCHES]
    layouts = [compute_layout(graph) for graph in index.graphs([match.id for match in drawn_matches])]
    query_layout, cards = compute_layout(query), []
    for rank, (match, layout) in enumerate(zip(drawn_matches, layouts, strict=True), 1):
        colours = colour_by_position(layout)
        highlights = highlight_match(layout.graph, match.node_map, colours)
        drawings = build_element(
            "div",
            build_figure(draw_graph(layout, Highlights(colours), label), "stored graph"),
            build_figure(draw_graph(query_layout, highlights, label), "query"),
            class_="pair stacked" if query_layout.molecule else "pair",
        )
        cards.append(build_card(rank, layout.graph, describe_size(layout), drawings, None))
    heading = [build_element("h2", query.id)]
    return _render_matches(
        "Graphs that the query contains", heading, cards, [query_layout], len(matches), limit
    )


def _render_matches(
    title: str,
    heading: list[Element],
    cards: list[Element],
    layouts: list[Layout],
    match_count: int,
    limit: int | None,
) -> str:
    summary = format_count(match_count, "match", "matches")
    if match_count == limit:
        summary = f"At least {summary} (the limit)"
    if match_count > len(cards):
        summary += f"; the first {len(cards)} are drawn"
    legend = build_legend(f"{summary}.", {"match": "one occurrence"})
    return render_page(
        title, legend, *heading, build_card_grid(cards, layouts) if cards else build_note("No matches.")
    )


def _list_edges(pattern: Graph | Smarts) -> list[tuple[Any, Any]]:
    """Return the edges as pairs of the node ids that a match's `node_map` uses."""
    if isinstance(pattern, Graph):
        nodes, edges = pattern.nodes, pattern.edges.tolist()
    else:
        query = parse_smarts(pattern)
        nodes = pattern.atom_indices or range(query.GetNumAtoms())
        edges = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in query.GetBonds()]
    return [(nodes[source], nodes[target]) for source, target in edges]


def highlight_match(pattern: Graph | Smarts, node_map: NodeMap, colours: dict[Any, str]) -> Highlights:
    """Mark the images of the pattern's nodes and edges. `colours` is keyed by the pattern's nodes."""
    nodes = [(image,) for image in node_map.values()]
    images = [
        (node_map[source], node_map[target])
        for source, target in _list_edges(pattern)
        if {source, target} <= node_map.keys()
    ]
    return Highlights(
        {image: colours[node] for node, image in node_map.items() if node in colours},
        dict.fromkeys([*nodes, *images], "match"),
    )
