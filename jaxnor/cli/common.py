"""What the commands share. Results go to standard output, all else to standard error.

Each command imports what it needs when it runs, so that `--help` and small ones start at once.
"""

import argparse
import dataclasses
import json
import logging
from collections.abc import Callable
from typing import Any

import jaxnor

OVERRIDES = "Any setting can be changed with --config.NAME=VALUE, as in --config.train.epochs=3."

Command = Callable[..., argparse.ArgumentParser]  # Makes the parser of a function's command.

log = logging.getLogger("jaxnor")


def print_json(content: Any) -> None:
    """Prints anything made of dataclasses, lists and dictionaries."""
    print(json.dumps(content, indent=1, default=dataclasses.asdict))


def show(line: str) -> None:
    """Prints a line, and keeps a catalogue's text in it from steering the terminal."""
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.rstrip(" ")))


def flags(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The values of those of these flags that the command has."""
    return {name: getattr(args, name) for name in names if name in args}


def from_flags(kind: type, args: argparse.Namespace) -> Any:
    """A dataclass whose fields are flags."""
    return kind(**flags(args, *(field.name for field in dataclasses.fields(kind))))


def recommender(args: argparse.Namespace, comments: bool = False) -> Any:
    """The run that the flags name."""
    loaded = jaxnor.Recommender(args.workdir, **flags(args, "index", "rerank"))
    if comments and loaded.comment_source == "templates":
        log.info("These comments were learned from templates.")
    return loaded


def add_filters(parser: argparse.ArgumentParser, *, text: bool = True) -> None:
    """The flags that narrow or tilt an answer."""
    examples = "colour=red, colour!=red, 'price<50' or price=20..50"
    parser.add_argument("--where", action="append", default=[], metavar="FILTER", help=examples)
    if text:
        parser.add_argument("--text", help='tilt the answer, as in "for a summer wedding"')
