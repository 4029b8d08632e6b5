import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.outfits import Blank, Outfit
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from tests import support

ITEMS = "id,kind,image\na,Tops,a\nb,bottom,b\nc,SHOES,c\nd,Rain  Hat,d\ne,shoe,e\n"
OUTFITS = "outfit,item,split\nx,a,train\nx,b,train\nx,c,train\ny,a,test\ny,e,test\n"


def read(folder, *, whole=True, without=(), **tables):
    for name, text in ({"items": ITEMS, "outfits": OUTFITS} | tables).items():
        (folder / f"{name}.csv").write_text(text)
    return read_catalogue(folder, without, whole_outfits=whole)


def test_a_kind_is_any_word_in_one_spelling(tmp_path):
    assert read(tmp_path).items.kinds.words() == ["top", "bottom", "shoes", "rain hat", "shoes"]


def test_kinds_by_hand():
    kinds = Kinds.of(["top", "bag", "top", "shoes"])
    assert (kinds.names, kinds.numbers.tolist()) == (("bag", "shoes", "top"), [2, 0, 2, 1])
    assert kinds.among(("bottom", "top")).tolist() == [1, -1, 1, -1]
    assert (kinds.select([3, 0]).names, kinds.select([]).words()) == (("shoes", "top"), [])


def test_an_item_counts_once_and_an_outfit_of_one_is_left_out(tmp_path):
    with support.warnings_logged() as logged:
        found = read(tmp_path, outfits="Item;Outfit\nc;x\nd;lonely\na;x\n\nc;x\nd;lonely\n")
    assert found.outfits == {"x": Outfit((0, 2), None)}
    assert "lonely" in logged.getvalue()


def test_questions_are_read_in_any_order(tmp_path):
    found = read(
        tmp_path,
        blanks="split,outfit,missing,wrong\ntest,y,e,d\nTest,y,e,c\n",
        fakes="split,outfit,item\ntest,f,d\nvalid,f,a\ntest,f,b\n",
    )
    assert found.blanks == [Blank("test", "y", 4, (2, 3))]
    assert found.fakes == [Outfit((1, 3), "test")]


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("outfits", "outfit,item\nx,a\nx,z", "line 3: no item has the id 'z'"),
        ("outfits", "outfit,item,split\nx,a,train\nx,b,test", "'x' is in both train and test"),
        ("blanks", "split,outfit,missing,wrong\ntest,y,c,d", "'c' is not in the outfit 'y'"),
        ("blanks", "split,outfit,missing,wrong\ntest,x,c,d", "'x' is in train, not in test"),
        ("blanks", "split,outfit,missing,wrong\ntest,z,c,d", "no outfit 'z'"),
        ("blanks", "split,outfit,missing,wrong\ntest,y,e,e", "both the right and a wrong"),
        ("fakes", "split,outfit,item\ntrain,f,a", "valid or test, not train"),
        ("feedback", "outfit,item,verdict\nf,a,maybe", "neither keep nor reject"),
        ("pairs", "top,bottom\na,c", "'c' is shoes, not a bottom"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, table, text, message):
    with pytest.raises(InputError, match=rf"(?s){table}\.csv.*{message}"):
        read(tmp_path, **{table: text})


def test_an_outfit_has_at_most_32_items(tmp_path):
    items = "id,kind,image\n" + "".join(f"{n},bag,{n}\n" for n in range(40))
    rows = ["outfit,item\n", *(f"x,{n}\n" for n in range(40))]
    assert len(read(tmp_path, items=items, outfits="".join(rows[:33])).outfits["x"].items) == 32
    with pytest.raises(InputError, match=r"line 34: .* the limit of 32 items$"):
        read(tmp_path, items=items, outfits="".join(rows))


def test_a_pair_model_takes_the_tops_and_bottoms_inside_outfits(tmp_path):
    with support.warnings_logged() as logged:
        found = read(tmp_path, whole=False)
    assert (found.items.ids, found.pairs) == (["a", "b"], {(0, 1): "train"})
    assert "3 items are left out: rain hat, shoes" in logged.getvalue()


def test_a_skipped_item_takes_its_questions_with_it(tmp_path):
    found = read(tmp_path, without=["a"], blanks="split,outfit,missing,wrong\ntest,y,e,c\n")
    assert (found.outfits, found.blanks) == ({"x": Outfit((0, 1), "train")}, [])


def test_the_latest_verdict_on_a_look_counts(tmp_path):
    rows = "1,a,keep 1,c,keep 2,b,Keep 2,d,keep 3,c,reject 3,a,reject 4,a,keep 4,gone,keep"
    found = read(tmp_path, feedback="\n".join(["outfit,item,verdict", *rows.split()]))
    assert found.feedback == {(0, 2): False, (1, 3): True}
