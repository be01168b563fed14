"""Patterns as the API takes them, and the parts of a segment that they are matched in."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from indexer.errors import InvalidInput, Unsupported
from indexer.formats import as_graph
from indexer.formats.molecules.conversion import get_molecule_facts
from indexer.graph.graph import AttributeColumns, Graph
from indexer.graph.settings import Settings
from indexer.kernels import Array
from indexer.matching.smarts.molecules import MoleculePattern
from indexer.matching.smarts.pattern import SmartsPattern
from indexer.matching.smarts.toolkit import Smarts, convert_to_json, parse_query_molfile, parse_smarts
from indexer.matching.subgraph.labels import LabelledPattern, check_pattern_attributes
from indexer.matching.subgraph.library import Library, Pattern
from indexer.matching.subgraph.screening import Screen
from indexer.matching.subgraph.serialization import get_screens, has_library, load_library
from indexer.query.options import Stored
from indexer.shard.pattern_index import LABELLED, MOLECULES
from indexer.shard.segment_reader import SegmentReader
from indexer.shard.selection import Selection
from indexer.shard.structures import LABELLED_PATTERNS, PATTERNS
from indexer.store.array_files import Arrays

type PatternSource = Graph | Smarts | Stored

_STEREO_MARKS = frozenset("@/\\")


def as_pattern(value: Any) -> PatternSource:
    """Convert SMARTS, an RDKit query molecule, a stored graph's id, or anything that `as_graph` takes."""
    if isinstance(value, Smarts | Stored):
        return value
    if type(value).__module__.startswith("rdkit.") and hasattr(value, "HasQuery") and value.HasQuery():
        return Smarts.from_rdkit(value)
    try:
        graph = as_graph(value, "pattern")
    except InvalidInput as error:
        if isinstance(value, str) and not os.path.exists(value):  # noqa: PTH110 (pathlib raises for a long name)
            raise type(error)(f"{error}; for SMARTS, pass indexer.Smarts(text)") from None
        raise
    return parse_query_molfile(graph.query_molfile) if graph.query_molfile else graph


class CompiledPattern:
    """A pattern, compiled on first use for each kind of library."""

    def __init__(self, source: Graph | Smarts, settings: Settings, use_chirality: bool = False) -> None:
        self.source, self.settings, self.use_chirality = source, settings, use_chirality
        self.facts = None if isinstance(source, Smarts) else get_molecule_facts(source)
        self.is_molecular = isinstance(source, Smarts) or self.facts is not None
        check_chirality_option(use_chirality, self.is_molecular)
        if self.is_molecular:  # needs no settings, so it is refused by an empty collection too
            self.validate()

    @property
    def is_exact(self) -> bool:
        """Whether the kernels decide a match in a molecule, without RDKit."""
        if isinstance(self.molecular, SmartsPattern):
            return self.molecular.is_exact
        return not (self.use_chirality and self.facts and not _STEREO_MARKS.isdisjoint(self.facts.smiles))

    @property
    def nodes(self) -> Sequence[Any]:
        if isinstance(self.source, Graph):
            return self.source.nodes
        return self.source.atom_indices or range(len(self.molecular.graph.node_types))

    @cached_property
    def molecular(self) -> Pattern:
        if isinstance(self.source, Smarts):
            return SmartsPattern.from_json(convert_to_json(parse_smarts(self.source)), self.use_chirality)
        assert self.facts is not None
        return MoleculePattern.from_facts(self.facts)

    @cached_property
    def labelled(self) -> Pattern:
        assert isinstance(self.source, Graph)
        check_pattern_attributes(self.source, self.settings)
        return LabelledPattern.from_graph(self.source, self.settings)

    def get_pattern(self, kind: str) -> Pattern:
        return self.molecular if kind == MOLECULES else self.labelled

    def split_selections(self, selections: list[Selection]) -> Iterator[SegmentPart]:
        for part in split_selections(selections, self.is_molecular):
            if part.kind == LABELLED and isinstance(self.source, Smarts):
                [id] = part.selection.get_ids(part.mask.argmax(keepdims=True))
                raise Unsupported(
                    f"SMARTS matches only molecules, and graph {id!r} is not one; exclude it with where"
                )
            yield part

    def validate(self) -> None:
        if isinstance(self.source, Graph):
            self.source.validate()
        if not len(self.get_pattern(MOLECULES if self.is_molecular else LABELLED).graph.node_types):
            raise InvalidInput("the pattern has no nodes")


def drop_uncompared_attributes(graph: Graph, settings: Settings) -> Graph:
    """Return a stored graph as a pattern, without the attributes that would have it refused."""
    facts = get_molecule_facts(graph)

    def keep_columns(columns: AttributeColumns, *names: str | None) -> AttributeColumns:
        return {name: column for name, column in columns.items() if name in names}

    return replace(
        graph,
        node_attributes=keep_columns(graph.node_attributes, settings.node_label),
        edge_attributes=keep_columns(graph.edge_attributes, settings.edge_label, settings.edge_weight),
        molecule=facts,
    )


def check_chirality_option(use_chirality: bool, is_molecular: bool) -> None:
    if use_chirality and not is_molecular:
        raise InvalidInput("use_chirality requires a molecule or SMARTS")


class SegmentPart(NamedTuple):
    """The selected rows that are matched in one kind of library."""

    selection: Selection
    kind: str
    mask: Array

    @property
    def library(self) -> Library:
        return self.selection.segment.compute_once(_load_library, self.kind)

    @property
    def screens(self) -> list[Screen]:
        return get_screens(_get_library_arrays(self.selection.segment, self.kind), self.kind)

    def sort_by_id(self, rows: Array) -> Array:
        return rows[self.selection.segment.compute_once(_rank_ids)[rows].argsort()]


def split_selections(selections: list[Selection], is_molecular: bool) -> Iterator[SegmentPart]:
    """A molecular query is matched in molecules as RDKit would. Any other pair is matched by labels."""
    for selection in selections:
        if not is_molecular:
            yield SegmentPart(selection, LABELLED, selection.mask)
            continue
        arrays = selection.segment.get_arrays(PATTERNS)
        other_rows, unparsed_rows = (
            arrays[name][selection.mask[arrays[name]]] for name in ("non_molecule_rows", "unparsed_rows")
        )
        if len(unparsed_rows):
            [id] = selection.get_ids(unparsed_rows[:1])
            raise Unsupported(f"molecule {id!r} was stored by a process without RDKit; upsert it again")
        molecule_mask = selection.mask
        if len(other_rows):
            molecule_mask = molecule_mask.copy()
            molecule_mask[other_rows] = False
            yield SegmentPart(selection, LABELLED, selection.mask & ~molecule_mask)
        if len(other_rows) < selection.row_count:
            yield SegmentPart(selection, MOLECULES, molecule_mask)


def _get_library_arrays(segment: SegmentReader, kind: str) -> Arrays:
    arrays = segment.get_arrays(PATTERNS)
    return arrays if has_library(arrays, kind) else segment.get_arrays(LABELLED_PATTERNS)


def _load_library(segment: SegmentReader, kind: str) -> Library:
    return load_library(_get_library_arrays(segment, kind), kind)


def _rank_ids(segment: SegmentReader) -> Array:
    return pc.rank(segment.ids).to_numpy().astype(np.int32)  # type: ignore[no-any-return]
