"""The commands that bring items in, keep them up to date, and hand answers to a shop."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jaxnor
from jaxnor.cli import storefront, summary
from jaxnor.cli.common import (
    OVERRIDES,
    Command,
    add_filters,
    flags,
    from_flags,
    log,
    print_json,
    recommender,
    show,
)
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.shops.sights import Sight

PLATFORMS = ("shopify", "woocommerce", "magento", "google")
EXPORTS = ("products", *PLATFORMS)  # The first is any of the others, or any product table.
DATA_SETS = ("maryland", "polyvore-outfits", "fashionvc", "geco", "mango", "table")
_ORDERS = "a table of order lines, to learn outfits from"
_COLUMNS = "table: top,bottom[,comment,split], or for whole outfits outfit,item,kind[,title,split]"
_IMAGES = "where the pictures are, if elsewhere"


def add_commands(command: Command) -> None:
    """Their flags."""
    sub = command(shop, of_run=False)
    sub.epilog = OVERRIDES
    add = sub.add_argument
    add("source", type=Path, help="a product export, a folder of photos, or a catalogue")
    add("--workdir", type=Path, required=True, help="the run folder")
    add("--orders", type=Path, metavar="FILE", help=_ORDERS)
    add("--images", type=Path, metavar="DIR", help=_IMAGES)
    _add_export_flags(sub)
    _add_safeguards(sub)

    sub = command(import_, of_run=False)
    _add_export_flags(sub)
    _add_safeguards(sub)
    add = sub.add_argument
    add("format", choices=(*EXPORTS, "photos", *DATA_SETS))
    add("source", type=Path, help="the export or the table; otherwise a folder")
    add("--out", type=Path, required=True, metavar="DIR", help="the catalogue folder")
    add("--images", type=Path, metavar="DIR", help=_IMAGES)
    add("--orders", type=Path, metavar="FILE", help=f"shops: {_ORDERS}")
    add("--related", type=Path, metavar="FILE", help="shops: a table of related products")
    add("--whole-outfits", action="store_true", help="data sets: keep every kind of item")
    add("--columns", metavar="ROLE=COLUMN,...", help=_COLUMNS)
    variants = ("disjoint", "nondisjoint")
    add("--variant", choices=variants, default="nondisjoint", help="polyvore-outfits")
    add("--titles", action="store_true", help="Polyvore: use outfit titles as comments")
    add("--min-words", type=int, default=0, help="keep pairs with comments this long (paper: 4)")
    add("--min-occurrences", type=int, default=0, help="keep items in this many pairs (paper: 3)")
    add("--paper-filters", action="store_true", help="both of the paper's filters")

    sub = command(index)
    _add_safeguards(sub)
    add = sub.add_argument
    add("--out", type=Path, metavar="INDEX", help="default: the run's live index")
    add("--data", type=Path, help="a catalogue, a folder of pictures, or a shop's export")
    add("--update", type=Path, metavar="FILE", help="a sheet of stock, prices or other cells")
    add("--kind", help="of pictures outside folders named for their kind")
    add("--remove", nargs="+", default=[], metavar="ID", help="items to remove")
    add("--restore", nargs="+", default=[], metavar="ID", help="removed items to bring back")
    add("--prune", action="store_true", help="also remove the items that --data lacks")
    add("--skip-bad-pictures", action="store_true", help="report them and go on")

    add = command(rollback).add_argument
    add("what", nargs="?", choices=("model", "index"), help="default: whichever changed last")

    command(status).add_argument("--json", action="store_true", help="print JSON")

    sub = command(export, searches=True)
    add = sub.add_argument
    add("--out", type=Path, required=True, metavar="PATH", help="ending in .csv or .parquet")
    add("--k", type=int, help="partners for each item (default: 10), or looks (4)")
    add("--platform", help="write the related-products file of woocommerce, magento or google")
    static = "write the tag and every item's looks, as static files in the folder --out"
    add("--looks", action="store_true", help=static)
    add("--no-comments", action="store_true", help="leave the comment column empty")
    add_filters(sub)


def _add_export_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--inventory", type=Path, metavar="FILE", help="stock by SKU, if the export has none")
    role = "what an export's column is, as in title=Artikelname; it is remembered"
    add("--column", action="append", default=[], metavar="ROLE=NAME", help=role)


def _add_safeguards(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--confirm", action="store_true", help="accept that over a fifth of the items go off sale")
    private = "a private or loopback host that pictures may be fetched from"
    options: dict[str, Any] = {"action": "append", "default": [], "dest": "picture_hosts"}
    add("--picture-host", metavar="HOST", help=private, **options)


def shop(args: Namespace) -> None:
    """Go from a shop's export, or a folder of photos, to a run that can be served."""
    options = flags(args, "workdir", "overrides") | _export_options(args)
    print(summary.of_metrics(jaxnor.shop(args.source, **options)))
    log.info("To see its looks: jaxnor serve --workdir %s", args.workdir)


def import_(args: Namespace) -> None:
    """Turn a shop's export, a folder of photos or a public data set into a catalogue."""
    if args.format in EXPORTS:
        from jaxnor.data_pipeline.shops import convert as shops

        given = flags(args, "related") | _export_options(args)
        said = shops.convert(args.format, args.source, args.out, see=_sights, **given)
        for line in said.splitlines():
            show(line)
    elif args.orders or args.related or args.inventory or args.column:
        raise InputError(
            "--orders, --related, --inventory and --column go with a shop's export: "
            + ", ".join(EXPORTS)
        )
    elif args.format == "photos":
        from jaxnor.jobs import tagging

        print(tagging.import_photos(args.source, args.out))
    else:
        from jaxnor.data_pipeline.importing import convert

        if args.paper_filters:
            args.min_words = args.min_words or 4
            args.min_occurrences = args.min_occurrences or 3
        options = from_flags(convert.Options, args)
        print(convert.convert(args.format, args.source, args.out, options))


def _export_options(args: Namespace) -> dict[str, Any]:
    from jaxnor.data_pipeline.shops import columns

    options = flags(args, "images", "orders", "inventory", "confirm", "picture_hosts")
    return options | {"columns": columns.parsed(args.column)}


def _sights(paths: Sequence[Path]) -> Sequence[Sight | None]:
    """Loads JAX and the backbone only for pictures that no earlier import saw."""
    from jaxnor.jobs import tagging

    return tagging.sights_of(paths)


def index(args: Namespace) -> None:
    """Add, change or remove the items that a run searches, without retraining."""
    from jaxnor.jobs import indexing
    from jaxnor.recommend.stock.sync import Changes

    changes = from_flags(Changes, args)
    print(indexing.index(args.workdir, args.out, changes, args.update, args.picture_hosts))


def rollback(args: Namespace) -> None:
    """Go back to the model or the items before, and keep today's stock and prices."""
    print(jaxnor.rollback(args.workdir, args.what))


def status(args: Namespace) -> None:
    """Say what is live, how old it is, and what changed last."""
    found = jaxnor.status(args.workdir)
    if args.json:
        return print_json(found)
    for line in summary.of_status(found):
        show(line)
    return None


def export(args: Namespace) -> None:
    """Write every item's best partners to CSV or Parquet, or for a shop's platform."""
    if args.looks:
        return storefront.export_looks(args)
    options = flags(args, "where", "text", "platform") | {"k": 10 if args.k is None else args.k}
    rows = recommender(args).export(args.out, comments=not args.no_comments, **options)
    print(f"{rows:,} {'links' if args.platform else 'rows'} written to {args.out}")
    return None
