"""Every command's flags. Nothing heavy is imported until a command runs."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxnor import __version__
from jaxnor.cli import commands
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path

OVERRIDES = "Any setting can be changed with --config.NAME=VALUE, as in --config.train.epochs=3."
IMPORT_FORMATS = ("maryland", "polyvore-outfits", "fashionvc", "geco", "mango", "table")
_ITEM = "an id or a picture"


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The flags, with `run` set to the command and `overrides` to the changed settings."""
    rest, overrides, words = [], {}, iter(argv)
    for word in words:
        if word.startswith("--config."):
            name, equals, value = word.removeprefix("--config.").partition("=")
            overrides[name] = value if equals else next(words, "")
        else:
            rest.append(word)
    parser = _parser()
    args = parser.parse_args(rest, argparse.Namespace(overrides=overrides))
    if args.run is commands.train and args.config is None:
        parser.error("give --config (for example --config nor) or a command")
    if args.run is not commands.train and rest[0].startswith("-"):
        parser.error("a command comes before its flags")
    if overrides and args.run not in (commands.train, commands.compare, commands.config):
        raise InputError(
            "--config.* applies to training and to compare; a finished run keeps its own"
        )
    return args


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "jaxnor",
        description="With no command: prepare, train or resume, evaluate, and write a report.",
        epilog=OVERRIDES,
        allow_abbrev=False,
    )
    parser.set_defaults(run=commands.train)
    parser.register("type", Path, local_path)  # So every `type=Path` refuses a URL.
    add = parser.add_argument
    add("--version", action="version", version=__version__)
    add("--config", help="a config file, or nor, nor_plus, fashionpp_small, nor:wlf, ...")
    add("--data", type=Path, help="a catalogue, or photos with masks (default: a synthetic demo)")
    add("--workdir", type=Path, help="the run folder (default: runs/CONFIG-DATA)")
    add("--init-from", type=Path, metavar="RUN", help="start from an earlier run's weights")
    add("--distributed", action="store_true", help="join a TPU pod's or a Slurm job's processes")
    add("--coordinator", metavar="HOST:PORT", help="join other processes at this address")
    add("--processes", type=int, help="how many processes join, with --coordinator")
    add("--process-id", type=int, help="this process's number, from 0")
    group = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(run: Callable[..., None], *, of_run: bool = True, searches: bool = False) -> Any:
        name, summary = run.__name__.strip("_").replace("_", "-"), run.__doc__
        sub = group.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(run=run)
        sub.register("type", Path, local_path)
        if of_run:
            sub.add_argument("--workdir", type=Path, required=True, help="a finished run")
        if searches:
            sub.add_argument("--index", type=Path, help="search this index, not the run's items")
            sub.add_argument("--rerank", type=int, default=1000, help="items re-ranked; 0 for all")
        return sub

    _use_commands(command)
    _shop_commands(command)
    _research_commands(command)
    return parser


def _use_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    sub = command(commands.config, of_run=False)
    sub.epilog = OVERRIDES
    sub.add_argument("name", help="a config file, or nor, nor_plus, fashionpp_small, ...")

    add = command(commands.evaluate).add_argument
    add("--strict-ties", action="store_true", default=None, help="count ties as zero in AUC")

    sub = command(commands.recommend, searches=True)
    query, add = sub.add_mutually_exclusive_group(required=True), sub.add_argument
    query.add_argument("--top", help=_ITEM)
    query.add_argument("--bottom", help=_ITEM)
    add("--among", type=Path, metavar="DIR", help="choose from a catalogue or a folder of pictures")
    add("--where", action="append", default=[], metavar="NAME=VALUE", help="filter by attribute")
    add("--k", type=int, default=10, help="how many (default: 10)")
    add("--json", action="store_true", help="print a list of {id, score, comment}")

    add = command(commands.score).add_argument
    add("--pairs", type=Path, required=True, help="a table with the columns top and bottom")
    add("--data", type=Path, help="another catalogue to look the ids up in")
    add("--comments", action="store_true", help="add a comment column")
    add("--spreadsheet", action="store_true", help="keep cells from being run as formulas")

    add = command(commands.score_text, of_run=False).add_argument
    add("file", type=Path, help='JSON: [{"candidate": "...", "references": ["..."]}]')


