"""The commands `cluster`, `split` and `select-diverse`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

import indexer
from indexer.cli import options
from indexer.cli.command import check_save_option, define_command
from indexer.cli.files import iterate_records
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records
from indexer.report.text import format_count

if TYPE_CHECKING:
    import pyarrow as pa

_seed = click.option("--seed", default=0, help="The seed of the random choices.")
_shared_options = options.combine_options(
    click.option("--save", is_flag=True, help="Also store the columns as metadata, in a new version."),
    options.as_json,
    options.output,
    options.connect_options,
)


@define_command("cluster")
@options.target
@options.cluster_options
@_shared_options
def cluster_graphs(
    target: str,
    search_options: OptionGroup,
    save: bool,
    as_json: bool,
    output: Path | None,
    connect_options: OptionGroup,
) -> None:
    """Group graphs around representatives, by Butina's algorithm."""

    def compute_clusters(index: indexer.Index) -> pa.Table:
        clusters = index.cluster_graphs(**search_options)
        return _renumber_clusters(index, clusters) if save else clusters

    table = _run_analysis(compute_clusters, target, save, as_json, output, connect_options)
    cluster_count = format_count(len(table["cluster"].unique()), "cluster")
    print_line(f"{cluster_count} of {format_count(len(table), 'graph')}{_format_threshold(table)}.", err=True)


@define_command("split")
@options.target
@click.option("--test-fraction", default=0.2, help="The fraction of graphs to test on. Default: 0.2.")
@_seed
@options.cluster_options
@_shared_options
def split_graphs(
    target: str,
    test_fraction: float,
    seed: int,
    search_options: OptionGroup,
    save: bool,
    as_json: bool,
    output: Path | None,
    connect_options: OptionGroup,
) -> None:
    """Split into training and test graphs, with near graphs on one side."""
    table = _run_analysis(
        lambda index: index.split_graphs(test_fraction, seed=seed, **search_options),
        target,
        save,
        as_json,
        output,
        connect_options,
    )
    test_count = table["split"].to_pylist().count("test")
    print_line(
        f"{len(table) - test_count:,} training and {test_count:,} test graphs{_format_threshold(table)}.",
        err=True,
    )


@define_command("select-diverse")
@options.target
@click.argument("count", type=int)
@_seed
@options.distance_options
@_shared_options
def select_diverse(
    target: str,
    count: int,
    seed: int,
    search_options: OptionGroup,
    save: bool,
    as_json: bool,
    output: Path | None,
    connect_options: OptionGroup,
) -> None:
    """Pick COUNT graphs that are far from each other, by MaxMin."""
    _run_analysis(
        lambda index: index.select_diverse(count, seed=seed, **search_options),
        target,
        save,
        as_json,
        output,
        connect_options,
        lambda index, picks: _clear_earlier_picks(index, picks, search_options.get("where")),
    )


def _renumber_clusters(index: indexer.Index, clusters: pa.Table) -> pa.Table:
    """Number `clusters` after the largest stored `cluster` of the graphs that are not in the table."""
    import pyarrow.compute as pc

    if "cluster" not in index.info().fields:
        return clusters
    stored = index.sql("SELECT id, TRY_CAST(cluster AS BIGINT) AS cluster FROM graphs")
    retained = stored.filter(pc.invert(pc.is_in(stored["id"], clusters["id"])))
    offset = max(pc.max(retained["cluster"]).as_py() or 0, 0)
    column_index = clusters.column_names.index("cluster")
    return clusters.set_column(column_index, "cluster", pc.add_checked(clusters["cluster"], offset))


def _clear_earlier_picks(index: indexer.Index, picks: pa.Table, where: str | None) -> pa.Table:
    """Return `picks` with a row of nulls for each earlier pick that matches `where` and is not one now."""
    import pyarrow as pa

    if "pick_rank" not in index.info().fields:
        return picks
    earlier_picks = index.graphs(where=f"pick_rank IS NOT NULL AND ({where or 'true'}\n)")
    stale_ids = {graph.id for graph in earlier_picks} - set(picks["id"].to_pylist())
    cleared = pa.Table.from_pylist([{"id": id} for id in sorted(stale_ids)], picks.schema)
    return pa.concat_tables([picks, cleared])


def _run_analysis(
    analyse: Callable[[indexer.Index], pa.Table],
    target: str,
    save: bool,
    as_json: bool,
    output: Path | None,
    connect_options: OptionGroup,
    build_updates: Callable[[indexer.Index, pa.Table], pa.Table] = lambda _, table: table,
) -> pa.Table:
    """Print, write or store the rows of one version, and return them."""
    from indexer.cli.graph_rows import write_graph_rows

    check_save_option(save, connect_options)
    with indexer.connect(target, **connect_options) as index:
        table = analyse(pinned := index.pin_version())
        if output:
            write_graph_rows(pinned, table.to_reader(), output)
        elif as_json or not save:
            print_records(iterate_records(table.to_reader()), as_json, "No graphs.")
        if save:
            version = index.update_metadata(build_updates(pinned, table)).version
            print_line(
                f"Version {version} has the metadata {' and '.join(table.column_names[1:])}.", err=True
            )
    return table


def _format_threshold(table: pa.Table) -> str:
    from indexer.query.analysis.tables import get_threshold

    return f", at --max-distance {get_threshold(table)!r}"
