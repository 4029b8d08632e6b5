import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.shops import sheets

SHOPIFY = "Handle,Title,Option1 Name,Option1 Value,SKU"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,qty\na,0\nTotal,0", {"a": {"stock": "0"}}),
        (
            "ID;Artikelnummer;Vorrätig?;Lager;Regulärer Preis\n7;a;1;3 Stück;9,90\n8;b;Nein;;",
            {"a": {"stock": "3", "price": "9.90"}, "b": {"stock": "out"}},
        ),
        ("Note,SKU,Qty\n,a,1.200\nTotal:,,1.200", {"a": {"stock": "1200"}}),
        (
            'id,stock\na,agotado\nb,"0,00"\nc,-2\nd,\ne,In stock',
            {"a": {"stock": "out"}, "b": {"stock": "0"}, "c": {"stock": "0"}, "e": {"stock": "in"}},
        ),
        (
            "ID,SKU,Sale price,Regular price,In stock?,Stock\n7,a,10,20,0,4\nb,,,20,1,\n"
            "9,c,,,backorder,0",
            {
                "a": {"price": "10.00", "stock": "out"},
                "b": {"price": "20.00", "stock": "in"},
                "c": {"stock": "in"},
            },
        ),
        (
            "id,price,sale price,sale price effective date,availability\n"
            "a,20 USD,10 USD,2001-01-01/2001-02-01,out of stock",
            {"a": {"price": "20.00", "currency": "USD", "stock": "out"}},
        ),
        (
            "Monday\n\nID;Price;Net Margin\na;1.299,00 €;\nb;2.500;High",
            {
                "a": {"price": "1299.00", "currency": "EUR"},
                "b": {"price": "2500.00", "net margin": "High"},
            },
        ),
        (
            f"{SHOPIFY},Location,Bin name,Committed,Available,On hand\n"
            "tee,Tee,Size,S,a,Shop,A1,1,2,3\ntee,Tee,Size,S,a,Depot,,0,5,5\n"
            "tee,Tee,Size,M,b,Shop,,,not stocked,not stocked\ntee,Tee,Size,L,,Shop,,0,0,0",
            {"a": {"stock": "7"}, "b": {"stock": "0"}, "tee / L": {"stock": "0"}},
        ),
        (
            f"{SHOPIFY},HS Code,COO,High Street,Depot\ntee,Tee,Size,S,'007,6109,PT,2,5",
            {"007": {"stock": "7"}},
        ),
    ],
)
def test_a_sheet_is_read_as_an_export_is(shop, text, expected):
    assert sheets.read(shop.file("sheet.csv", text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,price\na,5\nb,soon", "line 3: 'soon' is not a price"),
        ("id,price\na,1.299", "line 2: the price '1.299' may be"),
        ("id,price\na,5\na,6", "line 3: this id has another price"),
        ("id,qty\na,5\na,6", "line 3: this id has another stock"),
        ("id,stock\na,perhaps", "line 2: 'perhaps' under 'stock' is not a quantity"),
        ("id,stock\na,", "nothing to set"),
        (f"{SHOPIFY}\ntee,Tee,Size,S,a", "nothing to set"),
        ("thing,stock\na,1", "needs a column named id or sku"),
    ],
)
def test_a_doubtful_sheet_is_refused(shop, text, message):
    with pytest.raises(InputError, match=message):
        sheets.read(shop.file("sheet.csv", text))


def test_a_programs_cells_are_read_in_the_same_way():
    given = {
        "a": {"Price": "39,90", "qty": 3, "margin": None},
        "b": {"price": 1.299, "stock": False, "margin": 0.125},
        "c": {"price": None, "stock": None},
    }
    assert sheets.cleaned(given) == {
        "a": {"price": "39.90", "stock": "3", "margin": ""},
        "b": {"price": "1.299", "stock": "out", "margin": "0.125"},
        "c": {"price": "", "stock": ""},
    }
    for price in ("abc", float("nan"), -1, True):
        with pytest.raises(InputError, match=r"'a': .* is not a price"):
            sheets.cleaned({"a": {"price": price}})
