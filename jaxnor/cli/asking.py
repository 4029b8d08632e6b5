"""The commands that ask a finished run about clothes."""

import contextlib
import csv
import dataclasses
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxnor.cli import editing
from jaxnor.cli.common import Command, add_filters, flags, log, print_json, recommender, show
from jaxnor.data_pipeline.catalogue.kinds import with_article
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.spelling import composed

_ITEM = "an id or a picture"
_ITEMS = "an id, a picture or KIND=PICTURE; repeat it for each item"
_HISTORY = "an id or a SKU that the shopper has bought; repeat it for each, the oldest first"
_OUTFITS = "a table with the columns outfit and item"


def add_commands(command: Command) -> None:
    """Their flags."""
    sub = command(complete, searches=True)
    add = sub.add_argument
    add("--item", action="append", default=[], metavar="X", help=_ITEMS)
    add("--photo", type=Path, metavar="FILE", help="a person, whose garments are given items")
    add("--edit-workdir", type=Path, metavar="RUN", help="parse --photo with this Fashion++ run")
    add("--kind", help="what to add, such as shoes (default: whole looks)")
    add("--kinds", metavar="LIST", help="the kinds of each look, such as top,bottom,shoes")
    add("--budget", type=float, metavar="PRICE", help="the most that a whole look may cost")
    add("--k", type=int, default=10, help="how many (default: 10)")
    add("--draw", type=int, default=0, metavar="N", help="1 for other looks, 2 for yet others")
    add("--history", action="append", default=[], metavar="ID", help=_HISTORY)
    add_filters(sub)
    add("--json", action="store_true", help="print looks, or a list of {id, kind, score}")

    sub = command(wardrobe, searches=True)
    add = sub.add_argument
    add("--item", action="append", required=True, metavar="X", help=_ITEMS)
    add("--k", type=int, default=10, help="how many looks (default: 10)")
    add("--history", action="append", default=[], metavar="ID", help=_HISTORY)
    add_filters(sub, text=False)
    add("--json", action="store_true", help="print {looks, to_buy, skipped}")

    sub = command(rank, searches=True)
    add = sub.add_argument
    add("ids", nargs="+", metavar="ID", help="the ids or SKUs to put in order")
    add("--item", action="append", default=[], metavar="X", help=_ITEMS)
    add("--history", action="append", default=[], metavar="ID", help=_HISTORY)
    add("--json", action="store_true", help="print each one's score, or null, in the order given")

    sub = command(recommend, searches=True)
    add = sub.add_argument
    query = sub.add_mutually_exclusive_group(required=True)
    query.add_argument("--top", help=_ITEM)
    query.add_argument("--bottom", help=_ITEM)
    add("--among", type=Path, metavar="DIR", help="choose from a catalogue or a folder of pictures")
    add("--k", type=int, default=10, help="how many (default: 10)")
    add_filters(sub)
    add("--json", action="store_true", help="print a list of {id, score, comment}")

    sub = command(explain, searches=True)
    add = sub.add_argument
    given = sub.add_mutually_exclusive_group(required=True)
    given.add_argument("--item", action="append", metavar="X", help=_ITEMS)
    given.add_argument("--outfits", type=Path, metavar="FILE", help=_OUTFITS)
    add("--data", type=Path, help="another catalogue to look the ids up in")
    add("--json", action="store_true", help="print every finding")

    sub = command(score)
    add = sub.add_argument
    given = sub.add_mutually_exclusive_group(required=True)
    given.add_argument("--outfits", type=Path, metavar="FILE", help=_OUTFITS)
    given.add_argument("--pairs", type=Path, metavar="FILE", help="one with top and bottom")
    add("--data", type=Path, help="another catalogue to look the ids up in")
    add("--comments", action="store_true", help="add a comment column to pairs")

    sub = command(swap, searches=True)
    add = sub.add_argument
    add("--item", action="append", default=[], metavar="X", help=_ITEMS)
    add("--keep", action="append", default=[], metavar="X", help="an item that must stay")
    add("--top", help=f"for a pair: {_ITEM}")
    add("--bottom", help=f"for a pair: {_ITEM}")
    add("--change", type=float, default=0.3, help="0, barely different, to 1, best match")
    add_filters(sub, text=False)
    add("--json", action="store_true", help="print the swap as JSON, or null")


