"""The command `saliency`."""

from contextlib import nullcontext

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_records


@define_command("saliency")
@click.argument("arguments", metavar="[TARGET] GRAPH", nargs=-1, type=click.Path(readable=False))
@options.coverage_settings
@options.as_json
@options.read_options
@options.at_version
def print_saliency(
    arguments: tuple[str, ...],
    settings: OptionGroup,
    as_json: bool,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Print each node's saliency by radius, and its optimal radius.

    GRAPH is the id of a graph in TARGET, a file or a SMILES string. The radii are 1 to 6 by default.
    """
    from indexer.cli.inputs import resolve_graph

    has_target = len(arguments) == 2
    if not has_target and (connect_options or len(arguments) != 1):
        raise click.UsageError(
            "expected one graph, after a TARGET if it or --at-version refers to a collection"
        )
    with indexer.connect(arguments[0], **connect_options) if has_target else nullcontext() as index:
        graph = resolve_graph(index, arguments[-1], read_options)
        if index is not None:
            settings.setdefault("edge_weight", index.info().settings.edge_weight)
    saliency = indexer.saliency(graph, **settings)
    column_names = [f"radius_{radius}" for radius in saliency.radii]
    rows = zip(saliency.nodes, saliency.optimal_radii.tolist(), saliency.values.tolist(), strict=True)
    records = (
        {"node": node, "optimal_radius": radius, **dict(zip(column_names, values, strict=True))}
        for node, radius, values in rows
    )
    print_records(records, as_json, "The graph has no nodes.")
