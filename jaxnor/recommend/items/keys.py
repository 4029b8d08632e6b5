"""What the shopper model reads of items, and the model of a run that learned from no purchases."""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.interface import Items, Prior, take
from jaxnor.model.shopper import Shopper, Weights
from jaxnor.pretrained import shopper_keys
from jaxnor.pretrained.item_features import DESCRIBED, ItemFeatures
from jaxnor.recommend.items.pieces import appearance
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

WORDED = (*DESCRIBED, "age", "brand", "description")  # The attributes whose words are read.
MOST_CHARACTERS = 1000  # Of each.
AT_ONCE = 1024  # Items.
UNTRAINED_SAMPLE = 2048


def described(features: ItemFeatures, items: Items, rows: Sequence[Mapping[str, str]]) -> Arrays:
    """Items with their attributes, as `shopper_keys` takes them."""
    if features.model.reads_regions:
        seen = {"summary": appearance(items), "colours": np.zeros((len(rows), 1), np.float32)}
    else:
        seen = features.raw(items)
    words = [" ".join(row.get(name, "")[:MOST_CHARACTERS] for name in WORDED) for row in rows]
    prices = [_number(row.get("price", "")) for row in rows]
    return seen | {"words": np.array(words, object), "price": np.array(prices)[:, None]}


def described_in(features: ItemFeatures, index: Index, numbers: np.ndarray) -> Arrays:
    """The same for one or more of an index's items."""
    parts = [described(features, index.items(x), index.attribute_rows(x)) for x in _cut(numbers)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def of_index(fitted: Arrays, trained: Trained, index: Index) -> np.ndarray:
    """Every item's key."""
    kinds = index.kinds.among(trained.kinds)
    found = np.zeros((len(index), shopper_keys.width(fitted)), np.float32)
    for part in _cut(np.arange(len(index))):
        items = described_in(trained.features, index, part)
        found[part] = shopper_keys.keys(fitted, items, kinds[part])
    return found


def fit(trained: Trained, index: Index, most: int = shopper_keys.FITTED_ON) -> Arrays:
    """What makes keys, from a sample of the index."""
    sample = np.sort(np.random.default_rng(0).permutation(len(index))[:most])
    items = described_in(trained.features, index, sample)
    return shopper_keys.fit(items, index.kinds.among(trained.kinds)[sample], len(trained.kinds))


def untrained(trained: Trained, scorer: Scorer, index: Index) -> Shopper:
    """A history then counts by plain likeness. `index` has the run's own items."""
    spread = spread_of_fits(trained, scorer, index)
    return Shopper(fit(trained, index, UNTRAINED_SAMPLE), Weights.untrained(), spread)


def spread_of_fits(trained: Trained, scorer: Scorer, index: Index) -> float:
    """How far the outfit model's scores of one kind's items differ, beside some of another."""
    by_count = np.argsort(-np.bincount(index.kinds.numbers), stable=True)[:2]
    kind, other = (index.kinds.names[number] for number in by_count[[0, -1]])
    rng = np.random.default_rng(0)
    wanted, given = (
        index.items(rng.choice(np.flatnonzero(index.kinds.are(x)), count))
        for x, count in ((kind, 64), (other, 16))
    )
    rows = np.arange(len(given.vector))[:, None]
    if trained.model.exact_query:
        queries = scorer.queries(given, rows, trained.kinds.index(kind), Prior())
        scores = queries @ np.asarray(wanted.vector)[:, : queries.shape[1]].T
    else:
        scores = np.stack([scorer.with_each(take(given, row), wanted, kind) for row in rows[:4]])
    return float(scores.std(axis=1).mean()) or 1.0


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _cut(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[at : at + AT_ONCE] for at in range(0, len(numbers), AT_ONCE)]
