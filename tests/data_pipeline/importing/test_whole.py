import itertools
import json
import random

import pytest

from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.importing.convert import Options, convert


@pytest.fixture
def imported(tmp_path):
    numbers = itertools.count()

    def run(name, files, pictures=(), source="", **options):
        """The message and each table's rows, once the catalogue's own reader has taken them."""
        home = tmp_path / str(next(numbers))
        for path, content in (files | dict.fromkeys(pictures, "")).items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (home / path).write_text(text, "utf-8")
        out = home / "out"
        said = convert(name, home / source, out, Options(whole_outfits=True, **options))
        assert all(path.is_file() for path in read_catalogue(out, whole_outfits=True).items.paths)
        return said, {x.stem: x.read_text("utf-8").splitlines()[1:] for x in out.glob("*.csv")}

    return run


# Set 1 trains. Sets 7, 8 and 9 are held out, and 7 and 9 share the shoes `s`.
SETS = {1: "abc", 7: "tus", 8: "dh", 9: "vws"}
CATEGORIES = {"a": "tops", "b": "bottoms", "c": "bags", "t": "tops", "u": "bottoms", "s": "shoes"}
CATEGORIES |= {"d": "all-body", "h": "hats", "v": "outerwear", "w": "jewellery"}
TRUE = "1 7_1 7_2 7_3\n1 8_1 8_2\r\n\n1 9_1 9_2 9_3\n"
BLANKS = [
    {"question": ["7_1", "7_3"], "answers": ["7_2", "9_2", "8_1", "9_1"], "blank_position": 2},
    {"question": ["9_1", "9_2"], "answers": ["9_3", "7_3", "7_1", "9_1"], "blank_position": 3},
    {"question": ["8_1"], "answers": ["8_2", "7_1"], "blank_position": 2},
]


def polyvore(imported, without="", compatibility=TRUE + "0 7_1 9_2\n0 8_2 9_1\n", blanks=BLANKS):
    outfits = [
        {"set_id": str(n), "items": [{"item_id": x, "index": at} for at, x in enumerate(its, 1)]}
        for n, its in SETS.items()
    ]
    metadata = {x: {"semantic_category": c, "url_name": f"a {x}"} for x, c in CATEGORIES.items()}
    metadata["a"] |= {"title": "Silk\n top ", "category_id": "17"}
    files = {
        "polyvore_item_metadata.json": metadata,
        "nondisjoint/train.json": outfits[:1],
        "nondisjoint/test.json": outfits[1:],
        "nondisjoint/compatibility_train.txt": "0 1_1 1_2\n",
        "nondisjoint/compatibility_test.txt": compatibility,
        "nondisjoint/fill_in_blank_test.json": blanks,
    }
    pictures = [f"images/{x}.jpg" for x in CATEGORIES if x not in without]
    return imported("polyvore-outfits", files, pictures)


def test_polyvore_outfits_keeps_kinds_titles_and_questions(imported):
    said, rows = polyvore(imported)
    expected = {"a,top,../images/a.jpg,17,Silk top", "d,dress,../images/d.jpg,,a d"}
    assert expected < set(rows["items"])
    assert rows["outfits"][:4] == ["1,a,train", "1,b,train", "1,c,train", "7,s,test"]
    assert rows["fakes"] == [f"test,fake-test-{x}" for x in ("5,t", "5,w", "6,h", "6,v")]
    # Set 9's right answer is also offered under set 7's name for it, and is not wrong for that.
    assert rows["blanks"] == [
        f"test,{x}" for x in ("7,u,d", "7,u,v", "7,u,w", "9,s,t", "9,s,v", "8,h,t")
    ]
    assert "pairs" not in rows
    assert said.splitlines()[1:] == [
        "By kind: outerwear 1, top 2, dress 1, bottom 2, shoes 1, bag 1, jewellery 1, accessory 1",
        "Published test questions kept: 3 of 3 true outfits, 2 of 2 false outfits, 3 of 3 blanks",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_answers_has_no_effect(imported, seed):
    rng = random.Random(seed)
    shuffled = [x | {"answers": rng.sample(x["answers"], len(x["answers"]))} for x in BLANKS]
    assert polyvore(imported, blanks=shuffled)[1] == polyvore(imported)[1]


def test_a_missing_picture_shortens_a_training_outfit_and_drops_a_question(imported):
    said, rows = polyvore(imported, without="cw")
    assert [row[:3] for row in rows["outfits"]] == ["1,a", "1,b", "7,s", "7,t", "7,u", "8,d", "8,h"]
    assert (len(rows["fakes"]), rows["blanks"]) == (2, ["test,8,h,t"])
    assert "2 of 3 true outfits, 1 of 2 false outfits, 1 of 3 blanks" in said
    assert [row.split(",")[1] for row in rows["missing-pictures"]] == ["c", "w"]


def test_questions_that_differ_from_the_split_are_reported(imported):
    partial = {"question": ["7_1"], "answers": ["7_2", "8_1"]}
    said, _ = polyvore(imported, compatibility="1 8_1 8_2\n0 7_1 9_2", blanks=[partial, *BLANKS])
    assert "2 true outfits are in only one of compatibility_test.txt" in said
    assert "3 of 4 blanks" in said


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"compatibility": "0 7_1 5_5"}, "line 1: no test outfit has the item '5_5'"),
        ({"compatibility": "\n7_1 7_2"}, "line 2: it starts with '7_1'"),
        ({"blanks": [{"question": ["7_1"], "answers": ["1_1"]}]}, "question 1: no test outfit"),
        ({"blanks": [{"question": [], "answers": []}]}, "not laid out as"),
        ({"without": "abctusdhvw"}, "--images"),
    ],
)
def test_a_fault_in_polyvores_files_is_named(imported, change, message):
    with pytest.raises(InputError, match=message):
        polyvore(imported, **change)


