"""Choosing, on the validation split, how far to trust what the set model learned."""

import functools
import itertools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import PAIR, other_side
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.questions import NONE, Questions, parts_of
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation import calibration, outfits, ranking
from jaxnor.evaluation.holdout import FEWEST_VALID, Holdout, headline
from jaxnor.evaluation.outfits import Judge
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Prior
from jaxnor.model.set_model import APPEAL_WIDTH, SIZES, TASTE_WIDTH, Mix, SetModel
from jaxnor.scoring.judge import Read, model_judge, placed
from jaxnor.scoring.scorer import Scorer

UNTRAINED = Mix(learned=0.0, taste=10.0)
# Of the learned part, in standard deviations.
SHARES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0)
UNCHECKED_SHARE = 0.3  # Where there is no validation split to choose on.
POPULARITIES = (0.0, 0.5, 0.75, 1.0)
APPEALS = (0.0, 0.25, 0.5, 0.75, 1.0)
MORE_TASTE = (0.0, 2.0, 4.0, 8.0, 12.0)  # Times the spread of random outfits' scores.

log = logging.getLogger("jaxnor")


def described(model: SetModel) -> str:
    """Which scorer a run uses."""
    mix = model.mix
    untrained = "the one that needs no training"
    trained = f"a blend of the trained model and {untrained}" if mix.taste else "the trained model"
    return f"The scorer is {trained if mix.learned else untrained}."


def chosen(scorer: Scorer, read: Read, dataset: Dataset, has_trained: bool) -> SetModel:
    """The model with its blend, any appeal, its prior, and a line for each size of outfit."""
    questions = dataset.questions["valid"]
    items = placed(read(np.arange(len(dataset.items))))

    def judge_with(mix: Mix) -> Callable[[Prior], Judge]:
        mixed = Scorer(scorer.model.clone(mix=mix), scorer.params, SearchSpec())
        return functools.partial(model_judge, mixed, lambda _: items, dataset.items.kinds.numbers)

    mix = UNTRAINED
    if has_trained:
        judges = [judge_with(each)(Prior()) for each in (Mix(), UNTRAINED)]
        if _can_choose(questions):
            mix = _blend(questions, judges)
        else:
            mix = _mix(UNCHECKED_SHARE, _spreads(judges, dataset.outfits["train"]))
    if _can_choose(questions):
        if _is_of_pairs(dataset):
            mix = mix._replace(appeal=_appeal(judge_with(mix)(Prior()), dataset))
        judge = judge_with(mix)
        mix = mix._replace(prior=_prior(judge, dataset), lines=_lines(questions, judge(Prior())))
    model: Any = scorer.model.clone(mix=mix)
    log.info(described(model))
    return model


class AsServed:
    """An epoch's figures with the blend that it would be served with."""

    def __init__(self, scorer: Scorer) -> None:
        untrained = Scorer(scorer.model.clone(mix=UNTRAINED), None, SearchSpec())
        self._scorers = scorer, untrained

    def __call__(self, holdout: Holdout, judge_of: Callable[[Scorer], Judge]) -> dict[str, float]:
        """Of two epochs that would be served alike, the better trained has the higher mean."""
        questions = holdout.questions
        assert questions
        judges = [_remembering(judge_of(scorer)) for scorer in self._scorers]
        alone = headline(holdout.ask(judges[0]).summary)
        if not _can_choose(questions):
            return alone
        mix = _blend(questions, judges)
        weights = mix.learned, mix.taste / UNTRAINED.taste
        blended = Judge(lambda x: np.dot(weights, [judge.score(x) for judge in judges]))
        slopes, intercepts = np.array(_lines(questions, blended)).T

        def served(asked: np.ndarray) -> np.ndarray:
            line = (asked != NONE).sum(axis=1).clip(SIZES[0], SIZES[-1]) - SIZES[0]
            return slopes[line] * blended.score(asked) + intercepts[line]

        found = headline(holdout.ask(Judge(served)).summary)
        return found | {"mean": found["mean"] + 1e-6 * alone["mean"]}


def _remembering(judge: Judge) -> Judge:
    scores: dict[bytes, np.ndarray] = {}

    def score(asked: np.ndarray) -> np.ndarray:
        if (key := asked.tobytes()) not in scores:
            scores[key] = judge.score(asked)
        return scores[key]

    return Judge(score)


def _can_choose(questions: Questions) -> bool:
    return min(map(len, (questions.real, questions.fakes, questions.rest))) >= FEWEST_VALID


def _spreads(judges: list[Judge], real: np.ndarray) -> np.ndarray:
    """Of each judge's scores, for these outfits' items dealt at random."""
    shuffled = real[:1000].copy()
    worn = shuffled != NONE
    shuffled[worn] = np.random.default_rng(0).permutation(shuffled[worn])
    return np.array([float(each.score(shuffled).std()) + 1e-6 for each in judges])


def _mix(share: float, spreads: np.ndarray) -> Mix:
    taste = float((1 - share) * UNTRAINED.taste * spreads[0] / spreads[1])
    return Mix(share, taste) if share else UNTRAINED


def _blend(questions: Questions, judges: list[Judge]) -> Mix:
    spreads = _spreads(judges, questions.real)
    return _mix(_best_share(questions, judges, spreads), spreads)


