import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.dates import plain_days
from tests import support

PRODUCTS = """ID,Type,SKU,Name,Regular price,Images
11,simple,1,Shirt,5,red.png
12,simple,,Plain tee,5,blue.png
13,simple,2,Skirt,5,coat.png
14,simple,,Wide jeans,5,mug.png
"""


def bought(shop, orders, **options):
    """The outfits, and the summary."""
    summary = shop.convert(
        shop.file("a.csv", PRODUCTS), orders=shop.file("o.csv", orders), **options
    )
    return sorted(" ".join(sorted(x)) for x in shop.outfits().values()), summary


@pytest.mark.parametrize(
    ("orders", "expected"),
    [
        ("Order #,SKU,Item #,Item Name\n5,,1,Plain tee\n5,,2,WIDE JEANS", ["id:12 id:14"]),
        ("Order #,Item #,Item Name\n5,1,Plain tee\n5,2,Wide jeans", ["id:12 id:14"]),
        ("Order #,SKU,Item #\n5,,1\n5,,2", []),
        ("order,item\n5,1\n5,id:14", ["1 id:14"]),
        ("Order Number,SKU,Quantity (- Refund)\n5,1,1\n5,2,0", []),
        ("order,sku,qty,Refunded qty\n5,1,2,1\n5,2,1,0\n5,id:14,1,-1", ["1 2"]),
        ("order,sku,qty\n5,1,1\n5,2,1\n5,id:14,1\n5,id:14,-1", ["1 2"]),
        ("order,sku,returned\n5,1,no\n5,2,\n5,id:14,yes", ["1 2"]),
        ("order,sku,status\n5,1,paid\n5,2,paid\n5,id:14,refunded", ["1 2"]),
        ("order,sku,line status\n5,1,\n5,2,\n5,id:14,retourniert", ["1 2"]),
        ("order,sku,state\n5,1,Ohio\n5,2,Ohio", ["1 2"]),
        ("order,sku,state\n5,1,canceled\n5,2,", []),
        ("Bestellnummer;Artikelnummer;Menge;Status\n5;1;1;Versendet\n5;2;1;\nSumme;;2;", ["1 2"]),
        ("order,sku,status,financial status\n5,1,at the tailor,paid\n5,2,,", ["1 2"]),
    ],
)
def test_only_what_was_bought_and_kept_counts(shop, orders, expected):
    assert bought(shop, orders)[0] == expected


@pytest.mark.parametrize(
    "status",
    ["Storniert", "Remboursée", "CANCELADO", "anulowane", "Cancelled by buyer", "wc-failed"],
)
def test_an_undone_order_is_skipped_in_any_language(shop, status):
    outfits, summary = bought(shop, f"order,sku,status\n5,1,{status}\n5,2,{status}")
    assert (outfits, "1 cancelled or refunded" in summary) == ([], True)


@pytest.mark.parametrize("status", ["Afturkallað", "not paid", "6"])
def test_a_status_that_is_not_understood_is_named_and_is_not_bought(shop, status):
    outfits, summary = bought(shop, f"order,sku,status\n5,1,{status}\n5,2,")
    assert (outfits, f"not understood: {status!r}" in summary) == ([], True)


def test_numbers_of_lines_are_never_taken_for_skus(shop):
    with pytest.raises(InputError, match="only numbers its lines"):
        bought(shop, "Order,Item #\n5,1\n5,2\n6,1")


def test_an_order_files_columns_can_be_named(shop):
    orders = "Pöntun,Vara\n5,1\n5,2"
    with pytest.raises(InputError, match=r"--column orders\.order=NAME"):
        bought(shop, orders)
    columns = {"orders.order": "Pöntun", "Orders.SKU": "vara"}
    assert bought(shop, orders, columns=columns)[0] == ["1 2"]


def test_what_matches_no_item_is_told_from_what_matches_several(shop):
    orders = shop.file("o.csv", "order,sku\n1,GONE\n1,TEE\n1,007\n2,GONE")
    summary = shop.convert(shop.export("magento.csv"), orders=orders)
    assert "1 of the 3 things bought are not in the export, such as 'GONE'." in summary
    assert "1 of the 3 things bought do not say which colourway, such as 'TEE'." in summary


@pytest.mark.parametrize(
    "text",
    ["1.3.2025", "1. März 2025", "1 de marzo de 2025", "1 mars 2025 10:00", "45717", "1740823200"],
)
def test_an_orders_day(text):
    assert plain_days([text]) == {text: "2025-03-01"}


def test_days_that_may_be_read_either_way_are_all_read_one_way_and_it_is_said():
    with support.warnings_logged() as said:
        days = plain_days(["01/03/2025", "05/03/2025", "soon"])
    assert list(days.values()) == ["2025-03-01", "2025-03-05", ""]
    assert "'01/03/2025' may have the day or the month first" in said.getvalue()
