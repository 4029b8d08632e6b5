"""`index`: changing what a run searches, without opening the index first, as it may be damaged."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from jaxnor.data_pipeline.errors import InputError
from jaxnor.jobs.shop import imported
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock import attributes, indexing


def index(
    workdir: Path, out: Path | None, changes: indexing.Changes, update: Path | None
) -> Iterator[str]:
    """Makes the changes, and then sets the attributes in the table `update`. Yields summaries."""
    if not changes.data and (changes.prune or not (changes.remove or update)):
        raise InputError("give --data to add items, --update, or --remove")
    run = LoadedRun(workdir)
    folder = out or run.folder.live_index
    cells = attributes.read_attributes(update) if update else None
    if changes.data and changes.data.is_file():  # An export is the whole shop.
        catalogue = imported(changes.data, run.folder, run.config.backbone)
        changes = dataclasses.replace(changes, data=catalogue, prune=True)
    if changes.data or changes.remove:
        yield indexing.update(run, folder, changes)
    if cells is not None:
        yield attributes.set_attributes(run, folder, cells)
