import numpy as np
import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.prepare import dataset, vocabulary
from tests import support
from tests.support import copy_catalogue, picture_bytes, write_catalogue

PAIRS = "top,bottom\na,x\nb,y\nc,x"


def prepare(folder, cache, **settings):
    return dataset.prepare(folder, dataset.DataSpec(picture_size=8, **settings), cache)


@pytest.fixture
def small(tmp_path):
    return write_catalogue(tmp_path / "small", "abc", "xy", PAIRS)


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
        for direction, lists in directions.items():
            assert 5 <= len(lists.queries) <= 12
            assert not found.popularity[lists.queries].any()
            assert (~lists.labels).sum() == 20 * len(lists.queries)
            for pair, label in zip(lists.outfits(direction), lists.labels, strict=True):
                assert split_of.get(frozenset(pair)) == (split if label else None)
                assert [found.items.kinds[item] for item in pair] == ["top", "bottom"]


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
    texts = map(vocabulary.tokenise, ["It\u2019s a T-shirt, a", "a b"])
    with support.warnings_logged() as logged:
        known, words = vocabulary.encode_all(texts, size=7, max_words=4)
    assert "1 of 2 training comments are cut at 4 words. data.max_words=5" in logged.getvalue()
    assert "2 words in 1 training comments are made unknown" in logged.getvalue()
    assert known.words[4:] == ["a", ",", "b"]
    assert words.tolist() == [[3, 4, 3, 5, 0], [4, 6, 2, 0, 0]]  # The cut one does not end.
    assert (
        vocabulary.sentence(vocabulary.tokenise("It\u2019s a T-shirt, wow!"))
        == "it's a t-shirt, wow!"
    )


def test_text_comes_back_as_it_was_written():
    texts = [
        "Top with 3/4-length sleeves from H&M. Made of Tencel™ lyocell (50%).",
        'H&M calls this top "Divided". The 1½-inch hem is approx. 4 cm, and costs $19.99!',
    ]
    known, words = vocabulary.encode_all(map(vocabulary.spelled, texts), 99, 99)
    assert [vocabulary.sentence(known.decode(row)) for row in words] == texts
    assert ("top" in known.words, "Top" in known.words) == (True, False)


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
