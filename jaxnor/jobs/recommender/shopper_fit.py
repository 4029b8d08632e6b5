"""The last step of a run: the shopper model as a task for `fit`, on the catalogue's purchases.

The outfit model is finished by then, and stays as it is. So an answer with no history does too.
"""

import functools
import hashlib
import itertools
import logging
import shutil
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxnor.config import compute, models
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.purchases import Purchase, read_purchases
from jaxnor.data_pipeline.files.spelling import Numbers, folded
from jaxnor.data_pipeline.prepare.batches import BatchSpec
from jaxnor.data_pipeline.prepare.histories import (
    NEGATIVES,
    WRONG,
    Asked,
    Histories,
    PurchaseBatches,
)
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.data_pipeline.prepare.splits import HELD_OUT
from jaxnor.evaluation import shoppers
from jaxnor.jobs import loading
from jaxnor.jobs.recommender import departed
from jaxnor.jobs.recommender.shopper_results import Answering, can_measure
from jaxnor.model.interface import OutfitModel
from jaxnor.model.shopper import Shopper, ShopperBatch, ShopperModel, Weights
from jaxnor.pretrained import shopper_keys
from jaxnor.recommend.items import keys
from jaxnor.recommend.run import LoadedRun
from jaxnor.runtime import hosts
from jaxnor.storage import trained_shopper
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained_shopper import HeldOut
from jaxnor.training.loop import Feed, Task, fit

FEWEST = 200  # Purchases to train on. With fewer, a history counts by plain likeness.
BATCH = 128
LEARNING_RATE = 0.01

log = logging.getLogger("jaxnor")


def purchases_for(
    config: ConfigDict, own: type[OutfitModel] | None, folder: Path
) -> list[Purchase]:
    """Those of a catalogue that such a run learns from. One of tops and bottoms takes none."""
    is_wanted = config.shopper.epochs and not models.model_class(config, own).reads_regions
    return read_purchases(folder) if is_wanted else []


def bring_up_to_date(
    run: RunFolder, purchases: Sequence[Purchase], own: type[OutfitModel] | None
) -> None:
    """Trains it, unless the run has the one that these purchases give. All processes call this."""
    record = run.record()
    leads = jax.process_index() == 0
    taught = record["model"], record["config"].get("shopper"), purchases
    name = hashlib.sha256(ascii(taught).encode()).hexdigest()[:12]
    with hosts.together():
        is_done = trained_shopper.is_whole(run, name)
    with hosts.together():
        if leads and not is_done:
            trained_shopper.forget(run)
    if purchases and not is_done:
        with hosts.together():
            fitting = ShopperFit(LoadedRun(run.path, own, name=""), purchases)
        fitting.train(name)
    if leads and record.get("purchases", 0) != len(purchases):
        run.update(purchases=len(purchases))


