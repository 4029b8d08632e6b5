import json

import pytest

from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from tests.support import cli, picture_bytes


@pytest.fixture
def imported(tmp_path, capsys):
    def run(name, files, *options, source="", status=0):
        for path, content in files.items():
            target = tmp_path / "source" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            target.write_bytes(picture_bytes() if content is None else text.encode())
        code, out, err = cli(
            capsys,
            "import",
            name,
            tmp_path / "source" / source,
            "--out",
            tmp_path / "out",
            *options,
        )
        assert code == status, err
        if status:
            assert not (tmp_path / "out").exists()
            return err
        found = read_catalogue(tmp_path / "out")
        assert all(path.is_file() for path in found.items.paths)

        def named(table):
            return {tuple(found.items.ids[n] for n in pair): x for pair, x in table.items()}

        return named(found.pairs), named(found.comments), found, out

    return run


def test_maryland_joins_items_across_outfits_and_lists_missing_pictures(imported, tmp_path):
    def outfit(number, *items):
        rows = [
            {"index": at, "categoryid": c, "image": f"x?a=b&tid={t}", "name": "n"}
            for at, (c, t) in enumerate(items, 1)
        ]
        return {"set_id": str(number), "name": f"look {number}", "items": rows}

    files = {
        "train_no_dup.json": [outfit(1, (11, 70), (27, 80), (41, 90), (7, 81))],
        "test_no_dup.json": [outfit(2, (21, 71), (27, 80))],
    }
    pairs, comments, _, out = imported(
        "maryland",
        files | dict.fromkeys(["images/1/1.jpg", "images/2/1.jpg", "images/2/2.jpg"]),
        "--titles",
    )
    assert pairs == {("70", "80"): "train", ("71", "80"): "test"}
    assert comments == {("70", "80"): ["look 1"], ("71", "80"): ["look 2"]}
    assert "1 items have no picture" in out
    assert "bottom,81," in (tmp_path / "out" / "missing-pictures.csv").read_text()


def test_without_the_pictures_of_its_training_pairs_a_source_has_no_splits(imported):
    files = {"t.csv": "top,bottom,split\na,x,train\nb,y,test", "b.jpg": None, "y.jpg": None}
    pairs, *_, out = imported("table", files, source="t.csv")
    assert pairs == {("b", "y"): None}
    assert "no training split" in out


def test_polyvore_outfits(imported):
    categories = {"1": "tops", "2": "bottoms", "3": "shoes"}
    files = {
        "disjoint/valid.json": [
            {"set_id": "9", "items": [{"item_id": n, "index": 1} for n in categories]}
        ],
        "polyvore_item_metadata.json": {n: {"semantic_category": c} for n, c in categories.items()},
        "polyvore_outfit_titles.json": {"9": {"url_name": "spring day", "title": ""}},
    }
    pairs, comments, _, out = imported(
        "polyvore-outfits",
        files | dict.fromkeys(["images/1.jpg", "images/2.jpg"]),
        "--variant",
        "disjoint",
        "--titles",
    )
    assert (pairs, comments) == ({("1", "2"): None}, {("1", "2"): ["spring day"]})
    assert "no training split" in out


def test_fashionvc_keeps_apart_a_top_and_a_bottom_with_one_id(imported):
    pairs, _, found, _ = imported(
        "fashionvc",
        {"gnd_top_bottom_pairs.csv": "5,5\r\n5,6\r\n"}
        | dict.fromkeys(["top/5.jpg", "bottom/5.jpg", "bottom/6.jpg"]),
    )
    assert list(pairs) == [("5", "5-bottom"), ("5", "6")]
    assert [path.parent.name for path in found.items.paths] == ["top", "bottom", "bottom"]


def test_geco_keeps_its_lists(imported):
    files = {
        "traindata.csv": "tshirt,positive_pant\n1,7",
        "testdata_tops.csv": "tshirt,positive_pant,neg_1,neg_2\n2,8,7,9\n2,7,8,6",
    }
    pairs, _, found, _ = imported(
        "geco", files | dict.fromkeys(f"img/{n}.jpg" for n in (1, 2, 7, 8, 9))
    )
    assert pairs == {("1", "7"): "train", ("2", "8"): "test", ("2", "7"): "test"}
    [labels] = found.candidates.values()
    assert {found.items.ids[n]: label for n, label in labels.items()} == {
        "7": True,
        "8": True,
        "9": False,
    }


def test_mango_tables(imported):
    files = {
        "product_data.csv": "cod_modelo_color,des_product_category,des_filename,des_product_type\n"
        "a,Tops,d/images/2019_a.jpg,Shirt\nb,Bottoms,d/images/2023_b.jpg,Jeans\nc,Home,c.jpg,Vase",
        "outfit_data.csv": "look,cod_modelo_color\n1,a\n1,b\n1,c\n2,a",
    }
    pairs, _, found, _ = imported(
        "mango",
        files | dict.fromkeys(["images/2019_a.jpg", "images/2023_b.jpg"]),
        "--columns",
        "outfit=Look",
    )
    assert list(pairs) == [("a", "b")]
    assert found.items.attributes == {"group": ["2019", "2023"], "type": ["shirt", "jeans"]}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Upper;Lower;Said\na;x;well, nice\n", "top=upper,bottom=Lower,comment=said"),
        ("9\tx\ta\twell, nice\n", "top=3,bottom=2,comment=4"),
    ],
)
def test_any_table_by_names_or_numbers(imported, text, columns):
    _, comments, *_ = imported(
        "table",
        {"t.dat": text, "p/a.png": None, "p/x.jpg": None},
        "--columns",
        columns,
        source="t.dat",
    )
    assert comments == {("a", "x"): ["well, nice"]}


def test_the_papers_filters_repeat_until_they_hold(imported):
    rows = [
        f"{t},{b},one two three four"
        for t, b in [*((t, b) for t in "abc" for b in "xyz"), "dx", "dy", "dw"]
    ]
    files = {"t.csv": "\n".join(["top,bottom,comment", *rows, "d,z,one two three", "a,x,short"])}
    pairs, comments, *_ = imported(
        "table",
        files | dict.fromkeys(f"{n}.jpg" for n in "abcdwxyz"),
        "--paper-filters",
        source="t.csv",
    )
    assert sorted(pairs) == [(t, b) for t in "abc" for b in "xyz"]
    assert comments["a", "x"] == ["one two three four"]


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("maryland", {"train_no_dup.json": [{"set_id": 1}]}, "not laid out as Maryland Polyvore"),
        ("maryland", {"other.json": []}, "has no train_no_dup.json"),
        ("geco", {"train.csv": "tshirt,positive_pant\n1,2"}, "--images"),
    ],
)
def test_a_wrong_layout_is_named(imported, name, files, message):
    assert message in imported(name, files, status=2)
