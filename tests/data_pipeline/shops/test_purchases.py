import hashlib
import json
import logging

import pytest

from jaxnor.data_pipeline.errors import InputError
from tests import support


def histories(shop, orders, *changes):
    """Each shopper's purchases, as "day of the month:item"."""
    export = shop.export("magento.csv", *changes)
    shop.convert(export, orders=shop.file("orders.csv", orders), confirm=True)
    found = {}
    for row in support.rows_of(shop.out / "purchases.csv"):
        found.setdefault(row["shopper"], []).append(f"{int(row['date'][8:])}:{row['item']}")
    return sorted(map(" ".join, found.values()))


@pytest.mark.parametrize("column", ["customer", "Customer ID", "Email (Billing)", "customer_user"])
def test_every_dated_order_is_kept_under_its_shopper(shop, column):
    orders = f"""order,{column},date,sku,status
        1,ann,2026-01-01,T-R-S,
        2,ANN,2026-01-02,007,
        2,,,T-B-S,
        3,0,2026-01-03,007,
        4,0,2026-01-04,007,
        5,Guest,2026-01-05,007,
        6,Guest,2026-01-06,007,
        7,,2026-01-07,007,
        8,ann,2026-01-08,007,cancelled
        9,ann,,007,
        9,ann,,T-R-S,"""
    guests = [f"{day}:007" for day in range(3, 8)]
    assert histories(shop, orders) == ["1:TEE--red 2:007 2:TEE--blue", *guests]


def test_shoppers_are_joined_through_an_order_that_two_files_have(shop):
    def after(*orders):
        lines = "".join(f"{n},{who},2026-01-0{n},007\n" for n, who in orders)
        return histories(shop, f"order,customer,date,sku\n{lines}")

    assert after((1, "a"), (2, "a"), (3, "b")) == ["1:007 2:007", "3:007"]
    first = support.rows_of(shop.out / "purchases.csv")[0]
    assert after((4, "a"), (5, "a")) == ["1:007 2:007", "3:007", "4:007 5:007"]
    assert after((2, "x"), (4, "x"), (6, "x")) == ["1:007 2:007 4:007 5:007 6:007", "3:007"]
    assert support.rows_of(shop.out / "purchases.csv")[0] == first


def test_an_item_that_has_left_the_shop_keeps_its_id(shop):
    header = "order,customer,date,sku\n"
    histories(shop, f"{header}1,a,2026-01-01,T-R-S\n")
    for _ in range(2):
        orders = f"{header}1,a,2026-01-01,T-R-S\n2,a,2026-01-02,007\n"
        assert histories(shop, orders, ("007,,Default", "008,,Default")) == ["1:TEE--red 2:007"]


def test_nothing_about_a_customer_is_written_or_said(shop, caplog):
    caplog.set_level(logging.DEBUG)
    private = ["c-77123", "zoe.quill@example.org", "Zoe Quill", "9 Larch Lane"]
    line = f"1,{','.join(private)},2026-01-01"
    header = "order,customer_id,email,billing_name,address,date,sku\n"
    export = shop.export("magento.csv")
    orders = shop.file("o.csv", f"{header}{line},007\n{line},T-R-S\n{line},gone\n")
    said = shop.convert(export, orders=orders)
    with pytest.raises(InputError) as refusal:
        shop.convert(export, orders=shop.file("o.csv", f"{line},007\n"))
    files = [path.read_text() for path in shop.out.rglob("*") if path.is_file()]
    everything = "".join([said, str(refusal.value), caplog.text, *files]).lower()
    assert "shopper-" in everything
    for text in (form for cell in private for form in (cell, cell.lower())):
        hashes = [hashlib.new(x, text.encode()).hexdigest()[:10] for x in ("md5", "sha1", "sha256")]
        assert not any(trace in everything for trace in (text, *hashes))


def test_orders_that_an_earlier_version_stored_still_give_their_outfits(shop):
    histories(shop, "order,date,sku\n1,2026-01-01,007\n1,2026-01-01,T-B-S\n")
    before = shop.outfits()
    path = shop.out / ".last-import.json"
    state = json.loads(path.read_text())
    old = {x: state[x] for x in "imported shown corrections removed waiting links images".split()}
    baskets = {name: basket[:2] for name, basket in state["baskets"].items()}
    path.write_text(json.dumps(old | {"format_version": 2, "seen": {}, "baskets": baskets}))
    assert histories(shop, "order,date,sku\n2,2026-01-02,007\n") == ["2:007"]
    assert shop.outfits() == before
