"""Looks from a wardrobe or a cart, and the one thing to buy."""

import collections
import itertools
import random

import numpy as np
import pytest

import jaxnor
from jaxnor.recommend.looks.pairing import rivals, traits_of
from jaxnor.recommend.looks.wardrobe import MOST_PIECES, wearable
from jaxnor.recommend.stylist import matching


def ids(look):
    return [item.id for item in look.items]


def womens(rows, kind):
    return [x for x, row in rows.items() if row["kind"] == kind and row["gender"] != "Men"][::2]


def check(shop, rows, look, own):
    """It dresses one person once, and what the shop adds is on sale and new to them."""
    kinds = collections.Counter(item.kind for item in look.items)
    assert set(kinds.values()) == {1}
    assert kinds.keys() & {"top", "bottom", "dress"} in ({"top", "bottom"}, {"dress"})
    assert "shoes" in kinds
    assert len({rows[name]["gender"] for name in ids(look)} - {""}) <= 1
    assert set(ids(look)) & set(own)
    for name in set(ids(look)) - set(own):
        assert rows[name]["stock"] != "0"
        assert rows[name]["product"] not in {rows[x]["product"] for x in own}
    traits = traits_of(shop.search, shop.lookup.pieces(ids(look))[0])
    assert all(matching.may_join(*x, lenient=True) for x in itertools.combinations(traits, 2))


def test_a_cart_of_two_bottoms_and_a_dress_is_three_outfits(shop, rows):
    cart = [*womens(rows, "bottom")[:2], womens(rows, "dress")[0]]
    looks = shop.complete(cart, k=6)
    for look in looks:
        check(shop, rows, look, cart)
    assert [set(ids(look)) & set(cart) for look in looks] == [{name} for name in cart * 2]
    assert shop.complete(cart, k=3, draw=1) == looks[3:]
    [both] = shop.complete(cart[:2], k=1, kinds="bottom,bottom,shoes")
    assert set(ids(both)) > set(cart[:2])


@pytest.mark.parametrize(
    ("types", "is_one_outfit"),
    [
        ("top:t-shirt top:cardigan bottom:jeans outerwear:coat", True),
        ("dress:dress top:cardigan", True),
        ("jewellery:ring jewellery:necklace accessory:belt accessory:scarf", True),
        ("top:t-shirt top:blouse", False),
        ("top:hoodie top:sweater", False),
        ("dress:dress bottom:jeans", False),
        ("dress:dress top:t-shirt", False),
        ("shoes:boots shoes:sandals", False),
        ("jewellery:necklace jewellery:necklace", False),
        ("top:shirt:men bottom:skirt:women", False),
    ],
)
def test_what_can_be_worn_at_once(shop, types, is_one_outfit):
    piece = shop.lookup.piece("top-0002")
    pieces = [
        piece._replace(kind=kind, attributes={"type": type_, "gender": "".join(who)}, is_photo=True)
        for kind, type_, *who in (each.split(":") for each in types.split())
    ]
    assert rivals(shop.search, pieces, traits_of(shop.search, pieces)).any() != is_one_outfit


@pytest.mark.parametrize("seed", range(4))
def test_every_piece_is_used_and_the_shop_adds_only_what_is_needed(shop, rows, seed):
    rng = random.Random(seed)
    own = rng.sample(sorted(rows), rng.randint(2, 12))
    found = shop.wardrobe([*(f"{name}-M" for name in own), "socks"], k=len(own))
    assert found.skipped == ["socks"]
    assert {name for look in found.looks for name in ids(look)} >= set(own)
    assert len({look.id for look in found.looks}) == len(found.looks)
    for look in found.looks:
        check(shop, rows, look, own)
        added = {item.kind for item in look.items if item.id not in own}
        assert added <= {"top", "bottom", "dress", "shoes"}
        assert ("to go with your" if added else "You have all of it") in look.sentence
    for look in found.to_buy.looks:
        check(shop, rows, look, own)
        assert found.to_buy.id in set(ids(look)) - set(own)
        assert not shop.run.is_poor(look.score)


def test_a_whole_look_of_ones_own_is_shown_as_it_is(shop):
    own = ids(shop.complete("top-0002", k=1, kinds="top,bottom,shoes")[0])
    found = shop.wardrobe(own)
    assert [ids(look) for look in found.looks] == [own]


def test_the_thing_to_buy_is_what_most_pieces_lack(shop, rows):
    """One top was shown to go with each of these bottoms, so the best does too."""
    each = (shop.complete(top, kinds="top,bottom", k=3) for top in womens(rows, "top"))
    bottoms = [ids(look)[1] for look in max(each, key=len)]
    assert len(bottoms) == 3
    new = shop.wardrobe(bottoms).to_buy
    assert new.kind == "top"
    assert sorted(x for look in new.looks for x in ids(look) if x in bottoms) == sorted(bottoms)
    for options in ({"history": [new.id]}, {"where": f"id!={new.id}"}):
        assert shop.wardrobe(bottoms, **options).to_buy.id != new.id


def test_photos_are_pieces_and_socks_are_not(shop, looks_wardrobe):
    photo = (looks_wardrobe / "images" / "top-0002.jpg").read_bytes()
    found = shop.wardrobe([("top", photo)], k=1, history=["bag-0001"])
    assert "photo 1" in ids(found.looks[0])
    assert np.isfinite(shop.rank(["bag-0002"], items=[("top", photo)], history=["bag-0001"])).all()
    socks = shop.lookup.piece("bag-0001")._replace(
        kind="accessory", attributes={"type": "socks"}, is_photo=True
    )
    assert wearable(shop.search, [socks]) == []


def test_an_empty_wardrobe_has_no_looks_and_a_huge_one_is_refused(shop):
    found = shop.wardrobe(["socks"])
    assert (found.looks, found.to_buy) == ([], None)
    with pytest.raises(jaxnor.InputError, match=f"at most {MOST_PIECES} pieces"):
        shop.wardrobe([f"sku-{number}" for number in range(MOST_PIECES + 1)])
