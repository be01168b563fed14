"""The command `explain`."""

from dataclasses import asdict

import click

from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records
from indexer.report.text import describe_differences, describe_edit, format_count


@define_command("explain")
@options.target
@click.argument("query", type=click.Path(readable=False))
@click.argument("id")
@click.option(
    "-m",
    "--method",
    type=click.Choice(["edit", "subgraph-edit"]),
    default="edit",
    help="With subgraph-edit, the edits that make QUERY a subgraph of the stored graph.",
)
@options.as_json
@options.read_options
@options.at_version
def explain_difference(
    target: str,
    query: str,
    id: str,
    method: str,
    as_json: bool,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """List the edits that turn a query into a stored graph.

    QUERY is a stored graph's id, a file or a SMILES string. Nodes are named by their original ids.
    """
    from indexer.cli.inputs import resolve_graph

    with connect_pinned(target, connect_options) as index:
        graph = resolve_graph(index, query, read_options)
        explanation = index.explain(graph, id, method)
    if as_json:
        record = {
            "query": graph.id,
            "id": id,
            "distance": explanation.distance,
            "lower_bound": explanation.lower_bound,
            "identical": explanation.identical,
            "differences": explanation.differences,
            "node_map": list(explanation.node_map.items()),
            "edits": list(map(asdict, explanation.edits)),
        }
        print_records([record], as_json)
        return
    print_line(f"From {graph.id} to {id} in {format_count(explanation.distance, 'edit')}", bold=True)
    for edit in explanation.edits:
        print_line(f"  {describe_edit(edit)}")
    if explanation.lower_bound not in (None, explanation.distance):
        print_line(f"  Fewer edits may suffice, but at least {explanation.lower_bound} are needed.")
    if explanation.identical or explanation.differences:
        print_line(f"  {describe_differences(explanation)}")
    print_line("Matched nodes", bold=True)
    print_line("  " + ", ".join(f"{node} → {image}" for node, image in explanation.node_map.items()))
