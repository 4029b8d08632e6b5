"""The command that starts the server."""

import os
from argparse import Namespace
from pathlib import Path

from jaxnor.cli.common import Command, from_flags
from jaxnor.data_pipeline.errors import InputError


def add_commands(command: Command) -> None:
    """Its flags."""
    add = command(serve, searches=True).add_argument
    add("--edit-workdir", type=Path, metavar="RUN", help="edit photos with this Fashion++ run")
    add("--host", default="127.0.0.1", help="default: this machine only")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    add("--token", help="the owner's bearer token (or set JAXNOR_TOKEN)")
    add(
        "--public", action="store_true", help="let anyone read looks and send events, within limits"
    )
    add("--rate", type=int, default=300, help="with --public: requests a minute from one address")
    add("--max-age", type=int, default=0, metavar="S", help="seconds that a CDN may keep looks")
    add("--no-access-log", action="store_true", help="print no line for each request")
    add("--queue", type=int, default=64, help="requests in progress before others get 429")
    add("--prefix", default="", metavar="PATH", help="serve under this path, such as /outfits")
    origin = "a site whose pages may call the API, such as https://shop.example; may be repeated"
    add("--allow-origin", action="append", default=[], metavar="ORIGIN", help=origin)
    add("--feedback", type=Path, metavar="FILE", help="also save verdicts in this table")


def serve(args: Namespace) -> None:
    """Serve the HTTP API and the page."""
    try:
        from jaxnor.serving import server
    except ModuleNotFoundError as error:
        raise InputError(
            f"serve needs {error.name}: pip install '.[serve]' in jaxnor's checkout"
        ) from error
    args.token = os.environ.get("JAXNOR_TOKEN") if args.token is None else args.token
    server.serve(from_flags(server.ServerOptions, args))
