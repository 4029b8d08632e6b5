"""A shop's cloth and length on drawn garments, whose own cloth and light are known."""

import numpy as np
import pytest
from PIL import Image

from jaxnor.data_pipeline.photos import labels as named
from jaxnor.data_pipeline.photos.labels import HAIR, OUTERWEAR, PANTS, SHOES, SKIRT, TOP
from jaxnor.editing import hems, maps, swatches
from jaxnor.editing.cloth_renderer import DARKEST, Garment, shading
from jaxnor.model import lab

SKIN = 225, 170, 140
RED = 200, 30, 40
BLUE = 40, 60, 150
GREEN = 30, 140, 60
WALL = 170, 190, 170
ROWS, COLUMNS = np.indices((400, 160))
STRIPES = np.where(ROWS[..., None] % 8 < 4, np.uint8((20, 20, 90)), np.uint8(235))
FOLDS = 1 + 0.05 * np.sin(COLUMNS / 4)


def person(top=RED, slip=0):
    """Hair, a top, a skirt, legs and shoes. The top's mask falls `slip` pixels short."""
    photo = np.full((400, 160, 3), WALL, np.uint8)
    labels = np.zeros((400, 160), np.uint8)
    parts = [(10, HAIR, (60, 40, 20)), (60, TOP, top), (190, SKIRT, BLUE)]
    parts += [(260, named.SKIN, SKIN), (370, SHOES, (0, 0, 0))]
    for start, label, colour in parts:
        inside = (start <= ROWS) & (ROWS < 390) & (abs(COLUMNS - 80) < 40)
        photo[inside] = np.broadcast_to(colour, photo.shape)[inside]
        labels[inside] = label
    labels[(labels == TOP) & (abs(COLUMNS - 80) >= 40 - slip)] = 0
    return photo, labels


def holds(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1) < 30


def plain(colour):
    return np.full((64, 64, 3), colour, np.uint8)


