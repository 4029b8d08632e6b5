"""`shop`: from a shop's export, or a folder of photos, to a run that can be served."""

import functools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxnor.config.loading import resolve
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.shops.convert import convert
from jaxnor.jobs import tagging
from jaxnor.jobs.training import train
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock import indexing
from jaxnor.storage.run_folder import RunFolder

log = logging.getLogger("jaxnor")


def shop(
    source: str | Path,
    *,
    workdir: str | Path,
    orders: str | Path | None = None,
    images: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Imports, trains if there are outfits, and reports. Returns `metrics.json`'s content.

    Called again for a finished run, it brings the run's live index up to date instead.

    Args:
        source: A product export, a folder of photos, or a catalogue.
        workdir: The run folder. The imported catalogue goes beside it, as `<name>-catalogue`.
        orders: A table of order lines, from which outfits are learned.
        images: Where the export's pictures are, if it names files.
        overrides: Settings by dotted name, as for `train`.
    """
    run = RunFolder(workdir)
    source = local_path(source)
    name = "outfits" if source.is_dir() else "outfits:text"
    config = resolve(name, {"data.skip_bad_pictures": True, **(overrides or {})}, is_demo=False)[0]
    is_finished = not is_unused(run.path) and run.record()["finished"]
    if overrides or not is_finished:
        run.check_config(config)
    backbone = (run.config() if is_finished else config).backbone
    catalogue = imported(source, run, backbone, *(x and local_path(x) for x in (orders, images)))
    if not is_finished:
        return train(config, data=catalogue, workdir=run.path)
    changes = indexing.Changes(catalogue, prune=True, skip_bad_pictures=True)
    log.info("%s", indexing.update(LoadedRun(run.path), run.live_index, changes))
    command = f"jaxnor --config {name} --data {catalogue} --workdir NEW"
    log.info("The run was not trained again. To learn from new outfits: %s", command)
    return read_json(run.metrics)


def imported(
    source: Path, run: RunFolder, backbone: ConfigDict, orders: Any = None, images: Any = None
) -> Path:
    """The catalogue: `source` itself if it is one, or else the run's own, brought up to date.

    `backbone` is that section of the run's config, so that the run finds the tagger's features.
    """
    tagger = {"backbone": backbone.name, "merges": backbone.merge_tokens}
    out = run.path.resolve().with_name(f"{run.path.resolve().name}-catalogue")
    if not source.exists():
        raise InputError(f"there is no file or folder {source}")
    if not source.is_dir():
        see = functools.partial(tagging.kinds_of, **tagger)
        log.info("%s", convert(None, source, out, images=images, orders=orders, see=see))
    elif orders or images:
        raise InputError(
            f"--orders and --images go with a product export, and {source} is a folder"
        )
    elif tables.find(source, "items"):
        return source
    else:
        log.info("%s", tagging.import_photos(source, out, **tagger))
    return out
