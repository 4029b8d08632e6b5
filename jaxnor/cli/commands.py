"""What each command calls and prints. Results go to standard output, all else to standard error.

Each imports what it needs when it runs, so that `--help` and small commands start at once.
"""

import csv
import dataclasses
import json
import logging
import os
import sys
from argparse import Namespace
from typing import Any

import jaxnor
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import tables
from jaxnor.runtime import allocator

MAX_JSON_BYTES = 256 * 2**20

log = logging.getLogger("jaxnor")


def _print_json(content: Any) -> None:
    print(json.dumps(content, indent=1))


def _printable(text: str) -> str:
    """Keeps a catalogue's text from steering the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _recommender(args: Namespace, comments: bool = True) -> Any:
    options = {name: getattr(args, name) for name in ("index", "rerank") if name in args}
    recommender = jaxnor.Recommender(args.workdir, **options)
    if comments and recommender.comment_source == "templates":
        log.info("These comments were learned from templates.")
    return recommender


def train(args: Namespace) -> None:
    """Prepare, train or resume, evaluate, and write a report."""
    allocator.keep_freed_memory()
    if args.distributed or args.coordinator:
        from jaxnor.runtime import hosts

        hosts.join(args.coordinator, args.processes, args.process_id)
    options = {name: getattr(args, name) for name in ("data", "workdir", "overrides", "init_from")}
    if metrics := jaxnor.train(args.config, **options):
        from jaxnor.cli import summary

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
    _print_json(jaxnor.evaluate(args.workdir, strict_ties=args.strict_ties))


def recommend(args: Namespace) -> None:
    """Rank bottoms for a top, or tops for a bottom, with comments."""
    where: dict[str, list[str]] = {}
    for name, equals, value in (condition.partition("=") for condition in args.where):
        if not equals:
            raise InputError(f"--where needs NAME=VALUE, not {name!r}")
        where.setdefault(name.strip().lower(), []).append(value)
    found = _recommender(args).recommend(
        top=args.top, bottom=args.bottom, k=args.k, among=args.among, where=where
    )
    if not found:
        log.warning("No item passes the filters.")
    if args.json:
        _print_json([dataclasses.asdict(each) for each in found])
        return
    width = max((len(each.id) for each in found), default=0)
    for rank, each in enumerate(found, 1):
        print(_printable(f"{rank:3}  {each.id:{width}}  {each.score:7.3f}  {each.comment or ''}"))


def score(args: Namespace) -> None:
    """Score a table of pairs, and print CSV in the same order."""
    import numpy as np

    from jaxnor.recommend.recommender import UnknownPairsError

    rows = [
        (line, (row["top"], row["bottom"]))
        for line, row in tables.read(args.pairs, ("top", "bottom"))
    ]
    pairs, recommender = [pair for _, pair in rows], _recommender(args, args.comments)
    try:
        if args.comments:
            results = recommender.comment(pairs, data=args.data)
        else:
            results = [(value,) for value in recommender.score(pairs, data=args.data)]
    except UnknownPairsError as error:
        problems = [f"line {rows[at][0]}: {why}" for at, why in error.problems.items()]
        raise InputError(f"{args.pairs}:{listing(problems)}") from error
    text = tables.inert if args.spreadsheet else str
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["top", "bottom", "score", *["comment"] * args.comments])
    for pair, (value, *comment) in zip(pairs, results, strict=True):
        writer.writerow(
            [*map(text, pair), str(np.float32(value)), *(text(c or "") for c in comment)]
        )


def score_text(args: Namespace) -> None:
    """Compute ROUGE for candidates and their references."""
    if not args.file.exists() or args.file.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{args.file} is missing, or larger than {MAX_JSON_BYTES // 2**20} MiB")
    from jaxnor.data_pipeline.files.json_files import read_json

    _print_json(jaxnor.score_text(read_json(args.file)))


def index(args: Namespace) -> None:
    """Build or update an index of any items for a run, without retraining."""
    from jaxnor.jobs import indexing
    from jaxnor.recommend.engine import Engine

    if not args.data and (args.prune or not args.remove):
        raise InputError("give --data to add items, or --remove")
    changes = indexing.Changes(
        args.data, args.kind, args.remove, args.prune, args.skip_bad_pictures
    )
    print(indexing.update(Engine(args.workdir), args.out, changes))


def export(args: Namespace) -> None:
    """Write every item's best partners, with comments, to CSV or Parquet."""
    from jaxnor.jobs import exporting
    from jaxnor.recommend.engine import Engine

    engine = Engine(args.workdir, args.index, rerank=args.rerank)
    rows = exporting.write(engine, args.out, args.k, comments=not args.no_comments)
    print(f"{rows:,} rows written to {args.out}")


