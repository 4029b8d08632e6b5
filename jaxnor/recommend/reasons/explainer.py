"""Why an outfit scores as it does, found by changing it and asking the model that ranked it."""

import functools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.model.interface import stacked
from jaxnor.pretrained.text import unit
from jaxnor.recommend.answers import Contribution, Precedent, Rating, Reasons, Replacement, worn
from jaxnor.recommend.items.pieces import Piece, appearance, arranged, features_of, piece_of
from jaxnor.recommend.reasons import sentences
from jaxnor.recommend.reasons.aspects import STYLE, Aspects
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.ranker import LEAST_GAIN, Query
from jaxnor.recommend.search.retrieval import best
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.stylist.matching import BAG, BUSY_FROM, has_print

PRECEDENTS = 3
SOUGHT = 200  # The most alike training outfits, among which those on sale are preferred.
SEASONS_APART = 3.6  # In warmth. Looks are built to a stricter limit; this one is a fault.
# Two patterns clash if one of them costs this share of the outfit's mean contribution.
CLASH_FROM = 0.03
PRINTS_MIX_FROM = 0.9  # In an outfit this likely, two prints are taken to be meant.
# Style is what the labels leave unexplained, an item's quirks included, so it is named only when
# it outweighs them this much.
STYLE_OVER = 25.0


class _Probed(NamedTuple):
    """One piece, in the outfit's score. `worth` and `gain` are by aspect."""

    contribution: float
    worth: dict[str, float]  # What its own value adds, over the catalogue's other ones.
    gain: dict[str, float]  # What the better of those would add, by how common each is.


