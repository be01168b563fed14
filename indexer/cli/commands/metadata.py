"""The command `update-metadata`."""

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.files import unescape_csv_cell
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_write_result
from indexer.report.text import format_count


@define_command("update-metadata")
@options.target
@click.argument("table", type=click.Path(readable=False))
@click.option("--field", "fields", metavar="NAME", multiple=True, help="A column to write. Default: all.")
@options.table_read_options
@options.ray
@options.as_json
def update_metadata(
    target: str,
    table: str,
    fields: tuple[str, ...],
    read_options: OptionGroup,
    connect_options: OptionGroup,
    as_json: bool,
) -> None:
    """Set metadata fields from a table, without re-embedding graphs.

    TABLE is a CSV, Parquet or Excel file with the column id. An empty cell clears its field.
    """
    from indexer.formats import ReadOptions
    from indexer.formats.tables.updates import read_metadata_updates

    updates = read_metadata_updates(table, fields, ReadOptions(**read_options))
    if table.lower().endswith(".csv"):  # It may be a result file.
        updates = {
            unescape_csv_cell(id): {
                unescape_csv_cell(name): unescape_csv_cell(value) for name, value in row.items()
            }
            for id, row in updates.items()
        }
    with indexer.connect(target, **connect_options) as index:
        result = index.update_metadata(updates)
    print_write_result(result, as_json, f"Updated {format_count(len(updates), 'graph')}")
