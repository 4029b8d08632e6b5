"""Why an outfit scores as it does, found by changing it and asking the model that ranked it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.questions import NONE, parts_of
from jaxnor.evaluation.holdout import Holdout
from jaxnor.model.set_model import SIZES
from jaxnor.pretrained.text import unit
from jaxnor.recommend import batch_scoring, sentences
from jaxnor.recommend.answers import Contribution, Precedent, Rating, Reasons, Replacement
from jaxnor.recommend.aspects import STYLE, Aspects
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import Piece, features_of, in_order, piece_of, stacked, worn
from jaxnor.recommend.retrieval import best
from jaxnor.recommend.search import look_of
from jaxnor.recommend.shelf import Query
from jaxnor.recommend.swapping import LEAST_GAIN
from jaxnor.storage import damage

PRECEDENTS = 3
WORST_REAL = 0.1  # An outfit has a fault if it scores below all but this share of real ones.
COMPARED = 512  # The most real outfits that this is measured on.
# Two patterns clash if one of them costs this share of the outfit's mean contribution.
CLASH_FROM = 0.03
# Style is what the labels leave unexplained, an item's quirks included, so it is named only when
# it outweighs them this much.
STYLE_OVER = 25.0


class _Probed(NamedTuple):
    """One piece, in the outfit's score. `worth` and `gain` are by aspect."""

    contribution: float
    worth: dict[str, float]  # What its own value adds, over the catalogue's other ones.
    gain: dict[str, float]  # What the better of those would add, by how common each is.
    is_patterned: bool


