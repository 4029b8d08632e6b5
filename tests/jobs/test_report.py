"""What the report and the commands print of figures that are absent or extreme."""

from jaxnor.cli.asking import _rated
from jaxnor.jobs.recommender.report import _columns


def test_a_column_that_no_method_has_is_left_out():
    unseen = {"fitb": None, "recall_at_10": None}
    rows = [{"auc": 0.9, "fitb": 0.5, "recall_at_10": x, "unseen": unseen} for x in (None, 0.1)]
    assert _columns(rows) == {"AUC": [0.9, 0.9], "FITB": [0.5, 0.5], "Recall at 10": [None, 0.1]}


def test_no_look_is_printed_as_certain():
    assert [_rated(3.0, x) for x in (0.999, 0.5, 0.001, None)] == ["99%", "50%", "1%", "3.00"]