def complete(args: Namespace) -> None:
    """Complete a look around some items, or find one kind of item for them."""
    if not (args.item or args.photo):
        raise InputError("give at least one --item, or a --photo of a person")
    if args.edit_workdir and not args.photo:
        raise InputError("--edit-workdir goes with --photo")
    loaded = recommender(args)
    items = [
        *(editing.worn_in_photo(args, loaded) if args.photo else ()),
        *args.item,
    ]
    options = flags(args, "kind", "kinds", "budget", "k", "draw", "where", "text", "history")
    found = loaded.complete(items, **options)
    if args.kind is not None:
        return _print_ranked(found, as_json=args.json)
    if found.lacking:
        limits = ["the filters"] * bool(args.where) + ["the budget"] * bool(args.budget)
        within = f", within {' and '.join(limits)}" * bool(limits)
        log.warning(
            "There is no whole look: it lacks %s to suit it%s.", with_article(found.lacking), within
        )
    elif not found:
        log.warning("There are no more looks.")
    if args.json:
        return print_json(found)
    _print_looks(found)


def wardrobe(args: Namespace) -> None:
    """Make looks from the pieces that someone owns, and find the one thing to buy."""
    found = recommender(args).wardrobe(args.item, **flags(args, "k", "where", "history"))
    if found.skipped:
        log.warning("These are unknown, or no part of a look:%s", listing(found.skipped))
    if not found.looks:
        log.warning("These pieces make no look.")
    if args.json:
        return print_json(found)
    _print_looks(found.looks)
    if new := found.to_buy:
        count = f"{len(new.looks)} new look{'s' * (len(new.looks) > 1)}"
        show("")
        show(f"To buy: {new.id} ({new.kind}), for {count}.")
        _print_looks(new.looks)


def rank(args: Namespace) -> None:
    """Put any list of the shop's items in order, for a shopper or beside some items."""
    scores = recommender(args).rank(args.ids, items=args.item, history=args.history)
    if args.json:
        return print_json(scores)
    each = list(zip(args.ids, scores, strict=True))
    if unknown := [name for name, score in each if score is None]:
        log.warning("The shop does not have these:%s", listing(unknown))
    known = sorted((x for x in each if x[1] is not None), key=lambda x: -x[1])
    width = max(map(len, args.ids))
    for place, (name, value) in enumerate(known, 1):
        show(f"{place:3}  {name:{width}}  {value:7.3f}")


def _print_looks(looks: Sequence[Any]) -> None:
    for place, look in enumerate(looks, 1):
        names = "  ".join(item.id for item in look.items)
        show(f"{place:3}  {_rated(look.score, look.probability):>6}  {names}")
        show(f"{'':13}{look.sentence}")


def recommend(args: Namespace) -> None:
    """Rank bottoms for a top, or tops for a bottom, with comments."""
    options = flags(args, "top", "bottom", "k", "among", "where", "text")
    _print_ranked(recommender(args, comments=True).recommend(**options), as_json=args.json)


def _print_ranked(found: Sequence[Any], *, as_json: bool) -> None:
    if not found:
        log.warning("No item passes the filters.")
    if as_json:
        return print_json(found)
    width = max((len(each.id) for each in found), default=0)
    for place, each in enumerate(found, 1):
        comment = getattr(each, "comment", "") or ""
        show(f"{place:3}  {each.id:{width}}  {each.score:7.3f}  {comment}")


def _rated(score: float, probability: float | None) -> str:
    return f"{score:.2f}" if probability is None else f"{min(max(probability, 0.01), 0.99):.0%}"


def explain(args: Namespace) -> None:
    """Say why an outfit works or fails, and which item is its weakest."""
    if args.item:
        found = recommender(args).explain_outfit(args.item, data=args.data)
        return print_json(found) if args.json else _print_reasons(found)
    outfits, places = _read_outfits(args.outfits)
    with _located(args.outfits, places):
        every = recommender(args).explain_outfits(list(outfits.values()), data=args.data)
    named = list(zip(outfits, every, strict=True))
    if args.json:
        return print_json([{"outfit": name, **dataclasses.asdict(each)} for name, each in named])
    for name, each in named:
        show(f"{name}  {_rated(each.score, each.probability)}  {each.sentence}")