def test_an_item_gives_a_swatch_only_if_it_is_of_one_cloth():
    def cloth(colours):
        is_garment = (abs(ROWS - 200) < 120) & (abs(COLUMNS - 80) < 60)
        picture = np.where(is_garment[..., None], colours, 250).astype(np.uint8)
        return swatches.of_item(Image.fromarray(picture), "top")

    assert holds(cloth(RED), RED).all()
    assert swatches.is_patterned(lab.from_rgb(cloth(STRIPES // 2)))
    assert cloth(np.where(ROWS[..., None] < 170, RED, BLUE)) is None
    assert swatches.of_item(Image.new("RGB", (1, 1)), "top").max() == 0


def test_the_creases_of_plain_cloth_are_not_quilted_into_a_print():
    creased = np.uint8(120 * FOLDS[:64, :64, None].repeat(3, axis=-1))
    assert (
        swatches.quilted(creased, (99, 99), 1.0)[..., 0].std()
        < lab.from_rgb(creased)[..., 0].std() / 5
    )


def test_quilted_stripes_run_on_across_the_seams():
    light = swatches.quilted(STRIPES[:64, :64], (200, 150), 1.0)[..., 0]
    assert np.abs(np.fft.rfft(light.mean(axis=1)))[1:].argmax() + 1 == 200 // 8
    assert light.mean(axis=1).std() > 0.9 * light.std()


def test_shading_keeps_folds_and_drops_a_print():
    inside = abs(COLUMNS - 80) < 70
    middle = np.s_[50:350, 50:110]
    cloth = np.stack([(50 + DARKEST) * FOLDS - DARKEST, 0 * FOLDS, 0 * FOLDS], axis=-1)
    np.testing.assert_allclose(shading(cloth, inside, 1, False)[middle], FOLDS[middle], atol=0.02)
    light = shading(lab.from_rgb(STRIPES), inside, 1, True)[middle]
    assert np.abs(np.diff(light, axis=0)).max() < 0.01  # The made-up folds run downwards.


def test_a_logo_leaves_no_trace():
    photo, labels = person((20, 20, 20))
    photo[100:130, 60:100] = 240
    made = Garment(photo, labels, TOP).covered(plain(GREEN))
    assert np.ptp(made.pixels[90:140, 55:105, 1]) < 12


@pytest.mark.parametrize("slip", [0, 1])
def test_new_cloth_leaves_no_fringe_of_the_old_even_under_a_narrow_mask(slip):
    photo, labels = person(slip=slip)
    garment = Garment(photo, labels, TOP)
    made = garment.covered(STRIPES[:64, :64])
    assert not garment.is_patterned
    assert not holds(made.pixels, RED).any()
    assert swatches.is_patterned(lab.from_rgb(made.pixels), labels == TOP)
    assert not made.changed[maps.depth(holds(photo, RED)) < -4].any()


def test_a_pattern_can_be_made_plain():
    photo, labels = person(STRIPES)
    garment = Garment(photo, labels, TOP)
    made = garment.covered(np.full((64, 64, 3), RED, np.uint8))
    assert garment.is_patterned
    assert holds(made.pixels, RED)[maps.depth(labels == TOP) > 6].mean() > 0.98  # But for folds.


def test_a_hem_goes_to_the_items_length_as_far_as_it_can_be_drawn():
    photo, labels = person()
    reach = hems.reach(labels, SKIRT)
    assert reach.hem == pytest.approx(249 / 380, abs=0.005)
    shown = reach.shows(np.array([0.5, 0.6, 0.93, 0.99, np.nan]))
    assert shown.tolist() == [False, True, True, False, True]
    assert reach.move(0.68) == reach.move(np.nan) == 0
    garment = Garment(photo, labels, SKIRT)
    longer = garment.covered(plain(GREEN), reach.move(0.85))
    assert holds(longer.pixels, GREEN)[195:328, 55:105].all()  # 10 + 0.85 x 380 is 333.
    assert not longer.changed[337:].any()
    shorter = garment.covered(plain(GREEN), reach.move(0.58))
    assert holds(shorter.pixels, SKIN)[245:300, 45:115].all()
    assert holds(shorter.pixels, GREEN)[195:238, 55:105].all()


def test_a_hem_stays_under_a_long_coat_and_pants_go_on_into_boots():
    _, labels = person()
    coated = np.where((labels > HAIR) & (ROWS < 280) & (COLUMNS < 60), OUTERWEAR, labels)
    assert hems.reach(coated, SKIRT).move(0.9) == 0
    booted = np.where(labels == SKIRT, PANTS, np.where(labels == named.SKIN, SHOES, labels))
    assert hems.reach(booted, PANTS).shows(np.array([0.65, 0.93])).tolist() == [False, True]


@pytest.mark.parametrize("seed", range(6))
def test_no_pixel_changes_outside_the_garments_old_and_new_regions(seed):
    """Up to the matte's few pixels. So a coat stays when the top under it changes."""
    photo, labels = person()
    rng = np.random.default_rng(seed)
    is_coat = (labels == TOP) & (abs(COLUMNS - 80) > 20)
    photo[is_coat] = GREEN
    labels[is_coat] = OUTERWEAR
    photo = (photo + rng.integers(0, 15, photo.shape)).astype(np.uint8)
    label = (TOP, OUTERWEAR, SKIRT)[seed % 3]
    lower = hems.reach(labels, label).move(rng.uniform(0.5, 1))
    made = Garment(photo, labels, label).covered(STRIPES[:64, :64], lower)
    np.testing.assert_array_equal(made.pixels[~made.changed], photo[~made.changed])
    assert not made.changed[maps.depth((labels == label) | (made.labels == label)) < -4].any()
    assert made.changed[maps.depth(labels == label) > 2].all()


def test_a_large_photos_fine_detail_goes_under_new_cloth_and_stays_elsewhere():
    photo, labels = person()
    large = photo.repeat(4, 0).repeat(4, 1)
    large[[600, 900], 200:440] = 255  # Threads too fine for the working size.
    pixels, changed = Garment(photo, labels, TOP).covered(plain(BLUE)).enlarged(large, photo)
    assert holds(pixels[500:700, 320], BLUE).all()
    np.testing.assert_array_equal(pixels[~changed], large[~changed])
