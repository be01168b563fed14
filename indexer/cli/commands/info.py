"""The command `info`."""

from dataclasses import asdict

import indexer
from indexer.cli import options
from indexer.cli.command import define_command
from indexer.cli.options import OptionGroup
from indexer.cli.output import print_records
from indexer.report.text import format_field_types


@define_command("info")
@options.target
@options.as_json
@options.at_version
def print_info(target: str, as_json: bool, connect_options: OptionGroup) -> None:
    """Show a collection's size, settings and metadata fields."""
    with indexer.connect(target, **connect_options) as index:
        properties = asdict(index.info())
    if as_json:
        print_records([properties], as_json)
        return
    settings, field_types = properties.pop("settings"), properties.pop("fields")
    properties |= settings | {"fields": format_field_types(field_types)}
    print_records(({"property": name, "value": value} for name, value in properties.items()), as_json)
