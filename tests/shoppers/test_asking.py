"""A history in `complete` and `rank`."""

import json

import numpy as np
import pytest

import jaxnor
from jaxnor.jobs.recommender.shopper_results import Answering
from jaxnor.recommend.search import retrieval
from jaxnor.recommend.search.history import MOST_NAMES
from jaxnor.recommend.search.ranking import SUNK
from jaxnor.storage import trained_shopper
from tests import support

TOP = "top-0002"


def ids(found):
    return [each.id for each in found]


def of_colour(rows, colour):
    return [name for name, row in rows.items() if row["colour"] == colour and name != TOP][::2]


def test_with_no_known_history_the_answer_is_that_of_a_run_without_purchases(shop, outfits_run):
    plain = jaxnor.Recommender(outfits_run)
    for options in ({"kind": "shoes"}, {"k": 3}):
        expected = plain.complete(TOP, **options)
        assert shop.complete(TOP, **options) == expected
        assert shop.complete(TOP, history=["gone", ""], **options) == expected


def test_rank_gives_the_scores_of_complete_in_the_order_given(shop, rows):
    history = ["gone", *(f"{name}-M" for name in of_colour(rows, "black"))]
    found = shop.complete([TOP, "bag-0001"], kind="shoes", k=6, history=history)[::-1]
    names = [f" {found[0].id.upper()}-s", "gone", *ids(found)]
    expected = [found[0].score, None, *(x.score for x in found)]
    assert shop.rank(names, items=[TOP, "bag-0001"], history=history) == pytest.approx(expected)
    assert shop.rank([]) == []
    assert shop.rank("gone", history=history) == [None]


def test_the_search_finds_what_scoring_every_item_does(shop, rows):
    history = of_colour(rows, "black")
    bags = [name for name in rows if rows[name]["kind"] == "bag"]
    scores = dict(zip(bags, shop.rank(bags, items=TOP, history=history), strict=True))
    bought = {rows[name]["product"] for name in history}
    best = max((x for x in bags if rows[x]["product"] not in bought), key=scores.get)
    query = shop.completion_query(TOP, "bag", 1, None, None, history)
    plain = shop.completion_query(TOP, "bag", 1, None, None)
    assert [ids(x) for x in shop.answer([query, plain])] == [[best], ids(shop.answer([plain])[0])]


@pytest.mark.parametrize("kind", [retrieval.ExactRetrieval, retrieval.QuantisedRetrieval])
@pytest.mark.parametrize("copied_below", [0, 9999])
def test_a_widened_search_is_one_dot_product(kind, copied_below, monkeypatch):
    monkeypatch.setattr(retrieval, "COPIED_BELOW", copied_below)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(1500, 12)).astype("f")
    widened = kind(vectors[:, :8].copy()).widened(vectors[:, 8:].copy())
    [places] = widened.nearest(vectors[:1], [5], [None])
    assert places.tolist() == np.argsort(-vectors @ vectors[0])[:5].tolist()


def test_the_report_measures_what_rank_answers(shop):
    run = shop.run
    asked = trained_shopper.held_out(run.folder, run.record).questions["test"].select(np.s_[:12])
    answering = Answering(run, run.items, run.shopper)
    expected = answering.without(asked) + answering.added(asked)
    assert 0 < (asked.given >= 0).any(axis=1).sum() < 12
    for scores, *numbers in zip(expected, *asked[1:], strict=True):
        history, given, answers = ([run.items.ids[n] for n in x if n >= 0] for x in numbers)
        found = np.array(shop.rank(answers, items=given, history=history[::-1]))
        found[found < -SUNK / 2] += SUNK  # Sold out.
        np.testing.assert_allclose(found, scores[numbers[2] >= 0], atol=1e-2)


@pytest.mark.parametrize("learned", [True, False])
def test_a_shopper_is_shown_their_colour_and_nothing_that_they_have(
    shop, outfits_run, rows, learned
):
    asked = shop if learned else jaxnor.Recommender(outfits_run)
    for colour in ("black", "red", "white"):
        history = of_colour(rows, colour)
        scores = dict(zip(rows, asked.rank(list(rows), history=history), strict=True))
        on_sale = [x for x in sorted(rows, key=scores.get) if rows[x]["stock"] != "0"]
        had = {rows[name]["product"] for name in history}
        is_new = [rows[name]["product"] not in had for name in on_sale]
        assert is_new == sorted(is_new)
        is_theirs = [rows[name]["colour"] == colour for name in on_sale[is_new.index(True) :]]
        assert np.flatnonzero(is_theirs).mean() > 0.8 * len(is_theirs)

    first = [x.id for look in asked.complete(TOP, k=3) for x in look.items if x.id != TOP]
    bought = {rows[name]["product"] for name in first}
    looks = asked.complete(TOP, k=3, history=first)
    offered = [x for look in looks for x in ids(look.items)]
    offered += ids(asked.complete(TOP, kind="shoes", k=99, history=first))
    assert looks
    assert not bought & {rows[name]["product"] for name in offered}


def test_the_sentence_names_a_piece_that_the_history_chose(shop, rows):
    history = of_colour(rows, "red")
    anchors = [name for name in rows if name.startswith("bag")][:4]
    assert not any("your" in x.sentence for x in shop.complete(anchors[0]))
    said = [x.sentence for name in anchors for x in shop.complete(name, k=3, history=history)]
    assert any(" here because of your red " in sentence for sentence in said)


def test_a_run_of_pairs_takes_a_history_too(run):
    asked = jaxnor.Recommender(run)
    plain = asked.complete("top-0001", kind="bottom", k=3)
    found = asked.complete("top-0001", kind="bottom", k=3, history=plain[0].id)
    assert plain[0].id not in ids(found)
    scores = asked.rank(ids(found), items="top-0001", history=[plain[0].id])
    assert scores == pytest.approx([x.score for x in found], abs=1e-3)
    assert scores != pytest.approx(asked.rank(ids(found), items="top-0001"), abs=1e-3)
    looks = asked.wardrobe(["top-0001", "top-0002", plain[0].id], k=2).looks
    assert [len(look.items) for look in looks] == [2, 2]


@pytest.mark.parametrize("history", [[TOP] * (MOST_NAMES + 1), [7], [None]])
def test_a_history_that_is_too_long_or_not_text_is_refused(shop, history):
    with pytest.raises(jaxnor.InputError, match="a history"):
        shop.rank([TOP], history=history)


def test_the_commands(personal, shop, capsys):
    run = "--workdir", personal / "run"
    _, out, _ = support.cli(
        capsys, "complete", *run, "--item", TOP, "--history", "bag-0001", "--json"
    )
    assert [x["id"] for x in json.loads(out)] == ids(shop.complete(TOP, history="bag-0001"))
    _, out, _ = support.cli(
        capsys, "rank", *run, "bag-0001", "gone", "bag-0002", "--history", "bag-0001"
    )
    assert [line.split()[1] for line in out.splitlines()] == ["bag-0002", "bag-0001"]
    _, out, _ = support.cli(capsys, "wardrobe", *run, "--item", TOP, "--item", "socks", "--k", 1)
    assert f"To buy: {shop.wardrobe(TOP).to_buy.id} (bottom), for 1 new look." in out
