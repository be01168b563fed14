"""The commands that run a server and manage its collections."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise
from typing import Any, get_args

import click

from indexer.cli import options
from indexer.cli.command import Command, define_command
from indexer.cli.output import print_line, print_records


class _ServeCommand(Command):
    """Its options are the fields of `ServerConfig`, which is imported only when they are needed."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if len(self.params) == 1:
            self.params.extend(_build_config_options())
        return super().get_params(ctx)


@click.command("serve", _ServeCommand)
@click.argument("target", envvar="INDEXER_TARGET", type=click.Path(readable=False))
def run_server(target: str, **config: Any) -> None:
    """Serve a collection, or a directory of them, over gRPC.

    It prints its address once it is ready. On SIGTERM or Ctrl-C it lets running calls finish. Pass tokens
    in the environment, as other users of a machine can see its command lines.
    """
    # Arrow's default allocator keeps freed memory per thread, so the process would grow with each request
    # thread. Arrow reads this variable once, when it is imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from indexer.service.config import ServerConfig
    from indexer.service.server import Server

    with Server(target, ServerConfig(**config)) as server, suppress(KeyboardInterrupt):
        print_line(f"Serving on {'grpcs' if config['tls_cert'] else 'grpc'}://{server.address}")
        while not server.wait(0.5):  # A signal that is delivered to another thread does not end a wait.
            pass


@define_command("collections")
@click.argument("server")
@options.as_json
def list_collections(server: str, as_json: bool) -> None:
    """List the collections of a server, grpc://host:port."""
    from indexer.service import client

    print_records(
        ({"collection": name} for name in client.list_collections(server)), as_json, "No collections."
    )


@define_command("drop")
@options.target
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
def drop_collection(target: str, yes: bool) -> None:
    """Delete grpc://host:port/collection, with all its versions."""
    from indexer.service import client

    if not yes:
        click.confirm(f"Permanently delete {target}?", abort=True, err=True)
    client.drop_collection(target)
    print_line(f"Dropped {target}.")


def _build_config_options() -> Iterator[click.Option]:
    import ast
    import inspect

    from indexer.service.config import ServerConfig

    class_definition = next(ast.iter_child_nodes(ast.parse(inspect.getsource(ServerConfig))))
    docstrings = {
        ast.unparse(statement.target): ast.literal_eval(next_statement.value)
        for statement, next_statement in pairwise(ast.iter_child_nodes(class_definition))
        if isinstance(statement, ast.AnnAssign) and isinstance(next_statement, ast.Expr)
    }
    for field in fields(ServerConfig):
        yield click.Option(
            [f"--{field.name.replace('_', '-')}"],
            type=(*get_args(field.type), field.type)[0],
            is_flag=field.type is bool,
            default=field.default,
            envvar=f"INDEXER_{field.name.upper()}",
            help=docstrings.get(field.name),
            show_default=True,
            show_envvar=True,
        )
