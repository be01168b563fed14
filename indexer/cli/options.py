"""The options that several commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from indexer.query.options import DEFAULT_METHOD, METHOD_NAMES, SUBGRAPH_EDIT

type OptionGroup = dict[str, Any]
"""The options of one group that the user set, named as the library's keyword arguments."""

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _define_grouped_option(group_name: str, *names: str, **attributes: Any) -> Decorator:
    """Define an option that the command receives inside its `OptionGroup` parameter `group_name`."""

    def store_value(ctx: click.Context, option: click.Parameter, value: Any) -> None:
        group = ctx.params.setdefault(group_name, {})
        if value is not None:
            group[option.name] = value

    return click.option(*names, default=None, expose_value=False, callback=store_value, **attributes)


def combine_options(*decorators: Decorator) -> Decorator:
    def apply_decorators(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply_decorators


def parse_floats(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def parse_integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))


class OutputPath(click.Path):
    """A path to write, which is validated before the command starts."""

    def __init__(self, *suffixes: str, dir_okay: bool = False) -> None:
        super().__init__(dir_okay=dir_okay, readable=False)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx))).expanduser()
        if not path.parent.is_dir():
            self.fail(f"there is no directory {str(path.parent)!r}", param, ctx)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"the file name must end in {' or '.join(self.suffixes)}", param, ctx)
        return path


_connect_option = partial(_define_grouped_option, "connect_options")
_setting_option = partial(_define_grouped_option, "settings")
_read_option = partial(_define_grouped_option, "read_options")
_search_option = partial(_define_grouped_option, "search_options")

PARQUET_SUFFIXES, MOLECULE_SUFFIXES = (".parquet", ".pq"), (".smi", ".sdf")
TABLE_PATH = OutputPath(*PARQUET_SUFFIXES, ".csv", ".jsonl")

target = click.argument("target", type=click.Path(readable=False))
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
table_output = click.option("-o", "--output", type=TABLE_PATH, help="Write .parquet, .csv or .jsonl instead.")
output = click.option(
    "-o",
    "--output",
    type=OutputPath(*TABLE_PATH.suffixes, *MOLECULE_SUFFIXES),
    help="Write .parquet, .csv or .jsonl instead, with metadata; or molecules as .smi or .sdf.",
)
report = click.option("--report", type=OutputPath(".html", ".htm"), help="Also write an HTML report.")
where = click.option("--where", metavar="SQL", help="Only the graphs that match, such as 'nodes < 40'.")
write_format = click.option(
    "--format",
    metavar="NAME",
    help="graphml, jsonl, tudataset, parquet, smiles or sdf. Default: from the name.",
)

at_version = _connect_option("--at-version", "version", type=int, help="Read an earlier version.")
ray = combine_options(
    _connect_option("--ray", metavar="local|ADDRESS", help="Run the shards as Ray actors."),
    _connect_option("--shards", type=int, help="The number of shards. Default: one per core."),
)
connect_options = combine_options(at_version, ray)

relevance = combine_options(
    click.option(
        "--by", default="class", show_default=True, help="The metadata field that relevant graphs share."
    ),
    click.option("--judgements", type=click.Path(), help="A table of relevant pairs: 'query' and 'id'."),
)

coverage_settings = combine_options(
    _setting_option("--edge-weight", metavar="NAME", help="The edge attribute that holds weights."),
    _setting_option("--radii", type=parse_integers, metavar="R,R,…", help="The radii of coverages."),
    _setting_option("--max-coverage", type=int, help="The maximum node count of a coverage."),
)
settings = combine_options(
    _setting_option("--node-label", metavar="NAME", help="The node attribute that holds a category."),
    _setting_option("--node-features", metavar="NAME", help="The node attribute that holds a vector."),
    _setting_option("--edge-label", metavar="NAME", help="The edge attribute that holds a category."),
    _setting_option("--structure-only", is_flag=True, help="Do not compare the format's own labels."),
    _setting_option("--directed/--undirected", help="Whether edges are read and compared as directed."),
    _setting_option(
        "--structure-weight", type=float, help="The weight of structure in the default distance."
    ),
    _setting_option("--label-weight", type=float, help="The weight of labels."),
    _setting_option(
        "--feature-weights", type=parse_floats, metavar="W,W,…", help="For all features, or for each."
    ),
    coverage_settings,
)
retention = _setting_option("--retention-days", type=int, help="How long earlier versions are kept.")

