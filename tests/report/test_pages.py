import os
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import networkx as nx
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import indexer
from indexer.report import charts
from indexer.report.evaluation import EvaluationReport
from indexer.report.search import MAX_QUERIES, render_search_report

MARKUP = '"></svg><script>document.title="run"</script><img src=x>'
FORMULA = r"_$\nosuch{$"


def label_graph(graph, labels, **metadata):
    nx.set_node_attributes(graph, dict(zip(graph, labels, strict=True)), "element")
    graph.graph.update(metadata)
    return graph


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    graphs = {
        "chain": label_graph(nx.path_graph("vwxyz"), "ABCDE", **{"class": FORMULA}),
        FORMULA: label_graph(nx.path_graph(6), "ABCDEF", **{"class": FORMULA}),
        MARKUP: label_graph(nx.star_graph([MARKUP, 1, 2]), [MARKUP] * 3, **{"class": MARKUP, MARKUP: MARKUP}),
        "large": label_graph(nx.path_graph(3_000), "A" * 3_000, **{"class": MARKUP}),
        "empty": nx.Graph(),
    }
    with indexer.connect(tmp_path_factory.mktemp("pages") / "db", create=True, node_label="element") as index:
        index.add(graphs)
        yield index


@pytest.fixture(scope="module")
def evaluation(index):
    return index.evaluate(["assignment", "signature"], k=1)


@pytest.fixture(scope="module")
def pages(index, evaluation):
    return render_search_report(index, index.graphs([MARKUP, "empty"])), EvaluationReport(
        index, evaluation
    ).render_html()


def parse_drawings(page):
    return [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]


def test_matched_nodes_share_a_colour_and_differences_are_marked(index):
    query = indexer.Graph.from_networkx(label_graph(nx.cycle_graph(5), "ABCDQ"), "ring")
    query_drawing, hit_drawing = parse_drawings(render_search_report(index, [query], where="id = 'chain'"))
    colours = [
        [node.get("fill") for node in drawing.iter("circle")] for drawing in (query_drawing, hit_drawing)
    ]
    assert colours[0] == colours[1] and len(set(colours[0])) == 5
    for drawing, tooltip in ((query_drawing, "4: Q"), (hit_drawing, "z: E")):
        assert [node.findtext("title") for node in drawing.findall("circle[@class='relabel']")] == [tooltip]
    first, *_, last = (f"{node.get('cx')} {node.get('cy')}" for node in query_drawing.iter("circle"))
    assert [path.attrib for path in query_drawing.findall("path[@class]")] == [
        {"d": f"M{first}L{last}", "class": "delete"}
    ]
    assert not hit_drawing.findall("path[@class]")


def test_page_states_what_it_omits(index):
    page = render_search_report(
        index, index.graphs(["chain"] * (MAX_QUERIES + 1)), where="nodes > 10 OR nodes = 0", k=1
    )
    assert len(parse_drawings(page)) == 2 * MAX_QUERIES and f"Only the first {MAX_QUERIES} queries" in page
    assert "only a part is drawn" in render_search_report(index, index.graphs(["large"]), k=1)


def test_users_text_stays_text_and_nothing_is_fetched(pages):
    for page in pages:
        assert MARKUP in unescape(page) and "<script" not in page
        assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_worst_query_comes_first_and_is_not_its_own_hit(pages, evaluation):
    worst = min(evaluation["assignment"].queries, key=lambda query: query.average_precision)
    query, *hits = map(unescape, re.findall("<figcaption><b>(.*?)</b>", pages[1])[:5])
    assert query == worst.id and query not in hits


def test_bars_are_each_class_mean_precision(evaluation):
    with charts.apply_chart_style():
        charts.plot_precision_by_class(axes := Figure().add_subplot(), evaluation)
    classes = [FORMULA if label.get_text() == FORMULA else MARKUP for label in axes.get_yticklabels()]
    for bars, scores in zip(axes.containers, evaluation.values(), strict=True):
        sums = [
            sum(query.precision for query in scores.queries if query.category == name) for name in classes
        ]
        assert [bar.get_width() for bar in bars] == [total / 2 for total in sums]


def test_plot_is_drawn_where_nothing_is_relevant(index, tmp_path):
    keywords = {
        "queries": [indexer.Graph.from_networkx(label_graph(nx.path_graph(2), "AB"), FORMULA)],
        "where": "nodes = 5",
    }
    EvaluationReport(index, index.evaluate(**keywords), **keywords).save_plot(tmp_path / "plot.png")
    assert imread(tmp_path / "plot.png").std() > 0.01


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("number", [0, 1], ids=["search", "evaluation"])
def test_browser_shows_the_page_in_colour_without_console_errors(pages, number, tmp_path):
    (path := tmp_path / "page.html").write_text(pages[number], "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom enable-logging=stderr window-size=1200,700"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    path_flags = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), *path_flags, path.as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert "CONSOLE" not in result.stderr  # A blocked script or fetch would be logged there.
    assert result.stdout.count("<circle") == pages[number].count("<circle") > 0
    pixels = imread(tmp_path / "page.png")[..., :3]
    assert (pixels.max(axis=2) - pixels.min(axis=2) > 0.35).sum() > 1_000
