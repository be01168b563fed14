import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import indexer
from indexer.embedding import fitting
from indexer.embedding.fitting import MAX_SAMPLE_GRAPHS
from indexer.formats import source
from indexer.store.location import Location
from indexer.store.log import Log
from indexer.writes import segments


def generate_paths(start, count, feature_scales=(1, 1)):
    rng, edges = np.random.default_rng(start), np.array([(0, 1), (1, 2), (2, 3)], np.int32)
    return [
        indexer.Graph(str(number), 4, edges, None, {"x": (rng.random((4, 2)) * feature_scales).tolist()})
        for number in range(start, start + count)
    ]


def test_automatic_refits_stop_at_a_full_sample_until_the_graphs_change(tmp_path):
    count, stages = MAX_SAMPLE_GRAPHS, []
    with indexer.connect(tmp_path, create=True, node_features="x") as index:
        index.add(generate_paths(0, count // 2))
        assert index.add(generate_paths(count // 2, count // 2)).refitted
        assert not index.add(generate_paths(count, count)).refitted
        with indexer.watch(lambda progress: stages.append(progress.stage)):
            index.upsert(generate_paths(0, 1))
            index.add(generate_paths(2 * count, 1))
        assert "fitting the frame" not in stages and index.info().fitted_on == count
        assert index.add(generate_paths(3 * count, 2 * count, (1, 10))).refitted
        assert index.info().fitted_on == len(index)


@pytest.mark.parametrize("sample_size", [25, 60, 1_000])
def test_graphs_of_the_fits_sample_are_stored_as_the_others_are(tmp_path, monkeypatch, sample_size):
    """The write reuses the sample's embedding, whereas `refit` embeds each graph again."""
    monkeypatch.setattr(fitting, "MAX_SAMPLE_GRAPHS", sample_size)
    monkeypatch.setattr(source, "PART_GRAPHS", 50)
    monkeypatch.setattr(segments, "_MIN_TASK_ELEMENTS", 200)
    graphs = [(str(seed), nx.gnm_random_graph(seed % 20, seed % 30, seed)) for seed in range(120)]
    graphs[7][1].add_edge(0, 0)
    graphs.insert(70, graphs[3])

    def read_embedding():
        [segment] = Log(Location.from_target(tmp_path)).get_latest().segments
        tables = [pq.read_table(tmp_path / block.file.name) for block in segment.blocks]
        return pa.concat_tables(tables).select(["id", "signature", "_tensors", "_tangents", "_vectors"])

    with indexer.connect(tmp_path, create=True, shards=2) as index:
        assert len(index.add(graphs, skip_bad=True).rejects) == 1
        written = read_embedding()
        index.refit()
        assert written.equals(read_embedding())


@pytest.mark.parametrize("later_weight", [1, 50], ids=["same weight scale", "new weight scale"])
def test_a_refitted_collection_equals_one_written_at_once(tmp_path, later_weight):
    graphs = {str(seed): nx.gnm_random_graph(seed % 20, seed % 30, seed) for seed in range(60)}
    for id, graph in graphs.items():
        nx.set_edge_attributes(graph, 1 if int(id) < 25 else later_weight, "weight")
    queries = ["FROM graphs ORDER BY id", "FROM tensors ORDER BY ALL", "FROM embeddings ORDER BY ALL"]
    with (
        indexer.connect(tmp_path / "refitted", create=True, edge_weight="weight") as refitted,
        indexer.connect(tmp_path / "fresh", create=True, edge_weight="weight") as fresh,
    ):
        refitted.add(dict(list(graphs.items())[:25]))
        refitted.upsert(dict(list(graphs.items())[20:]))
        refitted.refit()
        fresh.add(graphs)
        assert [refitted.sql(query) for query in queries] == [fresh.sql(query) for query in queries]
