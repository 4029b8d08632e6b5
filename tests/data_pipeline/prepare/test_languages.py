"""Comments that are not in English."""

import pytest

from jaxnor.data_pipeline.prepare import dataset
from jaxnor.data_pipeline.prepare.vocabulary import sentence, tokenise
from tests.support import cli, write_catalogue

HINDI = "यह स्कर्ट बहुत सुंदर है"
CHINESE = "这条裙子很漂亮"
GERMAN = "Die Bluse hat eine schöne Farbe"


def prepared(folder, cache, comments, **settings):
    rows = "".join(f'\na,x,"{text}"' for text in comments)
    write_catalogue(folder, "a", "x", "top,bottom\na,x", comments="top,bottom,comment" + rows)
    return dataset.prepare(folder, dataset.DataSpec(picture_size=8, **settings), cache)


def test_scripts_without_spaces_are_split_into_usable_words():
    assert tokenise(CHINESE) == list(CHINESE)
    assert tokenise("このスカートはTシャツに合う") == "こ の スカート は t シャツ に 合 う".split()
    assert tokenise("สีนี้") == ["สี", "นี้"]
    assert tokenise(HINDI) == HINDI.split()


@pytest.mark.parametrize(
    "text",
    [
        "only $19.99 (was $1,299), 20% off at 10:30. sizes 8, 10",
        "nur 19,99 € für 2",
        "这件t恤很好看\uff0c我喜欢\uff01「真的」。",
        f"{HINDI}।",
        "¡qué bonito! 정말 예뻐요",
    ],
)
def test_words_are_joined_as_their_script_is_written(text):
    assert sentence(tokenise(text)) == text


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        (
            [GERMAN, "what a lovely mix of colours"],
            ["nice hat", "cute bag!", "thx", "siehe www.example.org"],
        ),
        (
            [
                GERMAN,
                "Hat Stil",
                "Der Rock hat wirklich schöne Knöpfe",
                "Die Hose hat zu kurze Beine",
            ],
            ["I really love the shoes"],
        ),
    ],
    ids=["among English", "among German"],
)
def test_english_word_lists_apply_only_to_english(tmp_path, cache, kept, dropped):
    found = prepared(tmp_path, cache, kept + dropped, drop_absent=True, drop_chatter=True)
    assert found.comments["train"] == [sorted(kept)]


def test_an_import_counts_chinese_words(tmp_path, capsys):
    folder = write_catalogue(tmp_path / "source", "0", "1", f"top,bottom,comment\n0,1,{CHINESE}")
    flags = "--min-words", 4, "--out", tmp_path / "out"
    assert "1 comments" in cli(capsys, "import", "table", folder / "pairs.csv", *flags)[1]
