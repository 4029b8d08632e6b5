"""A photo edited with a shop's items. Drawn figures bring their masks, in the parser's place."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jaxnor
from jaxnor.data_pipeline.photos.labels import BAG, HAIR, OUTERWEAR, PANTS, SHOES, SKIN, TOP
from jaxnor.editing import maps
from jaxnor.jobs.editor import shop_editor
from jaxnor.recommend.looks import restyling
from jaxnor.recommend.stylist import cuts
from tests.support import cli

PARTS = (
    (np.s_[10:50, 45:75], HAIR, (60, 40, 20)),
    (np.s_[50:150, 20:100], OUTERWEAR, (120, 60, 160)),
    (np.s_[50:150, 42:78], TOP, (250, 130, 20)),
    (np.s_[150:265, 32:88], PANTS, (20, 200, 190)),
    (np.s_[265:275, 40:80], SKIN, (225, 170, 140)),
    (np.s_[275:290, 35:85], SHOES, (230, 40, 200)),
    (np.s_[160:163, 95:98], BAG, (0, 0, 0)),  # Too poor a cut-out to use.
)


def figure(folder, patch, doubted=()):
    """Writes `me.png`, and has the parser give its mask. Returns both as arrays."""
    photo = np.full((300, 120, 3), 210, np.uint8)
    labels = np.zeros((300, 120), np.uint8)
    for place, label, colour in PARTS:
        photo[place] = colour
        labels[place] = label
    Image.fromarray(photo).save(folder / "me.png")
    Image.fromarray(labels).save(folder / "mask.png")
    patch.setattr(
        shop_editor, "shipped_parser", lambda: lambda x: (maps.resized(labels, x), doubted)
    )
    return photo, labels


@pytest.fixture
def me(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return figure(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def editor(outfits_run):
    return jaxnor.ShopEditor(outfits_run)


def test_one_command_shows_items_that_help_and_changes_one_garment(
    me, outfits_run, capsys, monkeypatch
):
    monkeypatch.setattr(shop_editor, "GOOD_FROM", 2)
    status, out, err = cli(capsys, "edit", "--photo", "me.png", "--shop", outfits_run)
    record = json.loads(Path("edit/edit.json").read_text())
    shown = record["shop"][record["step"] - 1]
    assert (status, record["fine"], record["sentence"]) == (0, False, shown["sentence"])
    assert out.startswith("Swap the ")
    assert "not a fitting" in err
    for step in record["shop"]:
        assert step["score"] > record["score_before"]
        assert step["attributes"]["stock"] != "0"
        assert step["id"] in out
        assert step["reason"] in out
        assert Image.open(f"edit/{step['file']}").width
    photo, labels = me
    edited, changed = (np.asarray(Image.open(f"edit/{x}.png")) for x in ("edited", "changed"))
    depth = maps.depth(labels == shop_editor.GARMENTS[record["garment"]])
    np.testing.assert_array_equal(edited[changed == 0], photo[changed == 0])
    assert not changed[depth < -3].any()
    assert np.abs(edited.astype(int) - photo)[depth > 2].mean() > 15


def test_a_good_outfit_is_called_good(me, editor, monkeypatch):
    monkeypatch.setattr(shop_editor, "GOOD_FROM", 0)
    found = editor.edit("me.png", mask="mask.png")
    assert found.fine
    assert found.sentence.startswith("This outfit is good as it is. For a change, swap the ")
    nothing = editor.edit("me.png", where={"id": "none"})
    assert (nothing.sentence, nothing.step, nothing.garment) == (
        "This outfit is good as it is.",
        0,
        None,
    )
    np.testing.assert_array_equal(nothing.edited, me[0])


def test_the_weakest_garment_is_changed_unless_its_mask_is_doubted(
    me, editor, tmp_path, monkeypatch
):
    monkeypatch.setattr(shop_editor, "GOOD_FROM", 0)
    for slot, name in enumerate(("outerwear", "top")):
        monkeypatch.setattr(restyling.Restyling, "standing", lambda _, x, n=slot: float(x != n))
        assert editor.edit("me.png").garment == name
    figure(tmp_path, monkeypatch, doubted={TOP})
    assert editor.edit("me.png").garment != "top"


def test_what_is_sold_out_blocked_or_filtered_is_not_offered(
    me, outfits_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(shop_editor, "GOOD_FROM", 0)
    run = shutil.copytree(outfits_run, tmp_path / "run")
    shop = jaxnor.Recommender(run)

    def offered(shop, **options):
        return [x.id for x in jaxnor.ShopEditor(shop).edit("me.png", garment="top", **options).shop]

    first, second, *_ = offered(shop)
    assert offered(shop, where={"id": first}) == [first]
    shop.update({first: {"stock": 0}})
    (run / "rules.toml").write_text(f'[[block]]\nwhere = "id={second}"\n')
    assert offered(run, where={"id": [first, second]}) == []


def test_looks_start_from_the_usable_pieces(me, editor, outfits_run, capsys):
    worn = editor.garments("me.png")
    assert [x.kind for x in worn] == ["outerwear", "top", "bottom", "shoes"]
    expected = editor.shop.complete(worn, kind="bag", k=2)
    asked = "--workdir", outfits_run, "--photo", "me.png", "--kind", "bag", "--k", 2, "--json"
    status, out, _ = cli(capsys, "complete", *asked)
    assert (status, [x["id"] for x in json.loads(out)]) == (0, [x.id for x in expected])


def test_a_cut_out_keeps_the_parsers_kind_whatever_its_picture(me, editor, monkeypatch):
    def refuse(*_):
        raise jaxnor.InputError("it shows no garment")

    monkeypatch.setattr("jaxnor.recommend.items.reader.recognised", refuse)
    editor.shop.run.reader._remembered.cache_clear()
    top = editor.garments("me.png")[1]
    assert editor.shop.complete([top], k=1)
    Image.open(io.BytesIO(top.picture)).save("top.png")
    with pytest.raises(jaxnor.InputError, match="no garment"):
        editor.shop.complete([("top", "top.png")], k=1)


def test_a_pair_model_edits_a_top_or_a_bottom(me, plus_run):
    editor = jaxnor.ShopEditor(plus_run)
    assert editor.edit("me.png").garment in ("top", "pants")
    with pytest.raises(jaxnor.InputError, match="the shop sells no outerwear"):
        editor.edit("me.png", garment="outerwear")


def test_what_cannot_be_edited_gets_one_clear_error(me, outfits_run, tmp_path, capsys):
    _, labels = me
    for name, kept in {"empty": [], "bare": [SKIN], "lone": [SKIN, TOP]}.items():
        Image.fromarray(labels * np.isin(labels, kept)).save(f"{name}.png")
    for more, cause in {
        ("--mask", "empty.png"): "no person was found",
        ("--mask", "bare.png"): "no clothes were found",
        ("--mask", "lone.png"): "needs two pieces",
        ("--garment", "dress"): "shows no dress, only: outerwear, top, pants and shoes",
        ("--step", 4): "from 1 to 3",
        ("--steps", 4): "--steps goes with --workdir",
        ("--photo", "edit/shop-2.jpg"): "would overwrite",
    }.items():
        status, _, error = cli(capsys, "edit", "--photo", "me.png", "--shop", outfits_run, *more)
        assert (status, cause in error, (tmp_path / "edit").exists()) == (2, True, False), error
    assert "give --shop" in cli(capsys, "edit", "--photo", "me.png")[2]


def test_a_cut_is_the_mean_of_its_likeliest_forms_phrases():
    class OneAxisEach:
        def ensembles(self, *sets):
            self.phrases = sets[0][0]
            return [np.eye(len(self.phrases), 64)]

    cuts.read(text := OneAxisEach(), "bottom", np.ones((1, 64)))
    seen = np.zeros((1, 64))
    seen[0, [text.phrases.index(x) for x in ("mini skirt", "midi skirt", "jeans")]] = 1
    found = cuts.read(text, "bottom", seen)
    assert (found.form[0], found.hem[0]) == ("skirt", pytest.approx((0.62 + 0.84) / 2))


def test_a_tag_is_said_only_where_the_pixels_agree(editor):
    traits = editor.shop.search.traits(np.array([0]))[0]
    for tagged, seen, said in [("purple", ["grey", "lilac"], "lilac"), ("brown", ["red"], "")]:
        traits["colour"] = tagged
        traits["noun"] = "jeans"
        restyling._keep_what_is_seen(traits, restyling.Seen("skirt", ["skirt"], seen, None, True))
        assert (traits["colour"], traits["noun"]) == (said, "skirt")


def test_an_items_cloth_overrules_its_label(editor):
    search = editor.shop.search
    pieces, _ = editor.shop.lookup.pieces(["top-0001", "bottom-0001"])
    seen = [restyling.Seen(x, [x], [], None, True) for x in ("top", "skirt")]
    outfit = restyling.Restyling(search, pieces, seen, b"", None)
    traits = search.traits(np.array([search.index.numbers["top-0002"]]))
    for name, value in {"colour": "dark green", "pattern": "", "noun": "shirt", "busy": 0}.items():
        traits[name] = value
    option = restyling.Option("", {}, None, 0, 0, 0, False, True, traits)
    outfit._traits["busy"] = 0
    assert outfit.words(0, option, "beige", is_patterned=False)[0] == "beige shirt"
    assert outfit.words(0, option, "green", is_patterned=False)[0] == "dark green shirt"
    assert outfit.words(0, option, "green", is_patterned=True)[0] == "patterned shirt"
    outfit._traits["busy"] = 1
    assert outfit.words(0, option, "green", is_patterned=True) is None