def _print_reasons(found: Any) -> None:
    show(f"{_rated(found.score, found.probability)}: {found.verdict}. {found.sentence}")
    width = max(len(item.id) for item in found.items)
    for item in found.items:
        mark = "weakest" if item.id == found.weakest else ""
        show(f"  {item.id:{width}}  {item.contribution:+6.2f}  {mark}")
    if better := found.replacement:
        show(f"With {better.id} for {found.weakest}: {_rated(better.score, better.probability)}.")
    for precedent in found.precedents[:1]:
        show(f"The most alike training outfit: {' '.join(item.id for item in precedent.items)}")
    if found.comment:
        show(f"Comment: {found.comment}")


def score(args: Namespace) -> None:
    """Score a table of outfits or of pairs, and print CSV in the same order."""
    import numpy as np

    if args.outfits and args.comments:
        raise InputError("--comments goes with --pairs; `jaxnor explain --outfits` gives reasons")
    columns, rows = _scored_outfits(args) if args.outfits else _scored_pairs(args)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        cells = (np.float32(x) if isinstance(x, float) else tables.inert(x or "") for x in row)
        writer.writerow(map(str, cells))


def _scored_outfits(args: Namespace) -> tuple[list[str], list[tuple]]:
    outfits, places = _read_outfits(args.outfits)
    with _located(args.outfits, places):
        found = recommender(args).score_outfits(list(outfits.values()), data=args.data)
    rows = [(name, x.score, x.probability) for name, x in zip(outfits, found, strict=True)]
    return ["outfit", "score", "probability"], rows


def _scored_pairs(args: Namespace) -> tuple[list[str], list[tuple]]:
    rows = list(tables.read(args.pairs, ("top", "bottom")))
    pairs = [(row["top"], row["bottom"]) for _, row in rows]
    loaded = recommender(args, args.comments)
    with _located(args.pairs, [f"line {line}" for line, _ in rows]):
        if args.comments:
            results = loaded.comment(pairs, data=args.data)
        else:
            results = [(value,) for value in loaded.score(pairs, data=args.data).tolist()]
    columns = ["top", "bottom", "score", *["comment"] * args.comments]
    return columns, [(*pair, *result) for pair, result in zip(pairs, results, strict=True)]


def _read_outfits(path: Path) -> tuple[dict[str, list[str]], list[str]]:
    """The outfits in the order of their first rows, and how a message points to each."""
    outfits: dict[str, list[str]] = {}
    firsts: dict[str, tuple[int, str]] = {}
    for line, row in tables.read(path, ("outfit", "item")):
        name = firsts.setdefault(composed(row["outfit"]), (line, row["outfit"]))[1]
        outfits.setdefault(name, []).append(row["item"])
    return outfits, [f"the outfit {name!r}, from line {line}" for line, name in firsts.values()]


@contextlib.contextmanager
def _located(path: Path, places: Sequence[str]) -> Iterator[None]:
    from jaxnor.recommend.items.lookup import UnusableRowsError

    try:
        yield
    except UnusableRowsError as error:
        problems = [f"{places[at]}: {why}" for at, why in error.problems.items()]
        raise InputError(f"{path}:{listing(problems)}") from error


def swap(args: Namespace) -> None:
    """Say which item of an outfit to replace, and with which similar one."""
    pair = args.top, args.bottom
    options = flags(args, "change", "where")
    if args.item and pair == (None, None):
        found = recommender(args).swap_outfit(args.item, keep=args.keep, **options)
    elif None in pair or args.item or args.keep:
        raise InputError("give an outfit with --item and --keep, or a pair with --top and --bottom")
    else:
        found = recommender(args, comments=True).swap(*pair, **options)
    if args.json:
        print_json(found)
    elif found is None:
        print(f"No swap improves this {'outfit' if args.item else 'pair'}.")
    else:
        before = _rated(found.score_before, found.probability_before)
        after = _rated(found.score_after, found.probability_after)
        likeness = f"number {found.likeness_rank} by likeness"
        show(f"Replace {found.replaced} with {found.id} ({likeness}): {before} to {after}.")
        if found.comment:
            show(found.comment)
