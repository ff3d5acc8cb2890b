"""`leanref up`, `serve` and `worker`: running the service."""

from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import Parallel, Sandbox
from leanref.render.terminal import say

Port = Annotated[
    int | None,
    typer.Option(
        min=0, max=65_535, metavar="N", help="The port to listen on; 0 picks a free one. Default: 8000."
    ),
]


@command("up", example="--port 0 -- leanref check catalog")
def up(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="A command to run against it.")
    ] = None,
    port: Port = None,
) -> int:
    """Run the API, a private Redis and a worker on this machine.

    The API listens on loopback, and the database is SQLite in LEANREF_HOME. Nothing outlives the command,
    even if it is killed, and unfinished jobs go on at the next start. With a COMMAND, run it with
    LEANREF_SERVER set, then stop the service and exit with the command's code.
    """
    from leanref.settings import load_settings
    from leanref.workflows.stack import running_stack

    try:
        with running_stack(load_settings(port=port), "warning" if command else "info") as stack:
            say(f"leanref is up at {stack.url}{'' if command else ' (Ctrl-C stops it)'}")
            return stack.run(command) if command else stack.wait()
    except KeyboardInterrupt:
        return 130 if command else 0


@command("serve", example="--port 8000")
def serve(
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="The address to listen on. Any but loopback needs a token. Default: 127.0.0.1.",
        ),
    ] = None,
    port: Port = None,
) -> None:
    """Run the API alone, on LEANREF_DATABASE_URL and LEANREF_REDIS_URL."""
    from leanref.workflows.stack import become

    become("leanref_service", host=host, port=port)


@command("worker", example="-j 4 --sandbox docker")
def worker(parallel: Parallel = None, sandbox: Sandbox = None) -> None:
    """Run a worker alone, on LEANREF_DATABASE_URL and LEANREF_REDIS_URL. SIGTERM drains it."""
    from leanref.workflows.stack import become

    become("leanref_workers", parallel=parallel, sandbox=sandbox)
