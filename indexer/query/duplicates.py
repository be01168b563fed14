"""Groups of identical graphs: equal screening hashes find the candidates, and canonical forms prove them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from indexer.errors import InvalidInput
from indexer.formats import as_source
from indexer.formats.source import Part, Source
from indexer.graph.graph import Graph, split_into_parts
from indexer.graph.simplify import simplify_graphs
from indexer.identity.definition import KEYWORDS, Identity, list_attribute_names
from indexer.kernels import Array
from indexer.progress import track_progress
from indexer.query.graph_hashes import HashQuery, read_by_block
from indexer.query.near_duplicates import Member, build_group, find_near_groups
from indexer.query.results import DuplicateGroup
from indexer.query.runner import QueryRunner
from indexer.shard.selection import Selection
from indexer.shard.structures import INVARIANT_HASHES

_MAX_EDITS = 1 << 40


def find_duplicates(
    runner: QueryRunner, others: Source | None, max_edits: int, ignore: Sequence[str]
) -> list[DuplicateGroup]:
    """Return the identical groups, then the near-identical ones, each the largest first."""
    identity, other_graphs = Identity.from_settings(runner.snapshot.manifest.settings, ignore), None
    if others is not None and max_edits:
        other_graphs = list(others)  # a stream can be read only once
        others = as_source(other_graphs)
    identical = _find_identical(runner, others, identity)
    groups = _sort_groups(build_group(members, True, 0, []) for members in identical)
    if max_edits:
        groups += _sort_groups(
            find_near_groups(runner, other_graphs, identity, min(max_edits, _MAX_EDITS), identical)
        )
    return groups


def _find_identical(runner: QueryRunner, others: Source | None, identity: Identity) -> list[list[Member]]:
    stored = runner.run(HashQuery(_compute_screening_hashes, identity))
    distinct, counts = np.unique(stored.hashes, return_counts=True)
    members, attribute_names = defaultdict[bytes, list[Member]](list), set[str]()
    candidate_hashes = [distinct[counts > 1] if others is None else distinct[:0]]
    if others is not None:
        tasks = ((part, identity, distinct) for part in others.parts())
        for hashes, digests, names in track_progress("reading", runner.executor.map(_screen_part, tasks)):
            candidate_hashes.append(hashes)
            attribute_names |= names
            for id, digest in digests:
                members[digest].append((True, id))
    _check_ignored_names(runner, identity.ignored - attribute_names)
    ids = stored.ids.filter(np.isin(stored.hashes, np.concatenate(candidate_hashes))).to_pylist()
    results = runner.executor.map(
        _digest_graphs, ((part, identity) for part in split_into_parts(runner.read_graphs(ids)))
    )
    for id, digest in track_progress("proving copies", chain.from_iterable(results), len(ids)):
        members[digest].append((False, id))
    if others is None:
        return [group for group in members.values() if len(group) > 1]
    return [group for group in members.values() if group[0][0] != group[-1][0]]


def _compute_screening_hashes(selection: Selection, identity: Identity) -> Array:
    if identity.changes_structure:
        return np.concatenate(list(map(identity.compute_screening_hashes, read_by_block(selection))))
    hashes: Array = selection.segment.get_arrays(INVARIANT_HASHES)["values"][selection.rows]
    return hashes


def _screen_part(
    part: Part, identity: Identity, stored_hashes: Array
) -> tuple[Array, list[tuple[str, bytes]], set[str]]:
    """Return the hashes and digests of the graphs that may have a stored copy, and all attribute names."""
    graphs = list(Source(lambda: iter([part])))
    for graph in graphs:
        graph.validate()
    if identity.changes_structure:
        simplify_graphs(graphs, identity.settings)  # validates the attributes, which the screening may skip
    hashes = identity.compute_screening_hashes(graphs)
    rows = np.flatnonzero(np.isin(hashes, stored_hashes))
    return hashes[rows], _digest_graphs([graphs[row] for row in rows], identity), list_attribute_names(graphs)


def _digest_graphs(graphs: list[Graph], identity: Identity) -> list[tuple[str, bytes]]:
    return list(zip((graph.id for graph in graphs), identity.compute_digests(graphs), strict=True))


def _check_ignored_names(runner: QueryRunner, names: frozenset[str]) -> None:
    """Refuse a name that is neither a keyword nor an attribute, such as a misspelt one."""
    unknown, graphs = names - set(KEYWORDS), runner.scan_graphs(None)
    while unknown and (graph := next(graphs, None)):
        unknown -= list_attribute_names([graph])
    if unknown and runner.snapshot.graph_count:
        raise InvalidInput(
            f"cannot ignore {min(unknown)!r}: expected an attribute of a graph, or {', '.join(KEYWORDS)}"
        )


def _sort_groups(groups: Iterable[DuplicateGroup]) -> list[DuplicateGroup]:
    return sorted(groups, key=lambda group: (-len(group.ids) - len(group.others), group.ids))
