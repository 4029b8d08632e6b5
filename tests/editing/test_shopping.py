"""From an outfit photo to a shop's items."""

import json

import numpy as np
import pytest
from PIL import Image

import jaxnor
from jaxnor.data_pipeline.photos.cut_outs import CutOut, is_cut_out
from jaxnor.data_pipeline.photos.labels import PANTS, TOP
from tests.support import cli


@pytest.fixture
def figure(editor_run):
    """A photo of a top with pants, and its mask."""
    masks = sorted((editor_run.parent / "figures/SegmentationClassAug").iterdir())
    mask = next(path for path in masks if PANTS in np.asarray(Image.open(path)))
    return mask.parents[1] / "JPEGImages" / f"{mask.stem}.jpg", mask


def test_a_cut_out_is_the_garment_alone_on_a_white_square(tmp_path):
    photo = np.zeros((200, 100, 3), np.uint8)
    labels = np.zeros((200, 100), np.uint8)
    labels[20:120, 30:80] = TOP
    labels[120:] = PANTS
    kind, picture = CutOut.of(photo, labels == TOP, "top")
    (tmp_path / "top.jpg").write_bytes(picture)
    dark = np.asarray(Image.open(tmp_path / "top.jpg").convert("L")) < 128
    assert (kind, dark.shape, dark.sum()) == ("top", (116, 116), 100 * 50)
    assert is_cut_out(picture)


@pytest.mark.parametrize("fixture", ["run", "plus_run"])
def test_an_items_own_picture_looks_most_like_it(request, fixture, wardrobe):
    shop = jaxnor.Recommender(request.getfixturevalue(fixture))
    for item in ("top-0007", "top-0031", "bottom-0012"):
        picture = (wardrobe / f"images/{item}.jpg").read_bytes() + b"\0"  # Its hash is new.
        first, second = shop.similar(picture, kind=item.split("-")[0], k=2)
        assert (first.id, first.likeness > second.likeness) == (item, True)
    assert "top-0007" not in [x.id for x in shop.similar("top-0007", k=200)]
    assert {x.attributes["colour"] for x in shop.similar("top-0007", where="colour=red")} == {"red"}


def test_an_edit_names_the_shops_nearest_items(editor_run, plus_run, figure, tmp_path, capsys):
    given = "--photo", figure[0], "--mask", figure[1], "--garment", "pants", "--out", tmp_path
    more = "--shop", plus_run, "--where", "colour=black"
    status, out, _ = cli(capsys, "edit", "--workdir", editor_run, *given, *more)
    offers = json.loads((tmp_path / "edit.json").read_text())["shop"]
    assert (status, len(offers)) == (0, 4)
    for offer in offers:
        assert (offer["kind"], offer["attributes"]["colour"]) == ("bottom", "black")
        assert offer["id"] in out
        assert Image.open(tmp_path / offer["file"]).width


def test_a_photos_garments_are_completed(editor_run, plus_run, figure, capsys):
    editor = jaxnor.Editor(editor_run)
    assert [kind for kind, _ in editor.garments(figure[0], mask=figure[1])] == ["top", "bottom"]
    worn = editor.garments(figure[0])
    expected = jaxnor.Recommender(plus_run).complete(worn[:1], kind="bottom", k=3)
    asked = "complete", "--workdir", plus_run, "--kind", "bottom", "--k", 3, "--json"
    status, out, _ = cli(capsys, *asked, "--photo", figure[0], "--edit-workdir", editor_run)
    assert (status, [x["id"] for x in json.loads(out)]) == (0, [x.id for x in expected])
    for more, cause in {
        ("--item", "top-0001", "--edit-workdir", editor_run): "goes with --photo",
        (): "at least one --item",
    }.items():
        status, _, error = cli(capsys, *asked, *more)
        assert (status, cause in error) == (2, True)
