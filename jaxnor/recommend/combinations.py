"""Which kinds are worn together, as counted in the training outfits."""

import collections
from collections.abc import Collection, Iterable, Sequence

from jaxnor.data_pipeline.catalogue.kinds import USUAL, Kinds, shown_order
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits

PLANS = 3  # The most combinations that one request tries.
RARE = 0.15  # One with less than this share of the commonest's count is taken for an accident.
TRUSTED_FROM = 100  # With fewer outfits, the usual ways to dress count as well.
_USUAL = (
    "top bottom shoes bag",
    "dress shoes bag",
    "outerwear top bottom shoes bag",
    "outerwear dress shoes bag",
    "top bottom shoes bag jewellery",
    "dress shoes bag jewellery",
    "top bottom shoes bag accessory",
)


class Combinations:
    """Counts of sorted tuples of kinds."""

    def __init__(self, outfits: Outfits, kinds: Kinds) -> None:
        rows = ([kinds[n] for n in row if n != NONE] for row in outfits.tolist())
        self.counts = collections.Counter(tuple(sorted(row)) for row in rows)
        if len(outfits) < TRUSTED_FROM:
            ways = [way.split() for way in _USUAL]
            if own := [kind for kind in kinds.names if kind not in USUAL]:
                ways.append([*ways[0], *own])
            for rank, way in enumerate(ways):
                self.counts[tuple(sorted(way))] += TRUSTED_FROM // (1 + rank // 2)

    def plans(self, given: Sequence[str], available: Collection[str]) -> list[list[str]]:
        """The commonest lists of kinds to add, each in the order in which they are shown.

        Only the combinations that hold the most of the given kinds count, and of those only the
        `available` kinds. Empty if nothing is ever added to such an outfit.
        """
        have = collections.Counter(given)
        shared = {x: (collections.Counter(x) & have).total() for x in self.counts}
        most, plans = max(shared.values(), default=0), collections.Counter[tuple[str, ...]]()
        fitting = {x: count for x, count in self.counts.items() if shared[x] == most}
        for combination, count in fitting.items():
            lacking = (collections.Counter(combination) - have).elements()
            plans[_in_order(kind for kind in lacking if kind in available)] += count
        common = [x for x, count in plans.most_common() if count >= RARE * max(plans.values())]
        return [list(plan) for plan in common if plan][:PLANS]


def _in_order(kinds: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(kinds, key=shown_order))
