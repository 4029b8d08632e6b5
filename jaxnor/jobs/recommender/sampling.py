"""The looks of items drawn at random, as a shop's pages would show them."""

from typing import NamedTuple, cast

import numpy as np
from tqdm import tqdm

from jaxnor.evaluation import looks
from jaxnor.recommend.answers import Look
from jaxnor.recommend.recommender import Recommender


class Sample(NamedTuple):
    """Each anchor's first looks, by its number, and their measures."""

    looks: dict[int, list[Look]]
    figures: dict[str, float | None]


def sampled(shop: Recommender, count: int | None, seed: int = 0) -> Sample:
    """Of `count` of the items that are searched, or of all."""
    index = shop.search.index
    anchors = np.random.default_rng(seed).permutation(len(index))[:count].tolist()
    found = {}
    served = []
    for anchor in tqdm(anchors, "looks", unit=" items", delay=3, leave=False):
        name = index.ids[anchor]
        found[anchor] = cast(list[Look], shop.complete([name], k=looks.SHOWN))
        added = [[index.numbers[x.id] for x in y.items if x.id != name] for y in found[anchor]]
        served.append(looks.Served(anchor, added))
    return Sample(found, looks.measure(served, index.kinds, index.attributes()))
