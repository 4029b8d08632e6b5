import itertools

import numpy as np
import pytest

import jaxnor
from jaxnor.recommend.items.pieces import piece_of
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.rules import Rules
from jaxnor.recommend.search.words import TextQuery
from jaxnor.recommend.stock import partners
from jaxnor.runtime.products import NONE
from tests import support


@pytest.fixture(scope="module")
def shop(outfits_run):
    return jaxnor.Recommender(outfits_run)


def admitted(index, given, numbers, most, same_gender=True, one_per_product=True):
    """The rules, an item at a time."""
    kept = []
    for number in numbers:
        rows = [index.attributes_of(n) for n in (given, *kept, number)]
        mixes = len({row["gender"] for row in rows if "gender" in row}) > 1
        repeats = len({row["product"] for row in rows}) < len(rows)
        if not ((same_gender and mixes) or (one_per_product and repeats)):
            kept.append(number)
    return kept[:most]


def one_by_one(shop, number, asked):
    """Asks for each kind as a server would, where every pair is scored in full."""
    index = shop.search.index
    piece = piece_of(index, number)
    kinds = partners._partner_kinds(shop.templates, piece.kind, index.kinds.names)
    queries = [asked._replace(given=[piece], kind=kind) for kind in kinds]
    ranked = [shop.search._tilted(x, shop.search.fetch([x], [len(index)])[0]) for x in queries]
    scores = {n: score for its in ranked for n, score in zip(*its, strict=True)}
    genders = {n: index.attributes_of(n).get("gender") for n in (number, *scores)}
    suiting = {None, next(filter(None, genders.values()))}  # The whole list keeps to one.
    lists = [[n for n in numbers if genders[n] in suiting] for numbers, _ in ranked]
    lists = [admitted(index, number, numbers, asked.k) for numbers in lists]
    mixed = {n: scores[n] for row in itertools.zip_longest(*lists) for n in row if n is not None}
    kept = admitted(index, number, mixed, asked.k)
    return kept, [mixed[n] for n in kept]


@pytest.mark.parametrize(
    ("k", "where", "has_words"),
    [(10, None, False), (30, "price<70", False), (10**9, "colour=red", False), (5, None, True)],
)
def test_blocks_give_what_single_queries_do(shop, monkeypatch, k, where, has_words):
    monkeypatch.setattr(partners, "FIRST_COUNT", 2)  # So that lists run short.
    monkeypatch.setattr(partners, "MOST_LISTED", 100_000)
    vector = np.random.default_rng(0).standard_normal(16, np.float32)
    words = TextQuery("", vector, shop.run.trained.features) if has_words else None
    asked = Query([], "", k, shop.search.mask(where), words)
    blocks = list(partners.PartnerSearch(shop.search, shop.templates, asked))
    items, numbers, scores = (np.concatenate([x[n] for x in blocks]) for n in range(3))
    assert items.tolist() == list(range(180))
    for number in range(0, 180, 11):
        listed, expected = one_by_one(shop, number, asked._replace(k=min(k, 180)))
        filled = numbers[number] != NONE
        assert numbers[number, filled].tolist() == listed != []
        assert scores[number, filled] == pytest.approx(expected, abs=1e-3)


def test_a_list_for_anyone_has_every_kind(shop, tmp_path):
    shop.export(tmp_path / "all.csv", k=10)
    rows = [row for row in support.rows_of(tmp_path / "all.csv") if row["query_kind"] == "bag"]
    for _, its in itertools.groupby(rows, lambda row: row["query"]):
        kinds = [row["kind"] for row in its]
        assert len(kinds) == 10 and {"top", "bottom", "shoes"} <= set(kinds)


def test_a_model_without_an_exact_query_exports_what_it_recommends(run, tmp_path):
    shop = jaxnor.Recommender(run)
    shop.export(tmp_path / "all.csv", k=3, where="pattern=plain")
    rows = support.rows_of(tmp_path / "all.csv")
    assert list(rows[0]) == ["query", "query_kind", "rank", "id", "score", "comment"]
    for kind in ("top", "bottom"):
        expected = shop.recommend(k=3, where="pattern=plain", **{kind: f"{kind}-0001"})
        found = [(row["id"], row["comment"]) for row in rows if row["query"] == f"{kind}-0001"]
        assert found == [(each.id, each.comment) for each in expected]


@pytest.mark.parametrize("off", [{}, {"same_gender": False}, {"one_per_product": False}])
def test_rules_on_rows_equal_those_on_one_item_at_a_time(shop, off):
    index = shop.search.index
    settings = shop.run.config.rules.copy_and_resolve_references()
    settings.update(off)
    rules = Rules(settings, index)
    drawn = np.random.default_rng(0).random((20, 180)).argsort(axis=1)
    given = drawn[:, 0]
    numbers = np.where(drawn[:, 1:41] % 5, drawn[:, 1:41], NONE)
    found = rules.admitted(rules.held_by(given), numbers, 25)
    for own, row, places in zip(given, numbers, found, strict=True):
        assert row[places[places != NONE]].tolist() == admitted(
            index, own, row[row != NONE], 25, **off
        )
