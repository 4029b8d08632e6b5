"""The commands' side of outfit photos."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import jaxnor
from jaxnor.cli.common import Command, add_filters, flags, log, show
from jaxnor.data_pipeline.errors import InputError


def add_commands(command: Command) -> None:
    """Their flags."""
    sub = command(edit)
    add = sub.add_argument
    add("--photo", type=Path, required=True, metavar="FILE", help="one person, head to foot")
    add("--mask", type=Path, metavar="FILE", help="its labels, as in the run's data set")
    add("--out", type=Path, required=True, metavar="DIR", help="for edited.png, edit.json, ...")
    add("--garment", choices=("top", "skirt", "pants", "dress"), help="default: chosen for you")
    add("--change", choices=("both", "shape", "texture"), default="both", help="default: both")
    add("--steps", type=int, default=10, metavar="K", help="how far to go, 1 to 10 (default: 10)")
    add("--like", metavar="NAME", help="aim at the garment of this training photo")
    add("--shop", type=Path, metavar="RUN", help="also find this recommender's nearest items")
    add("--index", type=Path, help="seek them in this index, not among that run's items")
    add_filters(sub, text=False)


def edit(args: Namespace) -> None:
    """Show the smallest edit that improves an outfit photo."""
    from jaxnor.editing.editor import FILES

    written = {(args.out / name).resolve() for name in FILES}
    for given in filter(None, (args.photo, args.mask)):
        if given.resolve() in written:
            raise InputError(f"the edit would overwrite {given}; choose another --out")
    if (args.index or args.where) and not args.shop:
        raise InputError("--index and --where go with --shop")
    shop = args.shop and jaxnor.Recommender(args.shop, index=args.index)
    options = flags(args, "mask", "garment", "change", "steps", "like", "where")
    found = jaxnor.Editor(args.workdir).edit(args.photo, shop=shop, **options)
    found.save(args.out)
    print(f"{found.sentence} Score: {found.score_before:.2f} to {found.score_after:.2f}.")
    for rank, item in enumerate(found.shop, 1):
        facts = (item.attributes.get(name) for name in ("title", "price", "link"))
        show("  ".join([f"{rank:3}", item.id, *filter(None, facts)]))
    log.info("The pictures are in %s", args.out)


def worn_in_photo(args: Namespace, kinds: Sequence[str]) -> list[tuple[str, bytes]]:
    """The items that `complete --photo` gives: not of the kind sought, nor of an unknown one."""
    from jaxnor.data_pipeline.catalogue.kinds import kind_named

    worn = jaxnor.Editor(args.edit_workdir).garments(args.photo)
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
