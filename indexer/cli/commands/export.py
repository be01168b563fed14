"""The command `export`."""

from pathlib import Path

import click

import indexer
from indexer.atomic import replace_atomically
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.files import write_graphs
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line
from indexer.report.text import format_count


@define_command("export")
@options.target
@click.argument("path", type=options.OutputPath(dir_okay=True))
@options.where
@options.write_format
@options.at_version
def export_graphs(
    target: str, path: Path, where: str | None, format: str | None, connect_options: OptionGroup
) -> None:
    """Write the graphs, or their signatures, to a file.

    PATH ends in .graphml, .jsonl, .parquet, .smi or .sdf; in .zip or nothing for TUDataset; or in .npy for
    the signatures, whose ids are then written to PATH with the suffix .ids.npy.
    """
    with connect_pinned(target, connect_options) as index:
        if path.suffix.lower() == ".npy" and not format:
            _write_signatures(index, where, path)
        else:
            write_graphs(index.graphs(where=where), path, format)


def _write_signatures(index: indexer.Index, where: str | None, path: Path) -> None:
    import numpy as np

    from indexer.report.signatures import read_signatures

    ids, vectors, _ = read_signatures(index, where)
    ids_path = path.with_suffix(".ids.npy")
    with replace_atomically(path) as temporary_path, replace_atomically(ids_path) as temporary_ids_path:
        for array_path, array in ((temporary_path, vectors), (temporary_ids_path, np.array(ids, str))):
            with array_path.open("wb") as stream:  # Given a path, NumPy would append ".npy" to ".NPY".
                np.save(stream, array)
    print_line(
        f"Wrote {format_count(len(ids), 'signature')} to {path}, and their ids to {ids_path}", err=True
    )
