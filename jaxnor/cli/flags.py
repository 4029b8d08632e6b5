"""The parser of the command line. Nothing heavy is imported until a command runs."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxnor import __version__
from jaxnor.cli import asking, editing, serving, stocking, storefront, training
from jaxnor.cli.common import OVERRIDES
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The flags, with `run` set to the command and `overrides` to the changed settings."""
    rest = []
    overrides = {}
    words = iter(argv)
    for word in words:
        if word.startswith("--config."):
            name, equals, value = word.removeprefix("--config.").partition("=")
            overrides[name] = value if equals else next(words, "")
        else:
            rest.append(word)
    parser = _parser()
    args = parser.parse_args(rest, argparse.Namespace(overrides=overrides))
    if args.run is training.train and args.config is None:
        parser.error("give --config (for example --config outfits) or a command")
    if args.run is not training.train and rest[0].startswith("-"):
        parser.error("a command comes before its flags")
    takes_settings = (
        training.train,
        training.compare,
        training.sweep,
        training.config,
        stocking.shop,
    )
    if overrides and args.run not in takes_settings:
        raise InputError(
            "--config.* applies to training, shop, compare and sweep; a finished run keeps its own"
        )
    return args


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "jaxnor",
        description="With no command: prepare, train or resume, evaluate, and write a report.",
        epilog=OVERRIDES,
        allow_abbrev=False,
    )
    parser.set_defaults(run=training.train)
    parser.register("type", Path, local_path)  # So every `type=Path` refuses a URL.
    add = parser.add_argument
    add("--version", action="version", version=__version__)
    add("--config", help="a config file, or outfits, nor, nor_plus, fashionpp_small, nor:wlf, ...")
    add("--data", type=Path, help="a catalogue, or photos with masks (default: a synthetic demo)")
    add("--workdir", type=Path, help="the run folder (default: runs/CONFIG-DATA)")
    add("--init-from", type=Path, metavar="RUN", help="start from an earlier run's weights")
    add("--distributed", action="store_true", help="join a TPU pod's or a Slurm job's processes")
    add("--coordinator", metavar="HOST:PORT", help="join other processes at this address")
    add("--processes", type=int, help="how many processes join, with --coordinator")
    add("--process-id", type=int, help="this process's number, from 0")
    group = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(run: Callable[..., None], *, of_run: bool = True, searches: bool = False) -> Any:
        name = run.__name__.strip("_").replace("_", "-")
        sub = group.add_parser(name, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
        sub.set_defaults(run=run)
        sub.register("type", Path, local_path)
        if of_run:
            sub.add_argument("--workdir", type=Path, required=True, help="a finished run")
        if searches:
            sub.add_argument("--index", type=Path, help="search this index, not the run's items")
            sub.add_argument("--rerank", type=int, default=1000, help="items re-ranked; 0 for all")
        return sub

    for module in (asking, editing, stocking, storefront, serving, training):
        module.add_commands(command)
    return parser
