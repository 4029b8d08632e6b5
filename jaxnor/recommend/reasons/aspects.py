"""Changing one aspect of an item, in its features: its colour, its cut, its pattern or its style.

Within a kind, an item's features are taken as a mean, plus an effect for each of its three labels,
plus what is left over, which is its style. The effects are fitted to the run's own items by ridge
regression. To make a red shirt blue is then to take off red's effect and put on blue's.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxnor.data_pipeline.prepare import attributes
from jaxnor.model.interface import Items, take
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.recommend.items.pieces import Piece
from jaxnor.storage.index import Index

LABELLED = {"colour": "colour", "cut": "type", "pattern": "pattern"}  # Each aspect's attribute.
STYLE = "style"
FITTED_ON = 1024  # Items of a kind.
MOST_VALUES = 16  # Of one aspect in one kind: the commonest.
FEWEST_ITEMS = 3  # With a value, for it to have an effect.
RIDGE = 1.0
STAND_INS = 32  # Random items of its kind that an item is compared with.


class Variants(NamedTuple):
    """An item with one aspect changed to each other value, and how common each is."""

    features: Items
    shares: np.ndarray


class Aspects:
    """The effects within one kind. A label that the catalogue lacks is read off the picture."""

    def __init__(self, items: Index, kind: str, features: ItemFeatures) -> None:
        self._kind = kind
        self._features = features
        numbers = np.flatnonzero(items.kinds.are(kind))
        numbers = np.random.default_rng(0).permutation(numbers)[:FITTED_ON]
        self._items = items.items(numbers)
        rows = items.attribute_rows(numbers)
        self._groups = np.array([row.get("group", "") for row in rows])
        labels = self._labels(rows, self._items)
        self._values = [
            (aspect, value)
            for aspect in LABELLED
            for value in _commonest([x[aspect] for x in labels])
        ]
        design = np.array([self._row(each) for each in labels]).reshape(len(labels), -1)
        self._shares = design.mean(axis=0)
        design -= self._shares
        solver = np.linalg.solve(design.T @ design + RIDGE * np.eye(len(self._values)), design.T)
        self._means = jax.tree.map(lambda x: x.mean(axis=0, dtype=np.float32), self._items)
        self._effects = jax.tree.map(lambda x: _combined(solver, x), self._items)

    def _labels(self, rows: Sequence[Mapping[str, str]], items: Items) -> list[dict[str, str]]:
        names = {name for row in rows for name in row}
        given = attributes.visible({name: [row.get(name, "") for row in rows] for name in names})
        labels = [
            {aspect: given[name][n] if name in given else "" for aspect, name in LABELLED.items()}
            for n in range(len(rows))
        ]
        lacking = [n for n, each in enumerate(labels) if "" in each.values()]
        if lacking and (tagger := self._features.tagger_of([self._kind])):
            raw = {name: x[lacking] for name, x in self._features.raw(items).items()}
            for n, tags in zip(lacking, tagger(raw, [self._kind]), strict=True):
                seen = {aspect: getattr(tags, name) or "" for aspect, name in LABELLED.items()}
                labels[n] = {aspect: value or seen[aspect] for aspect, value in labels[n].items()}
        return labels

    def _row(self, labels: Mapping[str, str]) -> np.ndarray:
        return np.array([labels[aspect] == value for aspect, value in self._values], np.float32)

    def stand_ins(self, piece: Piece) -> Items:
        """Random items of the piece's kind and, if there are enough, of its group."""
        alike = np.flatnonzero(self._groups == piece.attributes.get("group", ""))
        chosen = (alike if len(alike) >= STAND_INS else np.arange(len(self._groups)))[:STAND_INS]
        return take(self._items, chosen)

    def variants(self, piece: Piece) -> dict[str, Variants]:
        """By aspect, for those that vary within the kind. Style has one: none of its own."""
        own = self._row(self._labels([piece.attributes], piece.features)[0])
        found = {}
        for aspect in LABELLED:
            columns = np.array([its == aspect for its, _ in self._values], bool)
            others = columns & (own == 0)
            if columns.sum() > 1:
                changes = np.eye(len(own))[others] - own * columns
                shares = self._shares[others] / self._shares[others].sum()
                found[aspect] = Variants(self._moved(piece.features, changes), shares)
        mean = jax.tree.map(lambda x, like: x[None].astype(like.dtype), self._means, piece.features)
        plain = self._moved(mean, (own - self._shares)[None])
        return found | {STYLE: Variants(plain, np.ones(1))}

    def _moved(self, item: Items, changes: np.ndarray) -> Items:
        def move(x: np.ndarray, effects: np.ndarray) -> np.ndarray:
            return (x + _combined(changes, effects)).astype(x.dtype)

        return jax.tree.map(move, item, self._effects)


def _combined(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.tensordot(weights.astype(np.float32), rows.astype(np.float32), 1)


def _commonest(labels: list[str]) -> list[str]:
    values, counts = np.unique([label for label in labels if label], return_counts=True)
    order = np.argsort(-counts, stable=True)[:MOST_VALUES]
    return values[order[counts[order] >= FEWEST_ITEMS]].tolist()
