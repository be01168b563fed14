"""The command `train-metric`."""

from dataclasses import asdict

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import format_json, print_line
from indexer.report.text import format_count


@define_command("train-metric")
@options.target
@options.relevance
@options.ray
@options.as_json
def train_metric(
    target: str, by: str, judgements: str | None, connect_options: OptionGroup, as_json: bool
) -> None:
    """Train the default distance on classes or judgements.

    Part of the graphs is held out, and the frame is replaced only if it ranks those significantly better.
    `restore` undoes it.
    """
    from indexer.cli.inputs import read_judgements

    relevant_ids = None if judgements is None else read_judgements(judgements)
    with indexer.connect(target, **connect_options) as index:
        result = index.train_metric(by, judgements=relevant_ids)
    if as_json:
        print_line(format_json(asdict(result)))
        return
    print_line(
        f"Trained on {format_count(result.training_graphs, 'graph')}. Precision on "
        f"{format_count(result.holdout_queries, 'held-out query', 'held-out queries')}: "
        f"{result.precision_before:.3f} before, {result.precision_after:.3f} after."
    )
    if result.is_improved:
        print_line(f"Version {result.version} uses the trained frame.")
    else:
        print_line("That is no significant gain, so the collection is unchanged.")