def _shop_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    add = command(commands.index).add_argument
    add("--out", type=Path, required=True, metavar="INDEX", help="the index to create or update")
    add("--data", type=Path, help="a catalogue or a folder of pictures to add")
    add("--kind", choices=("top", "bottom"), help="of pictures outside tops/ and bottoms/")
    add("--remove", nargs="+", default=[], metavar="ID", help="items to remove")
    add("--prune", action="store_true", help="also remove the items that --data lacks")
    add("--skip-bad-pictures", action="store_true", help="report them and go on")

    add = command(commands.export, searches=True).add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="ending in .csv or .parquet")
    add("--k", type=int, default=10, help="partners for each item (default: 10)")
    add("--no-comments", action="store_true", help="leave the comment column empty")

    add = command(commands.swap, searches=True).add_argument
    add("--top", required=True, help=_ITEM)
    add("--bottom", required=True, help=_ITEM)
    add("--change", type=float, default=0.3, help="0, barely different, to 1, best match")
    add("--json", action="store_true", help="print the swap as JSON, or null")

    add = command(commands.edit).add_argument
    add("--photo", type=Path, required=True, metavar="FILE", help="one person, head to foot")
    add("--mask", type=Path, metavar="FILE", help="its labels, as in the run's data set")
    add("--out", type=Path, required=True, metavar="DIR", help="for edited.png, edit.json, ...")
    add("--garment", choices=("top", "skirt", "pants", "dress"), help="default: chosen for you")
    add("--change", choices=("both", "shape", "texture"), default="both", help="default: both")
    add("--steps", type=int, default=10, metavar="K", help="how far to go, 1 to 10 (default: 10)")

    add = command(commands.serve, searches=True).add_argument
    add("--edit-workdir", type=Path, metavar="RUN", help="a Fashion++ run, for the edit view")
    add("--host", default="127.0.0.1", help="default: this machine only")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    add("--token", help="require this bearer token (or set JAXNOR_TOKEN)")
    add("--queue", type=int, default=64, help="requests in progress before others get 429")


def _research_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    add = command(commands.import_, of_run=False).add_argument
    add("format", choices=IMPORT_FORMATS)
    add("source", type=Path, help="the data set's folder; for table, the file")
    add("--out", type=Path, required=True, metavar="DIR", help="a new catalogue folder")
    add("--images", type=Path, metavar="DIR", help="where the pictures are, if elsewhere")
    add("--columns", metavar="top=A,bottom=B[,comment=C,split=D]", help="table: names or numbers")
    add(
        "--variant",
        choices=("disjoint", "nondisjoint"),
        default="nondisjoint",
        help="polyvore-outfits",
    )
    add("--titles", action="store_true", help="Polyvore: use outfit titles as comments")
    add("--min-words", type=int, default=0, help="keep pairs with comments this long (paper: 4)")
    add("--min-occurrences", type=int, default=0, help="keep items in this many pairs (paper: 3)")
    add("--paper-filters", action="store_true", help="both of the paper's filters")

    sub = command(commands.compare, of_run=False)
    sub.epilog, add = (
        OVERRIDES + " Write --config.METHOD:NAME=VALUE for one method.",
        sub.add_argument,
    )
    add("--workdir", type=Path, required=True, help="the folder for its runs and tables")
    add("--data", type=Path, help="a catalogue folder (default: the synthetic demo wardrobe)")
    add("--methods", nargs="+", help="default: all; see docs/comparison.md")
    add("--seeds", type=int, default=3, help="how many seeds (default: 3)")
    add("--reference", help="the method that others are tested against (default: nor)")

    add = command(commands.demo, of_run=False).add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new catalogue folder")
    add("--items", type=int, default=6000)
    add("--pairs", type=int, default=18_000)
    add("--seed", type=int, default=0)
    add("--figures", type=int, metavar="N", help="instead, N dressed figures with masks")
