from pathlib import Path

import numpy as np
import pytest
from ml_collections import ConfigDict

from jaxnor import InputError, Items
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.rules import Rules
from jaxnor.storage import segments
from jaxnor.storage.index import Index

CELLS = {
    "price": ["9.50", "40.00", "120", "", "39.99"],
    "colour": ["Red", "red | Blue", "blue", "", "green"],
    "size": ["<10", "007", "7", "M", "1..2"],
    "stock": ["3", "0", "Out of stock", "", "in"],
    "gender": ["Women's", "men", "unisex", "men|women", "FEMALE"],
    "product": ["p", "q", "P", "", ""],
}
TABLE = ItemTable(list("abcde"), Kinds.of(["bag"] * 5), [Path()] * 5, CELLS)
INDEX = Index(
    [segments.build(TABLE, [""] * 5, [b""] * 5, Items(np.ones((5, 1, 1)), np.ones((5, 1))))]
)


def names(mask):
    return "".join(np.array(INDEX.ids)[mask])


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("price<40", "ae"),
        ("Price <= 40", "abe"),
        ("price=<40", "ae"),
        ({"price": "<40"}, "ae"),
        (["price>10", "price<100"], "be"),
        ("price=9.5..40", "abe"),
        ({"price": 40}, "b"),
        ("colour=RED", "ab"),
        (["colour=red", "colour=green"], "abe"),
        ("colour=green|blue", "bce"),
        ("colour!=blue", "ade"),
        (["colour=red", "colour!=blue"], "a"),
        ("colour=", "d"),
        ({"colour": []}, ""),
        ({"size": "<10"}, "a"),
        ({"size": ["7", "1..2"]}, "ce"),
        ("stock>0", "a"),
    ],
)
def test_filters_by_hand(where, expected):
    assert names(filters.matching(INDEX, where)) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("cheap", "a filter needs NAME=VALUE"),
        ("price<cheap", "needs a plain number"),
        ("price<$40", "needs a plain number"),
        ("price=20-50", "LOW..HIGH"),
        ("price=50..20", "from 50 down to 20"),
        ("colour<3", "colour cannot be compared"),
        ({"price<40": ""}, "no attribute 'price<40'"),
    ],
)
def test_a_filter_that_cannot_be_understood_is_an_error(where, message):
    with pytest.raises(InputError, match=message):
        filters.matching(INDEX, where)


def rules(heeded):
    return Rules(
        ConfigDict(dict.fromkeys(("in_stock", "same_gender", "one_per_product"), heeded)), INDEX
    )


def held(its, *attributes):
    return its.held([Piece("photo", "top", None, each, True) for each in attributes])


def admitted(its, attributes):
    [places] = its.admitted(held(its, attributes), np.arange(5)[None], 9)
    return names(places[places >= 0])


def test_rules_by_hand():
    every = rules(True)
    assert names(every.allowed(held(every, {}).gender, None)) == "ade"
    assert names(every.allowed(held(every, {}, {"gender": "Men"}).gender, None)) == "d"
    # For anyone: the first result is a woman's, so no man's follows, nor its other colour.
    assert admitted(every, {}) == "ade"
    assert admitted(every, {"product": "P"}) == "bd"
    look = every.joined(held(every, {}), 0)
    assert names(every.may_join(look, np.arange(5))) == "de"


def test_rules_that_are_off_drop_only_the_item_itself():
    none = rules(False)
    assert none.allowed(held(none, {"gender": "men"}).gender, None) is None
    assert admitted(none, {"product": "p"}) == "abcde"
    assert names(none.may_join(none.held([Piece("b", "bag", None, {})]), np.arange(5))) == "acde"
