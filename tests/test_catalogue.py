import numpy as np
import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.demo import wardrobe
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.prepare import dataset, vocabulary
from tests.support import copy_catalogue, picture_bytes, write_catalogue

PAIRS = "top,bottom\na,x\nb,y\nc,x"


def prepare(folder, cache, **settings):
    return dataset.prepare(folder, dataset.DataSpec(picture_size=8, **settings), cache)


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
    assert (found.ids, found.is_top.tolist()) == (["a", "b"], [True, False])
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
        ("items", "id,kind,image\na,hat,0.png", "line 2: the kind 'hat'"),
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


def test_other_encodings_and_huge_tables_are_refused(small, monkeypatch):
    (small / "pairs.csv").write_bytes(PAIRS.encode("utf-16"))
    with pytest.raises(InputError, match=r"pairs\.csv is not UTF-8"):
        read_catalogue(small)
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        read_catalogue(small)


def test_all_bad_pictures_are_named_in_one_message_or_skipped(tmp_path, cache):
    folder = write_catalogue(
        tmp_path, "abcdef", "x", "top,bottom\n" + "\n".join(f"{t},x" for t in "abcdef")
    )
    jpeg = picture_bytes(size=(300, 300), kind="JPEG")
    for number, content in enumerate([jpeg[: len(jpeg) // 2], b"", b"<html>Not found</html>"]):
        (folder / f"{number}.png").write_bytes(content)
    (folder / "3.png").unlink()
    (folder / "4.png").unlink()
    causes = r"0.png.*damaged.*\n.*1.png.*empty.*\n.*2.png.*not a picture.*\n.*3.png.*\n.*4.png"
    with pytest.raises(InputError, match=causes):
        prepare(folder, cache)
    found = prepare(folder, cache, skip_bad_pictures=True)
    assert (found.items.ids, len(found.skipped), found.pairs["train"].tolist()) == (
        ["f", "x"],
        5,
        [[0, 1]],
    )


def test_the_store_is_found_again_by_content_and_the_catalogue_is_untouched(small, tmp_path):
    before = sorted(small.iterdir())
    first = prepare(small, tmp_path / "cache")
    prepare(copy_catalogue(small, tmp_path / "moved"), tmp_path / "cache")
    assert len(list((tmp_path / "cache" / "stores").iterdir())) == 1
    assert sorted(small.iterdir()) == before
    (small / "0.png").write_bytes(picture_bytes("blue"))
    second = prepare(small, tmp_path / "cache")
    assert second.store.pixels(second.hashes[:1])[0, 0, 0].tolist() == [0, 0, 255]
    assert first.fingerprints()["pictures"] != second.fingerprints()["pictures"]


def test_the_order_of_rows_has_no_effect(wardrobe, tmp_path, cache):
    folder = copy_catalogue(wardrobe, tmp_path / "reversed")
    for path in folder.glob("*.csv"):
        header, *rows = path.read_text().splitlines()
        path.write_text("\n".join([header, *reversed(rows)]))
    assert prepare(folder, cache).fingerprints() == prepare(wardrobe, cache).fingerprints()


def test_drawn_splits_hold_out_unseen_queries_with_true_negatives(wardrobe, cache):
    found = prepare(wardrobe, cache, negatives=20)
    split_of = {
        frozenset(pair): split for split, pairs in found.pairs.items() for pair in pairs.tolist()
    }
    assert np.unique(found.pairs["train"]).tolist() == list(range(found.trained))
    for split, directions in found.lists.items():
        for lists in directions.values():
            assert 5 <= len(lists.queries) <= 12
            assert not found.popularity[lists.queries].any()
            assert (~lists.labels).sum() == 20 * len(lists.queries)
            for query, candidate, label in zip(
                lists.query_of_each(), lists.candidates, lists.labels, strict=True
            ):
                assert split_of.get(frozenset((query, candidate))) == (split if label else None)
                assert found.items.is_top[query] != found.items.is_top[candidate]


def test_given_splits_groups_and_lists_are_kept(tmp_path, cache):
    pairs = "top,bottom,split\na,w,train\nb,x,Val\nc,y,test\nc,y,train"
    comments = "top,bottom,comment\na,w,Nice top!\nc,y,secret word\na,w,"
    candidates = "split,query_kind,query,candidate,label\ntest,top,c,y,1\ntest,top,c,w,0"
    folder = write_catalogue(
        tmp_path, "abc", "wxyz", pairs, comments=comments, candidates=candidates
    )
    rows = (folder / "items.csv").read_text().splitlines()
    groups = ["group", "1", "Two", "1", "1", "two", "1", "TWO"]
    (folder / "items.csv").write_text("\n".join(map(",".join, zip(rows, groups, strict=True))))
    found = prepare(folder, cache)

    def listed(split, direction):
        return [found.items.ids[n] for n in found.lists[split][direction].candidates]

    assert (listed("valid", "bottoms"), listed("test", "bottoms"), listed("test", "tops")) == (
        ["x", "z"],
        ["w", "y"],
        [],
    )
    assert len(found.pairs["train"]) == 1
    assert found.vocabulary.words[4:] == ["!", "nice", "top"]  # From the training split alone.


def test_words_are_numbered_by_frequency_cut_and_ended():
    known, words = vocabulary.encode_all(["It\u2019s a T-shirt, a", "a b"], size=7, max_words=4)
    assert known.words[4:] == ["a", ",", "b"]
    assert words.tolist() == [[3, 4, 3, 5, 2], [4, 6, 2, 0, 0]]
    assert (
        vocabulary.sentence(vocabulary.tokenise("It\u2019s a T-shirt, wow!"))
        == "it's a t-shirt, wow!"
    )


def test_filters_drop_chatter_and_absent_items_from_training_only(tmp_path, cache):
    said = [
        "thanks for your comments",
        "love the shoes",
        "great skirt",
        "great jeans",
        "a lovely top",
    ]
    comments = "top,bottom,comment\n" + "\n".join(
        f"{pair},{text}" for text in said for pair in ("a,x", "b,x")
    )
    folder = write_catalogue(
        tmp_path, "ab", "xy", "top,bottom,split\na,x,train\nb,x,test", comments=comments
    )
    rows = (folder / "items.csv").read_text().splitlines()
    (folder / "items.csv").write_text(
        "\n".join(map(",".join, zip(rows, ["type", "shirt", "top", "jeans", "skirt"], strict=True)))
    )
    found = prepare(folder, cache, drop_chatter=True, drop_absent=True)
    assert found.comments == {
        "train": [["a lovely top", "great jeans"]],
        "valid": [],
        "test": [sorted(said)],
    }


def test_the_demo_wardrobe_depends_only_on_its_seed(tmp_path):
    def drawn(name, seed):
        wardrobe.write(tmp_path / name, items=8, pairs=10, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert drawn("a", 0) == drawn("b", 0) != drawn("c", 1)
