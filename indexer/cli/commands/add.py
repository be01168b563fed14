"""The commands `add` and `upsert`."""

from typing import TYPE_CHECKING, Any

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_write_result
from indexer.errors import NotFound
from indexer.report.text import format_field_types

if TYPE_CHECKING:
    from indexer.graph.settings import Settings

_insert_options = options.combine_options(
    options.target,
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False)),
    click.option("--skip-bad", is_flag=True, help="List and skip invalid records, instead of failing."),
    options.settings,
    options.retention,
    options.read_options,
    options.ray,
    options.as_json,
)


@define_command("add")
@_insert_options
def add_graphs(**arguments: Any) -> None:
    """Add graphs from files, creating the collection if needed.

    A SOURCE is a file, directory, glob or archive. Either all graphs are added, or none. The first add fixes
    settings such as --node-label.
    """
    _insert_graphs(upsert=False, **arguments)


@define_command("upsert")
@_insert_options
def upsert_graphs(**arguments: Any) -> None:
    """Add graphs, and replace those that have the same ids."""
    _insert_graphs(upsert=True, **arguments)


def _insert_graphs(
    upsert: bool,
    target: str,
    sources: tuple[str, ...],
    skip_bad: bool,
    settings: OptionGroup,
    read_options: OptionGroup,
    connect_options: OptionGroup,
    as_json: bool,
) -> None:
    from indexer.cli.inputs import read_source

    read_options["directed"] = settings.get("directed")
    source = read_source(None, sources, read_options)  # Rejects an invalid path before Ray starts.
    try:
        index, is_new = indexer.connect(target, **connect_options, **settings), False
    except NotFound:
        index, is_new = indexer.connect(target, create="on write", **connect_options, **settings), True
    with index:
        source = source if is_new else read_source(index, sources, read_options)
        result = (index.upsert if upsert else index.add)(source, skip_bad=skip_bad)
        info = index.info()
    summary = f"Added {result.added - result.removed:,}"
    if upsert:
        summary += f", replaced {result.removed:,}"
    if skip_bad:
        summary += f", skipped {len(result.rejects):,}"
    compared_properties = _list_compared_properties(info.settings)
    print_write_result(result, as_json, summary, compared=compared_properties)
    if not as_json:
        print_line(f"Compared by: {', '.join(compared_properties)}")
        if result.set_aside:
            print_line(f"Stored but not compared: {', '.join(result.set_aside)}")
        if info.fields:  # One non-numeric value turns a numeric column into text, which the user should see.
            print_line(f"Metadata: {format_field_types(info.fields)}")
        for reject in result.rejects:
            print_line(f"Skipped {reject}")


def _list_compared_properties(settings: Settings) -> list[str]:
    roles = ("node_label", "node_features", "edge_label", "edge_weight")
    attributes = [f"{role.replace('_', ' ')} {name!r}" for role in roles if (name := getattr(settings, role))]
    return ["structure", *(["direction"] if settings.directed else []), *attributes]
