"""The looks that answer one request or, if there are none, the piece that is lacking."""

import dataclasses
import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import known_kind
from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend import answers
from jaxnor.recommend.items.pieces import Piece, arranged, check_count, order_for
from jaxnor.recommend.looks import templates as templating
from jaxnor.recommend.looks.assembly import Assembly
from jaxnor.recommend.looks.chosen import Chosen
from jaxnor.recommend.looks.templates import SHOES, Template, Templates
from jaxnor.recommend.reasons import captions, personal
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search
from jaxnor.storage.rulebook import APPROVED

MOST_LOOKS = 100
MOST_DRAWN = 200  # Looks in a draw and all the draws before it.


class Brief(NamedTuple):
    """What a user may ask of whole looks. See `Recommender.complete`."""

    kinds: str | Sequence[str] | None = None
    budget: float | None = None
    draw: int = 0
    extras: bool = True  # Whether pieces are added that a look can do without.
    owned: frozenset[str] = frozenset()  # The ids that its sentence calls the shopper's own.


def looks_for(search: Search, templates: Templates, asked: Query, brief: Brief) -> answers.Looks:
    """Up to `k` of them, those that the owner approved first. The query's kind is not read."""
    check(asked, brief)
    if len(asked.given) > 1:
        order_for(search.run.model, [piece.kind for piece in asked.given])
    around = _templates(search, templates, asked, brief)
    owners = Chosen(search, asked, around[0].needed if brief.kinds else None, brief.budget)
    start = brief.draw * asked.k
    approved = itertools.islice(owners.approved(), start + asked.k)
    first = [_approved(search, asked, brief, added) for added in approved]
    made = answers.Looks()
    if pinned := owners.pinned(around):
        with_pins = _made(search, templates, asked._replace(given=[*asked.given, *pinned]), brief)
        made.extend(dataclasses.replace(look, rule=answers.PINNED) for look in with_pins)
    made = made or _made(search, templates, asked, brief)
    distinct: dict[str, answers.Look] = {}
    for look in [*first, *made]:
        distinct.setdefault(look.id, look)
    looks = answers.Looks(list(distinct.values())[start : start + asked.k])
    looks.lacking = None if distinct else made.lacking
    return looks


def _made(search: Search, templates: Templates, asked: Query, brief: Brief) -> answers.Looks:
    """The model's and the stylist's looks, of this draw and of those before it."""
    chosen = _templates(search, templates, asked, brief)
    is_narrowed = asked.mask is not None or brief.budget is not None
    unfiltered = asked._replace(mask=None, k=1)
    lenient: set[str] = set()
    while (looks := _assembled(search, asked, chosen, brief, lenient)).lacking:
        lacking: str | None = looks.lacking
        if is_narrowed:
            lacking = _assembled(search, unfiltered, chosen, Brief(), lenient).lacking
        # Only what the whole shop lacks is made up for: first by taste, and then by bare feet.
        if lacking and lacking not in lenient:
            lenient.add(lacking)
        elif lacking == SHOES and not brief.kinds:
            chosen = [template.without(SHOES) for template in chosen]
        else:
            break
    return looks


def check(asked: Query, brief: Brief) -> None:
    """Refuses a request that is past a limit."""
    if asked.k > MOST_LOOKS:
        raise InputError(f"k must be from 1 to {MOST_LOOKS} for whole looks, not {asked.k}")
    if not 0 <= brief.draw < MOST_DRAWN // asked.k:
        most = MOST_DRAWN // asked.k - 1
        raise InputError(f"with k={asked.k}, the draw must be from 0 to {most}, not {brief.draw}")
    if brief.budget is not None and not 0 < brief.budget < math.inf:
        raise InputError(f"the budget must be a number above 0, not {brief.budget}")


def kinds_named(search: Search, asked: Query, brief: Brief) -> list[str]:
    """Those that the brief wants in each look, if it says."""
    words = brief.kinds.split(",") if isinstance(brief.kinds, str) else brief.kinds or ()
    known = list(dict.fromkeys([*search.run.kinds, *(piece.kind for piece in asked.given)]))
    return [known_kind(word, known) for word in words if word.strip()]


def _templates(search: Search, templates: Templates, asked: Query, brief: Brief) -> list[Template]:
    given = [piece.kind for piece in asked.given]
    if brief.kinds:
        template = templating.named(kinds_named(search, asked, brief), given)
        check_count(len(given) + len(template.needed))
        order_for(search.run.model, [*given, *template.needed])
        return [template]
    around = templates.around(given, search.index.kinds.names)
    if brief.extras:
        return around
    # One piece alone is no look.
    bare = (x._replace(optional=()) if x.needed or len(given) > 1 else x for x in around)
    return list(dict.fromkeys(bare))


def _assembled(
    search: Search, asked: Query, chosen: Sequence[Template], brief: Brief, lenient: Collection[str]
) -> answers.Looks:
    index = search.index
    assembly = Assembly(search, asked, chosen, brief.budget, lenient)
    looks = answers.Looks()
    for added, score, traits, chosen_for in itertools.islice(assembly, (brief.draw + 1) * asked.k):
        names = [(index.ids[number], index.kinds[number]) for number in added]
        look = _look(search, asked, brief, names, score, traits)
        if asked.history and chosen_for is not None and not brief.owned:
            [cause] = search.traits(np.array([asked.history.cause(added[chosen_for])]))
            why = personal.because_of(traits[len(asked.given) + chosen_for], cause)
            look = dataclasses.replace(look, sentence=f"{look.sentence} {why}")
        looks.append(look)
    if not looks and assembly.lacking:
        [(looks.lacking, _)] = assembly.lacking.most_common(1)
    return looks


def _approved(search: Search, asked: Query, brief: Brief, added: Sequence[Piece]) -> answers.Look:
    pieces = [*asked.given, *added]
    score = search.run.score(arranged(search.run.model, pieces))
    names = [(piece.id, piece.kind) for piece in added]
    look = _look(search, asked, brief, names, score, search.run.traits.of_pieces(pieces))
    return dataclasses.replace(look, rule=APPROVED)


def _look(
    search: Search,
    asked: Query,
    brief: Brief,
    added: list[tuple[str, str]],
    score: float,
    traits: np.ndarray,
) -> answers.Look:
    """`added` has each item's id and kind."""
    names = [(piece.id, piece.kind) for piece in asked.given] + added
    ids = [name for name, _ in names]
    sentence = captions.write(traits, len(asked.given), ids)
    if brief.owned:
        is_own = np.array([name in brief.owned for name in ids])
        sentence += f" {personal.to_go_with(traits, is_own)}"
    return answers.Look(
        answers.worn(names),
        **vars(search.run.rating(score)),
        sentence=sentence,
        id=answers.look_id(ids),
    )
