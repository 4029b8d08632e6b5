"""Tagging picture files, and making a catalogue of a plain folder of them."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnor.data_pipeline.catalogue.reading import LEFT_OUT
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import scanning, tables
from jaxnor.data_pipeline.files.folders import default_cache, replacing
from jaxnor.data_pipeline.files.json_files import read_versioned, write_json
from jaxnor.data_pipeline.files.spelling import composed, on_disk
from jaxnor.data_pipeline.shops.sights import Sight
from jaxnor.data_pipeline.stores.file_hashes import hash_files
from jaxnor.jobs.loading import chunks
from jaxnor.pretrained import prompts, reading, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.sorting import Sorter
from jaxnor.pretrained.tagging import KINDS, Tagger, Tags
from jaxnor.pretrained.text import TextFeatures
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage import migrate

BACKBONE = "google/siglip-base-patch16-224"
RECORD = "photos.json"
FORMAT_VERSION = 1


def sights_of(
    paths: Sequence[Path], backbone: str = BACKBONE, merges: bool | None = None
) -> list[Sight | None]:
    """What each of a shop's pictures says of its kind; None for one that cannot be read."""
    features, text = _towers(backbone, merges)
    sorter = Sorter(text)
    hashes = reading.read(features, paths).hashes
    found: dict[int, Sight] = {}
    for part in chunks(np.array(list(hashes)), "sorting"):
        raw = features.cache.get([hashes[at] for at in part])
        found.update(zip(part.tolist(), sorter(raw), strict=True))
    return [found.get(number) for number in range(len(paths))]


def import_photos(
    source: Path, out: Path, backbone: str = BACKBONE, merges: bool | None = None
) -> str:
    """Writes a catalogue that points at a folder's photos, or adds the new ones to it."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    if not (paths := scanning.pictures_in(source)):
        raise InputError(f"{source} has no pictures")
    catalogue = PhotoCatalogue(out)
    new, left_out = catalogue.unseen(paths)
    named = [_named_kind(path.relative_to(source)) for path in new]
    before = len(catalogue.rows)
    for path, tags in zip(new, _tagged(list(new), named, backbone, merges), strict=True):
        if isinstance(tags, Tags) and tags.kind:
            catalogue.add(path, path.relative_to(source), new[path], tags)
        else:
            left_out[path] = tags if isinstance(tags, str) else "it shows no garment"
    problems = sorted((os.fsencode(x).decode(errors="replace"), why) for x, why in left_out.items())
    if not catalogue.rows:
        reasons = listing([f"{path}: {why}" for path, why in problems])
        raise InputError(f"{source} has no usable picture of a garment:{reasons}")
    catalogue.write(problems)
    kinds = Counter(row["kind"] for row in catalogue.rows)
    counts = ", ".join(f"{kind} {kinds[kind]:,}" for kind in sorted(kinds))
    lines = [f"{out}: {kinds.total():,} items, {kinds.total() - before:,} of them new ({counts})"]
    if problems:
        lines.append(f"Pictures left out: {len(problems):,}. See {out / LEFT_OUT}")
    return "\n".join(lines)


def _named_kind(file: Path) -> str | None:
    """The kind that the nearest of its folders plainly names, such as `Dresses` or `jeans`."""
    words = {name: kind for kind, types in prompts.TYPES.items() for name in (kind, *types)}
    words |= {"accessories": "accessory", "jewelry": "jewellery", "pants": "bottom"}
    names = (folder.lower() for folder in reversed(file.parts[:-1]))
    forms = (x for name in names for x in (name, name.removesuffix("s"), name.removesuffix("es")))
    return next((words[form] for form in forms if form in words), None)


def _towers(name: str, merges: bool | None) -> tuple[BackboneFeatures, TextFeatures]:
    start_devices()
    size = weights.own_size(weights.locate(name, default_cache()))
    backbone = BackboneFeatures.named(
        name, size, default_tuning().dtype, 0, default_cache(), summary_only=True, merges=merges
    )
    if (text := TextFeatures.of(backbone)) is None:
        raise InputError(f"tagging needs a SigLIP with its text tower and tokenizer, unlike {name}")
    return backbone, text


def _tagged(
    paths: Sequence[Path], kinds: Sequence[str | None], name: str, merges: bool | None
) -> list[Tags | str]:
    """Each picture's tags, or why it cannot be read. `kinds` has those that are known."""
    if not paths:
        return []
    backbone, text = _towers(name, merges)
    tagger = Tagger(text)
    found: dict[int, Tags | str] = {}

    def tag(numbers: Sequence[int], features: BackboneFeatures) -> None:
        files = reading.read(features, [paths[number] for number in numbers])
        found.update((numbers[at], problem) for at, problem in files.problems.items())
        for kind in set(kinds):
            of_kind = np.array([at for at in files.hashes if kinds[numbers[at]] == kind])
            for part in chunks(of_kind, "tagging"):
                raw = features.cache.get([files.hashes[at] for at in part])
                tags = tagger(raw, [kind] if kind else KINDS)
                found.update(zip((numbers[at] for at in part), tags, strict=True))

    tag(range(len(paths)), backbone)
    doubtful = [n for n, x in sorted(found.items()) if isinstance(x, Tags) and x.is_doubtful]
    if doubtful and backbone.recipe.kept:  # Its tokens were merged.
        tag(doubtful, backbone.plain)
    return [found[number] for number in range(len(paths))]


