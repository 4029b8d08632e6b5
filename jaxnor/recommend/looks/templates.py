"""Which kinds are worn together, as counted in the training outfits."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Sequence

from jaxnor.data_pipeline.catalogue.kinds import USUAL, Kinds, shown_order
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.storage.trained import Trained

PLANS = 3  # The most templates that one request tries.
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


@dataclasses.dataclass(frozen=True)
class Templates:
    """A template is a look's kinds, sorted. `kinds` are those of the run's own items."""

    trained: Trained
    kinds: Kinds

    @functools.cached_property
    def counts(self) -> collections.Counter[tuple[str, ...]]:
        """How often each is worn."""
        outfits = self.trained.outfits
        rows = ([self.kinds[n] for n in row if n != NONE] for row in outfits.tolist())
        counts = collections.Counter(tuple(sorted(row)) for row in rows)
        if len(outfits) < TRUSTED_FROM:
            ways = [way.split() for way in _USUAL]
            if unusual := [kind for kind in self.kinds.names if kind not in USUAL]:
                ways.append([*ways[0], *unusual])
            for rank, way in enumerate(ways):
                counts[tuple(sorted(way))] += TRUSTED_FROM // (1 + rank // 2)
        return counts

    def plans(self, given: Sequence[str], available: Collection[str]) -> list[list[str]]:
        """The commonest lists of kinds to add, each in the order in which they are shown.

        Only the templates that hold the most of the given kinds count, and of those only the
        `available` kinds. Empty if nothing is ever added to such an outfit.
        """
        have = collections.Counter(given)
        shared = {x: (collections.Counter(x) & have).total() for x in self.counts}
        most = max(shared.values(), default=0)
        plans = collections.Counter[tuple[str, ...]]()
        for template in (x for x in self.counts if shared[x] == most):
            lacking = (collections.Counter(template) - have).elements()
            plan = sorted((kind for kind in lacking if kind in available), key=shown_order)
            plans[tuple(plan)] += self.counts[template]
        common = [x for x, count in plans.most_common() if count >= RARE * max(plans.values())]
        return [list(plan) for plan in common if plan][:PLANS]
