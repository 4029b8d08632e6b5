"""`index` and `rollback`: changing what a run searches. The index may be damaged."""

import dataclasses
from collections.abc import Collection
from pathlib import Path

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import is_unused
from jaxnor.data_pipeline.shops import sheets
from jaxnor.jobs import learning
from jaxnor.jobs.shop import Source
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.storage.index import read_manifest
from jaxnor.storage.run_folder import RunFolder


def index(
    workdir: Path,
    out: Path | None,
    changes: Changes,
    update: Path | None,
    picture_hosts: Collection[str],
) -> str:
    """Makes the changes, with those in the sheet `update`. Returns a summary."""
    without_data = update or changes.remove or changes.restore or changes.confirm
    if not changes.data and (changes.prune or not without_data):
        raise InputError("give --data to add items, --update, --remove or --restore")
    shop = RunFolder(workdir)
    folder = out or shop.live_index
    run = LoadedRun(workdir)
    changes = dataclasses.replace(changes, sheet=sheets.read(update) if update else None)
    if changes.data and changes.data.is_file():
        export = Source(changes.data, shop, run.config.backbone, picture_hosts, inventory=update)
        changes = export.added_to(changes, is_live=folder.resolve() == shop.live_index.resolve())
    return sync(run, folder, changes)


def last_changed(shop: RunFolder) -> str | None:
    """ "model" or "index": the later of those that have one before them."""
    manifest = {} if is_unused(shop.live_index) else read_manifest(shop.live_index)
    has_model = learning.before_live(shop) is not None
    if manifest.get("before") and not (has_model and manifest["last"] == "model"):
        return "index"
    return "model" if has_model else None


def rollback(workdir: str | Path, what: str | None = None) -> str:
    """Goes back to the "model" or the "index" before; by default, whichever changed last.

    Stock, prices and the owner's changes stay as they are today. Returns a summary.
    """
    shop = RunFolder(workdir)
    shop.config()
    if what not in (None, "model", "index"):
        raise InputError(f'a rollback is of the "model" or the "index", not of {what!r}')
    if not (what := what or last_changed(shop)):
        raise InputError(f"{shop.path} has no earlier model or index to go back to")
    if what == "model":
        return learning.go_back(shop)
    summary = sync(LoadedRun(workdir), shop.live_index, Changes(undo=True))
    return f"{summary}\nThe items are as before. Stock, prices and your own changes are today's."
