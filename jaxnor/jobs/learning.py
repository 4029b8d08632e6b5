"""A shop's later models: training one on new orders, putting it live, and going back.

Each is a run in the shop's `models/`. The live index names the one that answers.
"""

import collections
import functools
import logging
import shutil
from pathlib import Path

from jaxnor.data_pipeline.catalogue.items import read_items
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.dates import plain_days
from jaxnor.data_pipeline.files.folders import discard, replacing, sole_writer
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.prepare.splits import FAMILY, TRIAL
from jaxnor.jobs.recommender import departed, job, lineage, results, shopper_fit, trial
from jaxnor.jobs.recommender.trial import Ids
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.storage.run_folder import MODELS, RunFolder

FEWEST_NEW = 20  # Orders or links that give an outfit. Half go on trial, and fewer would be a toss.
FEWEST_BOUGHT = 200  # Or so many new lines of orders, for the shopper model.
MOST_ON_TRIAL = 500
_OFFERED = "offered.json"  # The outfits that a candidate had. It is written last.

log = logging.getLogger("jaxnor")


def learn(shop: RunFolder, catalogue: Path) -> None:
    """If there are enough new orders, trains a candidate, which goes live if it is no worse."""
    with sole_writer(shop.path / MODELS):
        _tidy(shop)
        name = shop.models()[-1]
        latest = shop.model(name)
        settled = lineage.after(latest)
        placed = {ids for ids, _ in settled}
        families = _families(catalogue)
        unplaced = [its for its in families if placed.isdisjoint(its)]
        offered = latest.path / _OFFERED
        known = set(map(tuple, read_json(offered))) if offered.exists() else set()
        count = sum(known.isdisjoint(its) for its in unplaced)
        purchases = shopper_fit.purchases_for(latest.config(), None, catalogue)
        bought = max(len(purchases) - latest.record().get("purchases", 0), 0)
        if count < FEWEST_NEW and bought < FEWEST_BOUGHT:
            if count:
                log.info("New outfits: %d. A new model is trained at %d.", count, FEWEST_NEW)
            return
        on_trial = min(len(unplaced) // 2, MOST_ON_TRIAL) if count >= FEWEST_NEW else 0
        newest = [ids for its in unplaced[len(unplaced) - on_trial :] for ids in its]
        name = f"{MODELS}/{int(latest.path.name) + 1 if name else 2}"
        news = f"New outfits: {count:,}" + f"; new purchases: {bought:,}" * bool(bought)
        log.info("%s. Training %s.", news, shop.path / name)
        if gone := departed.among(purchases, read_items(catalogue)):
            earlier = [LoadedRun(shop.path, name=each) for each in shop.models()]
            departed.hand_to(shop.model(name), earlier, gone)
        lineage.hand_to(shop.model(name), settled + tuple((ids, TRIAL) for ids in newest))
        _try(shop, name, catalogue, newest)
        write_json(shop.path / name / _OFFERED, [ids for its in families for ids in its])
        _tidy(shop)


def _try(shop: RunFolder, name: str, catalogue: Path, newest: list[Ids]) -> None:
    """The candidate makes features as the live model does, so it reads no picture again."""
    live = LoadedRun(shop.path)
    candidate = shop.model(name)
    recipe = live.trained.backbone.recipe if live.trained.backbone else None
    job.execute(live.config, catalogue, candidate, demo={}, recipe=recipe)
    candidate.update(replaces=live.name)
    against_live = functools.partial(trial.held, live, catalogue, newest)
    results.finish(candidate, None, with_report=True, tried=against_live)
    if not candidate.record()["trial"]["objections"]:
        _put_live(shop, name)
    if not (first := shop.path / "first-report.html").exists():
        shutil.copy(shop.report, first)
    with replacing(shop.report) as scratch:
        shutil.copy(candidate.report, scratch)
    log.info("%s\nThe report is %s", verdict(candidate), shop.report)


def _put_live(shop: RunFolder, name: str) -> None:
    sync(LoadedRun(shop.path, name=name), shop.live_index, Changes(switch=True))


def verdict(candidate: RunFolder) -> str:
    """How its trial went."""
    found = candidate.record()["trial"]
    figures = [
        f"{name.upper()} {found['candidate'][name]:.1%} against {found['live'][name]:.1%}"
        for name in ("auc", "fitb")
        if name in found["live"]
    ]
    measured = f" On {found['outfits']:,} new outfits: {', '.join(figures)}." * bool(figures)
    if "shoppers" in found["live"]:
        new, old = (found[side]["shoppers"] for side in ("candidate", "live"))
        measured += f" With shoppers' histories: AUC {new:.1%} against {old:.1%}."
    if objections := found["objections"]:
        return f"{candidate.path} did not go live: {'; '.join(objections)}.{measured}"
    return f"{candidate.path} passed its trial.{measured}"


def _families(folder: Path) -> list[list[Ids]]:
    """The outfits of each order or link, the oldest first: by `date`, and then by their rows."""
    if not (path := tables.find(folder, "outfits")):
        return []
    catalogue = read_catalogue(folder, whole_outfits=True)
    rows = [row for _, row in tables.read(path, ("outfit", "item"))]
    days = plain_days(row.get("date", "") for row in rows)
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
        discard(path)


def before_live(shop: RunFolder) -> str | None:
    """The name of the model that the live one replaced, if it is still kept."""
    name = shop.live().record().get("replaces")
    return name if name in shop.models() else None


def go_back(shop: RunFolder) -> str:
    """Puts the model before live again, with today's items and stock."""
    with sole_writer(shop.path / MODELS):
        if (name := before_live(shop)) is None:
            raise InputError(f"{shop.path} has no model before the live one")
        _put_live(shop, name)
    return f"The model in {shop.path / name} is live again, with today's items and stock."