class Explainer:
    """It keeps what it learns of a run's own items, whichever index is then searched."""

    def __init__(self, run: LoadedRun) -> None:
        self._run = run
        self.aspects = functools.cache(lambda kind: Aspects(run.items, kind, run.trained.features))

    def __call__(
        self,
        search: Search,
        pieces: Sequence[Piece],
        keep: Collection[str] = (),
        mask: np.ndarray | None = None,
    ) -> Reasons:
        """`mask` says which items may replace the weakest, unless its id is in `keep`."""
        run = self._run
        outfit = arranged(run.model, pieces)
        rating = run.rating(run.score(outfit))
        probed = [self._probe(outfit, slot, rating.score) for slot in range(len(outfit))]
        traits = run.traits.of_pieces(outfit)
        # A photo of a kind that the run lacks has nothing to be compared with.
        compared = [slot for slot, piece in enumerate(outfit) if piece.kind in run.kinds]
        weakest = min(compared or [0], key=lambda slot: probed[slot].contribution)
        finding = sentences.Finding(
            outfit, traits, rating.probability, *_deciding(probed, traits, weakest, rating)
        )
        better, replacement = _replacement(search, outfit, weakest, rating.score, keep, mask)
        if better and finding.slot == weakest:
            finding = finding._replace(better=run.traits.of_pieces([better])[0])
        is_praised = run.record["data"]["comments"] == "catalogue" and not run.is_poor(rating.score)
        return Reasons(
            **vars(rating),
            verdict=sentences.verdict(rating.probability),
            items=[
                Contribution(x.id, x.kind, its.contribution)
                for x, its in zip(outfit, probed, strict=True)
            ],
            weakest=outfit[weakest].id,
            replacement=replacement,
            aspect=STYLE if finding.aspect == "season" else finding.aspect,
            effect=finding.effect,
            precedents=self._precedents(search, outfit),
            sentence=sentences.write(finding),
            comment=run.comment(outfit, rating.score) if is_praised else None,
        )

    def _probe(self, outfit: Sequence[Piece], slot: int, score: float) -> _Probed:
        if outfit[slot].kind not in self._run.kinds:
            return _Probed(0.0, {STYLE: 0.0}, {STYLE: 0.0})
        aspects = self.aspects(outfit[slot].kind)
        variants = aspects.variants(outfit[slot])
        parts = [aspects.stand_ins(outfit[slot]), *(each.features for each in variants.values())]
        ends = np.cumsum([len(part.vector) for part in parts])
        changed = np.tile(np.arange(len(outfit)), (ends[-1], 1))
        changed[:, slot] = len(outfit) + np.arange(ends[-1])
        scores = self._run.scorer.score(stacked([features_of(outfit), *parts]), changed) - score
        random, *changes = np.split(scores, ends[:-1])
        by_aspect = dict(zip(variants, changes, strict=True))
        return _Probed(
            -float(random.mean()),
            {aspect: -float(x @ variants[aspect].shares) for aspect, x in by_aspect.items()},
            {aspect: float(x.clip(0) @ variants[aspect].shares) for aspect, x in by_aspect.items()},
        )

    @functools.cached_property
    def _appearances(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors of how the trained items look, less their kind's mean; and those means."""
        items = self._run.items
        count = self._run.model.spec.items
        parts = np.array_split(np.arange(count), 1 + count // 1024)
        vectors = np.concatenate([appearance(items.items(part)) for part in parts])
        kinds = items.kinds.numbers[:count]
        means = np.zeros((len(items.kinds.names), vectors.shape[1]), np.float32)
        for kind in np.unique(kinds):
            means[kind] = vectors[kinds == kind].mean(axis=0)
        return unit(vectors - means[kinds]), means

    def _precedents(self, search: Search, outfit: Sequence[Piece]) -> list[Precedent]:
        """By the mean, over the pieces, of the cosine with the most alike item of that kind.

        They are other outfits, which the owner's rules allow. Those on sale come first.
        """
        outfits = self._run.trained.outfits
        if not len(outfits):
            return []
        items = self._run.items
        vectors, means = self._appearances
        likeness = np.zeros(len(outfits))
        for piece in (x for x in outfit if x.kind in items.kinds.names):
            kind = items.kinds.names.index(piece.kind)
            vector = unit(appearance(piece.features)[0] - means[kind])
            cosines = vectors @ vector * (items.kinds.numbers[: len(vectors)] == kind)
            likeness += (cosines[outfits] * (outfits != NONE)).max(axis=1) / len(outfit)
        own = {piece.id for piece in outfit}
        on_sale: list[Precedent] = []
        others: list[Precedent] = []
        for at in best(likeness, SOUGHT):
            names = {items.ids[n]: items.kinds[n] for n in outfits[at] if n != NONE}
            numbers = [search.index.numbers[x] for x in names if x in search.index.numbers]
            if names.keys() == own or search.rules.owners.objects_to(numbers):
                continue
            precedent = Precedent(worn(names.items()), float(likeness[at]))
            is_on_sale = len(numbers) == len(names) and search.rules.may_be_shown(numbers)
            (on_sale if is_on_sale else others).append(precedent)
            if len(on_sale) == PRECEDENTS:
                break
        return [*on_sale, *others][:PRECEDENTS]


def _deciding(
    probed: Sequence[_Probed], traits: np.ndarray, weakest: int, rating: Rating
) -> tuple[str, str, int, int | None]:
    """Whether an aspect carries the outfit or spoils it, which, in what piece, and against what.

    Pattern is named only of a piece that has one: being plain is neither a fault nor a merit.
    """
    contributions = np.array([each.contribution for each in probed])
    is_patterned = traits["busy"] >= BUSY_FROM
    if np.ptp(traits["warmth"]) >= SEASONS_APART:
        ends = int(traits["warmth"].argmin()), int(traits["warmth"].argmax())
        odd, other = sorted(ends, key=contributions.__getitem__)
        return "spoils", "season", odd, other

    def visible(effects: dict[str, float], slot: int) -> dict[str, float]:
        return {x: value for x, value in effects.items() if x != "pattern" or is_patterned[slot]}

    chance = rating.probability
    if contributions.sum() < 0 if chance is None else chance < sentences.POOR_BELOW:
        return "spoils", _strongest(visible(probed[weakest].gain, weakest)), weakest, None
    worth = [visible(each.worth, slot) for slot, each in enumerate(probed)]
    is_print = has_print(traits) & (traits["kind"] <= BAG)
    patterns = {slot: its.get("pattern", 0.0) for slot, its in enumerate(worth) if is_print[slot]}
    may_clash = len(patterns) > 1 and (chance or 0) < PRINTS_MIX_FROM
    if may_clash and min(patterns.values()) < -CLASH_FROM * abs(contributions.mean()):
        return "spoils", "pattern", min(patterns, key=patterns.__getitem__), None
    aspect = _strongest({x: sum(its.get(x, 0.0) for its in worth) for each in worth for x in each})
    return "carries", aspect, int(np.argmax([its.get(aspect, -np.inf) for its in worth])), None


def _strongest(effects: dict[str, float]) -> str:
    return max(effects, key=lambda aspect: effects[aspect] / (STYLE_OVER if aspect == STYLE else 1))


def _replacement(
    search: Search,
    outfit: list[Piece],
    slot: int,
    score: float,
    keep: Collection[str],
    mask: np.ndarray | None,
) -> tuple[Piece | None, Replacement | None]:
    old = outfit[slot]
    if old.id in keep or old.kind not in search.index.kinds.names:
        return None, None
    [(numbers, scores)] = search.best(
        [Query(outfit[:slot] + outfit[slot + 1 :], old.kind, 1, mask)]
    )
    if not len(numbers) or scores[0] <= score + LEAST_GAIN:
        return None, None
    piece = piece_of(search.index, numbers[0])
    return piece, Replacement(piece.id, **vars(search.run.rating(float(scores[0]))))
