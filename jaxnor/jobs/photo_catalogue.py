"""The catalogue that `import photos` keeps: a rerun adds to it, and hand corrections stay."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from jaxnor.data_pipeline.catalogue.reading import LEFT_OUT
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures, tables
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.files.json_files import read_versioned, write_json
from jaxnor.data_pipeline.files.spelling import composed, on_disk
from jaxnor.pretrained.tagging import Tags

RECORD = "photos.json"
FORMAT_VERSION = 1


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
        record = {}
        if self._table:
            self.rows = [row for _, row in tables.read(self._table, ("id", "kind", "image"))]
            if (folder / RECORD).exists():
                record = read_versioned(folder / RECORD, "an import of photos", FORMAT_VERSION)
        self._as_read = [dict(row) for row in self.rows]
        # A stored hash may have a suffix after the file's digest.
        self._hashes = {cell: x.partition("+")[0] for cell, x in record.get("hashes", {}).items()}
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
        hashes, problems = pictures.hash_files(paths)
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
        stem = tables.inert(composed(name.with_suffix("").as_posix()).strip() or "photo")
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