def swap(args: Namespace) -> None:
    """Say which item of a pair to replace, and with which similar one."""
    found = _recommender(args).swap(args.top, args.bottom, change=args.change)
    if args.json:
        _print_json(found and dataclasses.asdict(found))
    elif found is None:
        print("No swap improves this pair.")
    else:
        scores = f"{found.score_before:.2f} to {found.score_after:.2f}"
        likeness = f"number {found.likeness_rank} by likeness"
        print(_printable(f"Replace the {found.replace} with {found.id} ({likeness}): {scores}."))
        print(_printable(found.comment or ""))


def edit(args: Namespace) -> None:
    """Show the smallest edit that improves an outfit photo."""
    from jaxnor.editing.editor import FILES

    written = {(args.out / name).resolve() for name in FILES}
    for given in filter(None, (args.photo, args.mask)):
        if given.resolve() in written:
            raise InputError(f"the edit would overwrite {given}; choose another --out")
    options = {name: getattr(args, name) for name in ("mask", "garment", "change", "steps")}
    found = jaxnor.Editor(args.workdir).edit(args.photo, **options)
    found.save(args.out)
    print(f"{found.sentence} Score: {found.score_before:.2f} to {found.score_after:.2f}.")
    log.info("The pictures are in %s", args.out)


def serve(args: Namespace) -> None:
    """Serve the HTTP API and the page."""
    try:
        from jaxnor.serving import server
    except ModuleNotFoundError as error:
        raise InputError(
            f"serve needs {error.name}: pip install '.[serve]' in jaxnor's checkout"
        ) from error
    token = os.environ.get("JAXNOR_TOKEN") if args.token is None else args.token
    address = args.host, args.port
    server.serve(
        args.workdir, args.index, args.rerank, address, token, args.queue, args.edit_workdir
    )


def import_(args: Namespace) -> None:
    """Turn a public data set, or any table of pairs, into a catalogue."""
    from jaxnor.data_pipeline.importing import convert

    if args.paper_filters:
        args.min_words, args.min_occurrences = args.min_words or 4, args.min_occurrences or 3
    options = {
        field.name: getattr(args, field.name) for field in dataclasses.fields(convert.Options)
    }
    print(convert.convert(args.format, args.source, args.out, convert.Options(**options)))


def compare(args: Namespace) -> None:
    """Train and evaluate baselines and ablations, and write the paper's tables."""
    options = {
        name: getattr(args, name) for name in ("data", "methods", "seeds", "reference", "overrides")
    }
    print(jaxnor.compare(args.workdir, **options))


def demo(args: Namespace) -> None:
    """Write the synthetic demo wardrobe as a catalogue, or the editor's demo figures."""
    from jaxnor.data_pipeline.demo import figures, wardrobe

    if args.figures is not None:
        if args.figures < 1 or args.seed < 0:
            raise InputError("the demo needs at least 1 figure and a seed of 0 or more")
        figures.write(args.out, args.figures, args.seed)
        print(f"Synthetic figures and their masks are in {args.out}")
        return
    if args.items < 2 or args.pairs < 1 or args.seed < 0:
        raise InputError("the demo needs at least 2 items, 1 pair and a seed of 0 or more")
    wardrobe.write(args.out, args.items, args.pairs, args.seed)
    print(f"A synthetic catalogue is in {args.out}")
