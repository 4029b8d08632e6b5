"""The one way to change a stored index: from the shop's word and the owner's, to a new generation.

The ledger is committed first, so stock and prices never wait for a picture.
"""

import dataclasses
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from jaxnor.data_pipeline.catalogue.items import read_folder
from jaxnor.data_pipeline.catalogue.kinds import known_kind
from jaxnor.data_pipeline.catalogue.variants import read_variants
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.folders import (
    default_cache,
    discard,
    is_unused,
    new_folder,
    sole_writer,
)
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.shops import losses
from jaxnor.data_pipeline.shops.convert import Offered
from jaxnor.data_pipeline.shops.folder import corrections_in
from jaxnor.data_pipeline.shops.sheets import Sheet
from jaxnor.data_pipeline.stores.thumbnails import Thumbnails
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock import sheets
from jaxnor.recommend.stock.refreshing import Refresh
from jaxnor.storage.generations import IndexWriter, features_in, ledger_in, segment_files
from jaxnor.storage.index import (
    Manifest,
    OtherWeightsError,
    open_stored,
    read_manifest,
    with_remedy,
)
from jaxnor.storage.ledger import OF_VARIANTS

SWITCH_WAIT_SECONDS = 600  # For another writer, since a model that passed is not trained again.

# Imports the export and gives its catalogue. It first passes on the stock and the prices.
Importer = Callable[[Callable[[Offered], None]], Path]

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Changes:
    """What is new. `jaxnor index` has a flag for most of them."""

    data: Path | None = None
    importer: Importer | None = None  # Where `data` is an export.
    kind: str | None = None
    prune: bool = False
    confirm: bool = False
    skip_bad_pictures: bool = False
    sheet: Sheet | None = None
    remove: Sequence[str] = ()
    restore: Sequence[str] = ()
    undo: bool = False  # Back to the items of the generation before.
    switch: bool = False  # To this run's model, whichever the index has.


def sync(run: LoadedRun, folder: Path, changes: Changes) -> str:
    """Makes the changes and returns a summary. Run again after a kill, it does only the rest."""
    is_live = folder.resolve() == run.shop.live_index.resolve()
    if is_unused(folder) and not (is_live or changes.data):
        raise InputError(f"{folder} is not an index; give --data to make one")
    started = _start_live(run) if is_live and is_unused(folder) else None
    with sole_writer(folder, SWITCH_WAIT_SECONDS * changes.switch), with_remedy(folder):
        run = run if changes.switch else run.latest(folder)
        if not (changes.data or read_manifest(folder)["ledger"]):
            open_stored(folder, None)  # Only the data can say what a damaged segment held.
        writer = IndexWriter(folder, run.trained.digest, run.name)
        if writer.manifest["weights"] != run.trained.digest and not (is_live or changes.confirm):
            raise OtherWeightsError(folder)
        try:
            return _Sync(run, writer, changes).complete()
        except InputError:
            if read_manifest(folder) == started:  # A change that is refused leaves nothing.
                discard(folder)
            raise


def _start_live(run: LoadedRun) -> Manifest | None:
    """A run's live index starts as the run's own items."""
    folder = run.shop.live_index
    with sole_writer(run.shop.path):
        if not is_unused(folder):
            return None
        discard(folder)
        run = run.latest(folder)
        own = run.trained.folder / "items"
        with new_folder(folder) as scratch:
            shutil.copytree(own, scratch, dirs_exist_ok=True)
            writer = IndexWriter(scratch, run.trained.digest)
            writer.record(ledger_in(own, read_manifest(own)))
            writer.commit()
        return read_manifest(folder)


