"""Whole looks around some given items, one after another.

For each look, a draft of every template grows a kind at a time. It takes the item with the most
merit: its fit by the model, its harmony by the stylist, what a history adds, and a whim, less
what it repeats of earlier looks. An item that clashes is never taken, whatever the model says.
The best draft is the look.
"""

import collections
import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import shown_order
from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.recommend.looks.goodness import goodness_of
from jaxnor.recommend.looks.shortlists import TURNS, Shortlist, Shortlists
from jaxnor.recommend.looks.templates import Template
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.rules import Held
from jaxnor.recommend.search.search import Search

# These are in standard deviations of a fit.
HELPS_FROM = 0.6  # The merit, without its whim, for which an optional piece is added,
EXTRA = 0.25  # and what each such piece adds to a look.
REPEATS = {"product": 4.0, "type": 0.5, "family": 0.5}  # Taken off for each earlier use.
SAID_FROM = 0.8  # What a history must add to a piece, to be named as the reason for it.
SAME_TEMPLATE = 0.3
TRIED = 1.0  # Taken off a product for each other draft of this template that has it.

DRAFTS = 8  # About so many grow side by side, and at least two of each template.
PATIENCE = 4  # Rounds with no new look, after which there is taken to be none.
# A template's drafts in turn: how much they heed whims and repeats, and which quantile of each
# later piece's price they keep back of a budget. The cautious ones serve when choice runs short.
TEMPERS = ((1.0, 0.3), (0.2, 0.0), (1.0, 0.1))
_FIRST = ("dress", "top", "bottom", "shoes", "outerwear")  # The rest follow as they are shown.


class Assembled(NamedTuple):
    """The numbers of the items that a look adds, its score, and the traits of all its pieces."""

    added: list[int]
    score: float
    traits: np.ndarray
    personal: int | None  # The place of the added item that the history did most to choose, if any.


@dataclasses.dataclass
class _Draft:
    template: Template
    boldness: float
    reserve: float
    held: Held
    to_spend: float
    rows: list[int]  # Of the shortlists' features.
    added: list[int] = dataclasses.field(default_factory=list)
    needed: list[int] = dataclasses.field(default_factory=list)  # Those of them that it needs,
    merits: float = 0.0  # and their sum,
    goodness: float = 0.0  # also without whims and repeats.
    extras: float = 0.0
    lacking: str | None = None
    personal: int | None = None  # See `Assembled`.
    most_personal: float = SAID_FROM

    def merit(self) -> float:
        return self.merits / max(len(self.needed), 1) + self.extras


