"""What the user changed in an imported catalogue, so that the next import can keep it."""

import math
from pathlib import Path

from ..errors import InputError
from ..files import tables
from ..files.spelling import composed
from .folder import Cells, Memory
from .outfits import LINK, ORDER

_DAILY = ("price", "stock")  # A correction of these lasts until the shop changes them.


def note(folder: Path, memory: Memory) -> dict[str, Cells]:
    """Adds the changes since the last import to the memory. Returns the user's own rows."""
    if not (path := tables.find(folder, "items")):
        memory.corrections, memory.removed = {}, []
        return {}
    now = {composed(row["id"]): row for _, row in tables.read(path, ("id", "kind"))}
    _restore_ids(now, memory)
    shown = set(memory.shown)
    memory.removed = sorted((shown | set(memory.removed)) - now.keys())
    for name in now.keys() & memory.imported.keys():
        imported, changed = memory.imported[name], memory.corrections.pop(name, {})
        for column, cell in now[name].items():
            if column == "id" or (column in changed and _is_same(cell, changed[column])):
                continue
            if _is_same(cell, imported.get(column, "")):
                changed.pop(column, None)
            elif cell or name in shown:  # A row that was added back may be mostly blank.
                changed[column] = cell
        if changed := {c: x for c, x in changed.items() if x or c != "image"}:
            memory.corrections[name] = changed
    return {name: row for name, row in now.items() if name not in memory.imported}


def _restore_ids(now: dict[str, Cells], memory: Memory) -> None:
    """A spreadsheet saves the id 007 as 7. The picture tells which row that was."""
    lost = {memory.imported[x].get("image"): x for x in memory.shown if x not in now}
    for name in sorted(now.keys() - memory.imported.keys()):
        was = lost.get(now[name].get("image", ""))
        if was and _is_same(name, was):
            now[was] = now.pop(name)


def _is_same(cell: str, imported: str) -> bool:
    """Whether it is only as a spreadsheet saves it: 52.00 as "52" or "52,00", a code as 4E+12."""
    if composed(cell) == composed(imported.strip()):
        return True
    try:
        tolerance = 1e-2 if "e+" in cell.lower() else 1e-14
        return math.isclose(float(cell.replace(",", ".")), float(imported), rel_tol=tolerance)
    except ValueError:
        return False


def expire(memory: Memory, imported: dict[str, Cells]) -> None:
    """Forgets a corrected price or stock once the export has a new one."""
    for name in memory.corrections.keys() & imported.keys():
        for column in _DAILY:
            if imported[name].get(column, "") != memory.imported.get(name, {}).get(column, ""):
                memory.corrections[name].pop(column, None)


def own_outfits(folder: Path, memory: Memory) -> list[list[str]]:
    """The rows of outfits.csv that no import wrote, and those that wait for an item to return."""
    path = tables.find(folder, "outfits")
    rows = [row for _, row in tables.read(path, ("outfit", "item"))] if path else []
    if any(row.get("split") for row in rows):
        raise InputError(f"{path} has a split, which an import would lose; move the file away")
    own = [[row["outfit"], composed(row["item"])] for row in rows]
    return [row for row in own if not row[0].startswith((ORDER, LINK))] + memory.waiting
