"""The command `compare`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_records


@define_command("compare")
@click.argument("arguments", metavar="[TARGET] A B", nargs=-1, type=click.Path(readable=False))
@options.methods
@options.as_json
@options.settings
@options.read_options
@options.at_version
def compare_graphs(
    arguments: tuple[str, ...],
    methods: tuple[str, ...],
    search_options: OptionGroup,
    as_json: bool,
    settings: OptionGroup,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Print the distance between two graphs.

    A and B are each the id of a graph in TARGET, a file or a SMILES string. The distance uses the frame and
    settings of TARGET or, without one, the built-in frame.
    """
    from indexer.cli.inputs import resolve_graph
    from indexer.query.methods import build_search_options

    has_target = len(arguments) == 3
    if not has_target and (connect_options or len(arguments) != 2):
        raise click.UsageError(
            "expected two graphs, after a TARGET if they or --at-version refer to a collection"
        )
    searches = build_search_options(methods, **search_options)
    read_options["directed"] = settings.get("directed")
    with (
        indexer.connect(arguments[0], **connect_options, **settings) if has_target else nullcontext() as index
    ):
        a, b = (resolve_graph(index, argument, read_options) for argument in arguments[-2:])
        compute_distance: Callable[..., float] = (
            partial(indexer.distance, **settings) if index is None else index.distance
        )
        records = (
            {
                "a": a.id,
                "b": b.id,
                "method": search.method,
                "distance": compute_distance(a, b, search.method, resize=search.resize, radius=search.radius),
            }
            for search in searches
        )
        print_records(records, as_json)
