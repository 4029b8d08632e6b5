import jax
import numpy as np
import pytest
from PIL import Image, ImageDraw

from jaxnor.model import colours, garment_mask, lab
from tests.model import numpy_colours, numpy_garments

SHIRT = [(40, 60), (184, 60), (184, 100), (156, 100), (156, 180), (68, 180), (68, 100), (40, 100)]
GREEN = (30, 140, 70)

of_garment, off_backdrop = jax.jit(garment_mask.histogram), colours.histogram


def drawn(backdrop, *shapes):
    picture = Image.fromarray(np.broadcast_to(backdrop, (224, 224, 3)).astype(np.uint8))
    for corners, colour in shapes:
        draw = ImageDraw.Draw(picture)
        (draw.rectangle if len(corners) == 2 else draw.polygon)(corners, colour)
    return np.asarray(picture)


def floor(seed):
    random = np.random.default_rng(seed)
    planks = random.normal(0, 14, (8, 1, 1)).repeat(28, axis=0)
    return (planks + random.normal(0, 6, (224, 224, 1)) + (150, 105, 70)).clip(0, 255)


def agreement(histogram, colour):
    return histogram @ colours.tally(np.array([colour], np.uint8))


@pytest.mark.parametrize("colour", [GREEN, (250, 250, 250), (200, 150, 120)])
@pytest.mark.parametrize("backdrop", [255, 60, np.linspace(250, 215, 224)[:, None, None]])
def test_a_studio_picture_keeps_its_histogram(backdrop, colour):
    picture = drawn(backdrop, (SHIRT, colour))
    np.testing.assert_allclose(of_garment(picture), off_backdrop(picture), atol=1e-6)


@pytest.mark.parametrize("shape", [SHIRT, [(85, 90), (140, 135)]])
@pytest.mark.parametrize("seed", range(3))
def test_the_floor_is_left_out(seed, shape):
    picture = drawn(floor(seed), (shape, GREEN))
    assert agreement(of_garment(picture), GREEN) > 0.97
    assert agreement(off_backdrop(picture), GREEN) < 0.9


@pytest.mark.parametrize("skin", [(235, 190, 165), (190, 135, 100), (95, 60, 45)])
def test_skin_and_other_clothes_are_left_out(skin):
    bare = [(95, 5), (129, 60)], [(40, 100), (60, 190)], [(164, 100), (184, 190)]
    trousers = [(68, 180), (156, 223)], (20, 20, 60)
    picture = drawn(255, *((part, skin) for part in bare), trousers, (SHIRT, GREEN))
    assert agreement(of_garment(picture), GREEN) > 0.99
    assert agreement(off_backdrop(picture), GREEN) < 0.9


@pytest.mark.parametrize("size", [4, 98])
def test_any_picture_gives_a_unit_vector(size):
    for top in (1, 20, 256):
        picture = np.random.default_rng(size).integers(top, size=(size, size, 3), dtype=np.uint8)
        assert np.linalg.norm(of_garment(picture)) == pytest.approx(1, abs=1e-5)


def test_cielab_of_known_colours():
    found = lab.from_rgb(jax.numpy.array([[255, 255, 255], [255, 0, 0], [0, 0, 0]]))
    np.testing.assert_allclose(found, [[100, 0, 0], [53.24, 80.09, 67.20], [0, 0, 0]], atol=0.05)


def test_the_colour_cells_span_all_of_srgb():
    levels = np.arange(0, 256, 5)
    every = numpy_colours.lab(np.stack(np.meshgrid(levels, levels, levels), -1).reshape(-1, 3))
    assert (np.ptp(every, axis=0) / garment_mask.CELL < garment_mask.CELLS).all()


@pytest.mark.parametrize("seed", range(12))
def test_histograms_equal_numpys_on_random_scenes(seed):
    rng = np.random.default_rng(seed)
    backdrop = (255, floor(seed), rng.integers(256, size=3))[seed % 3]
    head = [([(95, 5), (129, 60)], (200, 150, 120)), ([(80, 180), (140, 215)], (30, 30, 90))]
    corners = np.sort(rng.integers(10, 214, (3, 2, 2)), axis=1)
    boxes = [(list(map(tuple, x)), tuple(rng.integers(256, size=3).tolist())) for x in corners]
    shapes = [*head, (SHIRT, boxes[0][1])] if seed % 2 else boxes
    picture = drawn(backdrop, *shapes)
    np.testing.assert_allclose(of_garment(picture), numpy_garments.histogram(picture), atol=1e-3)
    np.testing.assert_allclose(off_backdrop(picture), numpy_colours.histogram(picture), atol=1e-4)
