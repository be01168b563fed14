"""HTML as a tree of elements, so that text is escaped on serialisation and can never become markup."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any
from xml.etree.ElementTree import Element, tostring

from indexer.report.text import escape_control_characters

_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def build_element(name: str, /, *children: Element | str | None, **attributes: Any) -> Element:
    """In an attribute's name, `_` becomes `-` and a trailing `_` is dropped, as in `class_`."""
    element = Element(name)
    for key, value in attributes.items():
        if value not in (None, ""):
            text = f"{value:.1f}" if isinstance(value, float) else escape_control_characters(str(value))
            element.set(key.rstrip("_").replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + escape_control_characters(child)
        elif child:
            element.text = (element.text or "") + escape_control_characters(child)
    return element


def build_table(rows: Sequence[Mapping[str, str]]) -> Element:
    head = build_element("tr", *(build_element("th", name) for name in rows[0]))
    body = (build_element("tr", *(build_element("td", cell) for cell in row.values())) for row in rows)
    return build_element("div", build_element("table", head, *body), class_="scrollable")


def build_note(text: str) -> Element:
    return build_element("p", text, class_="note")


def render_page(title: str, *content: Element | None) -> str:
    """Return a document that runs no script and loads nothing."""
    style = Element("style")
    style.text = files(__package__).joinpath("style.css").read_text("utf-8")
    head = build_element(
        "head",
        build_element("meta", charset="utf-8"),
        build_element("meta", http_equiv="Content-Security-Policy", content=_CONTENT_SECURITY_POLICY),
        build_element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        build_element("title", title),
        style,
    )
    document = build_element(
        "html", head, build_element("body", build_element("h1", title), *content), lang="en"
    )
    return f"<!doctype html>\n{tostring(document, 'unicode', method='html')}\n"
