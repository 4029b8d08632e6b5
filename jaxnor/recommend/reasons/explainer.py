"""Why an outfit scores as it does, found by changing it and asking the model that ranked it."""

import functools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.questions import NONE, parts_of
from jaxnor.evaluation.holdout import Holdout
from jaxnor.model.interface import stacked
from jaxnor.model.set_model import SIZES
from jaxnor.pretrained.text import unit
from jaxnor.recommend.answers import Contribution, Precedent, Rating, Reasons, Replacement, worn
from jaxnor.recommend.items.lookup import Lookup
from jaxnor.recommend.items.pieces import Piece, arranged, features_of, piece_of
from jaxnor.recommend.looks.swaps import LEAST_GAIN
from jaxnor.recommend.reasons import sentences
from jaxnor.recommend.reasons.aspects import STYLE, Aspects
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.ranker import Query, appearance
from jaxnor.recommend.search.retrieval import best
from jaxnor.recommend.search.search import Search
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
    """It keeps what it learns of a run's own items, whichever index is then searched."""

    def __init__(self, run: LoadedRun) -> None:
        self._run = run
        self._least_usual = functools.cache(self._usual_scores_start_at)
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
        weakest = int(np.argmin([each.contribution for each in probed]))
        effect, aspect, slot = _deciding(probed, weakest, self._has_fault(rating, probed))
        better, replacement = _replacement(search, outfit, weakest, rating.score, keep, mask)
        is_praised = run.record["data"]["comments"] == "catalogue" and not run.is_poor(rating.score)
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
            comment=run.comment(outfit, rating.score) if is_praised else None,
        )

    def _probe(self, outfit: Sequence[Piece], slot: int, score: float) -> _Probed:
        aspects = self.aspects(outfit[slot].kind)
        labels = aspects.labels(outfit[slot])
        variants = aspects.variants(outfit[slot], labels)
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
            labels["pattern"] not in ("", *sentences.PLAIN),
        )

    def _has_fault(self, rating: Rating, probed: Sequence[_Probed]) -> bool:
        if rating.probability is None:
            return sum(each.contribution for each in probed) < 0
        is_low = rating.score < self._least_usual(min(len(probed), SIZES[-1]))
        return is_low or rating.probability < sentences.PRAISED_FROM

    def _usual_scores_start_at(self, size: int) -> float:
        """Among the validation outfits, cut to a size, if the run stored any."""
        if self._real is None:
            return -np.inf
        rng = np.random.default_rng(0)
        outfits = parts_of(self._real, size, rng, or_longer=size == SIZES[-1])[:COMPARED]
        if len(outfits) < 1 / WORST_REAL:
            return -np.inf
        [(items, rows)] = Lookup(self._run.reader, [self._run.items]).chunks(outfits)
        return float(np.quantile(self._run.scorer.score(items, rows), WORST_REAL))

    @functools.cached_property
    def _real(self) -> np.ndarray | None:
        folder = self._run.trained.folder
        with damage.explained(folder):
            questions = Holdout.load(folder / "valid.json").questions
        return questions.real if questions else None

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

    def _precedents(self, outfit: Sequence[Piece]) -> list[Precedent]:
        """By the mean, over the pieces, of the cosine with the most alike item of that kind."""
        outfits = self._run.trained.outfits
        if not len(outfits):
            return []
        items = self._run.items
        vectors, means = self._appearances
        likeness = np.zeros(len(outfits))
        for piece in outfit:
            kind = items.kinds.names.index(piece.kind)
            vector = unit(appearance(piece.features)[0] - means[kind])
            cosines = vectors @ vector * (items.kinds.numbers[: len(vectors)] == kind)
            likeness += (cosines[outfits] * (outfits != NONE)).max(axis=1) / len(outfit)
        found = []
        for at in best(likeness, PRECEDENTS):
            names = [(items.ids[n], items.kinds[n]) for n in outfits[at] if n != NONE]
            found.append(Precedent(worn(names), float(likeness[at])))
        return found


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
