"""An imported catalogue's folder, and what one import leaves there for the next."""

import contextlib
import dataclasses
import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..catalogue.items import values_in
from ..catalogue.rows import Cells
from ..catalogue.variants import DAILY
from ..errors import InputError
from ..files import tables
from ..files.folders import is_unused, new_folder, sole_writer
from ..files.json_files import read_json, read_versioned, write_json
from ..files.spelling import composed
from .colourways import Colourway
from .outfits import LINK, ORDER, Basket, digest
from .sights import Sight

FORMAT_VERSION = 4
RECORD = "shop.json"
PICTURES = "pictures"
_STATE = ".last-import.json"
_NEXT = ".next"
_ITEMS = "items.csv"
_WHAT = "an imported shop"

Table = tuple[Sequence[str], Sequence[Sequence[str]]]


@dataclasses.dataclass
class ImportState:
    """What tells the user's corrections from the shop's changes. Items are by id."""

    imported: dict[str, Cells] = dataclasses.field(default_factory=dict)  # Before corrections.
    shown: list[str] = dataclasses.field(default_factory=list)  # Those that went into items.csv.
    corrections: dict[str, Cells] = dataclasses.field(default_factory=dict)
    removed: list[str] = dataclasses.field(default_factory=list)
    waiting: list[list[str]] = dataclasses.field(default_factory=list)  # The user's outfit rows.
    seen: dict[str, Sight] = dataclasses.field(default_factory=dict)  # By picture hash.
    baskets: dict[str, Basket] = dataclasses.field(default_factory=dict)  # By the order's digest.
    links: list[list[str]] = dataclasses.field(default_factory=list)
    images: str = ""  # The pictures' folder, relative to the catalogue.
    former: dict[str, str] = dataclasses.field(default_factory=dict)  # Each SKU's last id.
    columns: dict[str, str] = dataclasses.field(default_factory=dict)  # The owner's, by role.
    # The last export's `link_cells` without our links, or None if that import did not read them.
    own_links: dict[str, dict[str, list[str]]] | None = None
    own_pairs: list[list[str]] = dataclasses.field(default_factory=list)  # The same, as products.
    returned: list[list[str]] = dataclasses.field(default_factory=list)  # Ours, that it had.

    def note_corrections(self, folder: Path) -> dict[str, Cells]:
        """Takes in what the user has changed in items.csv. Returns the rows of their own items."""
        if not (path := tables.find(folder, "items")):
            self.corrections.clear()
            self.removed.clear()
            return {}
        now = {composed(row["id"]): row for _, row in tables.read(path, ("id", "kind"))}
        # A spreadsheet saves the id 007 as 7. The picture tells which row that was.
        lost = {self.imported[x].get("image"): x for x in self.shown if x not in now}
        for name in sorted(now.keys() - self.imported.keys()):
            if (was := lost.get(now[name].get("image", ""))) and _is_same(name, was):
                now[was] = now.pop(name)
        shown = set(self.shown)
        self.removed = sorted((shown | set(self.removed)) - now.keys())
        for name in now.keys() & self.imported.keys():
            changed = self.corrections.pop(name, {})
            for column, cell in now[name].items():
                if column == "id" or (column in changed and _is_same(cell, changed[column])):
                    continue
                if _is_same(cell, self.imported[name].get(column, "")):
                    changed.pop(column, None)
                elif cell or name in shown:  # A row that was added back may be mostly blank.
                    changed[column] = cell
            if changed := {c: x for c, x in changed.items() if x or c != "image"}:
                self.corrections[name] = changed
        return {name: row for name, row in now.items() if name not in self.imported}

    def expire(self, colourways: Sequence[Colourway]) -> None:
        """A corrected price or stock lasts until the shop changes it."""
        for item in colourways:
            for column in DAILY if item.id in self.corrections else ():
                if item.cells[column] != self.imported.get(item.id, {}).get(column, ""):
                    self.corrections[item.id].pop(column, None)

    def corrected(self, colourways: Sequence[Colourway]) -> dict[str, Cells]:
        """Takes in a new import, and returns the rows that it shows, with their corrections."""
        self.imported = {x.id: {c: cell for c, cell in x.cells.items() if cell} for x in colourways}
        for item in colourways:
            self.former |= {
                name: item.id for name in (item.id, *(x.sku for x in item.offers)) if name
            }
        self.shown = [item.id for item in colourways if not item.left_out]
        return {x: self.imported[x] | self.corrections.get(x, {}) | {"id": x} for x in self.shown}

    def own_outfits(self, folder: Path) -> list[list[str]]:
        """The rows of outfits.csv that no import wrote, and those that wait for an item."""
        path = tables.find(folder, "outfits")
        rows = [row for _, row in tables.read(path, ("outfit", "item"))] if path else []
        if any(row.get("split") for row in rows):
            raise InputError(f"{path} has a split, which an import would lose; move the file away")
        own = [[row["outfit"], composed(row["item"])] for row in rows]
        return [row for row in own if not row[0].startswith((ORDER, LINK))] + self.waiting


