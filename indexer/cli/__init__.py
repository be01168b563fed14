"""The `indexer` command. To keep `--help` fast, heavy libraries are imported only when a command runs."""

import gc


def main() -> None:
    # Imports allocate many objects and no garbage. Collecting among them takes a fifth of a short command.
    gc.set_threshold(100_000)
    try:
        from indexer.cli.group import commands

        commands(prog_name="indexer")
    except KeyboardInterrupt:  # Raised before the command has installed its signal handler.
        raise SystemExit(130) from None
    finally:
        gc.freeze()
