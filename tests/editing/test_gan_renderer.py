"""The paper's renderer and the sentence, on cases with known answers."""

import numpy as np
import pytest
from PIL import ImageColor

from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.photos.labels import ATR, SKIRT
from jaxnor.editing import advice, colour_names, gan_renderer, maps
from jaxnor.model import lab


def skirted(seed):
    rng = np.random.default_rng(seed)
    while True:
        photo, labels = map(np.asarray, figures.draw(rng))
        if 2500 < (labels == SKIRT).sum() < 6000:
            return photo, labels


def edited(photo, labels, moved, shift):
    """By a GAN that draws the photo with its colours shifted, and the skirt's wherever it grows."""
    new = gan_renderer.relabelled(labels, SKIRT, moved, labels, ATR)
    colours = lab.from_rgb(photo)
    generated = np.where((new == SKIRT)[..., None], colours[maps.nearest(labels == SKIRT)], colours)
    return gan_renderer.pasted(photo, labels, new, SKIRT, generated + np.float32(shift), ATR)


def test_no_edit_gives_the_garment_itself():
    photo, labels = skirted(0)
    made = edited(photo, labels, np.zeros(labels.shape), (0, 0, 0))
    assert np.abs(made.pixels.astype(int) - photo)[maps.depth(labels == SKIRT) > 0].max() == 0
    np.testing.assert_array_equal(made.labels, labels)
    assert advice.sentence(advice.Difference.of(photo, labels, made, SKIRT), SKIRT).startswith(
        "Keep"
    )


@pytest.mark.parametrize("seed", range(4))
def test_pixels_outside_the_old_and_new_regions_and_the_head_stay(seed):
    photo, labels = skirted(seed)
    rng = np.random.default_rng(seed)
    moved = np.linspace(rng.uniform(-8, 30), rng.uniform(-8, 8), len(labels))[:, None]
    made = edited(photo, labels, moved, rng.normal(0, 20, 3))
    near = maps.depth((labels == SKIRT) | (made.labels == SKIRT)) > -gan_renderer.MARGIN
    assert not (made.changed & (~near | np.isin(labels, ATR.head))).any()
    np.testing.assert_array_equal(made.pixels[~made.changed], photo[~made.changed])
    large = photo.repeat(3, 0).repeat(3, 1)
    pixels, changed = made.enlarged(large, photo)
    np.testing.assert_array_equal(pixels[~changed], large[~changed])
    assert (pixels[changed] != large[changed]).any(axis=-1).mean() > 0.7


@pytest.mark.parametrize(
    ("hem", "shift", "said"),
    [
        (14, (-15, 0, 0), "Make the skirt longer and dark grey."),
        (0, (10, 0, 0), "Make the skirt a lighter grey."),
        (-14, (0, 0, 0), "Make the skirt shorter."),
        (0, (12, 0, -20), "Make the skirt blue."),
    ],
)
def test_the_sentence_says_what_was_done(hem, shift, said):
    photo, labels = skirted(0)
    old = labels == SKIRT
    photo = np.where(old[..., None], np.uint8(120), photo)
    lower = np.roll(old, hem, axis=0)
    after = old | lower if hem >= 0 else old & lower
    made = edited(photo, labels, gan_renderer.growth(old, after), shift)
    difference = advice.Difference.of(photo, labels, made, SKIRT)
    assert advice.sentence(difference, SKIRT) == said
    assert difference.colour == pytest.approx(np.linalg.norm(shift), abs=1.5)


@pytest.mark.parametrize(
    "name",
    "black white grey navy blue red green yellow orange pink purple brown teal olive".split(),
)
def test_a_colour_has_its_usual_name(name):
    cloth = {
        "black": "#1c1c1e", "white": "#f2f2f2", "grey": "#8c8c8e", "navy": "#22283e",
        "blue": "#2c5cb8", "red": "#c02028", "green": "#309058", "yellow": "#ecd24a",
        "orange": "#e87830", "pink": "#ec90ac", "purple": "#683c8c", "brown": "#75503a",
        "teal": "#1a7f86", "olive": "#6c6c38",
    }  # fmt: skip
    assert colour_names.named(lab.from_rgb(np.uint8(ImageColor.getrgb(cloth[name])))) == name