def _is_same(cell: str, imported: str) -> bool:
    """Whether it is only as a spreadsheet saves it: 52.00 as "52" or "52,00", a code as 4E+12."""
    if composed(cell) == composed(imported.strip()):
        return True
    try:
        tolerance = 1e-2 if "e+" in cell.lower() else 1e-14
        return math.isclose(float(cell.replace(",", ".")), float(imported), rel_tol=tolerance)
    except ValueError:
        return False


def platform_of(catalogue: Path) -> str | None:
    """The platform that a catalogue was imported from, as `related.write` takes it."""
    if not (catalogue / RECORD).is_file():
        return None
    return read_versioned(catalogue / RECORD, _WHAT, FORMAT_VERSION).get("platform")


def corrections_in(catalogue: Path) -> dict[str, Cells]:
    """The cells of items.csv that the last import found to be the owner's, by id."""
    return last_state(catalogue).corrections


def last_state(catalogue: Path) -> ImportState:
    """What the last import left, to read an export by before the folder is locked."""
    is_whole = platform_of(catalogue) and (catalogue / _STATE).is_file()
    return _read_state(catalogue) if is_whole else ImportState()


@contextlib.contextmanager
def opened(out: Path, platform: str) -> Iterator[ImportState]:
    """Locks a new folder or an earlier import's, and gives what that import left."""
    if out.is_file() or not (is_unused(out) or platform_of(out)):
        raise InputError(f"{out} exists and is not an earlier import of a shop; name a new folder")
    with sole_writer(out):
        _finish(out)
        if not (out / _STATE).exists() and not (out / _ITEMS).exists():
            # Written first, so that an import that stops can go on with the pictures it has.
            write_json(out / RECORD, {"format_version": FORMAT_VERSION, "platform": platform})
            yield ImportState()
        elif (earlier := platform_of(out)) != platform:
            raise InputError(f"{out} is from {earlier}, not from {platform}; name a new folder")
        else:
            yield _read_state(out)


def _read_state(out: Path) -> ImportState:
    try:
        record = read_versioned(out / _STATE, _WHAT, FORMAT_VERSION)
        if record["format_version"] < 4:
            record = _with_later_fields(record)
        state = ImportState(**{x.name: record[x.name] for x in dataclasses.fields(ImportState)})
        if record["format_version"] == 1:  # Its orders had neither a number nor a day.
            state.baskets = {digest(items): Basket(items) for items in record["baskets"]}
        state.baskets = {name: Basket(*basket) for name, basket in state.baskets.items()}
        state.seen = {name: Sight(*sight) for name, sight in state.seen.items()}
        return state
    except (InputError, KeyError) as error:
        raise InputError(
            f"without a whole {out / _STATE}, corrections of {_ITEMS} cannot be told from the "
            f"shop's changes; restore it, or move it and {_ITEMS} away to start again"
        ) from error


def _with_later_fields(record: dict[str, Any]) -> dict[str, Any]:
    """Earlier versions kept one kind for a picture, so each is looked at again."""
    former = {
        sku: name
        for name, cells in record["imported"].items()
        for sku in (name, *values_in(cells.get("skus", "")))
    }
    blank = vars(ImportState())
    later = {
        name: blank[name] for name in ("columns", "own_links", "own_pairs", "returned", "seen")
    }
    return record | later | {"former": record.get("former", {}) | former}


def commit(out: Path, written: Mapping[str, Table], state: ImportState) -> None:
    """Replaces the tables and the state together. A table without rows is removed."""
    with new_folder(out / _NEXT) as staged:
        for name, (columns, rows) in written.items():
            (staged / name).touch()
            if rows:
                tables.write(staged / name, columns, rows)
        write_json(staged / _STATE, {"format_version": FORMAT_VERSION, **vars(state)})
        write_json(staged / RECORD, read_json(out / RECORD) | {"format_version": FORMAT_VERSION})
    (out / _NEXT / _ITEMS).replace(out / _ITEMS)
    _finish(out)


def _finish(out: Path) -> None:
    """An update has happened once its items.csv is in place: completes it if so, else drops it."""
    if not (staged := out / _NEXT).is_dir():
        return
    if (staged / _ITEMS).exists():
        staged = staged.replace(out / f"{_NEXT}.00000000.partial")  # In one step.
    else:
        for path in sorted(staged.iterdir(), reverse=True):
            if path.stat().st_size:
                path.replace(out / path.name)
            else:
                (out / path.name).unlink(missing_ok=True)
    shutil.rmtree(staged)
