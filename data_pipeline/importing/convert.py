"""From what a reader found to a catalogue that points at the data set's own pictures."""

import os
from collections.abc import Mapping
from pathlib import Path

from tqdm import tqdm

from ..catalogue.reading import MISSING
from ..errors import InputError, listing
from ..files import tables
from ..files.folders import new_folder
from ..files.spelling import on_disk
from . import paired, polyvore, tabular, whole
from .gathered import Gathered, Key, Options

READERS = {
    "maryland": polyvore.maryland,
    "polyvore-outfits": polyvore.outfits,
    "fashionvc": tabular.fashionvc,
    "geco": tabular.geco,
    "mango": tabular.mango,
    "table": tabular.table,
}
_ONLY_PAIRS = ("fashionvc", "geco")


def convert(name: str, source: Path, out: Path, options: Options) -> str:
    """Writes the catalogue, and returns what it holds."""
    if options.whole_outfits:
        _check_whole(name, options)
    with new_folder(out) as folder:
        found = READERS[name](source, options)
        if not (found.pairs or any(len(x.items) > 1 for x in found.outfits.values())):
            needed = "two items or more" if options.whole_outfits else "both a top and a bottom"
            raise InputError(f"{source} has no outfit with {needed}")
        files = {
            key: next((path for path in map(on_disk, found.pictures[key]) if path.is_file()), None)
            for key in tqdm(sorted(found.item_keys()), "finding pictures", delay=2)
        }
        missing = [(*key, found.pictures[key][0]) for key, file in files.items() if file is None]
        present = {key: file for key, file in files.items() if file}
        if options.whole_outfits:
            whole.keep(found, present)
        else:
            paired.keep(found, present, options)
        if not (found.pairs or found.outfits):
            lack = "outfit has its" if options.whole_outfits else "pair has both"
            raise InputError(
                f"no {lack} pictures; give their folder with --images. {len(missing):,} "
                f"are missing:{listing([str(path) for *_, path in missing])}"
            )
        ids = _write_items(found, present, folder, out.resolve())
        counts = whole.write(found, folder) if found.outfits else paired.write(found, ids, folder)
        if missing:
            tables.write(folder / MISSING, ("kind", "id", "looked_for"), missing)
            found.notes.append(
                f"{len(missing):,} items have no picture and are left out: see {out / MISSING}"
            )
    return "\n".join([f"{out}: {counts}", *found.notes])


def _check_whole(name: str, options: Options) -> None:
    if name in _ONLY_PAIRS:
        raise InputError(
            f"{name} has only pairs, so leave out --whole-outfits. "
            "`--config outfits` takes each pair as an outfit of two"
        )
    if options.titles or options.min_words or options.min_occurrences:
        raise InputError(
            "--titles, --min-words, --min-occurrences and --paper-filters apply to pairs and "
            "their comments; leave them out with --whole-outfits"
        )


def _write_items(
    found: Gathered, files: Mapping[Key, Path], folder: Path, home: Path
) -> dict[Key, str]:
    """Returns each item's id. Only among pairs can a top and a bottom share a name."""
    keys = found.item_keys()
    ids = {
        (kind, name): f"{name}-bottom" if kind == "bottom" and ("top", name) in keys else name
        for kind, name in sorted(keys)
    }
    columns = sorted(
        {name for key in keys for name, x in found.attributes.get(key, {}).items() if x}
    )
    tables.write(
        folder / "items.csv",
        ("id", "kind", "image", *columns),
        (
            (
                name,
                key[0],
                Path(os.path.relpath(files[key].resolve(), home)).as_posix(),
                *(found.attributes.get(key, {}).get(column, "") for column in columns),
            )
            for key, name in ids.items()
        ),
    )
    return ids
