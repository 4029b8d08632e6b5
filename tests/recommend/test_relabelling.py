import pytest

from jaxnor import InputError
from jaxnor.recommend.relabelling import read_attributes


def test_prices_are_read_as_people_type_them(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("Monday\n\nID;Price;Stock\na;1.299,00 €;\nb;;0\nc;2.500;in\n", encoding="utf-8")
    assert read_attributes(path) == {
        "a": {"price": "1299.00"},
        "b": {"stock": "0"},
        "c": {"price": "2500.00", "stock": "in"},
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,soon", "line 2: 'soon' is not a price"),
        ("a,1.299", "line 2: the price '1.299' may be"),
        ("a,5\na,6", "line 3: this id has another price"),
    ],
)
def test_a_doubtful_price_changes_nothing(tmp_path, rows, message):
    (tmp_path / "prices.csv").write_text(f"id,price\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_attributes(tmp_path / "prices.csv")
