import collections

import numpy as np
import pytest

from jaxnor.data_pipeline.demo import look_rules, looks, painting
from jaxnor.data_pipeline.demo.drawing import Garment
from jaxnor.data_pipeline.demo.look_rules import broken_rules, garment_of
from jaxnor.data_pipeline.files import tables


def read(folder):
    items = {row["id"]: row for _, row in tables.read(folder / "items.csv", ["id"])}
    outfits = collections.defaultdict(list)
    for _, row in tables.read(folder / "outfits.csv", ["outfit", "item"]):
        outfits[row["outfit"]].append(items[row["item"]])
    return items, list(outfits.values())


def breaks(rows):
    return broken_rules([garment_of(row) for row in rows])


@pytest.mark.parametrize(
    ("third", "broken"),
    [
        (Garment("sandals", "yellow", "plain"), set()),
        (Garment("sandals", "pink", "plain"), {"colour"}),
        (Garment("tote bag", "navy", "dotted"), {"pattern"}),
        (Garment("boots", "navy", "plain"), {"cut"}),
        (Garment("backpack", "red", "checked"), {"colour", "pattern", "cut"}),
    ],
)
def test_each_rule_is_broken_by_its_own_aspect(third, broken):
    outfit = [Garment("t-shirt", "white", "striped"), Garment("shorts", "navy", "plain"), third]
    assert broken_rules(outfit) == broken_rules(outfit[::-1]) == broken


def test_every_cut_and_colour_of_the_rules_has_a_drawing():
    cuts = [c for kinds in look_rules.OCCASIONS.values() for each in kinds.values() for c in each]
    assert sorted(cuts) == sorted(painting.CUTS)
    assert sorted(sum(look_rules.PALETTES.values(), ())) == sorted(painting.COLOURS)


@pytest.mark.parametrize("colour", painting.COLOURS)
def test_a_picture_shows_its_colour(colour):
    picture = painting.draw(Garment("t-shirt", colour, "plain"), np.random.default_rng(0))
    assert np.abs(np.subtract(picture.getpixel((112, 112)), painting.COLOURS[colour])).max() < 12


def test_a_small_wardrobe_is_whole_and_depends_only_on_its_seed(tmp_path):
    for name in "ab":
        looks.write(tmp_path / name, items=60, outfits=100)
    items, outfits = read(tmp_path / "a")
    assert (len(items), len(outfits)) == (60, 100)
    assert {row["id"] for outfit in outfits for row in outfit} == items.keys()
    for file in [
        "items.csv",
        "outfits.csv",
        "SYNTHETIC.txt",
        *(r["image"] for r in items.values()),
    ]:
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()


def test_outfits_are_wearable_and_keep_the_rules_that_random_ones_break(tmp_path, monkeypatch):
    monkeypatch.setattr(painting, "draw", lambda *_: painting.Image.new("RGB", (1, 1)))
    looks.write(tmp_path / "w", items=240, outfits=1500)
    (items, outfits), rng = read(tmp_path / "w"), np.random.default_rng(0)
    assert len({frozenset(row["id"] for row in outfit) for outfit in outfits}) == 1500
    assert {
        tuple(row["kind"] for row in outfit if row["kind"] not in ("bag", "outerwear"))
        for outfit in outfits
    } == {("top", "bottom", "shoes"), ("dress", "shoes")}
    assert 0.01 < np.mean([bool(breaks(outfit)) for outfit in outfits]) < 0.035
    rails = collections.defaultdict(list)
    for row in items.values():
        rails[row["kind"]].append(row)
    random = [breaks([rng.choice(rails[row["kind"]]) for row in outfit]) for outfit in outfits]
    assert np.mean([bool(broken) for broken in random]) > 0.97
    assert np.mean(["pattern" in broken for broken in random]) > 0.1
