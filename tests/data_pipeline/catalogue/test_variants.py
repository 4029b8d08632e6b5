import pytest

from jaxnor.data_pipeline.catalogue.variants import Variant, derived, read_variants
from jaxnor.data_pipeline.errors import InputError


@pytest.mark.parametrize(
    ("stocks", "stock", "price", "size"),
    [
        (("2", "3"), "5", "9.50", "M|S"),
        (("0", "3"), "3", "10.00", "M"),
        (("-1", "in"), "in", "10.00", "M"),
        (("out", ""), "", "10.00", "M"),
        (("out", "0"), "out", "9.50", ""),
    ],
)
def test_an_item_follows_the_sizes_that_can_be_bought(stocks, stock, price, size):
    small = Variant("a", "S", "9.50", "EUR", stocks[0])
    medium = Variant("", "M", "10.00", "EUR", stocks[1])
    expected = {"stock": stock, "price": price, "currency": "EUR", "skus": "a", "size": size}
    assert derived([small, medium]) == derived([medium, small]) == expected


def test_the_table_is_optional_and_checked(tmp_path):
    assert read_variants(tmp_path) == {}
    (tmp_path / "variants.csv").write_text("Item;SKU;Price;Stock\ntee;a;9,5;IN\ntee;;;\n")
    assert read_variants(tmp_path) == {"tee": [Variant("a", "", "9.5", "", "in"), Variant()]}
    (tmp_path / "variants.csv").write_text("item,price,stock\ntee,abc,1\ntee,1,some\n")
    with pytest.raises(InputError, match=r"(?s)line 2: the price.*line 3: the stock"):
        read_variants(tmp_path)
