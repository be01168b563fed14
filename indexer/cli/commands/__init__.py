"""One module per command, or per small family of commands. `indexer.cli.group` lists them."""
