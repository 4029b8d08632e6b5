"""A shop's later models: training one on new orders, putting it live, and going back.

Each is a run in the shop's `models/`. The live index names the one that answers.
"""

import collections
import datetime
import functools
import logging
import shutil
from pathlib import Path

from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import sole_writer
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.prepare.splits import FAMILY, TRIAL
from jaxnor.data_pipeline.shops.numbers import Dates
from jaxnor.jobs.recommender import job, lineage, results, trial
from jaxnor.jobs.recommender.trial import Ids
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.storage.run_folder import MODELS, RunFolder

FEWEST_NEW = 20  # Orders or links that give an outfit. Half go on trial, and fewer would be a toss.
MOST_ON_TRIAL = 500
_OFFERED = "offered.json"  # The outfits that a candidate had. It is written last.

log = logging.getLogger("jaxnor")


def learn(shop: RunFolder, catalogue: Path) -> None:
    """If there are enough new outfits, trains a candidate, which goes live if it is no worse."""
    with sole_writer(shop.path / MODELS):
        _tidy(shop)
        latest = shop.models()[-1]
        settled = lineage.after(latest)
        placed = {ids for ids, _ in settled}
        families = _families(catalogue)
        unplaced = [its for its in families if placed.isdisjoint(its)]
        offered = latest.path / _OFFERED
        known = set(map(tuple, read_json(offered))) if offered.exists() else set()
        if (count := sum(known.isdisjoint(its) for its in unplaced)) < FEWEST_NEW:
            if count:
                log.info(
                    "New outfits: %d. A new model is trained once there are %d.", count, FEWEST_NEW
                )
            return
        newest = [ids for its in unplaced[-min(len(unplaced) // 2, MOST_ON_TRIAL) :] for ids in its]
        number = int(latest.path.name) + 1 if latest.name_in_shop else 2
        candidate = RunFolder(shop.path / MODELS / str(number))
        log.info("New outfits: %d. Training %s.", count, candidate.path)
        lineage.hand_to(candidate, settled + tuple((ids, TRIAL) for ids in newest))
        _try(shop, candidate, catalogue, newest)
        write_json(candidate.path / _OFFERED, [ids for its in families for ids in its])
        _tidy(shop)


def _try(shop: RunFolder, candidate: RunFolder, catalogue: Path, newest: list[Ids]) -> None:
    live = LoadedRun(shop.path)
    job.execute(live.config, catalogue, candidate, demo={})
    candidate.update(replaces=live.folder.name_in_shop)
    against_live = functools.partial(trial.held, live, catalogue, newest)
    results.finish(candidate, None, with_report=True, tried=against_live)
    if not candidate.record()["trial"]["objections"]:
        sync(LoadedRun(candidate), shop.live_index, Changes(switch=True, skip_bad_pictures=True))
    log.info("%s\nThe report is %s", verdict(candidate), candidate.report)


def verdict(candidate: RunFolder) -> str:
    """How its trial went."""
    found = candidate.record()["trial"]
    figures = [
        f"{name.upper()} {found['candidate'][name]:.1%} against {found['live'][name]:.1%}"
        for name in ("auc", "fitb")
        if name in found["live"]
    ]
    measured = f" On {found['outfits']:,} new outfits: {', '.join(figures)}." * bool(figures)
    if objections := found["objections"]:
        return f"{candidate.path} did not go live: {'; '.join(objections)}.{measured}"
    return f"{candidate.path} passed its trial and went live.{measured}"


def _families(folder: Path) -> list[list[Ids]]:
    """The outfits of each order or link, the oldest first: by `date`, and then by their rows."""
    catalogue = read_catalogue(folder, whole_outfits=True)
    path = tables.find(folder, "outfits")
    rows = [row for _, row in tables.read(path, ("outfit", "item"))] if path else []
    typed = {row.get("date", "") for row in rows}
    dates = Dates(typed)
    days = {text: min(dates.days(text)) if text else datetime.date.min for text in typed}
    names = (composed(row["outfit"]) for row in sorted(rows, key=lambda x: days[x.get("date", "")]))
    found = collections.defaultdict(list)
    for name in dict.fromkeys(name for name in names if name in catalogue.outfits):
        ids = (catalogue.items.ids[number] for number in catalogue.outfits[name].items)
        found[name.partition(FAMILY)[0]].append(tuple(sorted(ids)))
    return list(found.values())


def _tidy(shop: RunFolder) -> None:
    """Keeps the live model, the one before, and the latest candidate that was finished."""
    live = shop.live()
    folders = sorted((shop.path / MODELS).glob("[0-9]*"), key=lambda path: int(path.name))
    finished = [path for path in folders if (path / _OFFERED).exists()]
    kept = {live.path, shop.path / live.record().get("replaces", ""), *finished[-1:]}
    for path in set(folders) - kept:
        (path / _OFFERED).unlink(missing_ok=True)
        shutil.rmtree(path)


def before_live(shop: RunFolder) -> RunFolder | None:
    """The model that the live one replaced, if it is still kept."""
    name = shop.live().record().get("replaces")
    return None if name is None or not (shop.path / name).is_dir() else RunFolder(shop.path / name)


def go_back(shop: RunFolder) -> str:
    """Puts the model before live again, with today's items and stock."""
    with sole_writer(shop.path / MODELS):
        if not (earlier := before_live(shop)):
            raise InputError(f"{shop.path} has no model before the live one")
        sync(LoadedRun(earlier), shop.live_index, Changes(switch=True, skip_bad_pictures=True))
    return f"The model in {earlier.path} is live again, with today's items and stock."
