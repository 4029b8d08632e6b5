import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.shops import outfits

ITEMS = {
    name: {"kind": kind, "gender": gender}
    for names, kind, gender in [
        ("t1 t2 t3 t4 t5 t6 t7", "top", "women"),
        ("b1", "bottom", "women"),
        ("d", "dress", "women"),
        ("mt", "top", "men"),
        ("mb", "bottom", "men"),
        ("s", "shoes", "unisex"),
    ]
    for name in names.split()
}


@pytest.mark.parametrize(
    ("basket", "expected"),
    [
        ("t1 b1 s", ["b1 s t1"]),
        ("t1 t2", []),
        ("t1 t2 b1", ["b1 t1", "b1 t2"]),
        ("t1 mb", []),
        ("t1 b1 mt mb s", ["b1 s t1", "mb mt s"]),
        ("d t1 b1 s", ["b1 s t1", "d s"]),
        ("t1 t2 t3 t4 t5 t6 t7 b1", []),
        ("t1 gone", []),
    ],
)
def test_a_basket_gives_what_one_person_could_wear(basket, expected):
    found, _ = outfits.from_baskets([basket.split()] * 2, ITEMS)
    assert sorted(map(" ".join, found.values())) == expected
    assert outfits.independent(found) == bool(expected)


ORDERS = {
    "plain": "Order;SKU\n1;t-r-s\n1;T-R-M\n;007\n2;T-B-S\n3;TEE\n3;007\n",
    "magento": "increment_id,status,sku,qty_ordered,qty_refunded\n1,complete,T-R-S,1.0000,0\n"
    "1,complete,007,2,1\n1,complete,T-B-S,1,1\n2,canceled,T-B-S,1,0\n2,canceled,007,1,0\n",
    "packed": "order_id,status,line_items\n1,completed,name:A; B|sku:T-R-S|quantity:1;"
    "name:C|sku:007\n2,wc-failed,sku:T-B-S;sku:007\n",
    "numbered": "order_id,line_item_1,line_item_2\n1,name:A|sku:T-R-S,name:C|sku:007\n",
    "without SKUs": "Name,Lineitem name\n#1,Café Tee - M / Red\n#1,Wool Coat with Belt\n",
}


@pytest.mark.parametrize("name", [*ORDERS, "shopify"])
def test_order_exports(shop, name):
    path = shop.file("o.csv", ORDERS[name]) if name in ORDERS else shop.export("orders-shopify.csv")
    export = shop.export("shopify.csv", ("COAT; MUG", ""))
    assert "Outfits: 1. That is few" in shop.convert(export, orders=path)
    assert list(shop.outfits().values()) == [{"TEE--red", "COAT"}]
    before = shop.outfits()
    assert "an earlier import read are kept" in shop.convert(export)
    assert shop.outfits() == before


def test_orders_without_their_items_are_refused(shop):
    with pytest.raises(InputError, match="with the columns order and sku"):
        shop.convert(shop.export("magento.csv"), orders=shop.file("o.csv", "ID,Total\n1,5\n"))


def test_a_links_pairs_share_a_name_and_no_links_leave_no_file(shop):
    shop.convert(shop.export("magento.csv"))
    found = shop.outfits()
    assert sorted(map(sorted, found.values())) == [["007", "TEE--blue"], ["007", "TEE--red"]]
    assert len({name.split("#")[0] for name in found}) == 1
    assert "Outfits: 0." in shop.convert(shop.export("magento.csv", ('"007,MUG"', "T-B-S")))
    assert not (shop.out / "outfits.csv").exists()


def test_links_beside_the_export_are_read_unless_they_are_our_own(shop):
    export = shop.export("magento.csv", ('"007,MUG"', ""))
    shop.file("related.csv", "sku,related_skus,related_position\nTEE,007,1\n")
    assert "Outfits: 0." in shop.convert(export)
    path = shop.export("links.csv").replace(shop.root / "related.csv")
    assert f"Links are read from {path}" in shop.convert(export)
    assert list(shop.outfits().values()) == [{"TEE--blue", "007"}]
