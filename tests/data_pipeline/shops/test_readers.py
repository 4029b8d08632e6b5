import csv
import random
import re

import openpyxl
import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.shops.folder import platform_of

EXPORTS = {
    "shopify.csv": "shopify",
    "woocommerce.csv": "woocommerce",
    "woocommerce-suite.csv": "woocommerce",
    "magento.csv": "magento",
    "magento1.csv": "magento1",
    "google.tsv": "google",
    "google.xml": "google",
}
NEW_NAMES = {
    "Handle,": "URL handle,",
    "Published,": "Published on online store,",
    "Variant SKU": "SKU",
    "Variant Inventory Tracker": "Inventory tracker",
    "Variant Inventory Qty": "Inventory quantity",
    "Variant Inventory Policy": "Continue selling when out of stock",
    "Variant Price": "Price",
    "Image Src": "Product image URL",
    "Variant Image": "Variant image URL",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_platform_gives_the_same_shop(shop, name):
    summary = shop.convert(shop.export(name))
    platform = EXPORTS[name]
    coat = "COAT" if platform == "shopify" else "007"
    red_stock = "in" if platform == "google" else "1203"
    blue_price = "15.00" if platform == "magento1" else "19.50"  # The parent's sale covers it.
    columns = "kind type product title colour gender price stock skus image".split()
    assert {key: ",".join(row[c] for c in columns) for key, row in shop.table().items()} == {
        "TEE--red": f"top,t-shirt,TEE,Café Tee,red,women,15.00,{red_stock},T-R-M|T-R-S,"
        "../images/red.png",
        "TEE--blue": f"top,t-shirt,TEE,Café Tee,blue,women,{blue_price},out,T-B-S,"
        "../images/blue.png",
        coat: f"outerwear,coat,{coat},Wool Coat with Belt,,women,1299.00,in,007,../images/coat.png",
    }
    drafts = {} if platform == "google" else {"OLD": "not on sale"}
    assert shop.column("reason", "left-out.csv") == {"MUG": "not part of an outfit", **drafts}
    assert {"TEE--red", coat} in shop.outfits().values()
    assert platform_of(shop.out) == platform
    assert "3 items of 2 products" in summary
    assert f"3 in {shop.images}" in summary


def same_items(shop, first, second):
    shop.convert(first())
    before = shop.table()
    shop.out = shop.root / "again"
    shop.convert(second())
    assert shop.table() == before


def test_shopifys_new_column_names(shop):
    name = "shopify.csv"
    same_items(shop, lambda: shop.export(name), lambda: shop.export(name, *NEW_NAMES.items()))


@pytest.mark.parametrize("name", ["shopify.csv", "woocommerce.csv", "magento.csv", "google.tsv"])
def test_a_shuffled_workbook_gives_the_same_items(shop, name):
    def workbook():
        lines = shop.export(name).read_text(encoding="utf-8").splitlines()
        header, *rows = csv.reader(lines, delimiter="\t" if name.endswith("tsv") else ",")
        random.Random(0).shuffle(rows)
        book = openpyxl.Workbook()
        for row in [["Our products"], [cell.upper() for cell in header], *rows]:
            book.active.append(row)
        book.save(shop.root / "export.xlsx")
        return shop.root / "export.xlsx"

    same_items(shop, lambda: shop.export(name), workbook)


def test_words_and_numbers_as_people_retype_them(shop):
    name = "woocommerce-suite.csv"
    changes = [(",publish,", ",Publish.,"), (",10,0,", ",10.0,0.0,"), (",1200,", ',"1.200",')]
    changes += [("Women > Skirts,,\n", "Women > Skirts,,\n,,,,Total,1208\n")]
    same_items(shop, lambda: shop.export(name), lambda: shop.export(name, *changes))
    assert "Total" not in shop.table("left-out.csv")


def test_a_row_of_units_and_a_date_that_a_spreadsheet_saved_as_a_number(shop):
    name = "woocommerce.csv"
    changes = ("2020-01-15 0:00:00", "43845"), ("\n10,", "\n,,,,,,,,,pcs,-,$,EUR\n10,")
    same_items(shop, lambda: shop.export(name), lambda: shop.export(name, *changes))


def test_atom_is_read_as_rss_is(shop):
    def atom():
        text = shop.export("google.xml").read_text(encoding="utf-8")
        text = re.sub("<link>(.*)</link>", r'<link href="\1"/><id>tag:1</id>', text)
        text = text.replace('<rss version="2.0"', '<feed xmlns="http://www.w3.org/2005/Atom"')
        text = re.sub("</?channel>", "", text).replace("</rss>", "</feed>")
        return shop.file("feed", text.replace("item>", "entry>"))

    same_items(shop, lambda: shop.export("google.tsv"), atom)


def test_a_feed_may_repeat_columns_and_space_their_names(shop):
    text = "ID,Title,Image link,Product type,Product type\n1,Ava,red.png,Sale > New,Men > Hats\n"
    shop.convert(shop.file("feed.csv", text))
    assert (shop.column("kind"), shop.column("gender")) == ({"1": "accessory"}, {"1": "men"})


def test_an_id_outlives_its_first_size_and_the_other_colours(shop):
    lines = shop.export("google.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    shop.convert(shop.file("google.tsv", lines[0] + lines[2]))
    assert shop.column("skus") == {"TEE--red": "T-R-M"}


def test_any_option_that_changes_the_picture_makes_a_colourway(shop):
    shop.convert(
        shop.file(
            "rings.csv",
            "Handle,Title,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant Image\n"
            "r,Ring,Metal,Gold,Box,Yes,red.png\nr,,,Gold,,No,red.png\nr,,,Silver,,No,blue.png\n",
        )
    )
    assert list(shop.table()) == ["r--gold", "r--silver"]


def test_a_colour_without_a_picture_shows_its_products(shop):
    summary = shop.convert(shop.export("shopify.csv", (",Blue,", ",Green,")))
    assert shop.column("image")["TEE--green"] == "../images/red.png"
    assert "which show their product's: 1." in summary


def test_the_price_is_that_of_a_size_in_stock(shop):
    shop.convert(shop.export("shopify.csv", ("shopify,3,deny", "shopify,-2,deny")))
    assert (shop.column("price")["TEE--red"], shop.column("stock")["TEE--red"]) == ("19.50", "1200")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("shopify.csv", ("1299.00", "12..99"), r"line 5: '12..99' is not a price"),
        ("shopify.csv", ("Image Src", "Title"), "two columns are named 'title'"),
        ("shopify.csv", (",draft", ",gone"), "line 8: 'gone' under 'status' is not one of"),
        ("shopify.csv", ("Handle,Title", "Griff,Cím"), "cannot tell which column .* is the title"),
        ("woocommerce.csv", ("id:10", "id:99"), "line 4: the variation's parent 'id:99'"),
        ("woocommerce.csv", ("2020-01-15 0:00:00", "soon"), "line 3: 'soon' is not a date"),
        ("google.tsv", ("T-B-S", "T-R-S"), "line 4: 'T-R-S' is on an earlier row with another"),
        ("google.xml", ("</rss>", ""), "not valid XML"),
        ("google.xml", ("<rss", '<!DOCTYPE r [<!ENTITY a "b">]><rss'), "declares XML entities"),
    ],
)
def test_bad_exports_are_named_and_nothing_is_written(shop, name, change, message):
    with pytest.raises(InputError, match=message):
        shop.convert(shop.export(name, change))
    assert not shop.out.exists()


def test_a_magento_product_that_is_out_of_stock_takes_its_variants_with_it(shop):
    export = shop.file(
        "magento.csv",
        "sku,name,base_image,price,qty,is_in_stock,configurable_variations\n"
        'A,Tee,red.png,10,0,0,"sku=A1,size=S"\nA1,Tee,red.png,12,5,1,\n'
        'B,Tee,red.png,20,0,1,"sku=B1,size=S"\nB1,Tee,red.png,,7,1,\n',
    )
    shop.convert(export)
    assert shop.column("stock") == {"A": "out", "B": "7"}
    assert shop.column("price") == {"A": "12.00", "B": "20.00"}


def test_the_wrong_platform_and_a_feed_past_the_limit(shop, monkeypatch):
    with pytest.raises(InputError, match="from shopify, not from magento"):
        shop.convert(shop.export("shopify.csv"), "magento")
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        shop.convert(shop.export("google.xml"))
