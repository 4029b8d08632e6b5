"""The data sets that come as tables."""

import collections
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from ..catalogue.kinds import BOTTOM, TOP, kind_named, with_article
from ..catalogue.rows import SplitColumn
from ..errors import InputError
from ..files import pictures, tables
from ..files.spelling import composed
from . import categories
from .gathered import Gathered, Key, Options, one_file, required_file

_MANGO_COLUMNS = {
    "outfit": "cod_outfit",
    "product": "cod_modelo_color",
    "category": "des_product_category",
    "family": "des_product_family",
    "image": "des_filename",
    "type": "des_product_type",
    "colour": "des_agrup_color_eng",
}


def fashionvc(source: Path, options: Options) -> Gathered:
    """FashionVC's own release (Song et al., 2017): pairs without a header, and no split."""
    found = Gathered()
    for _, row in tables.read_numbered(required_file(source, "gnd_top_bottom_pairs.csv"), 2):
        found.add([(TOP, row["1"]), (BOTTOM, row["2"])])
    return _pictured_by_id(found, options.images or source)


def geco(source: Path, options: Options) -> Gathered:
    """FashionVC or ExpFashion as GeCo splits them, with its fixed lists of bottoms for a top."""
    found = Gathered()
    files = {
        "train": required_file(source, "train*.csv"),
        "valid": one_file(source, "dev*.csv", "val*.csv"),
        "test": one_file(source, "test*.csv"),
    }
    for split, path in files.items():
        for _, row in tables.read(path, ("tshirt", "positive_pant")) if path else ():
            top = TOP, row["tshirt"]
            bottom = BOTTOM, row["positive_pant"]
            found.add([top, bottom], split)
            wrong = {(BOTTOM, x): False for name, x in row.items() if name.startswith("neg_") and x}
            if wrong and split != "train":
                labels = found.candidates.setdefault((split, top), {})
                labels |= wrong | labels | {bottom: True}
    return _pictured_by_id(found, options.images or source)


def mango(source: Path, options: Options) -> Gathered:
    """A table of products and a table of outfit-product rows, under MANGO's names by default."""
    found = Gathered()
    column = _MANGO_COLUMNS | options.named_columns(list(_MANGO_COLUMNS))
    images = options.images or source / "images"
    needed = [column[role] for role in ("product", "category", "image")]
    products = required_file(source, "product*.csv")
    keys = {}
    for _, row in tables.read(products, needed, may_be_empty=needed[1:]):
        cells = {role: row.get(name, "") for role, name in column.items()}
        name = composed(cells["product"])
        kind = categories.kind_of(categories.MANGO, cells["category"], cells["family"])
        key = keys[name] = kind, name
        file = PurePosixPath(cells["image"].replace("\\", "/"))
        found.pictures[key] = [images / file.name, source / file]
        found.attributes[key] = {role: cells[role].lower() for role in ("colour", "type")}
        season = file.name.partition("_")[0]  # Its backdrop is a shortcut.
        found.attributes[key]["group"] = season if len(season) == 4 and season.isdigit() else ""
    outfits = collections.defaultdict(list)
    members = required_file(source, "outfit*.csv")
    for _, row in tables.read(members, (column["outfit"], column["product"])):
        name = composed(row[column["product"]])
        key = keys.get(name, (categories.OTHER, name))
        found.pictures.setdefault(key, [images / f"{name}.jpg"])  # If no product row has it.
        outfits[composed(row[column["outfit"]])].append(key)
    for name, items in outfits.items():
        found.add(items, name=name)
    return found


def table(source: Path, options: Options) -> Gathered:
    """Any table of pairs and comments, or of outfits' items. Pictures are named as the ids."""
    found = (_outfits_in if options.whole_outfits else _pairs_in)(source, options)
    return _pictured_by_id(found, options.images or source.parent)


def _pictured_by_id(found: Gathered, folder: Path) -> Gathered:
    """Looks under a folder for files named as the ids, preferring `top/` for a top."""
    files: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in pictures.SUFFIXES:
            for name in (path.stem, path.name):
                files.setdefault(composed(name), []).append(path)
    for kind, name in found.item_keys():
        places = files.get(composed(name)) or [folder / f"{name}.jpg"]
        own = [path for path in places if kind_named(path.parent.name) == kind]
        found.pictures[kind, name] = own or places
    return found


def _pairs_in(source: Path, options: Options) -> Gathered:
    found = Gathered()
    for _, cells in _rows(source, options, (TOP, BOTTOM), ("comment", "split")):
        items = [(kind, composed(cells[kind])) for kind in (TOP, BOTTOM)]
        found.add(items, cells["split"], cells.get("comment", ""))
    return found


def _outfits_in(source: Path, options: Options) -> Gathered:
    found = Gathered()
    needed = ("outfit", "item", "kind")
    kinds: dict[str, str] = {}
    outfits: dict[str, tuple[str, list[Key]]] = {}
    for line, cells in _rows(source, options, needed, ("title", "split")):
        place = f"{source}, line {line}"
        if empty := [role for role in needed if not cells[role]]:
            raise InputError(f"{place}: the {empty[0]} is empty")
        outfit, item = (composed(cells[role]) for role in ("outfit", "item"))
        kind = kind_named(cells["kind"])
        split, items = outfits.setdefault(outfit, (cells["split"], []))
        if kinds.setdefault(item, kind) != kind:
            both = f"{with_article(kinds[item])} and {with_article(kind)}"
            raise InputError(f"{place}: {item!r} is both {both}")
        if split != cells["split"]:
            both = f"{split} and {cells['split']}"
            raise InputError(f"{place}: the outfit {outfit!r} is in both {both}")
        items.append((kind, item))
        if cells.get("title"):
            found.attributes.setdefault((kind, item), {"title": cells["title"]})
    for outfit, (split, items) in outfits.items():
        found.add(items, split, name=outfit)
    return found


def _rows(
    source: Path, options: Options, needed: Sequence[str], optional: Sequence[str]
) -> Iterator[tables.Row]:
    """Cells by role, from columns that are named or numbered. Every row has a `split`, or ""."""
    column = {role: role for role in needed} | options.named_columns((*needed, *optional))
    if all(name.isdecimal() and int(name) > 0 for name in column.values()):
        column = {role: str(int(name)) for role, name in column.items()}
        rows = tables.read_numbered(source, max(map(int, column.values())))
    else:
        may_be_empty = [column.get(role, "") for role in optional]
        rows = tables.read(source, list(column.values()), may_be_empty=may_be_empty)
        column = {role: role for role in optional} | column
    splits = SplitColumn()
    for line, row in rows:
        cells = {role: row[name] for role, name in column.items() if name in row}
        try:
            cells["split"] = splits.named(cells.get("split", "")) or ""
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from error
        yield line, cells
