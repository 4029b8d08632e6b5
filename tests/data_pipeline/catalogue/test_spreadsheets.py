import unicodedata

import openpyxl
import pytest

import jaxnor
from jaxnor import InputError
from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.prepare import dataset
from tests.support import DATA, cli, picture_bytes, warnings_logged, write_catalogue

RUN = DATA / "format-1" / "run"


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_tables_that_are_not_used_are_named(tmp_path):
    write_catalogue(tmp_path, "a", "x", "top,bottom\na,x")
    unused = ["comment.csv", "comments (1).csv", "comments.csv.csv", "comments.txt", "pairs.xlsx"]
    for name in [*unused, "~$pairs.xlsx", "README.txt", "missing-pictures.csv"]:
        (tmp_path / name).touch()
    with warnings_logged() as said:
        read_catalogue(tmp_path)
    assert [line.strip() for line in said.getvalue().splitlines()[1:]] == unused


def test_a_blank_split_column_is_no_column(tmp_path, capsys):
    folder = write_catalogue(tmp_path / "shop", "01", "23", "top,bottom,split\n0,2,\n1,3,")
    assert list(read_catalogue(folder).pairs.values()) == [None, None]
    assert cli(capsys, "import", "table", folder / "pairs.csv", "--out", tmp_path / "new")[0] == 0
    (folder / "pairs.csv").write_text("top,bottom,split\n0,2,test\n1,3,")
    with pytest.raises(InputError, match="line 3: the split is blank on some rows only"):
        read_catalogue(folder)


def test_a_workbook_is_the_catalogue_that_it_holds(tmp_path):
    write_catalogue(tmp_path, "a", "xy", "top,bottom\n007,12")
    book = openpyxl.Workbook()
    rows = [[7, "Top", "0.png", 19.99], [12.0, "bottom", "1.png"], ["y", "bottom", "2.png", None]]
    for row in (["Spring range"], [], ["ID", "Kind", "Image", "Price"], *rows):
        book.active.append(row)
    book.active["A4"].number_format = "000"
    book.save(tmp_path / "items.xlsx")
    (tmp_path / "items.csv").unlink()
    found = jaxnor.Recommender(RUN).recommend(top="top-0001", among=tmp_path, comments=False)
    assert sorted(each.id for each in found) == ["12", "y"]
    catalogue = read_catalogue(tmp_path)
    assert catalogue.items.attributes == {"price": ["19.99", "", ""]}
    assert list(catalogue.pairs) == [(0, 1)]
    (tmp_path / "items.xlsx").write_text("id,kind,image")
    with pytest.raises(InputError, match="cannot be read as an Excel workbook"):
        items.read_folder(tmp_path, None)
    (tmp_path / "items.xlsx").rename(tmp_path / "items.ods")
    with pytest.raises(InputError, match=r"items\.ods is in a format that is not read"):
        items.read_folder(tmp_path, None)


@pytest.fixture
def accented(tmp_path):
    """Composed accents in the tables, but for one row of each, and decomposed ones on disk."""
    folder = write_catalogue(tmp_path / "shop", "a", "xy", decomposed("top,bottom\na,jupé"))
    (folder / decomposed("été")).mkdir()
    (folder / decomposed("été/jupe-été.png")).write_bytes(picture_bytes())
    rows = ["id,kind,image,group,città", "a,top,0.png,Été,", "y,bottom,2.png,été,ΟΔΟΣ"]
    rows += [spell("jupé,bottom,été/jupe-été.png,été,İzmir") for spell in (decomposed, str)]
    rows += [decomposed("z,bottom,1.png,été,Straße")]
    (folder / "items.csv").write_text("\n".join(rows), encoding="utf-8")
    return folder


def test_accents_are_the_same_composed_or_decomposed(accented, cache):
    found = dataset.prepare(accented, dataset.DataSpec(picture_size=8), cache)
    assert found.items.ids == ["a", "jupé", "y", "z"]
    assert (found.items.groups.tolist(), found.pairs["train"].tolist()) == ([0] * 4, [[0, 1]])


def test_a_file_from_a_mac_is_found_by_queries_and_imports(accented, tmp_path, capsys):
    photo = accented / "été/jupe-été.png"
    assert len(jaxnor.Recommender(RUN).recommend(bottom=photo, k=2, comments=False)) == 2
    (accented / "list.txt").write_text("top,bottom\n0,jupe-été", encoding="utf-8")
    _, out, _ = cli(capsys, "import", "table", accented / "list.txt", "--out", tmp_path / "new")
    assert "1 tops, 1 bottoms, 1 pairs" in out


def test_an_index_finds_ids_and_values_by_any_spelling(accented, tmp_path, capsys):
    flags = "index", "--workdir", RUN, "--out", tmp_path / "index"
    assert cli(capsys, *flags, "--data", accented)[0] == 0
    shop = jaxnor.Recommender(RUN, index=tmp_path / "index")
    assert shop.score([("a", decomposed("jupé"))]) == shop.score([("a", "jupé")])
    assert "has 3 items" in cli(capsys, *flags, "--remove", decomposed("jupé"))[1]


def test_filters_ignore_letter_case_in_every_script(tmp_path):
    cities = {"İzmir": ["İzmir", "izmir", decomposed("İZMİR")], "ΟΔΟΣ": ["ΟΔΟΣ", "οδος"]}
    cities["Straße"] = ["STRASSE"]
    write_catalogue(tmp_path, "a", "xyz", "")
    rows = [f"{city},bottom,{n}.png,{city}" for n, city in enumerate(cities, 1)]
    (tmp_path / "items.csv").write_text("\n".join(["id,kind,image,İl", *rows]), encoding="utf-8")
    shop = jaxnor.Recommender(RUN)
    for city, spellings in cities.items():
        for spelling in spellings:
            where = {"İL": spelling}
            found = shop.recommend(top="top-0001", among=tmp_path, where=where, comments=False)
            assert [each.id for each in found] == [city]
