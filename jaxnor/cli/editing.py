"""The commands' side of outfit photos."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import jaxnor
from jaxnor.cli.common import Command, add_filters, flags, log, show
from jaxnor.data_pipeline.errors import InputError

_GARMENTS = ("outerwear", "top", "skirt", "pants", "dress")
_FASHIONPP = ("change", "steps", "like")  # Its own flags.


def add_commands(command: Command) -> None:
    """Their flags."""
    sub = command(edit, of_run=False)
    add = sub.add_argument
    add("--photo", type=Path, required=True, metavar="FILE", help="one person, head to foot")
    add("--shop", type=Path, metavar="RUN", help="the recommender whose items are tried on")
    add("--index", type=Path, help="seek them in this index, not among that run's items")
    add_filters(sub, text=False)
    add("--garment", choices=_GARMENTS, help="default: the weakest")
    add("--step", type=int, metavar="N", help="1, a small change, to 3 (default: the best value)")
    add("--mask", type=Path, metavar="FILE", help="the photo's labels, in place of parsed ones")
    add("--out", type=Path, default="edit", metavar="DIR", help="for the pictures (default: edit)")
    add = sub.add_argument_group("with a trained Fashion++ editor").add_argument
    add("--workdir", type=Path, help="its run; --shop then only lists items like its edit")
    add("--change", choices=("both", "shape", "texture"), help="default: both")
    add("--steps", type=int, metavar="K", help="how far to go, 1 to 10 (default: 10)")
    add("--like", metavar="NAME", help="aim at the garment of this training photo")


def edit(args: Namespace) -> None:
    """Show the smallest change that improves an outfit photo."""
    from jaxnor.editing import files

    written = {(args.out / name).resolve() for name in files.names()}
    for given in filter(None, (args.photo, args.mask)):
        if given.resolve() in written:
            raise InputError(f"the edit would overwrite {given}; choose another --out")
    if not (args.shop or args.workdir):
        raise InputError("give --shop, a recommender's run, or --workdir, a Fashion++ editor's")
    if (args.index or args.where) and not args.shop:
        raise InputError("--index and --where go with --shop")
    own = {name: x for name, x in flags(args, *_FASHIONPP).items() if x is not None}
    if own and not args.workdir:
        raise InputError(f"--{next(iter(own))} goes with --workdir, a Fashion++ editor's run")
    if args.step is not None and args.workdir:
        raise InputError("--step picks one of a shop's items; a Fashion++ editor takes --steps")
    shop = args.shop and jaxnor.Recommender(args.shop, index=args.index)
    options = flags(args, "mask", "garment", "where")
    if args.workdir:
        _with_fashionpp(args, shop=shop, **options, **own)
    else:
        _with_shop(args, shop, step=args.step, **options)
    log.info("The pictures are in %s", args.out)


def _with_shop(args: Namespace, shop: Any, **options: Any) -> None:
    from jaxnor.jobs.editor.sheet import price

    if shop.run.record["data"]["synthetic"]:
        log.warning("This run learned from drawings, so it may misjudge a real photo.")
    found = jaxnor.ShopEditor(shop).edit(args.photo, **options)
    found.save(args.out)
    show(found.sentence)
    for number, step in enumerate(found.shop, 1):
        facts = step.attributes.get("title"), price(step.attributes), step.attributes.get("link")
        mark = "*" if number == found.step else ""
        show("  ".join([f"{mark:>2}{number}", step.id, *filter(None, facts)]))
        show(f"{'':5}{step.reason} Score: {found.score_before:.2f} to {step.score:.2f}.")
    if found.shop:
        log.info(found.notice)
    if found.department:
        log.info("These are %s's clothes. --where gender=... chooses others.", found.department)


def _with_fashionpp(args: Namespace, **options: Any) -> None:
    found = jaxnor.Editor(args.workdir).edit(args.photo, **options)
    found.save(args.out)
    print(f"{found.sentence} Score: {found.score_before:.2f} to {found.score_after:.2f}.")
    for rank, item in enumerate(found.shop, 1):
        facts = (item.attributes.get(name) for name in ("title", "price", "link"))
        show("  ".join([f"{rank:3}", item.id, *filter(None, facts)]))


def worn_in_photo(args: Namespace, shop: Any) -> list[tuple[str, bytes]]:
    """The items that `complete --photo` gives: not of the kind sought, nor of an unknown one."""
    from jaxnor.data_pipeline.catalogue.kinds import kind_named

    editor = jaxnor.Editor(args.edit_workdir) if args.edit_workdir else jaxnor.ShopEditor(shop)
    worn = editor.garments(args.photo)
    kinds = shop.photo_kinds
    sought = kind_named(args.kind or "")
    given = [(kind, picture) for kind, picture in worn if kind in kinds and kind != sought]
    if not (given or args.item):
        found = " and ".join(kind for kind, _ in worn)
        raise InputError(
            f"{args.photo} shows only: {found}. That leaves nothing to complete, "
            f"as the run's kinds are {', '.join(kinds)}" + f" and {sought} is sought" * bool(sought)
        )
    for number, (kind, _) in enumerate(given, 1):
        log.info('"photo %d" is the %s worn in %s.', number, kind, args.photo)
    return given
