"""Choosing, on the validation split, how far to trust what the set model learned."""

import functools
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits, Questions, parts_of
from jaxnor.evaluation import calibration, outfits
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Items
from jaxnor.model.set_model import SIZES, Mix, Prior
from jaxnor.scoring.judge import ModelJudge, placed
from jaxnor.scoring.scorer import Scorer

FEWEST_VALID = 20  # Outfits. A choice made on fewer would follow their noise.
UNTRAINED = Mix(learned=0.0, taste=10.0)
SHARES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 1.0)  # Of the learned part, in standard deviations.
UNCHECKED_SHARE = 0.3  # Where there is no validation split to choose on.
POPULARITIES = (0.0, 0.5, 0.75, 1.0)
MORE_TASTE = (0.0, 2.0, 4.0, 8.0, 12.0)  # Times the spread of random outfits' scores.


def described(mix: Mix) -> str:
    """Which scorer a run uses."""
    if not mix.learned:
        return "the one that needs no training"
    return (
        "a blend of the trained model and the one that needs no training"
        if mix.taste
        else "the trained model"
    )


class _Scores(NamedTuple):
    real: np.ndarray
    fakes: np.ndarray
    answers: np.ndarray

    def won(self, questions: Questions) -> np.ndarray:
        """For each real outfit and each blank, the share of its wrong rivals that it beats."""
        asked = questions.answers[:, 1:] != NONE
        beaten = (np.sign(self.answers[:, :1] - self.answers[:, 1:]) + 1) / 2
        by_blank = (beaten * asked).sum(axis=1) / asked.sum(axis=1)
        return np.concatenate([outfits.auc(self.real, self.fakes), by_blank])


def chosen(scorer: Scorer, items: Items, dataset: Dataset, *, has_trained: bool) -> Mix:
    """The blend, then the prior, then a line for each size of outfit."""
    questions, kinds = dataset.questions["valid"], dataset.items.kinds
    items = placed(items)

    def judge(mix: Mix) -> ModelJudge:
        return ModelJudge(
            Scorer(scorer.model.clone(mix=mix), scorer.params, SearchSpec()), items, kinds.numbers
        )

    can_choose = min(map(len, (questions.real, questions.fakes, questions.rest))) >= FEWEST_VALID
    mix = UNTRAINED
    if has_trained:
        judges = judge(Mix()), judge(UNTRAINED)
        shuffled = _shuffled(dataset.outfits["train"][:1000])
        spreads = [float(each.rate(shuffled).std()) + 1e-6 for each in judges]
        share = _best_share(questions, judges, spreads) if can_choose else UNCHECKED_SHARE
        if share:
            mix = Mix(share, (1 - share) * UNTRAINED.taste * spreads[0] / spreads[1])
    if not can_choose:
        return mix
    mixed = judge(mix)
    prior = _prior(questions, mixed, dataset, spread=float(mixed.rate(questions.fakes).std()))
    return mix._replace(prior=prior, lines=_lines(questions, mixed))


def _prior(questions: Questions, judge: ModelJudge, dataset: Dataset, spread: float) -> Prior:
    """Each of its weights in turn, by recall. A weight stays 0 unless another does better."""
    novelty = _novelty(questions, dataset)
    recalled = outfits.Recall(questions, judge.vectors, dataset.items.kinds)

    @functools.cache
    def recall(prior: Prior) -> float:
        return recalled(judge._replace(prior=prior)).mean()

    prior = max((Prior(0.0, weight, novelty) for weight in POPULARITIES), key=recall)
    return max((prior._replace(taste=spread * more) for more in MORE_TASTE), key=recall)


def _novelty(questions: Questions, dataset: Dataset) -> tuple[float, ...]:
    """By kind, the log of the popularity that would explain how often unseen items are missing."""
    popularity, missing, found = dataset.popularity, questions.answers[:, 0], []
    for name in dataset.items.kinds.names:
        of_kind = dataset.items.kinds.are(name)
        is_new = popularity[missing[of_kind[missing]]] == 0
        each_new = (is_new.sum() + 1) / ((popularity[of_kind] == 0).sum() + 1)
        each_wearing = ((~is_new).sum() + 1) / (popularity[of_kind].sum() + 1)
        found.append(float(np.log(max(each_new / each_wearing, 1)) * is_new.any()))
    return tuple(found)


def _shuffled(real: Outfits) -> Outfits:
    """Random sets of the same items, and of the same lengths."""
    mixed = real.copy()
    mixed[real != NONE] = np.random.default_rng(0).permutation(real[real != NONE])
    return mixed


def _best_share(
    questions: Questions, judges: tuple[ModelJudge, ModelJudge], spreads: list[float]
) -> float:
    """The least share of learning that is within half a standard error of the best."""
    learned, untrained = (
        [x.rate(y) / spread for y in (questions.real, questions.fakes, questions.completed())]
        for x, spread in zip(judges, spreads, strict=True)
    )
    won = []
    for share in SHARES:
        real, fakes, answers = (
            share * a + (1 - share) * b for a, b in zip(learned, untrained, strict=True)
        )
        won.append(_Scores(real, fakes, answers.reshape(questions.answers.shape)).won(questions))
    behind = max(won, key=np.mean) - np.array(won)
    is_close = behind.mean(axis=1) <= behind.std(axis=1) / np.sqrt(behind.shape[1]) / 2
    return SHARES[int(is_close.argmax())]


def _lines(questions: Questions, judge: ModelJudge) -> tuple[tuple[float, float], ...]:
    """Platt scaling on random parts of the outfits. A size with too few takes the last line."""
    rng, lines = np.random.default_rng(0), list[tuple[float, float]]()
    for size in SIZES:
        real, fakes = (
            parts_of(x, size, rng, or_longer=size == SIZES[-1])
            for x in (questions.real, questions.fakes)
        )
        if lines and min(len(real), len(fakes)) < FEWEST_VALID:
            lines.append(lines[-1])
            continue
        scores = np.concatenate([judge.rate(real), judge.rate(fakes)])
        slope, intercept = calibration.fit(scores, np.arange(len(scores)) < len(real))
        lines.append((max(slope, 0.01), intercept))  # A slope of zero would make every score tie.
    return tuple(lines)