class Explainer:
    """What it learns of a run's own items it keeps, whichever index an engine then searches."""

    def __init__(self, engine: Engine) -> None:
        self._own, self._trained = engine.own, engine.trained
        self._scorer, features = engine.scorer, engine.trained.features
        self._least_usual = functools.cache(self._usual_scores_start_at)
        self.aspects = functools.cache(lambda kind: Aspects(self._own, kind, features))

    def __call__(
        self, engine: Engine, pieces: Sequence[Piece], mask: np.ndarray | None = None
    ) -> Reasons:
        """`mask` says which items of the engine's index may replace the weakest."""
        outfit = engine.outfit(pieces)
        rating = engine.rate(outfit)
        probed = [self._probe(engine, outfit, slot, rating.score) for slot in range(len(outfit))]
        weakest = int(np.argmin([each.contribution for each in probed]))
        effect, aspect, slot = _deciding(probed, weakest, self._has_fault(rating, probed))
        better, replacement = _replacement(engine, outfit, weakest, rating.score, mask)
        finding = sentences.Finding(
            outfit, rating.probability, effect, aspect, slot, weakest, better
        )
        return Reasons(
            **vars(rating),
            verdict=sentences.verdict(rating.probability),
            items=[
                Contribution(x.id, x.kind, its.contribution)
                for x, its in zip(outfit, probed, strict=True)
            ],
            weakest=outfit[weakest].id,
            replacement=replacement,
            aspect=aspect,
            effect=effect,
            precedents=self._precedents(outfit),
            sentence=sentences.write(finding),
            comment=_comment(engine, outfit, rating.score),
        )

    def _probe(self, engine: Engine, outfit: Sequence[Piece], slot: int, score: float) -> _Probed:
        aspects = self.aspects(outfit[slot].kind)
        labels = aspects.labels(outfit[slot])
        variants = aspects.variants(outfit[slot], labels)
        parts = [aspects.stand_ins(outfit[slot]), *(each.features for each in variants.values())]
        ends = np.cumsum([len(part.vector) for part in parts])
        changed = np.tile(np.arange(len(outfit)), (ends[-1], 1))
        changed[:, slot] = len(outfit) + np.arange(ends[-1])
        scores = engine.scorer.rate(stacked([features_of(outfit), *parts]), changed) - score
        random, *changes = np.split(scores, ends[:-1])
        by_aspect = dict(zip(variants, changes, strict=True))
        return _Probed(
            -float(random.mean()),
            {aspect: -float(x @ variants[aspect].shares) for aspect, x in by_aspect.items()},
            {aspect: float(x.clip(0) @ variants[aspect].shares) for aspect, x in by_aspect.items()},
            labels["pattern"] not in ("", *sentences.PLAIN),
        )

    def _has_fault(self, rating: Rating, probed: Sequence[_Probed]) -> bool:
        if rating.probability is None:
            return sum(each.contribution for each in probed) < 0
        is_low = rating.score < self._least_usual(min(len(probed), SIZES[-1]))
        return is_low or rating.probability < sentences.PRAISED_FROM

    def _usual_scores_start_at(self, size: int) -> float:
        """Among the validation outfits, cut to a size. A pair model's run stores none."""
        if self._real is None:
            return -np.inf
        rng = np.random.default_rng(0)
        outfits = parts_of(self._real, size, rng, or_longer=size == SIZES[-1])[:COMPARED]
        if len(outfits) < 1 / WORST_REAL:
            return -np.inf
        [(items, rows)] = batch_scoring.chunks(self._own, outfits)
        return float(np.quantile(self._scorer.rate(items, rows), WORST_REAL))

    @functools.cached_property
    def _real(self) -> np.ndarray | None:
        if not self._trained.model.whole_outfits:
            return None
        with damage.explained(self._trained.folder):
            questions = Holdout.load(self._trained.folder / "valid.json").questions
        return questions.real if questions else None

    @functools.cached_property
    def _looks(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit vectors of how the trained items look, less their kind's mean; and those means."""
        own, count = self._own, self._trained.model.spec.items
        parts = np.array_split(np.arange(count), 1 + count // 1024)
        looks, kinds = (
            np.concatenate([look_of(own.items(x)) for x in parts]),
            own.kinds.numbers[:count],
        )
        means = np.zeros((len(own.kinds.names), looks.shape[1]), np.float32)
        for kind in np.unique(kinds):
            means[kind] = looks[kinds == kind].mean(axis=0)
        return unit(looks - means[kinds]), means

    def _precedents(self, outfit: Sequence[Piece]) -> list[Precedent]:
        """By the mean, over the pieces, of the cosine with the most alike item of that kind."""
        outfits, kinds = self._trained.outfits, self._own.kinds
        if not len(outfits):
            return []
        (looks, means), likeness = self._looks, np.zeros(len(outfits))
        for piece in outfit:
            kind = kinds.names.index(piece.kind)
            look = look_of(piece.features)[0] - means[kind]
            cosines = looks @ unit(look) * (kinds.numbers[: len(looks)] == kind)
            likeness += (cosines[outfits] * (outfits != NONE)).max(axis=1) / len(outfit)
        return [
            Precedent(in_order(worn(self._own, outfits[n][outfits[n] != NONE])), float(likeness[n]))
            for n in best(likeness, PRECEDENTS)
        ]


def _deciding(probed: Sequence[_Probed], weakest: int, has_fault: bool) -> tuple[str, str, int]:
    """Whether an aspect carries the outfit or spoils it, which aspect, and in which piece most."""
    if has_fault:
        piece = probed[weakest]  # Being plain is no fault, even where a pattern would score higher.
        gains = {x: gain for x, gain in piece.gain.items() if x != "pattern" or piece.is_patterned}
        return "spoils", _strongest(gains), weakest
    patterns = {n: x.worth.get("pattern", 0.0) for n, x in enumerate(probed) if x.is_patterned}
    usual = np.mean([each.contribution for each in probed])
    if len(patterns) > 1 and min(patterns.values()) < -CLASH_FROM * abs(usual):
        return "spoils", "pattern", min(patterns, key=patterns.__getitem__)
    aspects = dict.fromkeys(aspect for each in probed for aspect in each.worth)
    worth = {
        aspect: np.array([each.worth.get(aspect, 0.0) for each in probed]) for aspect in aspects
    }
    aspect = _strongest({aspect: its.sum() for aspect, its in worth.items()})
    return "carries", aspect, int(worth[aspect].argmax())


def _strongest(effects: dict[str, float]) -> str:
    return max(effects, key=lambda aspect: effects[aspect] / (STYLE_OVER if aspect == STYLE else 1))


def _replacement(
    engine: Engine, outfit: Sequence[Piece], slot: int, score: float, mask: np.ndarray | None
) -> tuple[Piece | None, Replacement | None]:
    rest, kind = [*outfit[:slot], *outfit[slot + 1 :]], outfit[slot].kind
    if len(engine.shelf.search(kind).numbers):
        for number, better in zip(
            *engine.shelf.best([Query(rest, kind, 1, mask=mask)])[0], strict=True
        ):
            if better > score + LEAST_GAIN:
                piece = piece_of(engine.index, number)
                return piece, Replacement(piece.id, **vars(engine.rating(float(better))))
    return None, None


def _comment(engine: Engine, outfit: Sequence[Piece], score: float) -> str | None:
    if engine.record["data"]["comments"] != "catalogue" or engine.commentary.is_poor(score):
        return None
    [written] = engine.commentary.write(*(piece.features for piece in outfit))
    return engine.commentary.shown(written.words, score)
