"""Real cloth and warped outlines, on drawn garments whose cloth and light are known."""

import numpy as np
import pytest

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.labels import ATR, HAIR, PANTS, TOP
from jaxnor.editing import advice, maps, swatches
from jaxnor.editing.cloth_renderer import DARKEST, Garment, flow, shading
from jaxnor.model import lab

SKIN = 225, 170, 140
RED = 200, 30, 40
BLUE = 40, 60, 150
WALL = 170, 190, 170
LEG = ATR.labels.index("left leg")
ROWS, COLUMNS = np.indices((400, 160))
STRIPES = np.where(ROWS[..., None] % 8 < 4, np.uint8((20, 20, 90)), np.uint8(235))
FOLDS = 1 + 0.05 * np.sin(COLUMNS / 4)
STILL = np.zeros((400, 160, 2), np.float32)


def person(top=RED, slip=0):
    """Hair, a top, shorts and a leg. The top's mask is `slip` pixels too narrow on each side."""
    photo = np.full((400, 160, 3), WALL, np.uint8)
    labels = np.zeros((400, 160), np.uint8)
    parts = (10, HAIR, (60, 40, 20)), (60, TOP, top), (190, PANTS, BLUE), (260, LEG, SKIN)
    for start, label, colour in parts:
        inside = (start <= ROWS) & (ROWS < 390) & (abs(COLUMNS - 80) < 40)
        photo[inside] = np.broadcast_to(colour, photo.shape)[inside]
        labels[inside] = label
    labels[(labels == TOP) & (abs(COLUMNS - 80) >= 40 - slip)] = 0
    return photo, labels


def holds(pixels, colour):
    return np.abs(pixels.astype(int) - colour).max(axis=-1) < 30


def test_a_swatch_is_even_only_if_it_is_of_one_cloth():
    photo, labels = person(STRIPES)
    cut = [swatches.cut(photo, labels == x, 0.5) for x in (TOP, PANTS)]
    stripes, plain = (np.asarray(pictures.decode(swatch.jpeg)) for swatch in cut)
    assert (stripes.shape, cut[0].is_even) == ((240, 96, 3), True)
    assert [swatches.is_patterned(lab.from_rgb(x)) for x in (stripes, plain)] == [True, False]
    assert not swatches.cut(photo, np.isin(labels, (PANTS, LEG)), 0.5).is_even
    assert swatches.cut(photo, (labels == TOP) & (ROWS < 70), 0.5) == (b"", False)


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
    plain = np.stack([(50 + DARKEST) * FOLDS - DARKEST, 0 * FOLDS, 0 * FOLDS], axis=-1)
    np.testing.assert_allclose(shading(plain, inside, 1, False)[middle], FOLDS[middle], atol=0.02)
    assert shading(lab.from_rgb(STRIPES), inside, 1, True)[middle].std() < 0.02


@pytest.mark.parametrize("slip", [0, 1])
def test_new_cloth_leaves_no_fringe_of_the_old_even_under_a_narrow_mask(slip):
    photo, labels = person(slip=slip)
    garment = Garment(photo, labels, TOP, ATR)
    made = garment.covered(STRIPES[:64, :64], STILL)
    assert not garment.is_patterned
    assert not holds(made.pixels, RED).any()
    assert swatches.is_patterned(lab.from_rgb(made.pixels), labels == TOP)
    assert not made.changed[maps.depth(holds(photo, RED)) < -4].any()


def test_a_pattern_can_be_made_plain():
    photo, labels = person(STRIPES)
    garment = Garment(photo, labels, TOP, ATR)
    made = garment.covered(np.full((64, 64, 3), RED, np.uint8), STILL)
    assert garment.is_patterned
    assert holds(made.pixels, RED)[maps.depth(labels == TOP) > 3].all()


@pytest.mark.parametrize(("garment", "hem", "below"), [(PANTS, 260, SKIN), (TOP, 190, BLUE)])
def test_what_lies_below_follows_a_hem_that_retreats(garment, hem, below):
    photo, labels = person()
    before = labels == garment
    offsets = 4 * flow(before[::4, ::4], (before & (hem - 16 > ROWS))[::4, ::4])
    made = Garment(photo, labels, garment, ATR).dyed(np.zeros(3), offsets.repeat(4, 0).repeat(4, 1))
    assert holds(made.pixels, below)[hem - 8 : hem + 20, 55:105].all()
    assert not (made.labels == garment)[hem - 8 :, 55:105].any()
    assert "shorter" in advice.sentence(advice.Difference.of(photo, labels, made, garment), garment)


@pytest.mark.parametrize("seed", range(4))
def test_any_edit_keeps_to_its_region_and_spares_the_head(seed):
    photo, labels = person()
    rng = np.random.default_rng(seed)
    photo = (photo + rng.integers(-15, 15, photo.shape)).astype(np.uint8)
    garment = Garment(photo, labels, TOP, ATR)
    offsets = STILL + rng.normal(0, 60, 2)
    made = (
        garment.covered(STRIPES[:64, :64], offsets)
        if seed % 2
        else garment.dyed(rng.normal(0, 20, 3), offsets)
    )
    np.testing.assert_array_equal(made.pixels[~made.changed], photo[~made.changed])
    np.testing.assert_array_equal(made.labels == HAIR, labels == HAIR)
    assert not made.changed[(labels == HAIR) | (ROWS > 260)].any()


def test_dye_shifts_the_mean_colour_and_keeps_the_folds():
    photo, labels = person(np.uint8(140 * FOLDS[..., None]))
    made = Garment(photo, labels, TOP, ATR).dyed(np.float32([-20, 10, -15]), STILL)
    before, after = (lab.from_rgb(x)[maps.depth(labels == TOP) > 3] for x in (photo, made.pixels))
    np.testing.assert_allclose((after - before).mean(axis=0), [-20, 10, -15], atol=1)
    assert after[:, 0].std() > 0.6 * before[:, 0].std()


def test_an_edit_of_nothing_gives_the_photo_itself():
    photo, labels = person(STRIPES)
    garment = Garment(photo, labels, TOP, ATR)
    np.testing.assert_array_equal(garment.dyed(np.zeros(3), STILL).pixels, photo)


def test_a_large_photos_fine_detail_moves_with_a_bend_and_goes_under_new_cloth():
    photo, labels = person()
    large = photo.repeat(4, 0).repeat(4, 1)
    large[600, 200:440] = 255  # A thread too fine for the working size.
    garment = Garment(photo, labels, TOP, ATR)
    bent = garment.dyed(np.zeros(3), STILL + np.float32([5, 0]))
    thread = bent.enlarged(large, photo)[0][500:700, 320, 1]
    assert (thread > 200).sum() == 1
    assert 500 + thread.argmax() == pytest.approx(600 - 4 * bent.offsets[146, 80, 0], abs=1)
    plain = garment.covered(np.full((64, 64, 3), BLUE, np.uint8), STILL)
    assert holds(plain.enlarged(large, photo)[0][500:700, 320], BLUE).all()
