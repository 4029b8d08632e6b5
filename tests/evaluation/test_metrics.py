import json

import numpy as np
import pytest
import scipy.stats
from nltk.translate.bleu_score import corpus_bleu

import jaxnor
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare import attributes, templates
from jaxnor.data_pipeline.prepare.splits import Lists
from jaxnor.evaluation import bleu, calibration, faithfulness, ranking, rouge, significance
from tests.support import DATA, cli

CASES = json.loads((DATA / "rouge-cases.json").read_text(encoding="utf-8"))
ATTRIBUTES = {
    "color": ["Red", "dark blue", "blue", "red"],
    "type": ["sweater", "sweater vest", "jeans", "skirt"],
}
READER = attributes.ClaimReader(ATTRIBUTES, Kinds.of(["top", "top", "bottom", "bottom"]))


def one_query(scores, labels, order=None, **options):
    order = np.arange(len(scores)) if order is None else order
    lists = Lists(np.array([0]), np.array([0, len(scores)]), order, np.array(labels, bool)[order])
    return [
        x[0] for x in ranking.per_query(lists, np.array(scores, float)[order], **options).values()
    ]


def test_ranking_metrics_by_hand():
    assert one_query([4, 3, 2, 1, 0], [0, 1, 0, 1, 0]) == pytest.approx(
        [(1 / 2 + 2 / 4) / 2, 1 / 2, 3 / 6]
    )
    assert one_query([2, 1, 1, 0], [1, 1, 0, 0])[2] == 3.5 / 4
    assert one_query([2, 1, 1, 0], [1, 1, 0, 0], strict_ties=True)[2] == 3 / 4


def test_equal_scores_give_auc_one_half_whatever_the_row_order():
    labels = np.arange(20) < 2
    rng = np.random.default_rng(0)
    results = {tuple(one_query(np.ones(20), labels, rng.permutation(20))) for _ in range(10)}
    assert len(results) == 1
    assert results.pop()[2] == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_auc_is_the_mann_whitney_statistic(seed):
    scores = np.random.default_rng(seed).integers(6, size=30)
    labels = np.arange(30) < 7
    expected = scipy.stats.mannwhitneyu(scores[labels], scores[~labels]).statistic / (7 * 23)
    assert one_query(scores, labels)[2] == pytest.approx(expected)


def test_score_text_equals_rouge_1_5_5(capsys):
    status, out, _ = cli(capsys, "score-text", DATA / "rouge-cases.json")
    assert status == 0
    for case, found in zip(CASES, json.loads(out)["cases"], strict=True):
        for variant in rouge.VARIANTS:
            assert found[variant] == pytest.approx(case["scores"][variant], abs=1e-4), case


def test_an_empty_comment_scores_zero_and_counts():
    cases = [{"candidate": text, "references": ["love it"]} for text in (".", "", "love it")]
    assert jaxnor.score_text(cases)["mean"]["rouge-l"]["f"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        "{}",
        '[{"candidate": 1, "references": ["a"]}]',
        '[{"candidate": "a", "references": "a"}]',
    ],
)
def test_bad_cases_get_one_error(tmp_path, capsys, text):
    (tmp_path / "cases.json").write_text(text)
    status, out, err = cli(capsys, "score-text", tmp_path / "cases.json")
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_bleu_equals_nltk():
    rng = np.random.default_rng(0)
    texts = [
        [rng.choice(list("abc"), rng.integers(4, 7 + 2 * n)).tolist() for n in range(3)]
        for _ in range(30)
    ]
    summed = np.sum(
        [bleu.counts(" ".join(t[0]), [" ".join(r) for r in t[1:]]) for t in texts], axis=0
    )
    expected = corpus_bleu(
        [t[1:] for t in texts], [t[0] for t in texts], [(1 / n,) * n for n in bleu.ORDERS]
    )
    assert bleu.bleu(summed) == pytest.approx(expected)


def test_an_empty_reference_does_not_lift_the_brevity_penalty():
    counts = bleu.counts("so cute", ["so cute with that skirt", ""])
    assert bleu.bleu(np.array(counts))[0] == pytest.approx(np.exp(1 - 5 / 2))


def test_a_colour_is_judged_against_the_garment_it_is_said_of():
    def verdicts(comment):
        return [(claim.value, READER.holds(claim, (1, 3))) for claim in READER.claims(comment)]

    assert verdicts("the dark blue sweater vest") == [("dark blue", True), ("sweater vest", True)]
    assert verdicts("red top, blue jeans") == [("red", False), ("blue", False), ("jeans", False)]
    assert verdicts("love the red") == [("red", True)]


def test_faithfulness_by_hand():
    comments = ["red sweater", "red sweater", "red top", "lovely"]
    pairs = np.array([[0, 2], [1, 2], [0, 3], [0, 2]])
    found = faithfulness.faithfulness(READER, comments, pairs, np.array([0, 0, 1, 1]))
    assert (found["names_any"], found["names_both"], found["right"]) == (3 / 4, 2 / 4, 3 / 5)
    assert found["unseen_top_colour"] == pytest.approx(
        {
            "named": 3,
            "right": 2 / 3,
            "right_by_class": 1 / 2,
            "commonest": 2 / 3,
            "commonest_by_class": 1 / 2,
        }
    )
    assert faithfulness.diversity(comments) == {
        "distinct_comments": 3 / 4,
        "commonest_comment": 2 / 4,
        "distinct_bigrams": 2 / 3,
    }


def test_templates_are_true_and_name_the_relation():
    for pair in ((0, 2), (0, 3), (1, 2), (1, 3)):
        claims = READER.claims(templates.describe(READER.values, *pair))
        assert [READER.holds(claim, pair) for claim in claims] == [True] * 4
    assert templates.describe(READER.values, 0, 3).endswith(templates.ENDINGS["same"])
    assert [templates.relation("black", x) for x in ("white", "light grey", "red")] == [
        "contrast",
        "neutral",
        "colour below",
    ]


def test_calibration_recovers_the_likelihood_ratio():
    labels = np.arange(60_000) < 10_000
    scores = np.random.default_rng(0).normal(size=60_000) + 2 * labels
    assert calibration.fit(scores, labels) == pytest.approx((2, -2), abs=0.08)


def test_the_bootstrap_and_the_t_test_against_formulas():
    sample = np.random.default_rng(0).normal(size=400)
    reach = 1.96 * sample.std() / 20
    assert significance.interval([sample]) == pytest.approx(
        (sample.mean() - reach, sample.mean() + reach), abs=0.012
    )
    assert significance.paired_p_value(np.array([1.0, 2, 3]), np.zeros(3)) == pytest.approx(
        1 - (12 / 14) ** 0.5
    )
    assert significance.paired_p_value(sample, sample) == 1
