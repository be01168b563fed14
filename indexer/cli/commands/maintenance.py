"""The commands that manage versions and files."""

from dataclasses import asdict

import click

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records, print_write_result
from indexer.errors import Damaged
from indexer.report.text import format_count


@define_command("history")
@options.target
@click.option("--limit", type=click.IntRange(1), help="The maximum number of versions.")
@options.as_json
def print_history(target: str, limit: int | None, as_json: bool) -> None:
    """List the versions, newest first."""
    with indexer.connect(target) as index:
        print_records(map(asdict, index.history(limit)), as_json)


@define_command("restore")
@options.target
@click.argument("version", type=int)
@options.as_json
def restore_version(target: str, version: int, as_json: bool) -> None:
    """Create a new version that equals an earlier one."""
    with indexer.connect(target) as index:
        print_write_result(index.restore(version), as_json, f"Restored version {version}")


@define_command("compact")
@options.target
@click.option(
    "--forget", is_flag=True, help="Delete the files of all earlier versions. This cannot be undone."
)
@options.ray
@options.as_json
def compact_collection(target: str, forget: bool, connect_options: OptionGroup, as_json: bool) -> None:
    """Merge small files, and delete those of expired versions."""
    with indexer.connect(target, **connect_options) as index:
        print_write_result(index.compact(forget=forget), as_json, "Compacted")


@define_command("refit")
@options.target
@options.ray
@options.as_json
def refit_frame(target: str, connect_options: OptionGroup, as_json: bool) -> None:
    """Fit the frame again, and re-embed every graph.

    Distances and signatures change. A growing collection is also refitted automatically.
    """
    with indexer.connect(target, **connect_options) as index:
        print_write_result(index.refit(), as_json, "Refitted")


@define_command("verify")
@options.target
@options.as_json
@options.connect_options
def verify_files(target: str, as_json: bool, connect_options: OptionGroup) -> None:
    """Read every file, and fail if one is missing or damaged."""
    with indexer.connect(target, **connect_options) as index:
        problems = index.verify()
    if as_json or problems:
        print_records(({"problem": problem} for problem in problems), as_json)
    else:
        print_line("All files are intact.")
    if problems:
        raise Damaged(f"found {format_count(len(problems), 'problem')} in {target}")


@define_command("copy")
@options.target
@click.argument("destination", type=click.Path(readable=False))
@options.connect_options
@options.as_json
def copy_collection(target: str, destination: str, connect_options: OptionGroup, as_json: bool) -> None:
    """Copy one version, with its settings and frame, to a new collection.

    DESTINATION is an empty directory or s3:// prefix. For a collection on a server, it is
    grpc://host:port/name on the same server.
    """
    if target.startswith(("grpc://", "grpcs://")) and "://" not in destination:
        raise click.UsageError(
            "the DESTINATION of a server's collection is grpc://host:port/name on that server"
        )
    with indexer.connect(target, **connect_options) as index:
        print_write_result(index.copy_collection(destination), as_json, f"Copied to {destination}")


@define_command("set-retention")
@options.target
@click.argument("days", type=int)
@options.as_json
def set_retention(target: str, days: int, as_json: bool) -> None:
    """Keep each version for DAYS days after it is superseded."""
    with indexer.connect(target) as index:
        print_write_result(index.set_retention(days), as_json, f"Retention is {format_count(days, 'day')}")


@define_command("migrate")
@options.target
@options.ray
@options.as_json
def migrate_collection(target: str, connect_options: OptionGroup, as_json: bool) -> None:
    """Upgrade the storage format now, as the first write would."""
    with indexer.connect(target, **connect_options) as index:
        result = index.migrate()
        print_write_result(result, as_json, f"The format version is {index.info().format_version}")
