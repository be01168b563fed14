"""The JSON of Cytoscape, Cytoscape.js and `networkx.cytoscape_data`, translated to node-link form."""

from typing import Any


def is_network(document: Any) -> bool:
    """Return whether `document` has `elements`, or is the elements themselves."""
    if isinstance(document, list):
        return bool(document) and _is_element(document[0])
    if not isinstance(document, dict):
        return False
    if "elements" in document and not document.keys() & {"edges", "links"}:
        return isinstance(document["elements"], dict | list)
    nodes = document.get("nodes")
    return isinstance(nodes, list) and bool(nodes) and _is_element(nodes[0])


def _is_element(item: Any) -> bool:
    if not isinstance(item, dict) or item.keys() & {"id", "name", "edges", "links", "elements"}:
        return False
    return isinstance(item.get("data"), dict) and bool(item["data"].keys() & {"id", "source"})


def to_node_link(document: Any) -> dict[str, Any]:
    document = document if "elements" in document else {"elements": document}
    elements = document["elements"]
    if isinstance(elements, dict):
        nodes, edges = (list(map(_read_element, elements.get(group, []))) for group in ("nodes", "edges"))
    else:
        nodes, edges = [], []
        for element in elements:
            data = _read_element(element)
            is_edge = (
                element["group"] == "edges" if "group" in element else {"source", "target"} <= data.keys()
            )
            (edges if is_edge else nodes).append(data)
    if "multigraph" in document and all("value" in node for node in nodes):  # networkx's original node
        for node in nodes:
            node["id"] = node.pop("value")
    elif all(isinstance(node.get("id"), str) for node in nodes):  # Cytoscape.js compares ids as text
        edges = [
            edge | {end: str(edge[end]) for end in ("source", "target") if end in edge} for edge in edges
        ]
    flags = {key: document[key] for key in ("directed", "multigraph") if key in document}
    return flags | {"graph": dict(document.get("data") or {}), "nodes": nodes, "edges": edges}


def _read_element(element: Any) -> dict[str, Any]:
    if not isinstance(element, dict) or not isinstance(element.get("data"), dict):
        raise ValueError(f'expected an element with a "data" object, found {element!r:.60}')
    return {**{key: element[key] for key in ("position", "classes") if element.get(key)}, **element["data"]}
