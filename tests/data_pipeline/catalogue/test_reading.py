import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.files import tables
from tests.support import write_catalogue

PAIRS = "top,bottom\na,x\nb,y\nc,x"


@pytest.fixture
def small(tmp_path):
    return write_catalogue(tmp_path / "small", "abc", "xy", PAIRS)


def test_ids_are_text(tmp_path):
    folder = write_catalogue(tmp_path, ["007", "7"], ["NA", "1e5"], "top,bottom\n007,NA\n7,1e5")
    found = read_catalogue(folder)
    assert [[found.items.ids[n] for n in pair] for pair in found.pairs] == [
        ["007", "NA"],
        ["7", "1e5"],
    ]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("above", ["", "Spring range, final\r\n\r\n", "sep=;\r\n"])
def test_a_spreadsheets_table_equals_the_clean_one(tmp_path, separator, above):
    rows = [
        ["Image", " ID", "Kind", "Colour", ""],
        ["img\\b.png", "b", "Bottom ", '"red, dark"', ""],
        [""] * 5,
        [],
        ["img\\a.png", "a", "Top"],
    ]
    text = "\ufeff" + above + "\r\n".join(separator.join(row) for row in rows)
    (tmp_path / "Items.CSV").write_text(text, encoding="utf-8", newline="")
    found = items.read_items(tmp_path)
    assert (found.ids, found.kinds.words()) == (["a", "b"], ["top", "bottom"])
    assert found.paths == [tmp_path / "img" / "a.png", tmp_path / "img" / "b.png"]
    assert found.attributes == {"colour": ["", "red, dark"]}


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("pairs", "top,bottom\na,x\n\nq,y", r"pairs.csv:\n  line 4: no item has the id 'q'"),
        ("pairs", "top,bottom\nx,a", "line 2: 'x' is a bottom, not a top"),
        ("pairs", "top,bottom,split\na,x,later", "line 2: the split 'later'"),
        ("pairs", "top,bottom\na,", "line 2: the cell under 'bottom' is empty"),
        ("pairs", "top,skirt\na,x", "no column named bottom; the columns seem to be top, skirt"),
        ("pairs", "top,bottom,Top\na,x,b", "two columns are named 'top'"),
        ("pairs", "top,bottom\n", "at least one usable pair"),
        (
            "items",
            "id,kind,image\na,top,0.png\na,top,1.png",
            r"items.csv:\n  line 3: the id 'a' is on line 2 with another image",
        ),
        ("items", "id,kind,image\na,hat,0.png", "line 2: 'a' is a hat, not a top"),
        ("comments", "top,bottom,comment\na,x,nice, really", "line 2: 4 cells under 3 columns"),
        (
            "comments",
            'top,bottom,comment\na,x,"nice\nb,y,good',
            "line 2: check its quotation marks",
        ),
        ("comments", "top,bottom,comment\na,y,nice", "line 2: 'a' with 'y' is not in pairs.csv"),
        ("candidates", "split,query_kind,query,candidate,label\ntest,top,a,x,2", "line 2: needs"),
    ],
)
def test_a_bad_table_names_the_file_the_line_and_the_cause(small, table, text, message):
    (small / f"{table}.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_catalogue(small)


def test_what_is_not_text_and_huge_tables_are_refused(small, monkeypatch):
    (small / "pairs.csv").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=r"pairs\.csv is not text"):
        read_catalogue(small)
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read_catalogue(small)
