"""The commands that train, measure and compare."""

import json
from argparse import Namespace
from pathlib import Path

import jaxnor
from jaxnor.cli import summary
from jaxnor.cli.common import OVERRIDES, Command, flags, print_json, show
from jaxnor.data_pipeline.errors import InputError
from jaxnor.runtime import allocator

MAX_JSON_BYTES = 256 * 2**20
_GPUS = "train one run at a time on each of these GPUs"


def add_commands(command: Command) -> None:
    """Their flags. Those of training itself come before any command."""
    sub = command(config, of_run=False)
    sub.epilog = OVERRIDES
    sub.add_argument("name", help="a config file, or outfits, nor, nor_plus, fashionpp_small, ...")

    add = command(evaluate).add_argument
    add("--strict-ties", action="store_true", default=None, help="count ties as zero in AUC")

    sub = command(compare, of_run=False)
    sub.epilog = f"{OVERRIDES} Write --config.METHOD:NAME=VALUE for one method."
    add = sub.add_argument
    add("--workdir", type=Path, required=True, help="the folder for its runs and tables")
    add("--data", type=Path, help="a catalogue folder (default: the synthetic demo wardrobe)")
    add("--methods", nargs="+", help="names from docs/comparison.md, or config files")
    add("--seeds", type=int, default=3, help="how many seeds (default: 3)")
    add("--reference", help="the method that others are tested against (default: nor)")
    add("--gpus", nargs="+", default=[], metavar="N", help=_GPUS)

    sub = command(sweep, of_run=False)
    sub.epilog = OVERRIDES
    add = sub.add_argument
    add("name", help="a config file, or outfits, nor, nor_plus, ...")
    add("--vary", nargs="+", action="extend", required=True, metavar="SETTING=A,B", help="to try")
    add("--workdir", type=Path, required=True, help="the folder for its runs")
    add("--data", type=Path, help="a catalogue folder (default: the synthetic demo wardrobe)")
    add("--gpus", nargs="+", default=[], metavar="N", help=_GPUS)

    sub = command(embed)
    add = sub.add_argument
    add(
        "--out", type=Path, required=True, metavar="FILE", help="ending in .parquet or .safetensors"
    )
    add("--data", type=Path, help="a catalogue or a folder of pictures (default: the run's items)")

    command(allow)

    add = command(score_text, of_run=False).add_argument
    add("file", type=Path, help='JSON: [{"candidate": "...", "references": ["..."]}]')

    add = command(demo, of_run=False).add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="a new catalogue folder")
    add("--items", type=int, help="default: 6000, or 900 with --outfits")
    add("--pairs", type=int, default=18_000)
    add("--seed", type=int, default=0)
    add("--outfits", type=int, metavar="N", help="instead, N whole outfits of six kinds")
    add("--figures", type=int, metavar="N", help="instead, N dressed figures with masks")
    add("--prints", action="store_true", help="give most figures one patterned garment")


def train(args: Namespace) -> None:
    """Prepare, train or resume, evaluate, and write a report."""
    allocator.keep_freed_memory()
    if args.distributed or args.coordinator:
        from jaxnor.runtime import hosts

        hosts.join(args.coordinator, args.processes, args.process_id)
    options = flags(args, "data", "workdir", "overrides", "init_from")
    if metrics := jaxnor.train(args.config, **options):
        print(summary.of_metrics(metrics))


def config(args: Namespace) -> None:
    """Print every setting of a config, with its value and its meaning."""
    from jaxnor.config import loading

    rows = loading.explained(loading.override(loading.load(args.name), args.overrides))
    for name, value, meaning in rows:
        shown = "auto" if value is None else json.dumps(value)
        print(f"{f'{name} = {shown}':40}  # {meaning}")


def evaluate(args: Namespace) -> None:
    """Measure a finished run again, and print its metrics as JSON."""
    print_json(jaxnor.evaluate(args.workdir, strict_ties=args.strict_ties))


def compare(args: Namespace) -> None:
    """Train and evaluate baselines and ablations, and write the paper's tables."""
    options = flags(args, "data", "methods", "seeds", "reference", "overrides", "gpus")
    print(jaxnor.compare(args.workdir, **options))


def sweep(args: Namespace) -> None:
    """Train with each combination of some settings' values, and list them by validation."""
    values = {name: its.split(",") for name, _, its in (x.partition("=") for x in args.vary)}
    rows = jaxnor.sweep(args.name, values, **flags(args, "workdir", "data", "overrides", "gpus"))
    for line in summary.of_sweep(rows):
        show(line)


def embed(args: Namespace) -> None:
    """Write the items' features to a file, which a catalogue can take as its own."""
    from jaxnor.data_pipeline.catalogue import embeddings

    path = embeddings.checked_name(args.out)
    found = jaxnor.Recommender(args.workdir).embed(data=args.data)
    found.save(path)
    print(f"{len(found.ids):,} items' {', '.join(found.arrays)} written to {path}")


def allow(args: Namespace) -> None:
    """Let commands run the model.py of a run that came from elsewhere. Read it first."""
    from jaxnor.config import own_models
    from jaxnor.storage.run_folder import RunFolder

    run = RunFolder(args.workdir)
    code = run.config().model.code
    if not run.code.is_file():
        raise InputError(f"{run.path} has no model of its own")
    own_models.allow(code, run.code.read_bytes())
    print(f"Commands now run {run.code}")


def score_text(args: Namespace) -> None:
    """Compute ROUGE for candidates and their references."""
    if not args.file.exists() or args.file.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{args.file} is missing, or larger than {MAX_JSON_BYTES // 2**20} MiB")
    from jaxnor.data_pipeline.files.json_files import read_json

    print_json(jaxnor.score_text(read_json(args.file)))


def demo(args: Namespace) -> None:
    """Write the synthetic demo wardrobe as a catalogue, or the editor's demo figures."""
    from jaxnor.data_pipeline.demo import figures, looks, wardrobe

    if args.figures is not None:
        if args.figures < 1 or args.seed < 0:
            raise InputError("the demo needs at least 1 figure and a seed of 0 or more")
        figures.write(args.out, args.figures, args.seed, prints=args.prints)
        print(f"Synthetic figures and their masks are in {args.out}")
        return
    if args.prints:
        raise InputError("--prints goes with --figures")
    drawn = wardrobe if args.outfits is None else looks
    count = args.pairs if args.outfits is None else args.outfits
    items = drawn.ITEMS if args.items is None else args.items
    if items < 2 or count < 1 or args.seed < 0:
        raise InputError(
            "the demo needs at least 2 items, 1 pair or outfit and a seed of 0 or more"
        )
    drawn.write(args.out, items, count, args.seed)
    print(f"A synthetic catalogue is in {args.out}")
