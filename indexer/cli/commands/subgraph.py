"""The commands `search-subgraph` and `search-supergraph`."""

from pathlib import Path

import click

import indexer
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.files import write_report
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records

_match_options = options.combine_options(
    options.where,
    click.option("--limit", type=int, help="Only this many matches: those with the smallest ids."),
    click.option("--chirality", "use_chirality", is_flag=True, help="Compare molecules' stereochemistry."),
    click.option("--count", is_flag=True, help="Print only the number of matches."),
    options.as_json,
    options.output,
    options.report,
    options.read_options,
    options.connect_options,
)


@define_command("search-subgraph")
@options.target
@click.argument("pattern", required=False, type=click.Path(readable=False))
@click.option("--smarts", metavar="SMARTS", help="A SMARTS pattern, instead of PATTERN.")
@click.option("--merge-hydrogens", is_flag=True, help="Read hydrogen atoms in --smarts as hydrogen counts.")
@click.option("--id", help="A stored graph as the pattern.")
@click.option("--induced", is_flag=True, help="Allow no further edges among the matched nodes.")
@_match_options
def search_subgraph(
    target: str,
    pattern: str | None,
    smarts: str | None,
    merge_hydrogens: bool,
    id: str | None,
    induced: bool,
    where: str | None,
    limit: int | None,
    use_chirality: bool,
    count: bool,
    as_json: bool,
    output: Path | None,
    report: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Find the stored graphs that contain a pattern.

    PATTERN is a file of one graph, or a SMILES string.
    """
    if [pattern, smarts, id].count(None) != 2:
        raise click.UsageError("expected one of PATTERN, --smarts and --id")
    if merge_hydrogens and smarts is None:
        raise click.UsageError("--merge-hydrogens requires --smarts")
    with connect_pinned(target, connect_options) as index:
        source = (
            _read_graph(index, pattern, id, read_options)
            if smarts is None
            else indexer.Smarts(smarts, merge_hydrogens)
        )
        # By its id, a stored graph may have attributes that the collection does not compare.
        given = source if id is None else indexer.Stored(id)
        matches = index.search_subgraph(given, where, limit, induced, use_chirality=use_chirality)
        _print_matches(index, matches, count, as_json, output)
        if report:
            from indexer.report.matches import render_subgraph_report

            write_report(render_subgraph_report(index, source, matches, limit), report)


@define_command("search-supergraph")
@options.target
@click.argument("query", required=False, type=click.Path(readable=False))
@click.option("--id", help="A stored graph as the query.")
@_match_options
def search_supergraph(
    target: str,
    query: str | None,
    id: str | None,
    where: str | None,
    limit: int | None,
    use_chirality: bool,
    count: bool,
    as_json: bool,
    output: Path | None,
    report: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Find the stored graphs that a graph contains.

    QUERY is a file of one graph, or a SMILES string.
    """
    if (query is None) == (id is None):
        raise click.UsageError("expected either a QUERY or --id")
    with connect_pinned(target, connect_options) as index:
        graph = _read_graph(index, query, id, read_options)
        matches = index.search_supergraph(graph, where, limit, use_chirality=use_chirality)
        _print_matches(index, matches, count, as_json, output)
        if report:
            from indexer.report.matches import render_supergraph_report

            write_report(render_supergraph_report(index, graph, matches, limit), report)


def _read_graph(
    index: indexer.Index, argument: str | None, id: str | None, read_options: OptionGroup
) -> indexer.Graph:
    from indexer.cli.inputs import read_single_graph

    if argument is None:
        assert id is not None
        return next(index.graphs([id]))
    return read_single_graph(index, argument, read_options)


def _print_matches(
    index: indexer.Index, matches: indexer.Matches, count: bool, as_json: bool, output: Path | None
) -> None:
    if output:
        import pyarrow as pa

        from indexer.cli.graph_rows import write_graph_rows

        write_graph_rows(index, pa.table({"id": pa.array(matches.ids, pa.string())}).to_reader(), output)
    if count and as_json:
        print_records([{"count": len(matches)}], as_json)
    elif count:
        print_line(str(len(matches)))
    elif not output:
        records = (
            {"id": match.id, "metadata": match.metadata}
            | ({"node_map": list(match.node_map.items())} if as_json else {})
            for match in matches
        )
        print_records(records, as_json, "No matches.")
