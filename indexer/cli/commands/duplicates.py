"""The command `duplicates`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import indexer
from indexer.cli import options
from indexer.cli.command import check_save_option, define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records
from indexer.report.text import format_count

if TYPE_CHECKING:
    import pyarrow as pa

    from indexer.query.results import DuplicateGroup


@define_command("duplicates")
@options.target
@click.option("--against", type=click.Path(readable=False), help="Another collection, or files of graphs.")
@click.option("--max-edits", default=0, help="Also group the graphs that are up to this many edits apart.")
@click.option(
    "--ignore",
    metavar="NAME",
    multiple=True,
    help="An attribute, or attributes, stereochemistry, isotopes or salts. Repeat it for several.",
)
@click.option(
    "--save",
    is_flag=True,
    help="Also store the metadata field is_duplicate: true for all but the smallest id of each group, "
    "or with --against for every member.",
)
@options.as_json
@options.output
@options.read_options
@options.connect_options
def find_duplicates(
    target: str,
    against: str | None,
    max_edits: int,
    ignore: tuple[str, ...],
    save: bool,
    as_json: bool,
    output: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Group identical and near-identical graphs.

    With --against, each group has members on both sides, such as the leaks between a test and a training set.
    """
    from indexer.cli.graph_rows import read_members, write_group_rows
    from indexer.cli.inputs import open_other_graphs

    check_save_option(save, connect_options)
    with (
        indexer.connect(target, **connect_options) as writable_index,
        open_other_graphs(index := writable_index.pin_version(), against, read_options) as others,
    ):
        groups = index.duplicates(others, max_edits=max_edits, ignore=ignore)
        table = _build_group_table(groups).drop_columns([] if max_edits else ["differences"])
        if output:
            members = {
                "ids": read_members(index, table["ids"]),
                "others": read_members(others, table["others"]),
            }
            write_group_rows(table, members, output)
        elif as_json or not save:
            visible_table = table if as_json or against else table.drop_columns("others")
            print_records(visible_table.to_pylist(), as_json, "No duplicates.")
        _print_ignore_effects(index, others, ignore, [group for group in groups if group.identical])
        if save:
            flags = _flag_duplicates(index, groups)
            version = writable_index.update_metadata(flags).version
            count = format_count(flags["is_duplicate"].to_pylist().count(True), "graph")
            print_line(f"Version {version} has the metadata is_duplicate, true for {count}.", err=True)


def _flag_duplicates(index: indexer.Index, groups: list[DuplicateGroup]) -> pa.Table:
    """Return `id` and `is_duplicate` of every graph, so that no flag of an earlier run remains."""
    import pyarrow as pa

    duplicate_ids = {id for group in groups for id in (group.ids if group.others else sorted(group.ids)[1:])}
    table = index.sql("SELECT id FROM graphs")
    flags = pa.array((id in duplicate_ids for id in table["id"].to_pylist()), pa.bool_())
    return table.append_column("is_duplicate", flags)


def _print_ignore_effects(
    index: indexer.Index, others: object, ignore: tuple[str, ...], groups: list[DuplicateGroup]
) -> None:
    """Say how many more identical groups each further value of --ignore would give."""
    from indexer.identity.definition import ATTRIBUTES, KEYWORDS

    def count_graphs(groups: list[DuplicateGroup]) -> int:
        return sum(len(group.ids) + len(group.others) for group in groups)

    for name in KEYWORDS if "smiles" in index.info().fields else [ATTRIBUTES]:
        if name not in ignore and (wider := index.duplicates(others, ignore=[*ignore, name])) != groups:
            more_groups = f"{len(wider) - len(groups):+,} identical groups"
            more_graphs = f"{count_graphs(wider) - count_graphs(groups):+,} graphs in them"
            print_line(f"With --ignore {name}: {more_groups}, {more_graphs}.", err=True)


def _build_group_table(groups: list[DuplicateGroup]) -> pa.Table:
    import pyarrow as pa

    return pa.table(
        {
            "group": pa.array(range(1, len(groups) + 1), pa.int64()),
            "identical": pa.array([group.identical for group in groups], pa.bool_()),
            "edits": pa.array([group.edits for group in groups], pa.int64()),
            "ids": pa.array([group.ids for group in groups], pa.list_(pa.string())),
            "others": pa.array([group.others for group in groups], pa.list_(pa.string())),
            "differences": pa.array([group.differences for group in groups], pa.list_(pa.string())),
        }
    )