class _Sync:
    """One change of one index, under its lock."""

    def __init__(self, run: LoadedRun, writer: IndexWriter, changes: Changes) -> None:
        self._run = run
        self._writer = writer
        self._changes = changes
        self._ledger = ledger_in(writer.folder, writer.manifest)
        self._began = writer.features()
        self._listed = {key: x.listing for key, x in self._ledger.items() if x.listed}
        self._shown = {
            key: entry.attributes
            for key, entry in self._ledger.items()
            if entry.is_shown and key in self._began.numbers
        }

    def complete(self) -> str:
        changes = self._changes
        given = self._take_in() if changes.data else set()
        if changes.remove or changes.restore:
            sheets.set_removed(self._ledger, changes.remove, changes.restore)
        if changes.sheet:
            sheets.apply(self._ledger, changes.sheet)
        if changes.undo:
            self._go_back()
        else:
            self._commit_ledger()
        refresh, read = self._refresh(given)
        summary = self._summary(read)
        if refresh.problems and changes.data and not changes.skip_bad_pictures:
            raise InputError(
                "all is up to date but these pictures, whose items keep any that they had. Mend "
                f"them, or pass --skip-bad-pictures:{listing(refresh.problems)}"
            )
        if refresh.problems:
            problem = "These pictures cannot be used, so their items keep any that they had:%s"
            log.warning(problem, listing(refresh.problems))
        return summary

    def _take_in(self) -> set[str]:
        """The ids that the data has."""
        changes = self._changes
        data = changes.importer(self._restock) if changes.importer else changes.data
        assert data
        kinds = self._run.kinds
        table = read_folder(data, changes.kind and known_kind(changes.kind, kinds), kinds)
        self._run.reader.of_known_kinds(table)
        for name, cells in corrections_in(data).items():  # The owner's later word counts.
            if entry := self._ledger.get(composed(name)):
                for column in [x for x in cells if cells[x] != entry.cells.get(x, "")]:
                    entry.corrections.pop(column, None)
        self._ledger.take_in(table, read_variants(data), whole=changes.prune)
        if not changes.importer:
            self._check_losses()
        return {self._ledger[composed(name)].id for name in table.ids}

    def _restock(self, offered: Offered) -> None:
        self._ledger.restock({composed(name): its for name, its in offered.items()}, whole=True)
        self._check_losses()
        if not (self._changes.sheet or self._changes.remove):  # Which may yet be refused.
            self._commit_ledger()

    def _check_losses(self) -> None:
        if not self._changes.confirm:
            after = {key: x.attributes for key, x in self._ledger.items() if x.is_shown}
            losses.check(self._shown, after, str(self._changes.data))

    def _commit_ledger(self) -> None:
        """An unlisted item is remembered for its owner's changes, and for a rollback."""
        ledger = self._ledger
        if self._listed != {key: x.listing for key, x in ledger.items() if x.listed}:
            if not self._writer.manifest["unfinished"]:
                for key in ledger.keys() - self._listed:
                    if not (ledger[key].listed or ledger[key].corrections or ledger[key].removed):
                        del ledger[key]
            self._writer.keep_before()
        self._writer.record(ledger)
        self._writer.commit()

    def _go_back(self) -> None:
        """Stock, prices and the owner's changes stay as they are today."""
        writer = self._writer
        if not (before := writer.manifest["before"]):
            raise InputError(f"{writer.folder} has no earlier items to go back to")
        earlier = ledger_in(writer.folder, before)
        for key, entry in self._ledger.items():
            entry.listed = key in earlier and earlier[key].listed
            if entry.listed:
                today = {name: entry.cells.get(name, "") for name in OF_VARIANTS}
                entry.cells = earlier[key].cells | today
                entry.kind = earlier[key].kind
                entry.picture = earlier[key].picture
                entry.embeddings = earlier[key].embeddings
        writer.record(self._ledger)

    def _refresh(self, given: set[str]) -> tuple[Refresh, set[str]]:
        """New weights, or an earlier generation, are seen only once they are whole."""
        writer = self._writer
        run = self._run
        earlier = [self._began]
        at_once = self._changes.undo or writer.manifest["weights"] != run.trained.digest
        if self._changes.undo:
            earlier.insert(0, features_in(writer.folder, before := writer.manifest["before"]))
            writer.start_from(before, run.trained.digest, run.name)
            writer.manifest["before"] = None
        elif at_once or writer.manifest["model"] != run.name:
            writer.start_from(writer.manifest, run.trained.digest, run.name)
            writer.manifest["last"] = "model"
        refresh = Refresh(run.reader, self._ledger, writer.features(), earlier, given)
        read: set[str] = set()
        for segment in refresh.segments() if refresh.stale else ():
            read.update(ids := segment["id"].to_pylist())
            if refresh.replaced.intersection(ids):
                writer.keep_before()
            writer.add(segment)
            if not at_once:
                writer.commit()
        writer.drop(refresh.unwanted)
        writer.compact()
        return refresh, read

    def _summary(self, read: set[str]) -> str:
        """Ends the change."""
        changes = self._changes
        writer = self._writer
        has = writer.features().numbers
        shown = {key: x for key, x in self._ledger.items() if x.is_shown and key in has}
        kept = [key for key in shown.keys() & self._shown if shown[key].id not in read]
        counts = {
            "read": len(read),
            "with new attributes": sum(shown[x].attributes != self._shown[x] for x in kept),
            "removed": len(self._shown.keys() - shown),
        }
        if back := sum(shown[key].id not in read for key in shown.keys() - self._shown):
            counts["back"] = back
        if not (changes.data or changes.remove):
            counts = {name: x for name, x in counts.items() if x or "attributes" in name}
        words = {f"{count:,} {name}": count for name, count in counts.items()}
        changed = ", ".join(filter(words.get, words))
        writer.finish(changed and f"{self._cause()}: {changed}")
        if self._run.trained.backbone and read:
            Thumbnails(default_cache()).hand_over(segment_files(writer.folder))
        return f"{writer.folder} has {len(shown):,} items: {', '.join(words)}"

    def _cause(self) -> str:
        changes = self._changes
        causes: Mapping[str, object] = {
            changes.data.name if changes.data else "": changes.data,
            "a sheet": changes.sheet,
            "the owner": changes.remove or changes.restore,
            "a rollback": changes.undo,
            f"the model {self._run.name or self._run.trained.folder.name}": changes.switch,
        }
        return " and ".join(name for name, applies in causes.items() if applies) or "new weights"
