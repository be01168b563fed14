"""Conversion of command-line arguments to graphs and relevance judgements."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import chain, islice
from typing import Any

import click

import indexer
from indexer.errors import InvalidInput, NotFound, Unsupported
from indexer.formats import Source, as_graph, read
from indexer.formats.tables.judgements import read_judgements as read_judgements
from indexer.graph.graph import Graph
from indexer.graph.limits import MAX_ID_LENGTH
from indexer.index.api import Index
from indexer.targets import connect


def read_source(index: Index | None, paths: Sequence[str], read_options: Mapping[str, Any]) -> Source:
    """Read files for `index`. Formats that do not record direction inherit the collection's."""
    if index is not None and index.info().settings.directed:
        read_options = {**read_options, "directed": True}
    return read(*paths, **read_options)


def read_queries(
    index: Index | None, arguments: Sequence[str], read_options: Mapping[str, Any]
) -> Iterable[Graph]:
    """Return the graphs of paths and SMILES strings."""

    def read_argument(argument: str) -> Iterable[Graph]:
        try:
            return read_source(index, [argument], read_options)
        except NotFound as path_error:
            try:
                return [as_graph(argument, argument[:MAX_ID_LENGTH])]
            except InvalidInput as error:
                raise NotFound(f"{path_error}, and it is not valid SMILES") from error
            except Unsupported as error:
                raise NotFound(f"{path_error}, and for SMILES, {error}") from error

    return chain(*map(read_argument, arguments))


def resolve_graph(index: Index | None, argument: str, read_options: Mapping[str, Any]) -> Graph:
    """Return the stored graph whose id is `argument`, or else the single graph of a file or SMILES string."""
    if index is not None:
        with suppress(NotFound):
            return next(index.graphs([argument]))
    try:
        return read_single_graph(index, argument, read_options)
    except NotFound as error:
        raise error if index is None else NotFound(f"no graph has the id {argument!r}; {error}") from None


def read_single_graph(index: Index | None, argument: str, read_options: Mapping[str, Any]) -> Graph:
    graphs = list(islice(read_queries(index, [argument], read_options), 2))
    if len(graphs) != 1:
        raise InvalidInput(f"{argument} holds {'several graphs' if graphs else 'no graph'}; expected one")
    return graphs[0]


def read_contained_pattern(
    index: Index, contains: str | None, contains_smarts: str | None, read_options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the search option for --contains or --contains-smarts, or no option if neither is set."""
    if contains_smarts is None:
        return {} if contains is None else {"contains": read_single_graph(index, contains, read_options)}
    if contains is not None:
        raise click.UsageError("expected only one of --contains and --contains-smarts")
    return {"contains": indexer.Smarts(contains_smarts)}


def open_other_graphs(
    index: Index, location: str | None, read_options: Mapping[str, Any]
) -> AbstractContextManager[Index | Source | None]:
    """Open the collection at `location`, or else the graph files there."""
    if location is None:
        return nullcontext()
    try:
        return connect(location)
    except NotFound:
        if "://" in location:
            raise
        return nullcontext(read_source(index, [location], read_options))