def maryland_outfit(number, *items):
    rows = [
        {"index": at, "categoryid": category, "image": f"x?tid={tid}", "name": f"n{tid}"}
        for at, category, tid in items
    ]
    return {"set_id": str(number), "items": rows}


@pytest.mark.parametrize(
    ("blanks", "compatibility"),
    [
        ("fill_in_blank_test.json", "fashion_compatibility_prediction.txt"),
        ("fill_in_the_blank_test.json", "fashion-compatibility-prediction.txt"),
    ],
)
def test_maryland_keeps_what_is_not_worn(imported, blanks, compatibility):
    files = {
        "test_no_dup.json": [
            maryland_outfit(2, (1, 4, 20), (3, 200, 21)),
            maryland_outfit(3, (1, 115, 30), (2, 41, 11)),  # 11 was a bag in set 1.
        ],
        blanks: [{"question": ["2_1"], "answers": ["2_3", "3_1"], "blank_position": 2}],
        compatibility: "1 2_1 2_3\n1 3_1 3_2\n0 2_3 3_2\n",
    }
    pictures = [f"images/{x}.jpg" for x in ("1/1", "2/1", "2/3", "3/1", "3/2")]
    train = {"train_no_dup.json": [maryland_outfit(1, (1, 18, 10), (2, 318, 11))]}
    _, rows = imported("maryland", files | train, pictures)
    assert rows["items"] == [
        "11,bag,../images/3/2.jpg,n11",
        "20,dress,../images/2/1.jpg,n20",
        "21,other,../images/2/3.jpg,n21",
        "30,other,../images/3/1.jpg,n30",
        "10,top,../images/1/1.jpg,n10",
    ]
    assert (rows["blanks"], len(rows["fakes"])) == (["test,2,21,30"], 2)
    said, rows = imported("maryland", files, pictures)
    assert "The published questions are not used" in said
    assert rows.keys() == {"items", "outfits"}


def test_mangos_mixed_category_is_parted_by_family(imported):
    mixed = '"Accesories, Swim and Intimate"'
    products = {
        "a": ('"Dresses, jumpsuits and Complete set",Jumpsuit', "dress"),
        "b": (f"{mixed},Footwear", "shoes"),
        "c": (f"{mixed},Bags", "bag"),
        "d": (f"{mixed},Glasses", "accessory"),
        "e": (f"{mixed},Swimwear", "other"),
        "f": ("Outerwear,Coats", "outerwear"),
        "g": ("Beauty,Fragances", "other"),
    }
    files = {
        "product_data.csv": "cod_modelo_color,des_product_category,des_product_family,des_filename"
        + "".join(f"\n{name},{cells},{name}.jpg" for name, (cells, _) in products.items()),
        "outfit_data.csv": "cod_outfit,cod_modelo_color\n2,a\n2,unlisted"
        + "".join(f"\n1,{name}" for name in products),
    }
    said, rows = imported("mango", files, [f"images/{name}.jpg" for name in products])
    kinds = dict(row.split(",")[:2] for row in rows["items"])
    assert kinds == {name: kind for name, (_, kind) in products.items()}
    assert rows["outfits"] == [f"1,{name}" for name in products]
    assert "1 outfits have fewer than two pictures" in said


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("outfit,item,kind,split\n1,007,top,train\n1,7,shoes,train\n1,7,shoes,train\n", None),
        (
            "Looks\n\nLook;Item;Kind;Split\r\n1;7;Shoe;Training\n;;;\n1;007;TOPS;train",
            "outfit=look",
        ),
        ("top\t007\t1\ttrain\nshoes\t7\t1\ttrain\n", "outfit=3,item=2,kind=1,split=4"),
    ],
)
def test_a_table_of_outfits_however_it_is_saved(imported, text, columns):
    pictures = ["007.png", "bags/7.jpg", "shoes/7.jpg"]
    _, rows = imported("table", {"t.txt": text}, pictures, "t.txt", columns=columns)
    assert rows == {
        "items": ["7,shoes,../shoes/7.jpg", "007,top,../007.png"],
        "outfits": ["1,007,train", "1,7,train"],
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,top,train\n2,a,bag,train", "line 3: 'a' is both a top and a bag"),
        ("1,a,top,train\n1,b,bag,test", "line 3: the outfit '1' is in both train and test"),
        ("1,a,top,train\n2,b,bag,train", "no outfit with two items"),
        ("\n".join(f"1,{n},bag,train" for n in range(33)), "limit of 32 items"),
    ],
)
def test_a_fault_in_a_table_is_named(imported, rows, message):
    with pytest.raises(InputError, match=message):
        imported("table", {"t.csv": f"outfit,item,kind,split\n{rows}"}, source="t.csv")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("geco", {}, "has only pairs"), ("maryland", {"min_occurrences": 3}, "apply to pairs")],
)
def test_what_is_only_for_pairs_is_refused(imported, name, options, message):
    with pytest.raises(InputError, match=message):
        imported(name, {}, **options)
