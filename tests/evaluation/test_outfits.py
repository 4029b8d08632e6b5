import numpy as np
import pytest

from jaxnor.baselines import shortcuts
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.questions import Questions, packed
from jaxnor.evaluation import outfits
from jaxnor.evaluation.holdout import Holdout

KINDS = Kinds.of(["top"] * 2 + ["shoes"] * 20)
ASKED = Questions(
    real=packed([(0, 21), (1, 5, 2)]),
    fakes=packed([(0, 3), (1, 21), (0, 9)]),
    rest=packed([(0,), (1, 21)]),
    answers=packed([(21, 3, 4, 5), (11, 12)]),
)


def measured(values):
    held = Holdout({}, np.zeros((0, 2)), [], np.arange(22) != 11, ASKED)
    return held.ask(shortcuts.popular(values), KINDS).summary["outfits"]


def test_by_hand_where_an_item_scores_its_number():
    # The real outfits score 10.5 and 2.67; the fakes 1.5, 11 and 4.5. Item 11 is the tenth of the
    # shoes once 21, which its outfit has, is left out.
    found = measured(np.arange(22))
    assert (found["auc"], found["fitb"], found["recall_at_10"]) == pytest.approx((0.5, 0.5, 1))
    assert found["unseen"] == {"auc": None, "fitb": 0, "recall_at_10": 1}


def test_ties_do_not_favour_the_right_answer_for_coming_first():
    found = measured(np.ones(22))
    expected = 0.5, (1 / 4 + 1 / 2) / 2, (10 / 20 + 10 / 19) / 2
    assert (found["auc"], found["fitb"], found["recall_at_10"]) == pytest.approx(expected)


def test_fine_recall_is_the_mean_over_the_categories_that_are_large_enough(monkeypatch):
    """An item scores its number. 0 to 59 are boots, 60 to 119 are flats, and the rest are rare."""
    monkeypatch.setattr(outfits, "FINE_POOL", 40)
    fine = ["boots"] * 60 + ["flats"] * 60 + ["rare"] * 5
    missing = [39, 15, 5, 90, 121]
    real = packed((124, item) for item in missing)
    asked = Questions(real, real, real[:, :1], packed((item, 123) for item in missing))
    is_trained = (np.arange(125) % 60 < 40) & (np.arange(125) != 5)
    held = Holdout({}, np.zeros((0, 2)), [], is_trained, asked)
    found = held.ask(shortcuts.popular(np.arange(125)), Kinds.of(["shoes"] * 125), fine).summary
    # The boots are 1st, 25th and 35th of theirs, and the flats 10th.
    expected = [(1 / 3 + 1) / 2, (2 / 3 + 1) / 2, 1]
    assert [found["outfits"][x] for x in outfits.FINE_METRICS] == pytest.approx(expected)


def test_preferring_the_unseen_by_hand():
    assert shortcuts.unseen(np.array([3, 0, 1])).score(packed([(0, 1), (0, 2)])).tolist() == [
        0.5,
        0,
    ]


def test_baselines_by_hand():
    near = shortcuts.near(np.array([[0.0], [3.0], [1.0]]))
    assert near.score(packed([(0, 1), (0, 1, 2)])).tolist() == pytest.approx([-9, -(9 + 1 + 4) / 3])
    assert near.queries(packed([(0, 1)]), np.array([2])) @ near.vectors[2] == [-5]
    kinds = Kinds.of(["top", "top", "shoes", "shoes"])
    train = packed([(0, 2), (0, 2), (1, 3)])
    lift = shortcuts.by_type({"type": ["tee", "shirt", "trainers", "loafers"]}, kinds, train)
    expected = np.log([(2 + 1) / (2 * 2 / 6 + 1), 1 / (2 * 1 / 6 + 1)])
    assert lift.score(packed([(0, 2), (0, 3)])) == pytest.approx(expected)
