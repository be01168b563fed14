"""Random labelled multigraphs and patterns, and brute-force answers about them."""

from itertools import permutations

import networkx as nx

from indexer.graph.settings import Settings


def get_settings(directed):
    return Settings(node_label="label", edge_label="label", directed=directed)


def generate_graph(rng, node_count, directed, density=None, node_labels="aab", edge_labels="xxy"):
    """Return a multigraph with named nodes, some self-loops and some parallel edges."""
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_nodes_from((f"n{node}", {"label": rng.choice(node_labels)}) for node in range(node_count))
    nodes = list(graph)
    for _ in range(int(node_count * (density or rng.uniform(0.5, 2.5)))):
        source, target = rng.choice(nodes), rng.choice(nodes)
        if source != target or rng.random() < 0.3:
            graph.add_edge(source, target, label=rng.choice(edge_labels))
    return graph


def generate_pattern(rng, graphs, max_node_count, has_wildcards=True):
    """Return part of one of `graphs`, possibly disconnected, with some labels changed or widened."""
    graph = rng.choice([graph for graph in graphs if len(graph)])
    start = rng.choice(list(graph))
    reachable = list(nx.bfs_tree(graph.to_undirected(), start))
    nodes = list(dict.fromkeys(reachable + list(graph)))[: rng.randint(1, max_node_count)]
    pattern = graph.subgraph(nodes).copy()
    pattern.graph.clear()
    pattern.remove_edges_from([edge for edge in pattern.edges if rng.random() < 0.15])
    for items, labels in ((pattern.nodes.values(), "abc"), (pattern.edges.values(), "xyz")):
        for attributes in items:
            draw = rng.random()
            if draw < 0.03:
                attributes["label"] = rng.choice(labels)
            elif draw < 0.12 and has_wildcards:
                del attributes["label"]
            elif draw < 0.2 and has_wildcards:
                attributes["label"] = {attributes["label"], rng.choice(labels)}
    return pattern


def _read_requirement(attributes):
    label = attributes.get("label")
    return label if label is None else frozenset(label)


def _accepts(requirement, label):
    return requirement is None or label in requirement


def _get_bundle(graph, source, target):
    return graph.get_edge_data(source, target, default={}).values()


def _compare_bundles(pattern_bundle, bundle):
    """Return the number of missing edges, and whether `bundle` has extra ones."""
    requirements, labels = set(map(_read_requirement, pattern_bundle)), {edge["label"] for edge in bundle}
    missing = sum(not any(_accepts(item, label) for label in labels) for item in requirements)
    return missing, any(not any(_accepts(item, label) for item in requirements) for label in labels)


def count_edits(pattern, graph, node_map, induced=False):
    """Return the cost of a partial `node_map`. If `induced`, each pair of nodes with extra edges adds 1."""
    assert len(set(node_map.values())) == len(node_map)
    nodes, cost = list(pattern), 0
    for index, source in enumerate(nodes):
        requirement = _read_requirement(pattern.nodes[source])
        cost += source not in node_map or not _accepts(requirement, graph.nodes[node_map[source]]["label"])
        for target in nodes if pattern.is_directed() else nodes[index:]:
            bundle = _get_bundle(graph, node_map.get(source), node_map.get(target))
            missing, has_extra = _compare_bundles(_get_bundle(pattern, source, target), bundle)
            cost += missing + (induced and has_extra)
    return cost


def contains(graph, pattern, induced=False):
    """Decide with networkx's VF2, on simple graphs whose edges hold the bundles of parallel edges."""

    def simplify(multigraph):
        simple = nx.DiGraph() if multigraph.is_directed() else nx.Graph()
        simple.add_nodes_from(multigraph.nodes(data=True))
        simple.add_edges_from(
            (*pair, {"bundle": _get_bundle(multigraph, *pair)}) for pair in multigraph.edges()
        )
        return simple

    def match_edges(edge, pattern_edge):
        missing, has_extra = _compare_bundles(pattern_edge["bundle"], edge["bundle"])
        return not missing and not (induced and has_extra)

    matcher_type = nx.isomorphism.DiGraphMatcher if graph.is_directed() else nx.isomorphism.GraphMatcher
    matcher = matcher_type(
        simplify(graph),
        simplify(pattern),
        lambda node, pattern_node: _accepts(_read_requirement(pattern_node), node["label"]),
        match_edges,
    )
    return matcher.subgraph_is_isomorphic() if induced else matcher.subgraph_is_monomorphic()


def compute_subgraph_edit_distance(pattern, graph):
    padded = [*graph, *[None] * (len(pattern) - len(graph) + 1)]
    return min(
        count_edits(
            pattern, graph, {node: image for node, image in zip(pattern, images, strict=True) if image}
        )
        for images in set(permutations(padded, len(pattern)))
    )
