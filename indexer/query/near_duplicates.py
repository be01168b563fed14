"""Groups of graphs that are linked by pairs a few edits apart, and what else differs within each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from indexer.graph.graph import Graph, split_into_parts
from indexer.identity.definition import Identity
from indexer.identity.differences import find_differences
from indexer.kernels import Array
from indexer.matching.edit.distance import SETTLING_BUDGET
from indexer.progress import track_progress
from indexer.query.edit_join import JoinQuery, Link, build_forms, concatenate_forms, reduce_links, split_links
from indexer.query.graph_hashes import HashQuery, read_by_block
from indexer.query.results import DuplicateGroup
from indexer.query.runner import QueryRunner
from indexer.shard.selection import Selection

_PARTS_PER_REQUEST = 32
_PAIRS_PER_TASK = 256

type Member = tuple[bool, str]
"""Whether a graph is from the other source, and its id."""


class _Component(NamedTuple):
    members: list[Member]
    edits: int
    pairs: list[tuple[Member, Member, int]]
    """Pairs that connect all its non-identical members, with their edits."""


def find_near_groups(
    runner: QueryRunner,
    others: list[Graph] | None,
    identity: Identity,
    max_edits: int,
    identical_groups: list[list[Member]],
) -> Iterator[DuplicateGroup]:
    """Yield each connected component of the join, unless its members are all identical."""
    members_by_key, links = _join_graphs(runner, others, identity, max_edits)
    representatives = {member: min(group) for group in identical_groups for member in group}
    components = [_build_component(*tree, members_by_key, representatives) for tree in split_links(links)]
    components = [component for component in components if component.pairs]
    pairs = [pair for component in components for pair in component.pairs]
    differences = _compare_pairs(runner, others or [], identity, pairs)
    for members, edits, pairs in components:
        yield build_group(members, False, edits, sorted({name for _ in pairs for name in next(differences)}))


def build_group(
    members: Iterable[Member], identical: bool, edits: int, differences: list[str]
) -> DuplicateGroup:
    ordered = sorted(members)
    ids, others = ([id for is_other, id in ordered if is_other == side] for side in (False, True))
    return DuplicateGroup(ids, others, identical, edits, differences)


def _join_graphs(
    runner: QueryRunner, others: list[Graph] | None, identity: Identity, max_edits: int
) -> tuple[dict[int, list[Member]], list[Link]]:
    """Return the graphs that have each form, and the links between forms."""
    is_self_join = others is None
    parts = split_into_parts(runner.scan_graphs(None) if others is None else others)
    all_forms = runner.executor.map(build_forms, ((part, identity) for part in parts))
    total = runner.snapshot.graph_count if others is None else len(others)
    members_by_key, links = defaultdict[int, list[Member]](list), list[Link]()
    progress = track_progress("joining", all_forms, total, lambda forms: len(forms.ids))
    for forms in map(concatenate_forms, batched(progress, _PARTS_PER_REQUEST, strict=False)):
        new_rows = []
        for row, key in enumerate((forms.keys if is_self_join else ~forms.keys).tolist()):
            if key not in members_by_key:
                new_rows.append(row)
            members_by_key[key].append((not is_self_join, forms.ids[row]))
        query = JoinQuery(forms, np.array(new_rows, np.int64), identity, max_edits, is_self_join)
        links = reduce_links(chain(links, runner.run(query)))
    if is_self_join:
        links += (Link(0, key, key) for key, members in members_by_key.items() if len(members) > 1)
    else:
        stored = runner.run(HashQuery(_compute_form_keys, identity))
        for key, ids in stored.group_ids(np.array([link.stored_key for link in links], np.int64)).items():
            members_by_key[key] = [(False, id) for id in ids]
    return members_by_key, links


def _compute_form_keys(selection: Selection, identity: Identity) -> Array:
    return np.concatenate([build_forms(graphs, identity).keys for graphs in read_by_block(selection)])


def _build_component(
    tree: list[Link],
    longest: Link,
    members_by_key: dict[int, list[Member]],
    representatives: dict[Member, Member],
) -> _Component:
    keys = {key for link in (*tree, longest) for key in link[1:]}
    variants = {key: sorted({representatives.get(m, m) for m in members_by_key[key]}) for key in keys}
    pairs = {
        *((first, variant, 0) for first, *rest in variants.values() for variant in rest),
        *((variants[query_key][0], variants[stored_key][0], edits) for edits, query_key, stored_key in tree),
    }
    members = [member for key in keys for member in members_by_key[key]]
    return _Component(members, longest.edits, [pair for pair in pairs if pair[0] != pair[1]])


def _compare_pairs(
    runner: QueryRunner, others: list[Graph], identity: Identity, pairs: list[tuple[Member, Member, int]]
) -> Iterator[list[str]]:
    """Yield the differences of each pair."""
    stored_ids = sorted({id for pair in pairs for is_other, id in pair[:2] if not is_other})
    graphs = {(False, graph.id): graph for graph in runner.read_graphs(stored_ids)}
    graphs |= {(True, graph.id): graph for graph in others}
    chunks = batched(((graphs[a], graphs[b], edits) for a, b, edits in pairs), _PAIRS_PER_TASK, strict=False)
    results = runner.executor.map(_find_all_differences, ((chunk, identity) for chunk in chunks))
    return track_progress("comparing", chain.from_iterable(results), len(pairs))


def _find_all_differences(pairs: Iterable[tuple[Graph, Graph, int]], identity: Identity) -> list[list[str]]:
    return [find_differences(a, b, identity, edits > 0, SETTLING_BUDGET) for a, b, edits in pairs]
