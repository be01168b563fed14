"""The command `evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indexer.atomic import replace_atomically
from indexer.cli import options
from indexer.cli.command import connect_pinned, define_command
from indexer.cli.files import write_report, write_rows
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_line, print_records
from indexer.report.text import format_score_notes, format_score_rows

if TYPE_CHECKING:
    from indexer.evaluation.results import Evaluation


@define_command("evaluate")
@options.target
@options.methods
@options.ranking_options
@click.option("--queries", type=click.Path(readable=False), help="Files of queries. Default: stored graphs.")
@click.option("--query-where", metavar="SQL", help="Only the stored graphs that match are queries.")
@options.relevance
@click.option("--sample", default=200, show_default=True, help="The maximum number of queries; 0 for all.")
@click.option(
    "--scan-sample", type=int, help="How many of them to rank in full; 0 for all. Default: by size."
)
@options.as_json
@click.option("-o", "--output", type=options.TABLE_PATH, help="Also write each query's scores to a file.")
@options.report
@click.option(
    "--plot", type=options.OutputPath(".png", ".svg", ".pdf"), help="Also write the charts as one image."
)
@options.read_options
@options.connect_options
def evaluate_methods(
    target: str,
    methods: tuple[str, ...],
    search_options: OptionGroup,
    queries: str | None,
    query_where: str | None,
    judgements: str | None,
    by: str,
    sample: int,
    scan_sample: int | None,
    as_json: bool,
    output: Path | None,
    report: Path | None,
    plot: Path | None,
    read_options: OptionGroup,
    connect_options: OptionGroup,
) -> None:
    """Score methods by precision and recall.

    Precision, recall and reciprocal rank are measured against classes or judgements. --where filters the
    graphs that are searched, and --query-where the queries. Shortlist recall compares the fast search with
    the exhaustive scan. Each score has a 95% interval.
    """
    from indexer.cli.inputs import read_judgements, read_source

    keywords: dict[str, Any] = {"by": by, **search_options}
    if judgements is not None:
        keywords["judgements"] = read_judgements(judgements)
    with connect_pinned(target, connect_options) as index:
        if queries is not None:
            keywords["queries"] = list(read_source(index, [queries], read_options))
        evaluation = index.evaluate(
            methods, sample=sample, query_where=query_where, scan_sample=scan_sample, **keywords
        )
        _print_evaluation(evaluation, as_json)
        if output:
            write_rows(evaluation.to_arrow().to_reader(), output)
        if report or plot:
            from indexer.report.evaluation import EvaluationReport

            evaluation_report = EvaluationReport(index, evaluation, **keywords)
            if report:
                write_report(evaluation_report.render_html(), report)
            if plot:
                with replace_atomically(plot) as temporary_path:
                    evaluation_report.save_plot(temporary_path)
                print_line(f"Wrote {plot}", err=True)


def _print_evaluation(evaluation: Evaluation, as_json: bool) -> None:
    if as_json:
        print_records(
            (asdict(scores) | {"queries": len(scores.queries)} for scores in evaluation.values()), as_json
        )
        return
    print_records(format_score_rows(evaluation), as_json)
    for note in format_score_notes(evaluation):
        print_line(note)
