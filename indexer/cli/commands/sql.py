"""The command `sql`."""

from pathlib import Path

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.files import iterate_records, write_rows
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_records

_ROWS_PER_BATCH = 10_000


@define_command("sql")
@options.target
@click.argument("query")
@options.as_json
@options.table_output
@options.at_version
def run_sql(
    target: str, query: str, as_json: bool, output: Path | None, connect_options: OptionGroup
) -> None:
    """Run SQL over graphs, nodes, edges and searches."""
    with indexer.connect(target, **connect_options) as index:
        table = index.sql(query)
    unique_names: list[str] = []
    for name in table.column_names:  # A join may repeat a name, which JSON and Parquet readers reject.
        while name in unique_names:
            name += "_"
        unique_names.append(name)
    batches = table.rename_columns(unique_names).to_reader(_ROWS_PER_BATCH)
    if output:
        write_rows(batches, output)
    else:
        print_records(iterate_records(batches), as_json)
