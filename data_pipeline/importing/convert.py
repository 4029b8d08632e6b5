"""From what a reader found to a catalogue: missing pictures, the paper's filters, and writing."""

import os
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from ..catalogue.reading import MISSING
from ..errors import InputError, listing
from ..files import tables
from ..files.folders import new_folder
from ..files.spelling import on_disk
from ..prepare.vocabulary import count_words
from . import polyvore, tabular
from .gathered import Gathered, Key, Options

READERS = {
    "maryland": polyvore.maryland,
    "polyvore-outfits": polyvore.outfits,
    "fashionvc": tabular.fashionvc,
    "geco": tabular.geco,
    "mango": tabular.mango,
    "table": tabular.table,
}


def convert(name: str, source: Path, out: Path, options: Options) -> str:
    """Writes a catalogue that points at the data set's own pictures. Returns what it holds."""
    with new_folder(out) as folder:
        found = READERS[name](source, options)
        if not found.pairs:
            raise InputError(f"{source} has no outfit with both a top and a bottom")
        files = {
            key: next((path for path in map(on_disk, found.pictures[key]) if path.is_file()), None)
            for key in tqdm(sorted(found.keys()), "finding pictures", delay=2)
        }
        missing = [(*key, found.pictures[key][0]) for key, file in files.items() if file is None]
        present = {key: file for key, file in files.items() if file}
        _keep(
            found,
            {(t, b) for t, b, _ in found.pairs if {("top", t), ("bottom", b)} <= present.keys()},
        )
        if not found.pairs:
            raise InputError(
                f"no pair has both pictures; give their folder with --images. {len(missing):,} "
                f"are missing:{listing([str(path) for *_, path in missing])}"
            )
        _filter(found, options)
        lines = _write(found, present, folder, out)
        if missing:
            tables.write(folder / MISSING, ("kind", "id", "looked_for"), missing)
            lines.append(
                f"{len(missing):,} items have no picture and are left out: see {out / MISSING}"
            )
    return "\n".join(lines)


def _keep(found: Gathered, pairs: set[tuple[str, str]]) -> None:
    found.pairs = [row for row in found.pairs if row[:2] in pairs]
    found.comments = [row for row in found.comments if row[:2] in pairs]


def _filter(found: Gathered, options: Options) -> None:
    """Section 4.1's filters. Dropping a rare item can make another rare, so that one repeats."""
    if options.min_words and found.comments:
        found.comments = [row for row in found.comments if count_words(row[2]) >= options.min_words]
        _keep(found, {row[:2] for row in found.comments})
    pairs, before = {row[:2] for row in found.pairs}, -1
    while len(pairs) != before:
        before, (tops, bottoms) = len(pairs), (Counter(p[side] for p in pairs) for side in (0, 1))
        pairs = {(t, b) for t, b in pairs if min(tops[t], bottoms[b]) >= options.min_occurrences}
    _keep(found, pairs)
    if not found.pairs:
        raise InputError("no pair is left after the filters")


def _write(found: Gathered, files: dict[Key, Path], folder: Path, out: Path) -> list[str]:
    pairs = {row[:2] for row in found.pairs}
    lists = {
        (split, top): {
            b: y for b, y in labels.items() if ((top, b) in pairs if y else ("bottom", b) in files)
        }
        for (split, top), labels in found.candidates.items()
    }
    found.candidates = {query: labels for query, labels in lists.items() if any(labels.values())}
    keys = found.keys()

    def bottom_id(name: str) -> str:
        return f"{name}-bottom" if ("top", name) in keys else name

    columns = sorted(
        {name for key in keys for name, x in found.attributes.get(key, {}).items() if x}
    )
    home = out.resolve()
    tables.write(
        folder / "items.csv",
        ("id", "kind", "image", *columns),
        (
            (
                name if kind == "top" else bottom_id(name),
                kind,
                Path(os.path.relpath(files[kind, name].resolve(), home)).as_posix(),
                *(found.attributes.get((kind, name), {}).get(column, "") for column in columns),
            )
            for kind, name in sorted(keys)
        ),
    )
    width = 3 if any(split == "train" for *_, split in found.pairs) else 2
    rows = dict.fromkeys(
        (top, bottom_id(bottom), split)[:width] for top, bottom, split in found.pairs
    )
    tables.write(folder / "pairs.csv", ("top", "bottom", "split")[:width], rows)
    if found.comments:
        comments = ((top, bottom_id(bottom), text) for top, bottom, text in found.comments)
        tables.write(folder / "comments.csv", ("top", "bottom", "comment"), comments)
    if found.candidates:
        tables.write(
            folder / "candidates.csv",
            ("split", "query_kind", "query", "candidate", "label"),
            (
                (split, "top", top, bottom_id(bottom), int(label))
                for (split, top), labels in found.candidates.items()
                for bottom, label in labels.items()
            ),
        )
    tops = sum(kind == "top" for kind, _ in keys)
    lines = [
        f"{out}: {tops:,} tops, {len(keys) - tops:,} bottoms, {len(pairs):,} pairs, "
        f"{len(found.comments):,} comments"
    ]
    return lines + ["The source has no training split, so jaxnor will draw its own."] * (width == 2)
