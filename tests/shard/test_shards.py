import networkx as nx

import indexer
from indexer.query.hits import Hit, Hits
from indexer.shard.placement import Placement
from indexer.store.files import StoredFile
from indexer.store.location import Location
from indexer.store.segment import Block, Segment, Stripe
from indexer.store.snapshot import Snapshot


def test_tie_breaking_is_independent_of_the_shard_count(tmp_path):
    with indexer.connect(tmp_path, create=True) as index:
        for id in "jcfaihbged":
            index.add({id: nx.cycle_graph(3)})
    for shards in (1, 3):
        with indexer.connect(tmp_path, shards=shards) as index:
            assert [hit.id for hit in index.search(nx.cycle_graph(3), 3)] == ["a", "b", "c"]


def test_a_copy_comes_before_another_graph_at_the_same_distance(tmp_path):
    ring, two_rings = nx.cycle_graph(32), nx.disjoint_union(nx.cycle_graph(16), nx.cycle_graph(16))
    with indexer.connect(tmp_path, create=True) as index:
        index.add({"a": two_rings, "b": ring})
        hits = index.search(ring, method="kdp")
        assert [(hit.id, hit.distance) for hit in hits] == [("b", 0), ("a", 0)]


def test_fewer_graphs_than_shards_are_all_found(tmp_path):
    with indexer.connect(tmp_path, create=True, shards=4) as index:
        for count in range(3):
            assert len(index.search(nx.path_graph(3))) == count
            index.add({str(count): nx.path_graph(4)})


def build_snapshot(*row_counts, version=0, row_bytes=1):
    blocks = [Block(StoredFile("", count * row_bytes), (Stripe(None, count),)) for count in row_counts]
    segments = tuple(Segment(f"{i:04}", (block,)) for i, block in enumerate(blocks))
    return Snapshot(Location("/nowhere"), version, "id", segments, {}, 0, 7)


def count_rows(ranges_by_shard):
    return [sum(stop - start for _, start, stop in ranges) for ranges in ranges_by_shard.values()]


def test_segments_are_balanced_by_rows_and_stay_on_their_shards():
    placement = Placement(2)
    before = placement.assign_ranges(build_snapshot(60, 30, 30))
    after = placement.assign_ranges(build_snapshot(60, 30, 30, 100, 99, version=1))
    assert count_rows(before) + count_rows(after) == [60, 60, 160, 159]
    assert all(set(before[shard]) < set(after[shard]) for shard in before)


def test_a_large_segment_is_split_among_shards():
    ranges = Placement(3).assign_ranges(build_snapshot(9_000, row_bytes=2_000))
    assert sorted(item[1:] for [item] in ranges.values()) == [(0, 3_000), (3_000, 6_000), (6_000, 9_000)]


def test_hits_convert_to_tables_and_show_text_as_text():
    hits = Hits([Hit("<b>", 0.5, {"mass": 1, "rank": "x"}), Hit("b", 1.0, {"mass": 2.5})])
    assert hits.to_arrow().to_pydict() == {
        "rank": [1, 2],
        "id": ["<b>", "b"],
        "distance": [0.5, 1],
        "mass": [1, 2.5],
        "meta_rank": ["x", None],
    }
    assert list(hits.to_pandas()["id"]) == ["<b>", "b"]
    assert "<td>&lt;b&gt;</td>" in hits._repr_html_()
