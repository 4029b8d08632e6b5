"""An item as a shopper is shown it."""

import io
import random

import pytest
from PIL import Image

import jaxnor
from jaxnor.recommend.storefront import cards
from jaxnor.storage.rulebook import Rulebook
from tests import support
from tests.daily.conftest import first_night


@pytest.mark.parametrize(
    "sizes",
    [
        ["3XS", "XXS", "xs", "S", "M", "L", "XL", "2XL", "XXXL", "One size"],
        ["X-Small", "Small", "Medium", "Large", "Extra Large"],
        ["6", "8", "8,5", "10", "28/30", "28/32", "30/30", "104"],
    ],
)
def test_sizes_stand_in_their_order(sizes):
    assert sorted(random.Random(0).sample(sizes, len(sizes)), key=cards._size_order) == sizes


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("/a b.html", "https://shop.example/a%20b.html"),
        ("HTTP://other.example/p?x=1", "HTTP://other.example/p?x=1"),
        *((x, "") for x in ("javascript:1", "//a.example", "/\\a.example", "/\t/a", "http://", "")),
    ],
)
def test_only_web_addresses_and_paths_are_links(link, expected):
    assert cards._link(link, "https://shop.example/") == expected


def test_a_card_has_sizes_in_stock_and_the_shops_own_picture(once, looks_wardrobe, tmp_path):
    shop = first_night(once, looks_wardrobe, tmp_path)
    loaded = jaxnor.Recommender(shop.run)
    file = shop.root / "images/top-0002.jpg"
    file.write_bytes(support.picture_bytes(size=(1200, 1600)))
    loaded.add(shop.root / "run-catalogue")
    address = "https://cdn.shopify.com/s/Top.jpg?v=1"
    loaded.update({"top-0002-M": {"stock": 0}, "top-0002-S": {"price": "25,5"}})
    loaded.update({"top-0002": {"image_link": address}, "top-0003": {"stock": 0}})
    index = loaded.search.index
    number = index.numbers["top-0002"]
    card = cards.card(index, number, Rulebook(currency="CHF"))
    assert card.sizes == [
        cards.Size("top-0002-S", "S", "25.50"),
        cards.Size("top-0002-L", "L", "20.00"),
    ]
    assert (card.price, card.currency, card.pictures[0]) == ("20.00", "CHF", f"{address}&width=800")
    sold_out = cards.card(index, index.numbers["top-0003"], Rulebook())
    assert (sold_out.available, sold_out.sizes) == (False, [])

    assert Image.open(io.BytesIO(cards.picture(index, number))).size == (600, 800)
    file.write_bytes(support.picture_bytes("blue"))  # No longer the picture that was indexed.
    assert cards.picture(index, number) == index.thumbnail(number)
