"""Measures of looks as they are served. They read a shop's own labels, and no model's opinion."""

import collections
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare import attributes as labels

WINTER = r"\b(coats?|parkas?|puffers?|scarf|scarves|gloves|beanies?)\b"
SUMMER = r"\b(shorts|bermudas|sandals|flip flops?)\b"
SHOWN = 3  # The looks of an anchor that a product page has.

# What each measure is the share of, for a report.
MEANINGS = {
    "answered": "Items that get a look",
    "dress_the_body": "Looks that dress the body",
    "have_shoes": "Looks with shoes",
    "winter_with_summer": "Looks with a winter piece that have a summer one too",
    "all_black": "Black items whose first look is all black",
    "commonest_item": "First looks that have the commonest item",
    "catalogue_shown": "The catalogue that these items' first three looks show",
}
# What a new model's looks must reach: the least share, or with a minus the most.
LIMITS = {
    "answered": 0.98,
    "dress_the_body": 1.0,
    "have_shoes": 0.98,
    "winter_with_summer": -0.07,
    "all_black": -0.4,
    "commonest_item": -0.1,
}
NOISE = 0.02  # In a share, between two models on the same anchors.


class Served(NamedTuple):
    """An item's number, and those of the items that each of its first looks adds."""

    anchor: int
    looks: Sequence[Sequence[int]]


def measure(
    served: Sequence[Served], kinds: Kinds, attributes: Mapping[str, Sequence[str]]
) -> dict[str, float | None]:
    """The shares in `MEANINGS`; None where there is no case to count.

    A look is all black unless a label says otherwise. Jewellery does not count in that.
    """
    looks = [[x.anchor, *added] for x in served for added in x.looks[:SHOWN]]
    firsts = [[x.anchor, *x.looks[0]] for x in served if x.looks]
    worn = [{kinds[n] for n in look} for look in looks]
    blank = [""] * len(kinds)
    colours = labels.visible(attributes).get("colour", blank)
    columns = [attributes.get(name, blank) for name in labels.COLUMNS["type"]]

    def has(look: Sequence[int], words: str) -> bool:
        cells = (column[n].rpartition("|")[2].lower() for n in look for column in columns)
        return any(re.search(words, cell) for cell in cells)

    def is_all_black(look: Sequence[int]) -> bool:
        return {colours[n] for n in look if kinds[n] != "jewellery"} <= {"black", ""}

    uses = collections.Counter(n for look in firsts for n in look[1:])
    return {
        "answered": _share([bool(x.looks) for x in served]),
        "dress_the_body": _share(["dress" in x or {"top", "bottom"} <= x for x in worn]),
        "have_shoes": _share(["shoes" in x for x in worn if "shoes" in kinds.names]),
        "winter_with_summer": _share([has(x, SUMMER) for x in looks if has(x, WINTER)]),
        "all_black": _share([is_all_black(x) for x in firsts if colours[x[0]] == "black"]),
        "commonest_item": max(uses.values()) / len(firsts) if uses else None,
        "catalogue_shown": len({n for look in looks for n in look[1:]}) / len(kinds),
    }


def failed(new: Mapping[str, float | None], old: Mapping[str, float | None]) -> list[str]:
    """The meanings of the shares that miss their limit, and are worse than the `old` ones too.

    A small shop cannot meet every limit with any model.
    """
    found = []
    for name, limit in LIMITS.items():
        sign = np.sign(limit)
        share = new[name]
        earlier = old[name]
        bar = limit if earlier is None else min(limit, sign * earlier - NOISE)
        if share is not None and sign * share < bar:
            found.append(MEANINGS[name])
    return found


def _share(cases: Sequence[bool]) -> float | None:
    return float(np.mean(cases)) if cases else None
