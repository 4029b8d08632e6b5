"""Tables as spreadsheets, shops and Macs write them."""

import tracemalloc
import unicodedata

import numpy as np
import openpyxl
import pytest

import jaxnor
from jaxnor import InputError
from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.reading import Catalogue, read_catalogue
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.prepare import dataset, splits
from tests.support import DATA, cli, picture_bytes, warnings_logged, write_catalogue

RUN = DATA / "format-1" / "run"


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def cells(folder, text, name="a.csv"):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return [row["b"] for _, row in tables.read(folder / name, "ab")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a\tb\n1\t"Chic" is the word\n2\t"two\nlines"', ['"Chic" is the word', "two\nlines"]),
        ('a\tb\n"Big" 1\t"a ""fine"" one"\n2\t12" long', ['a "fine" one', '12" long']),
        ('a,b\n"1" ,"red, dark" \r\n"2" , "two\nlines" ', ["red, dark", "two\nlines"]),
        (f"a,b\n1,{'x' * 140_000}", ["x" * 140_000]),
    ],
    ids=["quotes in TSV", "both kinds in TSV", "spaces after quotes", "long"],
)
def test_ordinary_cells_are_read(tmp_path, text, expected):
    assert cells(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,\n1,fine,\n2,nice, but the skirt is wrong,", "line 3: .* put quotes around"),
        (f"a,b\n1,{'x' * 1_000_001}", "line 2: .* limit of 1,000,000 characters"),
        ('a\tb\n1\t"open\n2\t"shut"\n3\tx', "line 2: check its quotation marks"),
        ('a\tb\n1\tx\n2\t"open', "line 3: check its quotation marks"),
    ],
    ids=["trailing commas", "too long", "open quote", "open at the end"],
)
def test_cells_are_never_cut_or_joined_in_silence(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        cells(tmp_path, text)


def test_a_column_without_a_name_is_mentioned(tmp_path):
    with warnings_logged() as said:
        assert cells(tmp_path, ",a,b,\n0,1,fine,\n1,2,nice, but wrong") == ["fine", "nice"]
    assert "line 3: a column without a name" in said.getvalue()


def test_a_row_that_spills_into_a_blank_last_column_is_mentioned(tmp_path):
    with warnings_logged() as said:
        assert cells(tmp_path, "a,b,c\n1,fine,\n2,nice, but wrong,") == ["fine", "nice"]
    assert "line 3: more cells than other lines" in said.getvalue()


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
        items.read_folder(tmp_path, False)
    (tmp_path / "items.xlsx").rename(tmp_path / "items.ods")
    with pytest.raises(InputError, match=r"items\.ods is in a format that is not read"):
        items.read_folder(tmp_path, False)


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


def test_given_splits_make_lists_in_a_few_bytes_a_candidate():
    count = 3000
    table = items.ItemTable([str(n) for n in range(count)], np.arange(count) % 2 == 0, [], {})
    catalogue = Catalogue(table, {(n, n + 1): "test" for n in range(0, count, 2)}, {}, {})
    split_of, queries = splits.assign(catalogue, 0)
    tracemalloc.start()
    lists = splits.candidate_lists(catalogue, split_of, queries, 100, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [len(listed) for listed in lists.values()] == [101] * count
    assert peak < 20 * 101 * count


def test_an_ordinary_catalogue_keeps_the_fingerprints_that_its_runs_resume_by(tmp_path, cache):
    """The expected values are from release 0.1.0."""
    tops, bottoms = ([decomposed(f"{'éf'[n % 2]}{k}{n}") for n in range(30)] for k in "tb")
    pairs = [f"{tops[n % 30]},{bottoms[n * 7 % 29]}" for n in range(90)]
    texts = ["Only $19.99 \u2764\ufe0f", "love the hat", "thanks!", "Très chic", "सुंदर कपड़े"]
    rows = (f"{pair},{['train', 'valid', 'test'][n % 7 % 3]}" for n, pair in enumerate(pairs))
    comments = (f"{pair},{texts[n % 5]}" for n, pair in enumerate(pairs))
    write_catalogue(
        tmp_path,
        tops,
        bottoms,
        "\n".join(["top,bottom,split", *rows]),
        comments="\n".join(["top,bottom,comment", *comments]),
    )
    lines = (tmp_path / "items.csv").read_text(encoding="utf-8").splitlines()
    groups = ["group", *[decomposed("Été"), "fall", "Fall"] * 20]
    text = "\n".join(map(",".join, zip(lines, groups, strict=True)))
    (tmp_path / "items.csv").write_text(text, encoding="utf-8")
    spec = dataset.DataSpec(picture_size=8, negatives=5, drop_chatter=True, drop_absent=True)
    found = dataset.prepare(tmp_path, spec, cache)
    fingerprints = {k: v for k, v in found.fingerprints().items() if k != "pictures"}
    assert fingerprints == {
        "items": "7b23d2c862a529f3",
        "pairs": "b915d134539b84c6",
        "comments": "a19d67465dcb208d",
        "candidates": "01a5411df9b0cfc2",
    }
    assert set(found.vocabulary.words[4:]) == set(
        "only $ 19 . 99 \u2764 \ufe0f très chic सुंदर कपड़े".split()
    )
