"""The command `delete`."""

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_write_result


@define_command("delete")
@options.target
@click.argument("ids", metavar="[ID]...", nargs=-1)
@options.where
@options.ray
@options.as_json
def delete_graphs(
    target: str, ids: tuple[str, ...], where: str | None, connect_options: OptionGroup, as_json: bool
) -> None:
    """Delete graphs by id or by filter.

    Unknown ids are ignored.
    """
    with indexer.connect(target, **connect_options) as index:
        result = index.delete(ids or None, where=where)
    print_write_result(result, as_json, f"Deleted {result.removed:,}")
