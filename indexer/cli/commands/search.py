"""The commands `search` and `neighbours`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

import indexer
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.files import iterate_records, write_report
from indexer.cli.options import OptionGroup
from indexer.cli.output import Record, print_line, print_records
from indexer.query.options import SearchOptions


@define_command("search")
@options.target
@click.argument("queries", metavar="[QUERY]...", nargs=-1, type=click.Path(readable=False))
@click.option("--id", "ids", multiple=True, help="A stored graph as the query. Repeat it for several.")
@options.search_options
@options.offset
@options.contains
@options.as_json
@options.output
@options.report
@options.read_options
@options.connect_options
def search_graphs(
    target: str,
    queries: tuple[str, ...],
    ids: tuple[str, ...],
    search_options: OptionGroup,
    contains: str | None,
    contains_smarts: str | None,
    as_json: bool,
    output: Path | None,
    report: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Find the stored graphs that are most similar to each query.

    A QUERY is a file of one or many graphs, or a SMILES string.
    """
    from indexer.cli.graph_rows import write_graph_rows
    from indexer.cli.inputs import read_contained_pattern, read_queries
    from indexer.query.patterns import drop_uncompared_attributes

    if bool(queries) == bool(ids):
        raise click.UsageError("expected either a QUERY or --id")
    with connect_pinned(target, connect_options) as index:
        search_options |= read_contained_pattern(index, contains, contains_smarts, read_options)

        def load_queries() -> Iterable[indexer.Graph]:
            if ids and search_options.get("method") == "subgraph-edit":
                settings = index.info().settings
                return (drop_uncompared_attributes(graph, settings) for graph in index.graphs(ids))
            return index.graphs(ids) if ids else read_queries(index, queries, read_options)

        if output:
            write_graph_rows(index, index.neighbours(load_queries(), **search_options), output)
        else:
            print_records(_generate_hit_records(index, load_queries(), search_options), as_json, "No hits.")
        if report:
            from indexer.report.search import render_search_report

            write_report(render_search_report(index, load_queries(), **search_options), report)


@define_command("neighbours")
@options.target
@options.search_options
@options.as_json
@options.output
@options.connect_options
def list_neighbours(
    target: str, search_options: OptionGroup, as_json: bool, output: Path | None, connect_options: OptionGroup
) -> None:
    """List each stored graph's k nearest neighbours."""
    from indexer.cli.graph_rows import write_graph_rows

    with connect_pinned(target, connect_options) as index:
        batches = index.neighbours(**search_options)
        if output:
            write_graph_rows(index, batches, output)
        else:
            print_records(iterate_records(batches), as_json, "No hits.")


def _generate_hit_records(
    index: indexer.Index, queries: Iterable[indexer.Graph], search_options: OptionGroup
) -> Iterator[Record]:
    for query, hits in index.iterate_hits(queries, SearchOptions.from_keywords(**search_options)):
        if hits.undecided:
            print_line(
                f"Undecided for {query.id}, unless --exact is given: {', '.join(hits.undecided)}", err=True
            )
        for rank, hit in enumerate(hits, hits.offset + 1):
            record = {"query": query.id, "rank": rank, "id": hit.id, "distance": hit.distance}
            bound = {} if hit.lower_bound is None else {"lower_bound": hit.lower_bound}
            yield record | bound | {"metadata": hit.metadata}
