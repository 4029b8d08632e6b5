"""`shop`: from a shop's export, or a folder of photos, to a run that is served and kept current."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.loading import resolve
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.shops.convert import Offered, convert
from jaxnor.jobs import learning, sales, tagging
from jaxnor.jobs.recommender import results
from jaxnor.jobs.training import train
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.storage.run_folder import RunFolder

log = logging.getLogger("jaxnor")


def shop(
    source: str | Path,
    *,
    workdir: str | Path,
    orders: str | Path | None = None,
    images: str | Path | None = None,
    inventory: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    confirm: bool = False,
    picture_hosts: Collection[str] = (),
) -> dict[str, Any]:
    """Imports, trains if there are outfits, and reports. Returns the live model's metrics.

    Called again, it brings the live index up to date, and learns from any new orders.

    Args:
        source: A product export, a folder of photos, or a catalogue.
        workdir: The run folder. The imported catalogue goes beside it, as `<name>-catalogue`.
        orders: A table of order lines, from which outfits are learned. Earlier ones are kept.
        images: Where the export's pictures are, if it names files.
        inventory: A table of stock by SKU, for an export that has none.
        columns: The export's name for a column by its role, as in `{"title": "Artikelname"}`.
            They are remembered.
        overrides: Settings by dotted name, as for `train`.
        confirm: Accept that over a fifth of the items go off sale.
        picture_hosts: The private or loopback hosts that pictures may be fetched from.
    """
    run = RunFolder(workdir)
    source = local_path(source)
    if is_new := is_unused(run.path):
        name = "outfits" if source.is_dir() else "outfits:text"
        config = resolve(name, {"data.skip_bad_pictures": True}, is_demo=False)[0]
    else:
        config = run.config()
    config = resolve(config, overrides or {}, is_demo=False)[0]
    run.check_config(config)
    files = (path and local_path(path) for path in (orders, images, inventory))
    given = Source(source, run, config.backbone, picture_hosts, columns, *files)
    if is_new:
        return train(config, data=given.imported(confirm=confirm), workdir=run.path)
    if not run.has_model():  # A first training that was killed ends on its own catalogue.
        train(config, data=given.catalogue, workdir=run.path)
    _apply_settings(run, overrides or {})
    changes = given.added_to(Changes(confirm=confirm, skip_bad_pictures=True))
    log.info("%s", sync(LoadedRun(run.path), run.live_index, changes))
    if not (run.record()["finished"] and run.report.exists()):
        results.finish(run, None, with_report=True)
    learning.learn(run, given.catalogue)
    sales.sales(run.path)
    return read_json(run.live().metrics)


def _apply_settings(run: RunFolder, overrides: Mapping[str, Any]) -> None:
    """Rules hold from now on, and settings of training from the next model on."""
    for model in map(run.model, run.models()):
        config = model.settled(configs.override(model.config(), overrides))
        if config != model.config():
            model.update(config=config.to_dict())


@dataclasses.dataclass(frozen=True)
class Source:
    """What a shop gave. `backbone` is the run's section, so that it finds the tagger's features."""

    path: Path
    run: RunFolder
    backbone: ConfigDict
    picture_hosts: Collection[str]
    columns: Mapping[str, str] | None = None
    orders: Any = None
    images: Any = None
    inventory: Any = None

    def __post_init__(self) -> None:
        if not self.path.exists():
            raise InputError(f"there is no file or folder {self.path}")
        if self.path.is_dir() and (self.orders or self.images or self.inventory or self.columns):
            raise InputError(
                "--orders, --images, --inventory and --column go with a product export, and "
                f"{self.path} is a folder"
            )

    @property
    def catalogue(self) -> Path:
        """The source itself if it is one, or else the run's own."""
        if self.path.is_dir() and tables.find(self.path, "items"):
            return self.path
        home = self.run.path.resolve()
        return home.with_name(f"{home.name}-catalogue")

    def imported(
        self, early: Callable[[Offered], None] | None = None, *, confirm: bool = False
    ) -> Path:
        """The catalogue, brought up to date."""
        tagger = {"backbone": self.backbone.name, "merges": self.backbone.merge_tokens}
        if self.path.is_file():
            summary = convert(
                None,
                self.path,
                self.catalogue,
                images=self.images,
                orders=self.orders,
                inventory=self.inventory,
                columns=self.columns,
                see=functools.partial(tagging.sights_of, **tagger),
                checks=self.backbone.name == tagging.BACKBONE,  # The one that they were tried on.
                picture_hosts=self.picture_hosts,
                confirm=confirm,
                is_served=True,
                early=early,
            )
            log.info("%s", summary)
        elif self.catalogue != self.path:
            log.info("%s", tagging.import_photos(self.path, self.catalogue, **tagger))
        return self.catalogue

    def added_to(self, changes: Changes, *, is_live: bool = True) -> Changes:
        """A source is the whole shop. The live index knows best what an export would take away."""
        if self.path.is_dir():
            return dataclasses.replace(changes, data=self.imported(), prune=True)
        importer = functools.partial(self.imported, confirm=is_live or changes.confirm)
        return dataclasses.replace(changes, data=self.path, importer=importer, prune=True)
