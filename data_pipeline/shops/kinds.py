"""An item's kind, from the kinds that its words allow and from what its picture shows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .colourways import Colourway
from .sights import OTHER, Sight

SURE = 0.9  # A picture is sure of a kind that has this chance,
RULED_OUT = 0.02  # and then rules out those with less than this between them.
# It tells these kinds apart less well, as a tunic is much like a dress.
_NEAR = ({"top", "dress"}, {"top", "outerwear"}, {"dress", "outerwear"})
RULED_OUT_NEAR = 0.004
_A_MATTER_OF_HABIT = {"bag", "jewellery", "accessory"}  # A hair clip is filed under any of them.
FLOOR = 0.003  # Added to a chance, so that one picture cannot outvote a product's others.
FEWEST_IN_A_CATEGORY = 8  # Pictures, for the category to count.

Chances = Mapping[str, float]


class Verdict(NamedTuple):
    """The kind is blank if nothing tells it."""

    kind: str
    is_seen: bool = False  # Whether the picture chose it.
    confidence: float | None = None  # Its chance by the picture.
    objection: str = ""  # The kind that the picture surely shows, against the words.


def decide(
    items: Sequence[Colourway], sights: Mapping[str, Sight], may_object: bool
) -> dict[str, Verdict]:
    """By id, for those that have a sight.

    A doubtful picture is helped by those of the product's other colourways and, where no word is
    read, by those of its category. Neither needs a language.
    """
    seen = [item for item in items if item.id in sights]
    of_product: dict[tuple[str, ...], list[Chances]] = {}
    of_category: dict[str, list[Chances]] = {}
    for item in seen:
        of_product.setdefault((item.product.name, *item.kinds), []).append(sights[item.id].chances)
        of_category.setdefault(item.cells["category"], []).append(sights[item.id].chances)
    usual = {
        x: _mean(its) for x, its in of_category.items() if x and len(its) >= FEWEST_IN_A_CATEGORY
    }
    verdicts = {}
    for item in seen:
        own = sights[item.id]
        is_sure = not own.is_worn and max(own.chances.values()) >= SURE
        chances: Chances = own.chances
        if not is_sure:
            chances = _agreed(of_product[item.product.name, *item.kinds])
            if not item.kinds and (prior := usual.get(item.cells["category"])):
                chances = _scaled(
                    {x: chance * prior.get(x, FLOOR) ** 2 for x, chance in chances.items()}
                )
        verdicts[item.id] = _verdict(item, chances, is_sure and may_object)
    return verdicts


def _verdict(item: Colourway, chances: Chances, is_sure: bool) -> Verdict:
    allowed = list(item.kinds)
    shown = max(chances, key=chances.__getitem__)
    if is_sure and allowed and _rules_out(shown, allowed, chances):
        # The picture decides if the words were a guess, or if the title is on its side.
        if OTHER not in allowed and shown not in item.titled.keys() - {OTHER}:
            return Verdict(allowed[0], objection=shown)
        allowed = []
    if len(allowed) == 1:
        return Verdict(allowed[0], confidence=chances.get(allowed[0], 0))
    among = _scaled({kind: chances.get(kind, 0) + 1e-4 for kind in allowed or chances})
    kind = max(among, key=among.__getitem__)
    return Verdict(kind, True, among[kind])


def _rules_out(shown: str, allowed: Sequence[str], chances: Chances) -> bool:
    if any({shown, kind} <= _A_MATTER_OF_HABIT for kind in allowed):
        return False
    is_near = any({shown, kind} in _NEAR for kind in allowed)
    return sum(chances.get(kind, 0) for kind in allowed) < (
        RULED_OUT_NEAR if is_near else RULED_OUT
    )


def _kinds_in(sights: Iterable[Chances]) -> list[str]:
    return sorted(set().union(*sights))


def _mean(sights: Sequence[Chances]) -> Chances:
    return {x: sum(its.get(x, 0) for its in sights) / len(sights) for x in _kinds_in(sights)}


def _agreed(sights: Sequence[Chances]) -> Chances:
    """Their geometric mean."""
    logs = {x: sum(math.log(its.get(x, 0) + FLOOR) for its in sights) for x in _kinds_in(sights)}
    return _scaled({kind: math.exp(total / len(sights)) for kind, total in logs.items()})


def _scaled(weights: Chances) -> Chances:
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}
