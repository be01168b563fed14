from indexer.formats import FORMATS
from tests.docs.manual import extract_examples, read_page
from tests.formats.helpers import build_zip
from tests.formats.test_damage import build_png
from tests.formats.test_tudataset import FILES


def test_the_manuals_examples_return_the_documented_graphs(write_file, tmp_path, monkeypatch):
    write_file("NCI1.zip", build_zip({f"NCI1/NCI1_{kind}.txt": text for kind, text in FILES.items()}))
    write_file("edges.csv", "graph,source,target\na,ann,bo\n")
    write_file("nodes.csv", "graph,node\na,ann\na,bo\na,cy\n")
    write_file("graphs.csv", "graph,year\na,2024\n")
    write_file("calls/main.txt", "main parse\n")
    write_file("fish.png", build_png())
    monkeypatch.chdir(tmp_path)
    exec("".join(extract_examples("formats", "python")), names := {})
    [friends], [calls] = names["friends"], names["calls"]
    assert next(iter(names["compounds"])).id == "NCI1/1"
    assert (friends.node_ids, friends.metadata) == (["ann", "bo", "cy"], {"year": 2024})
    assert (calls.id, calls.directed) == ("main", True)
    assert (len(names["cloud"].edges), names["outline"].node_count) == (6, 80)
    assert names["fish"].node_count


def test_the_manual_names_every_format():
    assert [name for name in FORMATS if f"`{name}`" not in read_page("formats")] == []
