import networkx as nx
import pytest

import indexer
from indexer.formats import as_graph
from indexer.report.matches import MAX_MATCHES, render_subgraph_report, render_supergraph_report
from indexer.report.search import render_search_report
from tests.report.test_molecules import list_classes, parse_formulas
from tests.report.test_pages import MARKUP, parse_drawings

AMBER = "#FFD16B"


@pytest.fixture(scope="module")
def molecules(tmp_path_factory):
    with indexer.connect(tmp_path_factory.mktemp("molecules"), create=True) as index:
        index.add({"amide": "CCC(=O)NC", "nitrile": "C#N"})
        yield index


@pytest.mark.parametrize("pattern", [indexer.Smarts("[NX3]C=O"), as_graph("O=CN")], ids=["smarts", "smiles"])
def test_matched_atoms_and_bonds_are_highlighted(molecules, pattern):
    *_, formula = parse_formulas(
        render_subgraph_report(molecules, pattern, molecules.search_subgraph(pattern))
    )
    expected = ["atom-2", "atom-3", "atom-4", "bond-2 atom-2 atom-3", "bond-3 atom-2 atom-4"]
    assert list_classes(formula, AMBER) == expected


@pytest.mark.parametrize("pattern", [indexer.Smarts("[NX3]C=O"), "O=CN"], ids=["smarts", "smiles"])
@pytest.mark.parametrize("query", ["CCC(=O)N", "CCC"])
def test_search_report_highlights_the_contained_pattern(molecules, query, pattern):
    page = render_search_report(molecules, [as_graph(query)], contains=pattern)
    _, hit = parse_formulas(page)
    expected = ["atom-2", "atom-3", "atom-4", "bond-2 atom-2 atom-3", "bond-3 atom-2 atom-4"]
    assert list_classes(hit, AMBER) == expected
    assert "the contained pattern" in page


def test_search_report_highlights_a_stored_pattern_in_hits_with_quotes_in_their_ids(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        index.add({"triangle": nx.cycle_graph(3), "it's" + MARKUP: nx.lollipop_graph(3, 2)})
        query = indexer.Graph.from_networkx(nx.path_graph(5), "query")
        drawings = parse_drawings(render_search_report(index, [query], contains=indexer.Stored("triangle")))
    assert [len(drawing.findall("circle[@class='match']")) for drawing in drawings] == [0, 3, 0, 3]
    assert [hit.find("path[@class='match']").get("d").count("M") for hit in drawings[1::2]] == [3, 3]


def test_supergraph_report_highlights_the_stored_graph_in_the_query(molecules):
    query = as_graph("OCC#N")
    stored, drawn_query = parse_formulas(
        render_supergraph_report(molecules, query, molecules.search_supergraph(query))
    )
    assert list_classes(stored, AMBER) == []
    assert list_classes(drawn_query, AMBER) == ["atom-2", "atom-3", "bond-2 atom-2 atom-3"]


def test_subgraph_edit_report_shows_the_rest_of_the_hit_as_context(molecules):
    page = render_search_report(molecules, [as_graph("O=CS")], k=1, method="subgraph-edit")
    _, hit = parse_formulas(page)
    assert "1 node edit<" in page
    assert {"atom-2", "atom-3"} <= set(list_classes(hit, AMBER))
    assert "atom-0" not in list_classes(hit, AMBER)


def test_subgraph_edit_report_states_that_a_hit_without_edits_contains_the_query(molecules):
    page = render_search_report(molecules, [as_graph("O=CN")], k=1, method="subgraph-edit")
    assert "the hit contains the query" in page


def test_report_draws_the_first_matches_of_a_graph_pattern(tmp_path):
    pattern = indexer.Graph.from_networkx(nx.cycle_graph(3), MARKUP)
    with indexer.connect(tmp_path, create=True) as index:
        index.add({f"g{n}": nx.lollipop_graph(3, 2) for n in range(MAX_MATCHES + 1)})
        page = render_subgraph_report(index, pattern, index.search_subgraph(pattern))
    _, *drawings = parse_drawings(page)
    assert len(drawings) == MAX_MATCHES and f"{MAX_MATCHES + 1} matches" in page and "<script" not in page
    assert [node.findtext("title") for node in drawings[0].findall("circle[@class='match']")] == [
        "0",
        "1",
        "2",
    ]
    assert drawings[0].find("path[@class='match']").get("d").count("M") == 3
