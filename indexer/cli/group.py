"""All the commands, in the order of the help text."""

import click

from indexer import __version__
from indexer.cli.commands import (
    add,
    analysis,
    compare,
    delete,
    demo,
    duplicates,
    evaluate,
    examples,
    explain,
    export,
    get,
    info,
    maintenance,
    metadata,
    saliency,
    search,
    serve,
    sql,
    subgraph,
    train,
)

_SECTIONS = {
    "Start here": [demo.run_demo, add.add_graphs, search.search_graphs],
    "Compare": [
        search.list_neighbours,
        examples.search_examples,
        subgraph.search_subgraph,
        subgraph.search_supergraph,
        duplicates.find_duplicates,
        compare.compare_graphs,
        explain.explain_difference,
        saliency.print_saliency,
        evaluate.evaluate_methods,
    ],
    "Analyse": [analysis.cluster_graphs, analysis.split_graphs, analysis.select_diverse],
    "Read": [sql.run_sql, get.get_graphs, get.list_graphs, export.export_graphs, info.print_info],
    "Change": [
        add.upsert_graphs,
        metadata.update_metadata,
        delete.delete_graphs,
        maintenance.refit_frame,
        train.train_metric,
    ],
    "Maintain": [
        maintenance.print_history,
        maintenance.restore_version,
        maintenance.copy_collection,
        maintenance.verify_files,
        maintenance.compact_collection,
        maintenance.set_retention,
        maintenance.migrate_collection,
    ],
    "Serve": [serve.run_server, serve.list_collections, serve.drop_collection],
}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, self.commands))
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{command.name:{name_width}}", command.get_short_help_str(80)) for command in section]
                )


@click.group(
    "indexer",
    _SectionedGroup,
    commands=[command for section in _SECTIONS.values() for command in section],
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 80},
    epilog='Completion: eval "$(_INDEXER_COMPLETE=bash_source indexer)", or zsh_source.',
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def commands() -> None:
    """A database of graphs with similarity search.

    A TARGET is a directory, s3://bucket/prefix or grpc://host:port[/collection].
    """
