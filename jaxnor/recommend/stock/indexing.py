"""Bringing a stored index up to date: with a catalogue or a folder."""

import dataclasses
import logging
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnor.data_pipeline.catalogue.items import ItemTable, read_folder
from jaxnor.data_pipeline.catalogue.kinds import Kinds, known_kind
from jaxnor.data_pipeline.errors import DamagedError, InputError, listing
from jaxnor.data_pipeline.files.folders import default_cache, is_unused, new_folder, sole_writer
from jaxnor.data_pipeline.files.json_files import NotJsonError
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.stores.file_hashes import hash_files
from jaxnor.data_pipeline.stores.thumbnails import Thumbnails
from jaxnor.recommend.items.reader import ItemReader
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage import segments
from jaxnor.storage.index import Index, IndexWriter, drop_damaged, open_stored, segment_files

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Changes:
    """The flags of `jaxnor index`."""

    data: Path | None = None
    kind: str | None = None
    remove: Sequence[str] = ()
    prune: bool = False
    skip_bad_pictures: bool = False


def update(run: LoadedRun, folder: Path, changes: Changes) -> str:
    """Adds what is new or changed, then removes. Run again after a kill, it does only the rest."""
    table = ItemTable([], Kinds.of([]), [], {})
    if changes.data:
        kind = changes.kind and known_kind(changes.kind, run.kinds)
        table = run.reader.of_known_kinds(read_folder(changes.data, kind, run.kinds))
    start_live(run, folder)
    before = _before(folder, run.trained.digest, mend=bool(changes.data))
    if unknown := [x for x in changes.remove if x not in before.numbers and x not in table.numbers]:
        raise InputError(f"{folder} has no item with these ids:{listing(unknown)}")
    lacking = [name for name in before.ids if name not in table.numbers] if changes.prune else []
    removed = set(map(composed, [*changes.remove, *lacking]))
    table = table.select(n for n, name in enumerate(table.ids) if composed(name) not in removed)
    hashes, unreadable = _hashes(table, before)
    if unreadable and not changes.skip_bad_pictures:
        problems = [f"{table.paths[n]} (id {table.ids[n]}): {why}" for n, why in unreadable.items()]
        raise InputError(f"mend these, or pass --skip-bad-pictures:{listing(problems)}")
    new, relabelled = _differences(table, hashes, before, run.reader)
    skipped: list[str] = []
    with sole_writer(folder):
        writer = IndexWriter(folder, run.trained.digest)
        relabel(writer, before, table.select(relabelled))
        for segment in run.reader.segments(table.select(new), skipped):
            writer.add(segment)
        writer.remove(removed)
        if run.trained.backbone and (new or relabelled):
            Thumbnails(default_cache()).hand_over(segment_files(folder))
    if skipped and not changes.skip_bad_pictures:
        raise InputError(f"all is indexed but these; mend them and run again:{listing(skipped)}")
    if skipped:
        log.warning("Skipped %d items:%s", len(skipped), listing(skipped))
    gone = sum(name in before.numbers for name in removed)
    return (
        f"{folder} has {len(Index.open(folder)):,} items: {len(new) - len(skipped):,} read, "
        f"{len(relabelled):,} with new attributes, {gone:,} removed"
    )


def start_live(run: LoadedRun, folder: Path) -> None:
    """A run's live index starts as a copy of the run's own items."""
    if folder == run.folder.live_index and is_unused(folder):
        with new_folder(folder) as scratch:
            shutil.copytree(run.trained.folder / "items", scratch, dirs_exist_ok=True)


def relabel(writer: IndexWriter, before: Index, table: ItemTable) -> None:
    """Writes items again with the table's attributes, and the features that they have."""
    for start in range(0, len(table), segments.ROWS):
        part = table.select(range(start, min(start + segments.ROWS, len(table))))
        old = [before.numbers[name] for name in part.ids]
        kept = [before.hash(n) for n in old], [before.thumbnail(n) for n in old]
        writer.add(segments.build(part, *kept, before.items(np.array(old))))


def _before(folder: Path, weights: str, *, mend: bool) -> Index:
    """The index as it stands. With `mend`, that is without its damaged segments."""
    try:
        return Index([]) if is_unused(folder) else open_stored(folder, weights)
    except DamagedError as error:
        if not mend or isinstance(error.__cause__, NotJsonError):
            raise
    with sole_writer(folder):
        drop_damaged(folder, weights)
    return Index.open(folder)


def _hashes(table: ItemTable, index: Index) -> tuple[dict[int, str], dict[int, str]]:
    """Of the items that the index has, and the reason for any file that cannot be opened.

    A new item's file is left for the one pass that reads it.
    """
    numbers = [
        number
        for number, (name, path) in enumerate(zip(table.ids, table.paths, strict=True))
        if name in index.numbers or not (os.path.isfile(path) and os.access(path, os.R_OK))  # noqa: PTH113
    ]
    hashes, problems = hash_files([table.paths[number] for number in numbers], default_cache())
    return (
        {numbers[at]: digest for at, digest in hashes.items()},
        {numbers[at]: problem for at, problem in problems.items()},
    )


def _differences(
    table: ItemTable, hashes: dict[int, str], index: Index, reader: ItemReader
) -> tuple[list[int], list[int]]:
    """The items whose pictures must be read, and those where only attributes changed."""
    new: list[int] = []
    relabelled: list[int] = []
    for number, name in enumerate(table.ids):
        at = index.numbers.get(name)
        same_kind = at is not None and index.kinds[at] == table.kinds[number]
        if at is None or not same_kind or index.hash(at) != hashes.get(number):
            new.append(number)
        elif (now := table.attributes_of(number)) != (old := index.attributes_of(at)):
            (relabelled if reader.reads_alike(old, now) else new).append(number)
    return new, relabelled