class Assembly:
    """Iterating gives different looks, the best first. `lacking` counts the kinds that failed."""

    def __init__(
        self,
        search: Search,
        asked: Query,
        templates: Sequence[Template],
        budget: float | None,
        lenient: Collection[str],
    ) -> None:
        self._search = search
        self._given = asked.given
        self._templates = templates
        places = collections.Counter[str]()
        for template in templates:
            places |= collections.Counter(template.needed + template.optional)
        # A step is a kind, and which of that kind's places it fills.
        self._steps = [(x, n) for x in sorted(places, key=_growth) for n in range(places[x])]
        self._lists = Shortlists(search, asked, places, budget, lenient)
        self._repeats = {x: np.zeros(len(its.numbers)) for x, its in self._lists.of.items()}
        self._shown = collections.Counter[Template]()
        # For all but the last of an earlier look's needed pieces: the last.
        self._endings = collections.defaultdict[frozenset[int], list[int]](list)
        self._round = 0
        self.lacking = collections.Counter[str]()

    def __iter__(self) -> Iterator[Assembled]:
        """After the first, a look is offered only if it is not poor."""
        seen: set[frozenset[int]] = set()
        waited = 0
        while waited < PATIENCE:
            drafts = self._drafts()
            self._round += 1
            whole = [x for x in drafts if not x.lacking and len(x.rows) > 1]
            whole = [x for x in whole if x.added] or [x for x in whole if not self._is_rejected(x)]
            new = [x for x in whole if frozenset(x.added) not in seen]
            scored = list(zip(new, self._scores(new), strict=True))
            good = [
                (x, s) for x, s in scored if x.goodness >= 0 and not self._search.run.is_poor(s)
            ]
            if offered := good or (scored if not seen else []):
                best, score = max(offered, key=lambda each: self._standing(each[0]))
                seen.add(frozenset(best.added))
                waited = 0
                self._note(best)
                yield Assembled(best.added, score, self._lists.traits[best.rows], best.personal)
            else:
                waited += 1
                for draft in new:
                    self._note(draft)

    def _is_rejected(self, draft: _Draft) -> bool:
        return self._search.rules.owners.is_rejected(draft.held.items.tolist())

    def _standing(self, draft: _Draft) -> float:
        return draft.merit() - SAME_TEMPLATE * self._shown[draft.template]

    def _note(self, draft: _Draft) -> None:
        """So that later looks differ from it in their products, types and colours."""
        self._shown[draft.template] += 1
        products = self._search.rules.products
        if draft.needed and not draft.lacking:
            self._endings[frozenset(draft.needed[:-1])].append(draft.needed[-1])
        for number, row in zip(draft.added, draft.rows[len(self._given) :], strict=True):
            listed = self._lists.of[self._search.index.kinds[number]]
            repeats = self._repeats[listed.kind]
            repeats += REPEATS["product"] * (products[listed.numbers] == products[number])
            for trait in ("type", "family"):
                repeats += REPEATS[trait] * (listed.traits[trait] == self._lists.traits[row][trait])

    def _scores(self, drafts: Sequence[_Draft]) -> list[float]:
        run = self._search.run
        outfits = []
        for draft in drafts:
            kinds = [x.kind for x in self._given] + [
                self._search.index.kinds[n] for n in draft.added
            ]
            outfits.append([draft.rows[at] for at in run.model.arranged(kinds)])
        return run.scorer.score(self._lists.features, packed(outfits)).tolist()

    def _drafts(self) -> list[_Draft]:
        held = self._search.rules.held(self._given)
        drafts = [
            _Draft(x, *TEMPERS[n % 3], held, self._lists.to_spend, list(range(len(self._given))))
            for x in self._templates
            for n in range(max(2, DRAFTS // len(self._templates)))
        ]
        for kind, place in self._steps:
            growing = [
                x
                for x in drafts
                if (x.template.needed + x.template.optional).count(kind) > place
                and not x.lacking
                and len(x.rows) < MOST_ITEMS
            ]
            if growing:
                self._extend(growing, self._lists.of[kind], place)
        self.lacking.update(x.lacking for x in drafts if x.lacking)
        return drafts

    def _extend(self, drafts: Sequence[_Draft], listed: Shortlist, place: int) -> None:
        """Gives each draft an item of the shortlist, or notes that it lacks a needed one."""
        rules = self._search.rules
        products = rules.products[listed.numbers]
        tried = collections.defaultdict[Template, np.ndarray](lambda: np.zeros(len(products)))
        outfits = packed(draft.rows for draft in drafts)
        each = goodness_of(self._search, self._lists.features, self._lists.traits, outfits, listed)
        for draft, goodness in zip(drafts, each, strict=True):
            is_needed = draft.template.needed.count(listed.kind) > place
            allowed = np.isfinite(goodness) & rules.may_join(draft.held, listed.numbers)
            allowed &= listed.prices <= draft.to_spend - self._reserved(draft, listed.kind, place)
            if is_needed and len(draft.needed) + 1 == len(draft.template.needed):
                allowed &= ~np.isin(listed.numbers, self._endings[frozenset(draft.needed)])
            if not is_needed and len(draft.rows) > 1:
                allowed &= goodness + listed.boost - self._repeats[listed.kind] / 4 >= HELPS_FROM
            if not is_needed and draft.needed:
                allowed &= listed.turn == self._round % TURNS
            if not allowed.any():
                draft.lacking = listed.kind if is_needed else None
                continue
            leaning = listed.whim - self._repeats[listed.kind]
            merits = goodness + listed.boost + listed.personal + leaning
            appeal = goodness + listed.boost + draft.boldness * (leaning - tried[draft.template])
            appeal = np.where(allowed, appeal, -np.inf)
            at = int((appeal + listed.personal).argmax())
            if at != appeal.argmax() and listed.personal[at] > draft.most_personal:
                draft.most_personal = listed.personal[at]
                draft.personal = len(draft.added)
            tried[draft.template] += TRIED * (products == products[at])
            draft.rows.append(self._lists.first_rows[listed.kind] + at)
            draft.added.append(int(listed.numbers[at]))
            draft.held = rules.joined(draft.held, listed.numbers[at])
            draft.to_spend -= listed.prices[at]
            if is_needed:
                draft.needed.append(draft.added[-1])
                draft.merits += merits[at]
                draft.goodness += goodness[at]
            else:
                draft.extras += EXTRA * np.tanh(merits[at] / 2)

    def _reserved(self, draft: _Draft, kind: str, place: int) -> float:
        """What a draft keeps back of its budget, for the needed pieces after this one."""
        if np.isinf(draft.to_spend):
            return 0.0
        later = self._steps[self._steps.index((kind, place)) + 1 :]
        lists = [self._lists.of[x] for x, n in later if draft.template.needed.count(x) > n]
        return sum(float(np.quantile(x.prices, draft.reserve)) for x in lists if len(x.prices))


def _growth(kind: str) -> tuple[int, tuple[int, str]]:
    return _FIRST.index(kind) if kind in _FIRST else len(_FIRST), shown_order(kind)
