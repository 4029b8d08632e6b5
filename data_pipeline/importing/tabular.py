"""The data sets that come as tables."""

import collections
from pathlib import Path, PurePosixPath

from ..catalogue.kinds import PAIR, kind_named
from ..catalogue.rows import SplitColumn
from ..errors import InputError
from ..files import tables
from ..files.spelling import composed
from .gathered import Gathered, Options, one_file, required_file

_MANGO_COLUMNS = {
    "outfit": "cod_outfit",
    "product": "cod_modelo_color",
    "category": "des_product_category",
    "image": "des_filename",
    "type": "des_product_type",
    "colour": "des_agrup_color_eng",
}


def fashionvc(source: Path, options: Options) -> Gathered:
    """FashionVC's own release (Song et al., 2017): pairs without a header, and no split."""
    found, rows = (
        Gathered(),
        tables.read_numbered(required_file(source, "gnd_top_bottom_pairs.csv"), 2),
    )
    found.pairs = [(row["1"], row["2"], "") for _, row in rows]
    found.find_by_name(options.images or source)
    return found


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
            found.pairs.append((row["tshirt"], row["positive_pant"], split))
            negatives = [cell for name, cell in row.items() if name.startswith("neg_") and cell]
            if negatives and split != "train":
                labels = found.candidates.setdefault((split, row["tshirt"]), {})
                labels |= dict.fromkeys(negatives, False) | labels | {row["positive_pant"]: True}
    found.find_by_name(options.images or source)
    return found


def mango(source: Path, options: Options) -> Gathered:
    """A table of products and a table of outfit-product rows, under MANGO's names by default."""
    found, column = Gathered(), _MANGO_COLUMNS | options.named_columns(list(_MANGO_COLUMNS))
    images, kinds = options.images or source / "images", {}
    needed = [column[role] for role in ("product", "category", "image")]
    for _, row in tables.read(
        required_file(source, "product*.csv"), needed, may_be_empty=needed[1:]
    ):
        name, category, image = (row[each] for each in needed)
        name = composed(name)
        if kind_named(category) in PAIR:
            kinds[name] = kind = kind_named(category)
            file = PurePosixPath(image.replace("\\", "/"))
            found.pictures[kind, name] = [images / file.name, source / file]
            # MANGO's file names start with the season, whose backdrop is a shortcut.
            season = file.name.partition("_")[0]
            found.attributes[kind, name] = {
                "group": season if len(season) == 4 and season.isdigit() else ""
            }
            found.attributes[kind, name] |= {
                a: row.get(column[a], "").lower() for a in ("colour", "type")
            }
    outfits = collections.defaultdict(list)
    for _, row in tables.read(
        required_file(source, "outfit*.csv"), (column["outfit"], column["product"])
    ):
        name = composed(row[column["product"]])
        outfits[row[column["outfit"]]].append((kinds.get(name, ""), name))
    for items in outfits.values():
        found.add_outfit(items)
    return found


def table(source: Path, options: Options) -> Gathered:
    """Any delimited table with a row for each pair or comment. Pictures are named as the ids."""
    given = options.named_columns(("top", "bottom", "comment", "split"))
    found, column = Gathered(), {"top": "top", "bottom": "bottom"} | given
    if all(name.isdecimal() and int(name) > 0 for name in column.values()):
        column = {role: str(int(name)) for role, name in column.items()}
        rows = tables.read_numbered(source, max(map(int, column.values())))
    else:
        optional = [column.get(role, "") for role in ("comment", "split")]
        rows = tables.read(source, list(column.values()), may_be_empty=optional)
        column = {"comment": "comment", "split": "split"} | column
    splits = SplitColumn()
    for line, row in rows:
        cells = {role: row[name] for role, name in column.items() if name in row}
        try:
            split = splits.named(cells.get("split", "")) or ""
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from error
        found.add_outfit(
            [(kind, composed(cells[kind])) for kind in ("top", "bottom")],
            split,
            cells.get("comment", ""),
        )
    found.find_by_name(options.images or source.parent)
    return found
