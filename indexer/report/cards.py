"""The parts that the reports of similarity and pattern searches share."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

from indexer.graph.graph import Graph
from indexer.report.html import build_element
from indexer.report.layout import Layout
from indexer.report.text import format_value, truncate_text

_MAX_METADATA_FIELDS = 6
_MAX_NARROW_COLUMNS = 4


def build_legend(introduction: str, meanings: Mapping[str, str]) -> Element:
    """`meanings` has a description for each kind of change in `Highlights`."""
    keys = (build_element("span", meaning, class_=f"key {change}") for change, meaning in meanings.items())
    return build_element("p", introduction, *keys, class_="note")


def build_card_grid(cards: list[Element], layouts: list[Layout]) -> Element:
    """Cards are wider if any of `layouts` has layers whose node ids would otherwise be illegible."""
    is_wide = any(layout.layers and layout.layers.width > _MAX_NARROW_COLUMNS for layout in layouts)
    return build_element("div", *cards, class_="cards wide" if is_wide else "cards")


def build_card(rank: int, graph: Graph, summary: str, drawings: Element, details: Element | None) -> Element:
    heading = build_element(
        "h3", build_element("b", str(rank)), build_element("span", graph.id), build_element("small", summary)
    )
    return build_element("article", heading, drawings, build_metadata_note(graph), details)


def build_figure(drawing: Element, caption: str) -> Element:
    return build_element("figure", drawing, build_element("figcaption", caption))


def build_metadata_note(graph: Graph) -> Element:
    fields = list(graph.metadata.items())[:_MAX_METADATA_FIELDS]
    items = (truncate_text(f"{name}: {format_value(value)}", 90) for name, value in fields)
    return build_element("p", " · ".join(items), class_="note")