table_read_options = combine_options(
    _read_option("--id-column", metavar="NAME", help="The column, or SDF field, of graph ids."),
    _read_option("--encoding", metavar="NAME", help="The encoding of text files. By default, UTF-8."),
    _read_option("--decimal", metavar=".|,", help="The decimal separator of numbers in text tables."),
    _read_option("--sheet", metavar="NAME", help="The worksheet that holds the graphs."),
)
read_options = combine_options(
    _read_option("--format", metavar="NAME", help="The input format. Default: from the file names."),
    _read_option("--nodes", type=click.Path(), help="A table with a row for each node of an edge table."),
    _read_option("--metadata", type=click.Path(), help="A table with a row for each graph."),
    _read_option("--columns", metavar="A,B,…", help="The columns of a table that has no header."),
    _read_option("--source-column", metavar="NAME", help="The column of edges' source nodes."),
    _read_option("--target-column", metavar="NAME", help="The column of edges' target nodes."),
    _read_option("--smiles-column", metavar="NAME", help="The column of SMILES."),
    _read_option("--class-column", metavar="NAME", help="The metadata field to copy to 'class'."),
    table_read_options,
)

method_options = combine_options(
    _search_option("--resize", metavar="max|min|small|N", help="For joeig, umeyama and caelli."),
    _search_option("--radius", metavar="N|optimal", help="For henze-penrose and kdp."),
)
methods = combine_options(
    click.option(
        "-m",
        "--method",
        "methods",
        type=click.Choice([*METHOD_NAMES, "all"]),
        metavar="NAME",
        multiple=True,
        default=[DEFAULT_METHOD],
        callback=lambda _, __, names: METHOD_NAMES if "all" in names else names,
        help=f"{DEFAULT_METHOD} (the default), {', '.join(METHOD_NAMES[1:])} or all. Repeat it for several.",
    ),
    method_options,
)
ranking_options = combine_options(
    _search_option("-k", type=int, help="The number of hits per query. Default: 10."),
    _search_option("--where", metavar="SQL", help="Rank only the graphs that match, such as 'nodes < 40'."),
)
_exact = _search_option("--exact", is_flag=True, help="Compare with every graph, not with a shortlist.")
search_options = combine_options(
    ranking_options,
    _search_option(
        "-m",
        "--method",
        type=click.Choice([*METHOD_NAMES, SUBGRAPH_EDIT]),
        metavar="NAME",
        help=f"{DEFAULT_METHOD} (the default), {', '.join(METHOD_NAMES[1:])} or {SUBGRAPH_EDIT}.",
    ),
    method_options,
    _exact,
    _search_option("--max-distance", type=float, help="Omit the hits beyond this distance."),
)
offset = _search_option("--offset", type=int, help="Skip this many hits. Use the same -k for every page.")
contains = combine_options(
    click.option(
        "--contains", metavar="PATTERN", help="Rank only the graphs that contain this file's graph or SMILES."
    ),
    click.option("--contains-smarts", metavar="SMARTS", help="The same for a SMARTS pattern."),
)
distance_options = combine_options(
    _search_option("--where", metavar="SQL", help="Only the graphs that match, such as 'nodes < 40'."),
    _search_option("-m", "--method", type=click.Choice(METHOD_NAMES), metavar="NAME", help="As for search."),
    method_options,
)
cluster_options = combine_options(
    _search_option("--max-distance", type=float, help="The threshold. Default: from neighbours' distances."),
    distance_options,
    _exact,
)
