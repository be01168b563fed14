"""The command `search-examples`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import indexer
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records
from indexer.errors import NotFound


@define_command("search-examples")
@options.target
@click.argument("positive", metavar="EXAMPLE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--negative", metavar="EXAMPLE", multiple=True, help="A negative example. Repeat it for several."
)
@options.search_options
@options.offset
@options.contains
@options.as_json
@options.output
@options.read_options
@options.connect_options
def search_examples(
    target: str,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    search_options: OptionGroup,
    contains: str | None,
    contains_smarts: str | None,
    as_json: bool,
    output: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Find the graphs that are most similar to any of several examples.

    An EXAMPLE is a stored id, a file of one or many graphs, or a SMILES string.
    """
    from indexer.cli.graph_rows import write_graph_rows
    from indexer.cli.inputs import read_contained_pattern

    with connect_pinned(target, connect_options) as index:
        search_options |= read_contained_pattern(index, contains, contains_smarts, read_options)
        positive_examples, negative_examples = (
            list(_read_examples(index, arguments, read_options)) for arguments in (positive, negative)
        )
        hits = index.search_examples(positive_examples, negative_examples, **search_options)
        if hits.undecided:
            print_line(f"Undecided, unless --exact is given: {', '.join(hits.undecided)}", err=True)
        table = hits.to_arrow().select(["rank", "id", "distance"])
        if output:
            write_graph_rows(index, table.to_reader(), output)
        else:
            rows = zip(table.to_pylist(), hits, strict=True)
            print_records((row | {"metadata": hit.metadata} for row, hit in rows), as_json, "No hits.")


def _read_examples(
    index: indexer.Index, arguments: tuple[str, ...], read_options: OptionGroup
) -> Iterator[Any]:
    from indexer.cli.inputs import read_queries

    for argument in arguments:
        with suppress(NotFound):
            yield indexer.Stored(next(index.graphs([argument])).id)
            continue
        try:
            yield from read_queries(index, [argument], read_options)
        except NotFound as error:
            raise NotFound(f"no graph has the id {argument!r}; {error}") from None
