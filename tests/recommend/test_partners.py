import dataclasses
import itertools

import numpy as np
import pytest

from jaxnor.recommend import partners
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.shelf import Query
from jaxnor.recommend.wording import Wish
from jaxnor.runtime.products import NONE


@pytest.fixture(scope="module")
def engine(outfits_run):
    return Engine(outfits_run)


def one_by_one(engine, number, asked):
    """Asks for each kind as a server would, where every pair is scored in full."""
    piece = piece_of(engine.index, number)
    kinds = partners.partner_kinds(engine, piece.kind)
    lists = engine.recommend([asked._replace(given=[piece], kind=kind) for kind in kinds])
    mixed = [each for row in itertools.zip_longest(*lists) for each in row if each]
    numbers = np.array([engine.index.numbers[each.id] for each in mixed], int)
    kept = engine.shelf.rules.admitted([piece.attributes], numbers, asked.k)
    return numbers[kept].tolist(), [mixed[at].score for at in kept]


@pytest.mark.parametrize(
    ("k", "where", "has_words"),
    [(10, None, False), (30, "price<70", False), (10**9, "colour=red", False), (5, None, True)],
)
def test_blocks_give_what_single_queries_do(engine, monkeypatch, k, where, has_words):
    monkeypatch.setattr(partners, "FIRST_COUNT", 2)  # So that lists run short.
    monkeypatch.setattr(partners, "MOST_LISTED", 100_000)
    words = np.random.default_rng(0).standard_normal(16, np.float32)
    wish = Wish(words, engine.trained.features) if has_words else None
    asked = Query([], "", k, mask=engine.mask(where), wish=wish)
    blocks = list(partners.of_every_item(engine, asked))
    items, numbers, scores = (np.concatenate([x[n] for x in blocks]) for n in range(3))
    assert items.tolist() == list(range(180))
    for number in range(0, 180, 7):
        listed, expected = one_by_one(engine, number, asked._replace(k=min(k, 180)))
        filled = numbers[number] != NONE
        assert numbers[number, filled].tolist() == listed != []
        assert scores[number, filled] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("rules", [{}, {"same_gender": False}, {"one_per_product": False}])
def test_rules_on_rows_equal_those_on_one_list(engine, rules):
    from jaxnor.recommend.rules import Rules, RuleSpec

    rules = Rules(dataclasses.replace(RuleSpec(True, True, True), **rules), engine.index)
    drawn = np.random.default_rng(0).random((300, 180)).argsort(axis=1)
    given, numbers = drawn[:, 0], np.where(drawn[:, 1:41] % 5, drawn[:, 1:41], NONE)
    found = rules.admitted_in_rows(given, numbers, 25)
    for own, row, places in zip(given, numbers, found, strict=True):
        listed = row[row != NONE]
        expected = listed[rules.admitted([engine.index.attributes_of(own)], listed, 25)]
        assert row[places[places != NONE]].tolist() == expected.tolist()
