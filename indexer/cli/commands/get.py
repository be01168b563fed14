"""The commands `get` and `list`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

import indexer
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.files import write_graphs
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_records

if TYPE_CHECKING:
    from indexer.query.results import PageEntry

_PAGE_SIZE = 10_000


@define_command("get")
@options.target
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("-o", "--output", type=options.OutputPath(dir_okay=True), help="Write a file instead.")
@options.write_format
@click.option("--json", is_flag=True, expose_value=False, help="Print JSON Lines, which is the default.")
@options.at_version
def get_graphs(
    target: str, ids: tuple[str, ...], output: Path | None, format: str | None, connect_options: OptionGroup
) -> None:
    """Print graphs as they were added, in node-link JSON Lines."""
    from indexer.formats import to_node_link

    if format and not output:
        raise click.UsageError("--format requires --output")
    with connect_pinned(target, connect_options) as index:
        if output:
            write_graphs(index.graphs(ids), output, format)
        else:
            print_records(map(to_node_link, index.graphs(ids)), as_json=True)


@define_command("list")
@options.target
@options.where
@click.option("--limit", type=click.IntRange(1), help="The maximum number of graphs.")
@options.as_json
@options.at_version
def list_graphs(
    target: str, where: str | None, limit: int | None, as_json: bool, connect_options: OptionGroup
) -> None:
    """List the graphs' ids, sizes and metadata, sorted by id."""
    with connect_pinned(target, connect_options) as index:
        entries = _iterate_entries(index, where, min(limit or _PAGE_SIZE, _PAGE_SIZE))
        print_records(map(asdict, islice(entries, limit)), as_json, "No graphs.")


def _iterate_entries(index: indexer.Index, where: str | None, page_size: int) -> Iterator[PageEntry]:
    page_token = ""
    while True:
        page = index.page(where=where, page_size=page_size, page_token=page_token)
        yield from page.entries
        if not (page_token := page.next_page_token):
            return
