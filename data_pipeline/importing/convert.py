"""From what a reader found to a catalogue that points at the data set's own pictures."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path

from tqdm import tqdm

from ..catalogue.kinds import BOTTOM, TOP, shown_order
from ..catalogue.outfits import MOST_ITEMS
from ..catalogue.reading import MISSING
from ..catalogue.rows import SPLITS
from ..errors import InputError, listing
from ..files import tables
from ..files.folders import new_folder
from ..files.spelling import on_disk
from ..prepare.vocabulary import count_words
from . import polyvore, tabular
from .gathered import Gathered, Key, Options, SourceBlank

READERS = {
    "maryland": polyvore.maryland,
    "polyvore-outfits": polyvore.outfits,
    "fashionvc": tabular.fashionvc,
    "geco": tabular.geco,
    "mango": tabular.mango,
    "table": tabular.table,
}
_ONLY_PAIRS = ("fashionvc", "geco")
_COLUMNS = {
    "outfits": ("outfit", "item", "split"),
    "pairs": ("top", "bottom", "split"),
    "comments": ("top", "bottom", "comment"),
    "candidates": ("split", "query_kind", "query", "candidate", "label"),
    "fakes": ("split", "outfit", "item"),
    "blanks": ("split", "outfit", "missing", "wrong"),
}

Tables = dict[str, list[Sequence[object]]]  # Rows by the table's name, under `_COLUMNS`.


def convert(name: str, source: Path, out: Path, options: Options) -> str:
    """Writes the catalogue, and returns what it holds."""
    _check(name, options)
    with new_folder(out) as folder:
        found = READERS[name](source, options)
        if not options.whole_outfits:
            _split_into_pairs(found)
        if not any(len(outfit.items) > 1 for outfit in found.outfits.values()):
            needed = "two items or more" if options.whole_outfits else "both a top and a bottom"
            raise InputError(f"{source} has no outfit with {needed}")
        files = _keep_pictured(found, folder, out)
        _apply_filters(found, options)
        ids = _write_items(found, files, folder, out.resolve())
        written, counts = (_outfit_tables if options.whole_outfits else _pair_tables)(found, ids)
        has_splits = any(outfit.split for outfit in found.outfits.values())
        for table, rows in written.items():
            width = 2 if table in ("outfits", "pairs") and not has_splits else None
            if rows:
                columns = _COLUMNS[table][:width]
                tables.write(folder / f"{table}.csv", columns, (row[:width] for row in rows))
    return "\n".join([f"{out}: {counts}", *found.notes])


def _check(name: str, options: Options) -> None:
    if options.whole_outfits and name in _ONLY_PAIRS:
        raise InputError(
            f"{name} has only pairs, so leave out --whole-outfits. "
            "`--config outfits` takes each pair as an outfit of two"
        )
    if options.whole_outfits and (options.titles or options.min_words or options.min_occurrences):
        raise InputError(
            "--titles, --min-words, --min-occurrences and --paper-filters apply to pairs and "
            "their comments; leave them out with --whole-outfits"
        )


def _split_into_pairs(found: Gathered) -> None:
    """Each of an outfit's tops with each of its bottoms."""
    outfits = found.outfits.values()
    found.outfits = {}
    for items, split, comment in outfits:
        sides = ([key for key in items if key[0] == kind] for kind in (TOP, BOTTOM))
        for pair in itertools.product(*sides):
            found.add(pair, split, comment)


def _keep_pictured(found: Gathered, folder: Path, out: Path) -> dict[Key, Path]:
    """Returns each item's picture. Items that have none are left out, and listed in the folder."""
    files = {}
    missing = []
    for key in tqdm(sorted(found.item_keys()), "finding pictures", delay=2):
        if file := next(filter(Path.is_file, map(on_disk, found.pictures[key])), None):
            files[key] = file
        else:
            missing.append((*key, str(found.pictures[key][0])))
    training = (outfit for outfit in found.outfits.values() if outfit.split == "train")
    if not any(len(files.keys() & outfit.items) > 1 for outfit in training):
        _drop_splits(found)
    _keep_items(found, files.keys())
    if not found.outfits:
        raise InputError(
            "no outfit has its pictures; give their folder with --images. "
            f"{len(missing):,} are missing:{listing([path for *_, path in missing])}"
        )
    if missing:
        tables.write(folder / MISSING, ("kind", "id", "looked_for"), missing)
        found.notes.append(
            f"{len(missing):,} items have no picture and are left out: see {out / MISSING}"
        )
    return files


def _drop_splits(found: Gathered) -> None:
    """Published questions hold only for the published splits."""
    unused = " The published questions are not used." * bool(found.fakes or found.blanks)
    found.notes.append(f"The source has no training split, so jaxnor will draw its own.{unused}")
    found.outfits = {name: outfit._replace(split="") for name, outfit in found.outfits.items()}
    found.fakes.clear()
    found.blanks.clear()


