"""The command `demo`, which runs other commands on generated data."""

import re
import shlex
from pathlib import Path

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.commands import add, evaluate, search, sql, subgraph, train
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line
from indexer.errors import Unsupported

_SHAPES_PER_CLASS = 25
_NETWORK_COUNT = 300
_SQL = (
    "SELECT class, count(*) AS hits, min(distance) AS nearest "
    "FROM search_graphs(id := 'clover/1', k := 40) JOIN graphs USING (id) GROUP BY class ORDER BY nearest"
)


@define_command("demo")
@click.argument("directory", required=False, type=options.OutputPath(dir_okay=True))
@options.ray
def run_demo(directory: Path | None, connect_options: OptionGroup) -> None:
    """Run searches, SQL, an evaluation and training on generated graphs.

    The collections and the reports are written to DIRECTORY, by default a new temporary directory.
    """
    import tempfile

    directory = directory or Path(tempfile.mkdtemp(prefix="indexer-demo-"))
    directory.mkdir(exist_ok=True)
    reports = _search_shapes(directory, connect_options)
    _train_on_networks(directory)
    print_line()
    print_line("Open the reports in a browser:", bold=True)
    for report in reports:
        print_line(report.absolute().as_uri())


def _search_shapes(directory: Path, connect_options: OptionGroup) -> list[Path]:
    from indexer.cli.demo_data import build_fan_pattern, generate_shapes

    target, source, pattern = directory / "db", directory / "shapes.jsonl", directory / "fan.jsonl"
    reports = [directory / f"{name}.html" for name in ("search", "evaluation", "pattern")]
    graph_count = indexer.write(generate_shapes(_SHAPES_PER_CLASS), source)
    indexer.write([build_fan_pattern()], pattern)
    print_line(f"Wrote {graph_count} outlines of shapes, as Delaunay graphs, to {source}")
    shard_flags = [word for name, value in connect_options.items() for word in (f"--{name}", value)]
    method_flags = ["-m", "assignment", "-m", "signature"]
    _run_command(add.upsert_graphs if target.exists() else add.add_graphs, target, source, *shard_flags)
    _run_command(search.search_graphs, target, "--id", "clover/1", "-k", 6, "--report", reports[0])
    _run_command(sql.run_sql, target, _SQL)
    _run_command(evaluate.evaluate_methods, target, *method_flags, "--sample", 80, "--report", reports[1])
    _run_command(subgraph.search_subgraph, target, pattern, "--limit", 6, "--report", reports[2])
    return reports


def _train_on_networks(directory: Path) -> None:
    from indexer.cli.demo_data import generate_sensor_networks

    target, source = directory / "networks", directory / "networks.jsonl"
    graph_count = indexer.write(generate_sensor_networks(_NETWORK_COUNT), source)
    print_line()
    print_line(
        f"Wrote {graph_count} sensor networks, whose classes are hidden in noisy readings, to {source}"
    )
    _run_command(
        add.upsert_graphs if target.exists() else add.add_graphs,
        target,
        source,
        "--node-features",
        "readings",
    )
    try:
        _run_command(train.train_metric, target, "--by", "class")
    except Unsupported as error:  # Training needs an optional extra.
        print_line(f"Skipped: {error}")


def _run_command(command: click.Command, *arguments: object) -> None:
    """Print a command as a user would type it, and run it."""
    argv = list(map(str, arguments))
    print_line()
    print_line(f"$ indexer {command.name} {' '.join(map(_quote_argument, argv))}", bold=True)
    with command.make_context(command.name, argv) as context:
        click.Command.invoke(command, context)  # The demo's own progress display and error handling apply.


def _quote_argument(word: str) -> str:
    """Prefer double quotes around single quotes, which `shlex.quote` makes hard to read."""
    return f'"{word}"' if "'" in word and not re.search(r'["$`!\\]', word) else shlex.quote(word)
