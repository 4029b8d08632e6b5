"""The shipped parser. Its backbone cannot be downloaded here, so its steps get made-up chances."""

import io

import jax
import numpy as np
import pytest
import scipy.io

from jaxnor.data_pipeline.photos import cut_outs, labels
from jaxnor.data_pipeline.photos.labels import BAG, LAYERED, OUTERWEAR, PANTS, SKIN, SKIRT, TOP
from jaxnor.editing import layers, separates
from jaxnor.model.editor.blocks import PhotoBatch
from jaxnor.model.editor.layer_parser import FORGIVING, LayerParser
from jaxnor.pretrained import studio

COLOURS = {0: (200, 220, 200), SKIN: (225, 170, 140), TOP: (200, 30, 40)}
COLOURS |= {OUTERWEAR: (20, 20, 20), PANTS: (40, 60, 150)}


def test_the_shipped_weights_are_small_and_fit_the_network():
    members = layers.Parser().members
    tokens = jax.ShapeDtypeStruct((1, 40, 16, 3 * 768), np.float16)
    assert jax.eval_shape(layers._chances, members, tokens).shape == (1, 160, 64, 15)
    assert all(len(x) == 3 and np.isfinite(x).all() for x in jax.tree.leaves(members))
    assert layers.WEIGHTS.stat().st_size < 3e6


@pytest.fixture
def by_colour(monkeypatch):
    """A parser whose tokens are a patch's pixels, and whose network knows `COLOURS`."""

    def backbone(*scenes):
        patches = np.stack(scenes).reshape(-1, 40, 14, 16, 14, 3).swapaxes(2, 3)
        return patches.reshape(-1, 40, 16, 588) / np.float32(255)

    def chances(_, tokens):
        scene = tokens.reshape(40, 16, 14, 14, 3).swapaxes(1, 2).reshape(560, 224, 3) * 255
        points = scene[(np.arange(160) * 3.5 + 1.75).astype(int)][
            :, (np.arange(64) * 3.5 + 1.75).astype(int)
        ]
        found = np.full((1, 160, 64, 15), 1e-3, np.float32)
        found[..., 0] = 0.1
        for label, colour in COLOURS.items():
            found[0, np.abs(points - colour).max(axis=-1) < 12, label] = 1
        return found / found.sum(axis=-1, keepdims=True)

    monkeypatch.setattr(layers, "_chances", chances)
    return layers.Parser(backbone)


def test_a_small_person_off_centre_is_found_and_a_coat_is_not_its_top(by_colour):
    true = np.zeros((500, 700), np.uint8)
    true[150:190, 515:545] = SKIN
    true[190:300, 490:570] = OUTERWEAR
    true[190:300, 505:535] = TOP  # Off its middle, so a mirror image that is not undone shows.
    true[300:420, 500:560] = PANTS
    photo = np.uint8([COLOURS.get(x, (0, 0, 0)) for x in range(15)])[true]
    found, doubted = by_colour(photo)
    assert not doubted
    for label in (TOP, OUTERWEAR, PANTS):
        both = (found == label) & (true == label)
        assert both.sum() > 0.9 * ((found == label) | (true == label)).sum()
    assert not by_colour(photo[:, :400]).labels.any()


def test_no_point_costs_more_than_a_limit_however_wrong():
    network = LayerParser(3, (1,), width=4, depth=0)
    inputs = {"tokens": np.zeros((1, 2, 2, 1), np.float32), "points": np.ones((1, 8, 8), np.uint8)}
    batch = PhotoBatch(np.zeros(1, np.int32), np.ones(1, np.float32), inputs)
    key = jax.random.key(0)
    params = jax.tree.map(
        lambda x: np.zeros(x.shape, "f"), jax.eval_shape(network.init, key, batch)
    )
    losses = jax.jit(lambda x: network.apply(x, batch, rngs={"dropout": key}))
    assert losses(params)["labels"] == pytest.approx((1 - 3**-FORGIVING) / FORGIVING, rel=1e-4)
    params["params"]["Linear_0"]["bias"][::3] = 1000
    assert losses(params)["labels"] == pytest.approx(1 / FORGIVING)


def test_ccps_coats_are_a_layer_of_their_own():
    scipy.io.savemat(file := io.BytesIO(), {"groundtruth": np.uint8([[0, 13, 51, 24, 42, 2]])})
    found = labels.read_mask(file.getvalue(), LAYERED, (6, 1))
    assert found.tolist() == [[0, OUTERWEAR, TOP, OUTERWEAR, SKIRT, BAG]]


def test_a_scrap_and_a_second_bottom_are_no_pieces():
    mask = np.uint8([OUTERWEAR] * 45 + [TOP] * 3 + [SKIRT] * 30 + [PANTS] * 20 + [BAG] * 2)[:, None]
    worn = cut_outs.worn_in(np.zeros((100, 1, 3), np.uint8), mask)
    assert {x: y.kind for x, y in worn.items()} == {
        OUTERWEAR: "outerwear",
        SKIRT: "bottom",
        BAG: "bag",
    }


def test_a_cut_out_keeps_only_what_is_about_clothes():
    usual = np.float32([[0, 2, 0], [0, 0, 2]])
    found = studio.as_in_studio(np.float32([[3, 4, 0]]), usual, np.eye(3)[:1])
    np.testing.assert_allclose(found, [[1.2, 1, 1]], rtol=1e-6)


def test_a_dress_of_two_colours_is_a_top_and_a_skirt_but_a_print_is_not():
    dress = np.full((100, 20), labels.DRESS, np.uint8)
    rows = np.arange(100)[:, None, None].repeat(20, axis=1)
    two, striped = (
        np.uint8(np.where(x, COLOURS[TOP], COLOURS[PANTS])) for x in (rows < 40, rows % 8 < 4)
    )
    assert separates.parted(dress, two)[:, 0].tolist() == [TOP] * 40 + [SKIRT] * 60
    np.testing.assert_array_equal(separates.parted(dress, striped), dress)
