"""An index on disk: `index.json` names the files of its present generation, and of the one before.

Files are written first, and the list is then replaced, so a killed process leaves a whole index.
"""

import copy
import datetime
import logging
import uuid
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files.folders import is_unused
from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.storage import migrate, segments
from jaxnor.storage.index import (
    FORMAT_VERSION,
    MANIFEST,
    Index,
    Manifest,
    ledger_table,
    read_manifest,
)
from jaxnor.storage.ledger import Entry, Ledger

MOST_SMALL = 8  # Segments that are under half full. More are merged.
MOST_CHANGES = 20  # That the list remembers.
_GENERATION = ("weights", "segments", "ledger")

log = logging.getLogger("jaxnor")


class IndexWriter:
    """Changes a stored index, or makes one. Readers see nothing until `commit`."""

    def __init__(self, folder: Path, weights: str, model: str = "") -> None:
        self.folder = folder
        if is_unused(folder):
            empty = {"format_version": FORMAT_VERSION, "weights": weights, "segments": []}
            write_json(folder / MANIFEST, migrate.index_manifest(empty) | {"model": model})
        self.manifest = read_manifest(folder)
        self.manifest["format_version"] = FORMAT_VERSION
        self.manifest["segments"] = _whole(folder, self.manifest["segments"])
        self._began: Manifest = {name: copy.deepcopy(self.manifest[name]) for name in _GENERATION}

    def features(self) -> Index:
        """As they will be committed."""
        return features_in(self.folder, self.manifest)

    def record(self, ledger: Ledger) -> None:
        """It is stored twice, since nothing can make it again."""
        table = ledger.table(self.folder)
        names = [f"ledger-{uuid.uuid4().hex[:16]}.feather" for _ in range(2)]
        digests = [segments.save(table, self.folder / name, "zstd") for name in names]
        self.manifest["ledger"] = dict(zip(names, digests, strict=True))

    def add(self, segment: pa.Table) -> None:
        """Adds items' features, in place of any with the same ids."""
        self.drop(segment["id"].to_pylist())
        name = f"segment-{uuid.uuid4().hex[:16]}.arrow"
        digest = segments.save(segment, self.folder / name)
        entry = {"file": name, "sha256": digest, "rows": len(segment), "removed": []}
        self.manifest["segments"].append(entry)

    def drop(self, ids: Collection[str]) -> None:
        """Removes items' features. A segment goes when its last item does."""
        names = pa.array(ids, pa.string())
        for entry in self.manifest["segments"] if ids else ():
            column = segments.load(self.folder / entry["file"], entry["sha256"])["id"]
            rows = np.flatnonzero(np.asarray(pc.is_in(column, names))).tolist()
            entry["removed"] = sorted({*entry["removed"], *rows})
        self.manifest["segments"] = [x for x in self.manifest["segments"] if _alive(x)]

    def compact(self) -> None:
        """Merges the segments that are under half full, once there are many or one is wasteful."""
        small = [x for x in self.manifest["segments"] if _alive(x) < segments.ROWS / 2]
        if len(small) <= MOST_SMALL:
            small = [entry for entry in small if _alive(entry) < entry["rows"] / 2]
        index = features_in(self.folder, {"segments": small})
        for start in range(0, len(index), segments.ROWS):
            self.add(index.segment(np.arange(start, min(start + segments.ROWS, len(index)))))

    def start_from(self, generation: Manifest | None, weights: str, model: str) -> None:
        """Takes a generation's features if these weights made them, and otherwise none."""
        kept = generation["segments"] if generation and generation["weights"] == weights else []
        self.manifest |= {"weights": weights, "model": model, "segments": _whole(self.folder, kept)}

    def keep_before(self) -> None:
        """Makes the index as it was found the one to go back to. A resumed change has done so."""
        if not self.manifest["unfinished"] and self._began["segments"]:
            self.manifest["before"] = self._began
        self.manifest |= {"unfinished": True, "last": "index"}

    def finish(self, change: str) -> None:
        """The last commit of a change, with the words for `jaxnor status` if there are any."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        changes = [*self.manifest["changes"], *[{"at": now, "what": change}] * bool(change)]
        self.manifest |= {"synced": now, "changes": changes[-MOST_CHANGES:], "unfinished": False}
        self._began = {"segments": [], "ledger": {}}
        self.commit()

    def commit(self) -> None:
        """Replaces the list, and then deletes the files that no generation needs."""
        write_json(self.folder / MANIFEST, self.manifest)
        kept: set[str] = set()
        for each in filter(None, (self.manifest, self.manifest["before"], self._began)):
            kept |= {*each["ledger"], *(entry["file"] for entry in each["segments"])}
        for path in [*segment_files(self.folder), *self.folder.glob("ledger-*.feather")]:
            if path.name not in kept:
                path.unlink()


def features_in(folder: Path, generation: Manifest) -> Index:
    """The items that have features, with the attributes that the model read."""
    entries = _whole(folder, generation["segments"])
    parts = [segments.load(folder / entry["file"], entry["sha256"]) for entry in entries]
    return Index(parts, [entry["removed"] for entry in entries])


def ledger_in(folder: Path, generation: Manifest) -> Ledger:
    """Where none is stored, the segments say all that is known."""
    if (table := ledger_table(folder, generation)) is not None:
        return Ledger.of_table(table, folder)
    index = features_in(folder, generation)
    rows = zip(index.ids, index.kinds.words(), index.attribute_rows(), strict=True)
    return Ledger((Entry(x, kind, cells=cells) for x, kind, cells in rows), index.attribute_names)


def _whole(folder: Path, entries: list[Manifest]) -> list[Manifest]:
    """Each with its digest. One that is damaged is dropped, so its items are read again."""
    whole = []
    for entry in entries:
        path = folder / entry["file"]
        try:
            segments.load(path, entry["sha256"])
            whole.append(entry | {"sha256": entry["sha256"] or segments.digest(path)})
        except DamagedError as error:
            log.warning("%s. Its items are read again.", error)
    return whole


def _alive(entry: Manifest) -> int:
    return entry["rows"] - len(entry["removed"])


def segment_files(folder: Path) -> list[Path]:
    """Those that a stored index has."""
    return list(folder.glob("segment-*.arrow"))
