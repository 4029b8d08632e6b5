import pytest

from jaxnor.recommend.stock.attributes import read_attributes
from tests.support import cli, snapshot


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
        ("top-0001,5\nbottom-0001,soon", "line 3: 'soon' is not a price"),
        ("top-0001,1.299", "line 2: the price '1.299' may be"),
        ("top-0001,5\ntop-0001,6", "line 3: this id has another price"),
    ],
)
def test_a_doubtful_price_changes_nothing(stored, capsys, rows, message):
    (stored / "prices.csv").write_text(f"id,price\n{rows}\n")
    before = snapshot(stored / "index")
    flags = "--out", stored / "index", "--update", stored / "prices.csv", "--remove", "top-0002"
    status, _, err = cli(capsys, "index", "--workdir", stored / "run", *flags)
    assert (status, message in err) == (2, True), err
    assert snapshot(stored / "index") == before
