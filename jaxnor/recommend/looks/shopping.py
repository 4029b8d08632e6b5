"""The one thing to buy: the shop's item that makes the most good new looks with someone's own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.recommend import answers
from jaxnor.recommend.items.pieces import features_of, piece_of
from jaxnor.recommend.looks.completion import Brief, looks_for
from jaxnor.recommend.looks.goodness import goodness_of
from jaxnor.recommend.looks.pairing import BODY, Core, Pairing
from jaxnor.recommend.looks.shortlists import listed, searching
from jaxnor.recommend.looks.templates import SHOES, Templates
from jaxnor.recommend.looks.wardrobe import without_own
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.stylist import matching

MOST_MADE = 20  # Looks that a purchase is shown with.
CANDIDATES = 512  # Of a kind: the best partners of
SEARCHED = 16  # up to this many of the pieces.
TRIED = 3  # Purchases whose looks are made, if those of the likeliest fall short.


class _Option(NamedTuple):
    bases: list[Core]  # The own pieces that it goes well with, the best first.
    merit: float
    number: int

    def standing(self) -> tuple[int, float]:
        return len(self.bases), self.merit


def best_purchase(search: Search, templates: Templates, asked: Query) -> answers.Purchase | None:
    """First sought among what the pieces lack to be worn, and only then among layers and extras."""
    asked = without_own(search, asked)
    pairing = Pairing(search, asked.given)
    for bases in (_lacking(pairing), _dressed(pairing, search.index.kinds.names)):
        options = [
            option
            for kind, its in bases.items()
            if its and kind in search.index.kinds.names
            for option in _options(search, asked._replace(kind=kind), pairing, its)
        ]
        best = None
        for option in sorted(options, key=_Option.standing, reverse=True)[:TRIED]:
            if best and len(best.looks) >= min(len(option.bases), MOST_MADE):
                break
            made = _purchase(search, templates, asked, option)
            best = made if len(made.looks) > len(best.looks if best else ()) else best
        if best:
            return best
    return None


def _lacking(pairing: Pairing) -> dict[str, list[Core]]:
    """By kind, the pieces that one such item would dress in a way that they cannot be now."""
    shoes = pairing.of_kind(SHOES)
    return {
        TOP: [(x,) for x in pairing.of_kind(BOTTOM)],
        BOTTOM: [(x,) for x in pairing.of_kind(TOP)],
        SHOES: [x for x in pairing.bodies if not np.isfinite(pairing.merit(x, shoes)).any()],
    }


def _dressed(pairing: Pairing, kinds: Sequence[str]) -> dict[str, list[Core]]:
    """The same for what is worn over a whole body or, if there is none, with any one piece."""
    if pairing.bodies:
        return {kind: pairing.bodies for kind in kinds if kind not in BODY}
    singles = [(at,) for at, kind in enumerate(pairing.kinds) if kind not in BODY]
    return {kind: [x for x in singles if pairing.kinds[x] != kind] for kind in kinds}


def _options(
    search: Search, asked: Query, pairing: Pairing, bases: list[Core]
) -> Iterator[_Option]:
    """The `TRIED` best items of the query's kind."""
    pieces = pairing.pieces
    places = sorted({at for base in bases for at in base})
    searched = places[:: -(-len(places) // SEARCHED)]
    each = searching(asked)._replace(k=CANDIDATES // len(searched))
    found = [search.shortlist(each._replace(given=[pieces[at]]))[0] for at in searched]
    items = listed(search, asked, np.unique(np.concatenate(found)))
    good = goodness_of(search, features_of(pieces), pairing.traits, packed(bases), items)
    suits = np.zeros((len(pieces), len(items.numbers)), bool)
    for at in places:
        suits[at] = search.rules.may_join(search.rules.held([pieces[at]]), items.numbers)
        suits[at] &= matching.may_be_offered(pairing.traits[[at]], items.traits)
    is_good = (good >= 0) & np.array([suits[list(base)].all(axis=0) for base in bases])
    is_good &= (items.boost >= 0) & ~_is_much_the_same(pairing.traits, items.traits)
    merits = good.sum(axis=0, where=is_good) / is_good.sum(axis=0).clip(1)
    merits += items.boost + items.personal
    for at in np.lexsort((-merits, -is_good.sum(axis=0)))[:TRIED]:
        ranked = [bases[n] for n in np.argsort(-good[:, at], stable=True) if is_good[n, at]]
        if ranked:
            yield _Option(ranked, float(merits[at]), int(items.numbers[at]))


def _is_much_the_same(own: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """A second plain black t-shirt makes no look that is new."""
    alike = [own[name][:, None] == traits[name] for name in ("kind", "type", "family", "pattern")]
    return (np.all(alike, axis=0) & (traits["type"] >= 0) & (traits["family"] > 0)).any(axis=0)


def _purchase(
    search: Search, templates: Templates, asked: Query, option: _Option
) -> answers.Purchase:
    """Its looks take own shoes where any go, and are checked as all looks are."""
    new = piece_of(search.index, option.number)
    pairing = Pairing(search, [*asked.given, new])
    brief = Brief(extras=False, owned=frozenset(piece.id for piece in asked.given))
    uses = np.zeros(len(pairing.pieces))
    looks = []
    waiting = list(option.bases)
    for _ in range(min(len(waiting), 2 * MOST_MADE)):
        base = min(waiting, key=lambda x: uses[list(x)].sum())  # So that all pieces are seen.
        waiting.remove(base)
        worn = pairing.grown((*base, len(asked.given)), uses, [SHOES])
        uses[list(worn)] += 1
        given = [pairing.pieces[at] for at in worn]
        if search.rules.may_be_shown([option.number], given[:-1]):
            found = looks_for(search, templates, asked._replace(given=given, k=1), brief)
            looks += [look for look in found if not search.run.is_poor(look.score)]
        if len(looks) == MOST_MADE:
            break
    return answers.Purchase(new.id, new.kind, looks)