class PhotoCatalogue:
    """The rows of `items.csv`, and a record of the photos that ever had one.

    The record has each photo's hash by its `image` cell. So a row that the user deleted stays
    out, and a row follows its photo to a new name. A row whose photo is gone waits in the record.
    """

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self._folder = folder
        self._table = tables.find(folder, "items") if folder.exists() else None
        self.rows: list[dict[str, str]] = []
        record: migrate.Record = {"hashes": {}, "gone": []}
        if self._table:
            self.rows = [row for _, row in tables.read(self._table, ("id", "kind", "image"))]
            if (folder / RECORD).exists():
                record = read_versioned(folder / RECORD, "an import of photos", FORMAT_VERSION)
        self._as_read = [dict(row) for row in self.rows]
        self._hashes = migrate.photos_record(record)["hashes"]
        listed = {composed(row["id"]) for row in self.rows}
        self._gone = [row for row in record.get("gone", []) if composed(row["id"]) not in listed]
        self._ids = listed | {composed(row["id"]) for row in self._gone}

    def _cell(self, path: Path) -> str:
        relative = os.path.relpath(path.parent.resolve() / path.name, self._folder.resolve())
        return Path(relative).as_posix() if relative.startswith("..") else f"./{relative}"

    def _file(self, row: dict[str, str]) -> Path:
        return on_disk(self._folder.resolve() / row["image"].replace("\\", "/"))

    def unseen(self, paths: Sequence[Path]) -> tuple[dict[Path, str], dict[Path, str]]:
        """The hash of each photo that needs a row, and the reason for each that gets none."""
        rows = self.rows + self._gone
        listed = {self._file(row).resolve() for row in rows}
        paths = [path for path in paths if path.resolve() not in listed]
        hashes, problems = hash_files(paths, default_cache())
        by_hash = {self._hashes.get(row["image"]): row for row in rows}
        earlier = set(self._hashes.values())
        new: dict[str, Path] = {}
        for number, digest in hashes.items():
            cell = self._cell(paths[number])
            row = by_hash.get(digest)
            if "\\" in cell or cell.encode(errors="replace").decode() != cell:
                problems[number] = "a table cannot hold its name; rename it"
            elif row and not self._file(row).is_file():
                row["image"] = cell
                self._hashes[cell] = digest
            elif row or digest in new:
                problems[number] = f"a copy of {row['id'] if row else new[digest].name}"
            elif digest in earlier:
                problems[number] = "its row was deleted from items.csv"
            else:
                new[digest] = paths[number]
        self.rows = [row for row in rows if self._file(row).is_file()]
        self._gone = [row for row in rows if not self._file(row).is_file()]
        left_out = {self._file(row).resolve(): "the file is gone" for row in self._gone}
        left_out |= {paths[number]: why for number, why in problems.items()}
        return {path: digest for digest, path in new.items()}, left_out

    def add(self, path: Path, name: Path, digest: str, tags: Tags) -> None:
        """Gives a photo a row. Its id is `name` without the suffix, numbered if that is taken."""
        stem = composed(name.with_suffix("").as_posix()).strip() or "photo"
        ids = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        free = next(name for name in ids if name not in self._ids)
        self._ids.add(free)
        self._hashes[self._cell(path)] = digest
        cells = {k: f"{x:.2f}" if isinstance(x, float) else x for k, x in tags._asdict().items()}
        self.rows.append({"id": free, "kind": "", "image": self._cell(path)} | cells)

    def write(self, left_out: Sequence[tuple[str, str]]) -> None:
        """Stores the rows, unless they are as they were, and the list of what is left out."""
        table = self._table or self._folder / "items.csv"
        if self.rows != self._as_read:
            if table.suffix.lower() != ".csv":
                raise InputError(f"save {table} as items.csv, so that its rows can be updated")
            columns = list(dict.fromkeys(name for row in self.rows for name in row))
            with replacing(table) as scratch:
                tables.write(scratch, columns, ([x.get(c, "") for c in columns] for x in self.rows))
        record = {"format_version": FORMAT_VERSION, "hashes": self._hashes, "gone": self._gone}
        write_json(self._folder / RECORD, record)
        (self._folder / LEFT_OUT).unlink(missing_ok=True)
        if left_out:
            tables.write(self._folder / LEFT_OUT, ("picture", "reason"), left_out)