def _keep_items(found: Gathered, present: Set[Key]) -> None:
    """An outfit loses its pictureless items, unless it is a question: that would be another one."""
    asked = {x.split for x in found.fakes.values()} | {x.split for x in found.blanks}
    before = _counts(found)
    outfits = {}
    for name, outfit in found.outfits.items():
        if len(outfit.items) > MOST_ITEMS:
            raise InputError(f"the outfit {name!r} passes the limit of {MOST_ITEMS} items")
        seen = tuple(key for key in outfit.items if key in present)
        if seen == outfit.items or outfit.split not in asked:
            outfits[name] = outfit._replace(items=seen)
    found.outfits = {name: x for name, x in outfits.items() if len(x.items) > 1}
    if small := len(outfits) - len(found.outfits):
        found.notes.append(f"{small:,} outfits have fewer than two pictures and are left out")
    found.fakes = {n: x for n, x in found.fakes.items() if x.items[1:] and present >= set(x.items)}
    blanks: dict[tuple[str, Key], SourceBlank] = {}  # blanks.csv has one for an outfit's item.
    for blank in found.blanks:
        if blank.outfit in found.outfits and blank.missing and set() < blank.wrong <= present:
            blanks.setdefault((blank.outfit, blank.missing), blank)
    found.blanks = list(blanks.values())
    for query, labels in found.candidates.items():
        found.candidates[query] = {key: label for key, label in labels.items() if key in present}
    after = _counts(found)
    for split in sorted(asked, key=SPLITS.index):
        kept = (f"{after[key]:,} of {n:,} {key[1]}" for key, n in before.items() if key[0] == split)
        found.notes.append(f"Published {split} questions kept: {', '.join(kept)}")


def _counts(found: Gathered) -> Counter[tuple[str, str]]:
    return Counter(
        [(x.split, "true outfits") for x in found.outfits.values()]
        + [(x.split, "false outfits") for x in found.fakes.values()]
        + [(x.split, "blanks") for x in found.blanks]
    )


def _apply_filters(found: Gathered, options: Options) -> None:
    """Section 4.1's. Dropping a rare item can make another rare, so that one repeats."""
    kept = {outfit.items for outfit in found.outfits.values()}
    if options.min_words and any(outfit.comment for outfit in found.outfits.values()):
        for name, outfit in found.outfits.items():
            if count_words(outfit.comment) < options.min_words:
                found.outfits[name] = outfit._replace(comment="")
        kept = {outfit.items for outfit in found.outfits.values() if outfit.comment}
    while True:
        counts = Counter(key for items in kept for key in items)
        rare = {key for key, count in counts.items() if count < options.min_occurrences}
        if not rare:
            break
        kept = set(filter(rare.isdisjoint, kept))
    if not kept:
        raise InputError("no pair is left after the filters")
    found.outfits = {name: x for name, x in found.outfits.items() if x.items in kept}
    lists = {
        (split, top): {key: y for key, y in labels.items() if not y or (top, key) in kept}
        for (split, top), labels in found.candidates.items()
    }
    found.candidates = {query: labels for query, labels in lists.items() if any(labels.values())}


def _write_items(
    found: Gathered, files: Mapping[Key, Path], folder: Path, home: Path
) -> dict[Key, str]:
    """Returns each item's id. Only among pairs can a top and a bottom share a name."""
    keys = found.item_keys()
    ids = {(k, name): name + "-bottom" * (k == BOTTOM and (TOP, name) in keys) for k, name in keys}
    attributes = {key: found.attributes.get(key, {}) for key in sorted(keys)}
    columns = sorted({name for cells in attributes.values() for name in cells if cells[name]})
    rows = []
    for key, cells in attributes.items():
        image = Path(os.path.relpath(files[key].resolve(), home)).as_posix()
        rows.append((ids[key], key[0], image, *(cells.get(name, "") for name in columns)))
    tables.write(folder / "items.csv", ("id", "kind", "image", *columns), rows)
    return ids


def _pair_tables(found: Gathered, ids: Mapping[Key, str]) -> tuple[Tables, str]:
    """And what they hold, in words."""
    pairs = [(*(ids[key] for key in x.items), x.split, x.comment) for x in found.outfits.values()]
    written: Tables = {
        "pairs": list(dict.fromkeys(row[:3] for row in pairs)),
        "comments": [(top, bottom, comment) for top, bottom, _, comment in pairs if comment],
        "candidates": [
            (split, TOP, ids[top], ids[bottom], int(label))
            for (split, top), labels in found.candidates.items()
            for bottom, label in labels.items()
        ],
    }
    kinds = Counter(kind for kind, _ in ids)
    return written, (
        f"{kinds[TOP]:,} tops, {kinds[BOTTOM]:,} bottoms, {len({x[:2] for x in pairs}):,} pairs, "
        f"{len(written['comments']):,} comments"
    )


def _outfit_tables(found: Gathered, ids: Mapping[Key, str]) -> tuple[Tables, str]:
    """The same for whole outfits, whose items are in the order of their ids."""

    def named(keys: Iterable[Key]) -> list[str]:
        return sorted(ids[key] for key in keys)

    written: Tables = {
        "outfits": [(n, id_, x.split) for n, x in found.outfits.items() for id_ in named(x.items)],
        "fakes": [(x.split, n, id_) for n, x in found.fakes.items() for id_ in named(x.items)],
        "blanks": [
            (split, outfit, ids[missing], item)
            for split, outfit, missing, wrong in found.blanks
            if missing
            for item in named(wrong)
        ],
    }
    kinds = Counter(kind for kind, _ in ids)
    each = ", ".join(f"{kind} {kinds[kind]:,}" for kind in sorted(kinds, key=shown_order))
    return written, f"{len(found.outfits):,} outfits of {len(ids):,} items\nBy kind: {each}"
