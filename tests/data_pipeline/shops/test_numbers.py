import datetime
import random
from decimal import Decimal

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.dates import Dates
from jaxnor.data_pipeline.shops.numbers import Prices, plain


def price(text, *others):
    return plain(Prices([text, *others]).amount(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "1.299,00": "1299.00",
        "15.00 USD": "15.00",
        "CHF 1\u2019299.50": "1299.50",
        "1\u202f299,5 €": "1299.50",
        "₹1,29,999": "129999.00",
        "Rs. 500": "500.00",
        "Rs.500": "500.00",
        "500,-": "500.00",
        "$.99": "0.99",
        "29.990000": "29.99",
        "0.125": "0.125",
        "12.500 KWD": "12.50",
        "1.2E+03": "1200.00",
    }.items(),
)
def test_prices(text, expected):
    assert price(text) == expected


def test_any_amount_in_any_style():
    rng = random.Random(0)
    for _ in range(300):
        amount = Decimal(rng.randrange(10 ** rng.randint(1, 9))) / 100
        group, mark = rng.choice([",.", ".,", " ,", "'.", ("", "."), ("", ",")])
        typed = f"{amount:,.2f}".translate({ord(","): group, ord("."): mark})
        assert price(rng.choice(["{}", "€{}", "{} kr.", "USD {}"]).format(typed)) == f"{amount:.2f}"


def test_the_files_other_prices_settle_an_ambiguous_one():
    assert (price("1.299", "19,90"), price("1.299", "19.90")) == ("1299.00", "1.299")
    with pytest.raises(InputError, match=r"may be 1\.299 or 1299"):
        price("1.299", "20")


@pytest.mark.parametrize(
    "text", ["10 - 20", "-5", "5-", "(5)", "#DIV/0!", "1,2,3", "2 for 10", "9" * 500]
)
def test_what_is_no_price(text):
    with pytest.raises(InputError, match="is not a price"):
        price(text)


def test_the_files_other_dates_settle_an_ambiguous_one():
    february, january = datetime.date(2026, 2, 1), datetime.date(2026, 1, 2)
    assert Dates(["13/2/26"]).days("1/2/26") == {february}
    assert Dates(["2/13/26"]).days("1/2/26") == {january}
    assert Dates([]).days("1/2/26") == {january, february}
    assert Dates(["13/2/26"]).days("2026-01-02") == {january}