class ShopperFit:
    """Items are numbered as the run's own, and then come those that have left the shop."""

    def __init__(self, run: LoadedRun, purchases: Sequence[Purchase]) -> None:
        self._run = run
        self._config = run.config
        own = run.items
        self._gone_ids, self._gone = departed.of(run.folder)
        today = departed.labels(own, np.arange(len(own)))
        labels = {name: [*cells, *self._gone.get(name, ())] for name, cells in today.items()}
        ids = [*own.ids, *self._gone_ids]
        products = [
            (x,) if x else ("", name) for x, name in zip(labels["product"], ids, strict=True)
        ]
        pools = zip(*(map(folded, labels[x]) for x in ("kind", "gender", "group")), strict=True)
        self._kinds = Kinds.of(labels["kind"]).among(run.kinds)
        self._histories = Histories(purchases, Numbers(ids), _coded(products), _coded(pools))
        self._splits = self._histories.splits()

    def train(self, name: str) -> None:
        """Trains or resumes, and stores the result, if there is enough to learn from."""
        run = self._run
        devices = jax.device_count()
        shard = jax.process_index(), jax.process_count()
        spec = BatchSpec(self._config.seed, BATCH + -BATCH % devices, shard=shard)
        batches = PurchaseBatches(spec, self._histories, self._splits["train"], self._kinds)
        if (count := len(batches.asked)) < FEWEST:
            until = f"Until there are {FEWEST}, a history counts by likeness"
            log.info("Purchases to learn from: %d. %s.", count, until)
            return
        epochs = self._config.shopper.epochs
        rate = optax.cosine_decay_schedule(LEARNING_RATE, epochs * batches.steps_per_epoch)
        task = Task(
            name="shoppers",
            module=ShopperModel(1 + NEGATIVES, self._config.shopper.l2 / count),
            optimiser=optax.adam(rate),
            seed=self._config.seed,
            schedule=compute.schedule(self._config, epochs, min_epochs=epochs, patience=epochs),
            steps_per_epoch=batches.steps_per_epoch,
            draw=ShopperModel.start,
            feed=functools.partial(self._feed, batches),
            fused=True,
        )
        # Named for what it learns, so that other purchases never resume it.
        checkpoints = run.folder.path / f".shopper-checkpoints-{name}"
        _, params = fit(task, checkpoints, run.folder.tensorboard / "shoppers")
        with hosts.together():
            if jax.process_index() == 0:
                self._store(name, Weights.of(params), count)
                for path in run.folder.path.glob(".shopper-checkpoints-*"):
                    shutil.rmtree(path)

    @functools.cached_property
    def _fitted(self) -> dict[str, np.ndarray]:
        return keys.fit(self._run.trained, self._run.items)

    @functools.cached_property
    def _keys(self) -> np.ndarray:
        own = self._answering.keys
        if not self._gone_ids:
            return own
        gone = shopper_keys.keys(self._fitted, self._gone, self._kinds[len(own) :])
        return np.vstack([own, gone])

    def _feed(self, batches: PurchaseBatches) -> Feed:
        def read(numbers: np.ndarray) -> dict[str, np.ndarray]:
            return {"key": self._keys[numbers]}

        budget = self._config.compute.resident_bytes
        example = read(np.zeros(1, int))
        resident = loading.held(lambda x: iter([read(x)]), len(self._keys), example, budget)
        batches.fetch = None if resident.inputs else read
        return Feed(batches, resident, self._validate, batch_type=ShopperBatch)

    def _validate(self, params: Any) -> dict[str, float]:
        if not can_measure(asked := self._held["valid"]):
            return {}
        logits = self._answering.logits(asked, Weights.of(jax.device_get(params)))
        return {"auc": float(shoppers.auc(logits, asked.answers != NONE).mean())}

    @functools.cached_property
    def _answering(self) -> Answering:
        shopper = Shopper(self._fitted, Weights.untrained(), 1.0)
        return Answering(self._run, self._run.items, shopper)

    @functools.cached_property
    def _held(self) -> dict[str, Asked]:
        return {split: self._questions(split) for split in HELD_OUT}

    def _questions(self, split: str) -> Asked:
        """As a shop would ask: about today's items, with a history, beside pieces of other kinds.

        The outfit model holds out orders at random. Those that it trained on are not asked about.
        """
        histories = self._histories
        today = len(self._run.items)
        lines = self._splits[split]
        lines = lines[(histories.items[lines] < today) & ~self._is_trained_on(lines)]
        rng = np.random.default_rng([self._config.data.split_seed, 4, list(HELD_OUT).index(split)])
        asked = histories.ask(histories.telling(lines), histories.rivals(lines), WRONG, rng)
        right = asked.answers[:, :1]
        is_same_kind = self._kinds[asked.given] == self._kinds[right]
        asked.given[is_same_kind] = NONE
        for numbers in (asked.given, asked.history):
            numbers[numbers >= today] = NONE
        has_wrong = (asked.answers[:, 1:] != NONE).any(axis=1)
        asked = asked.select(has_wrong & (asked.history != NONE).any(axis=1))
        return asked._replace(shoppers=np.unique(asked.shoppers, return_inverse=True)[1])

    def _is_trained_on(self, lines: np.ndarray) -> np.ndarray:
        """Whether two items of each line's order share a training outfit."""
        worn = self._run.trained.outfits.tolist()
        pairs = {x for outfit in worn for x in itertools.combinations(sorted(outfit), 2)}
        orders = self._histories.orders[lines]
        starts = np.flatnonzero(np.diff(orders, prepend=-1))
        baskets = np.split(self._histories.items[lines], starts)[1:]
        seen = [
            not pairs.isdisjoint(itertools.combinations(sorted(x.tolist()), 2)) for x in baskets
        ]
        return np.repeat(np.array(seen, bool), list(map(len, baskets)))

    def _store(self, name: str, weights: Weights, count: int) -> None:
        run = self._run
        spread = keys.spread_of_fits(run.trained, run.scorer, run.items)
        shopper = Shopper(self._fitted, weights, spread)
        bought = self._histories.items[self._splits["train"]]
        sold = np.bincount(bought, minlength=len(run.items))[: len(run.items)]
        facts = {"trained_on": count, "departed": int((bought >= len(run.items)).sum())}
        trained_shopper.save(run.folder, name, shopper, HeldOut(self._held, sold), **facts)


def _coded(values: Iterable[Hashable]) -> np.ndarray:
    """A number for each value, which equal ones share."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(x, len(numbers)) for x in values], int)