def _best_share(questions: Questions, judges: list[Judge], spreads: np.ndarray) -> float:
    """The least share of learning that is within half a standard error of the best."""
    asked = questions.real, questions.fakes, questions.completed()
    scores = [np.column_stack([judge.score(x) for judge in judges]) / spreads for x in asked]
    is_given = questions.answers[:, 1:] != NONE

    def won(share: float) -> np.ndarray:
        """For each real outfit and each blank, the share of its wrong rivals that it beats."""
        real, fakes, answers = (x @ [share, 1 - share] for x in scores)
        answers = answers.reshape(questions.answers.shape)
        beaten = (np.sign(answers[:, :1] - answers[:, 1:]) + 1) / 2
        return np.concatenate([outfits.auc(real, fakes), beaten.mean(axis=1, where=is_given)])

    each = np.array([won(share) for share in SHARES])
    behind = max(each, key=np.mean) - each
    is_close = behind.mean(axis=1) <= behind.std(axis=1) / np.sqrt(behind.shape[1]) / 2
    return SHARES[int(is_close.argmax())]


def _is_of_pairs(dataset: Dataset) -> bool:
    worn = dataset.outfits["train"]
    kinds = dataset.items.kinds
    return kinds.names == tuple(sorted(PAIR)) and worn.shape[1] == 2 and len(worn) >= FEWEST_VALID


def _appeal(judge: Judge, dataset: Dataset) -> tuple[tuple[float, ...], ...]:
    """A fit leaves popularity out, and a pair's partner is to be found among all items alike.

    So each kind gets some of an item's log popularity, and of what ridge regression predicts of
    that from its `taste` vector, which covers unseen items. Their weights go by the lists' AUC.
    """
    assert judge.vectors is not None
    last = judge.vectors[:, -APPEAL_WIDTH:].astype(float)
    taste = last[:, :TASTE_WIDTH]
    found = {}
    for direction, lists in dataset.lists["valid"].items():
        kind = other_side(DIRECTIONS[direction])
        trained = dataset.items.kinds.are(kind) & (dataset.popularity > 0)
        centred = taste[trained] - taste[trained].mean(axis=0)
        gram = centred.T @ centred
        ridge = (np.trace(gram) / TASTE_WIDTH + 1e-6) * np.eye(TASTE_WIDTH)
        slopes = np.linalg.solve(gram + ridge, centred.T @ last[trained, TASTE_WIDTH])
        slopes /= (centred @ slopes).std() + 1e-6
        tried = [np.r_[x * slopes, y, 0, 0] for x, y in itertools.product(APPEALS, repeat=2)]
        found[kind] = tried[0]
        if len(lists.queries) >= FEWEST_VALID:
            fits = judge.score(lists.outfits(direction))
            scores = (fits + (last @ weights)[lists.candidates] for weights in tried)
            aucs = [ranking.per_query(lists, x)["auc"].mean() for x in scores]
            found[kind] = tried[int(np.argmax(aucs))]
    return tuple(tuple(found[kind].tolist()) for kind in dataset.items.kinds.names)


def _prior(judge: Callable[[Prior], Judge], dataset: Dataset) -> Prior:
    """Each of its weights in turn, by recall. A weight stays 0 unless another does better."""
    questions = dataset.questions["valid"]
    spread = float(judge(Prior()).score(questions.fakes).std())
    novelty = _novelty(questions.answers[:, 0], dataset)
    recalled = outfits.Recall(questions, judge(Prior()), dataset.items.kinds)
    recall = functools.cache(lambda prior: recalled(judge(prior)).mean())
    prior = max((Prior(0.0, weight, novelty) for weight in POPULARITIES), key=recall)
    return max((prior._replace(taste=spread * more) for more in MORE_TASTE), key=recall)


def _novelty(missing: np.ndarray, dataset: Dataset) -> tuple[float, ...]:
    """By kind, the log of the popularity that would explain how often unseen items are missing."""
    popularity = dataset.popularity
    found = []
    for of_kind in map(dataset.items.kinds.are, dataset.items.kinds.names):
        is_asked = of_kind[missing]
        asked = missing[is_asked]
        is_new = popularity[asked] == 0
        each_new = (is_new.sum() + 1) / ((popularity[of_kind] == 0).sum() + 1)
        each_wearing = ((~is_new).sum() + 1) / (popularity[of_kind].sum() + 1)
        found.append(float(np.log(max(each_new / each_wearing, 1)) * is_new.any()))
    return tuple(found)


def _lines(questions: Questions, judge: Judge) -> tuple[tuple[float, float], ...]:
    """Platt scaling on random parts of the outfits. A size with too few takes the last line."""
    rng = np.random.default_rng(0)
    lines: list[tuple[float, float]] = []
    for size in SIZES:
        both = questions.real, questions.fakes
        parts = [parts_of(x, size, rng, or_longer=size == SIZES[-1]) for x in both]
        if not lines or min(map(len, parts)) >= FEWEST_VALID:
            slope, intercept = calibration.fit(*outfits.labelled(*map(judge.score, parts)))
        lines.append((max(slope, 0.01), intercept))  # A slope of zero would make every score tie.
    return tuple(lines)
