import numpy as np
import scipy.special

from jaxnor.data_pipeline.photos.labels import DRESS, PANTS, SKIRT, TOP
from jaxnor.editing import parsing


def test_a_parse_keeps_one_figure_in_one_lower_garment():
    labels = np.zeros((100, 100), np.uint8)
    labels[10:90, 10:30] = DRESS
    labels[40:44, 10:30] = SKIRT
    labels[10:30, 70:80] = TOP
    np.testing.assert_array_equal(parsing.tidied(labels), DRESS * (labels > TOP))


def test_a_coarse_parse_follows_the_photos_colours(monkeypatch):
    scene = np.full((160, 160, 3), 220, np.uint8)
    scene[40:120, 44:116] = 30, 60, 160
    logits = np.zeros((20, 20, TOP + 1), np.float32)
    logits[..., 0] = 5
    logits[4:16, 4:16, TOP] = 6
    logits[6:14, 6:14, TOP] = 10
    assert (logits.argmax(axis=-1) == TOP).mean() == 0.36  # The garment covers 0.225.
    chances = scipy.special.softmax(logits, axis=-1)
    found = parsing.sharpened(chances, scene).argmax(axis=-1) == TOP
    assert found[40:120, 44:116].all()
    monkeypatch.setattr(parsing, "_colour_fit", lambda *_: 1)
    by_edges = parsing.sharpened(chances, scene).argmax(axis=-1) == TOP
    assert found.mean() - 0.225 < (by_edges.mean() - 0.225) / 2


def test_patches_that_look_alike_agree_on_one_garment():
    """A dress of one cloth, with a quarter of it taken for a top, over pants of another."""
    tokens = np.zeros((12, 4, 2), np.float32)
    tokens[:8, :, 0] = tokens[8:, :, 1] = 1
    chances = np.full((48, 16, 9), 0.01, np.float32)
    chances[:8, :, [TOP, DRESS]] = 0.6, 0.3
    chances[8:32, :, [DRESS, SKIRT]] = 0.5, 0.4
    chances[32:, :, PANTS] = 0.9
    found = parsing.agreed(chances, tokens)
    assert found.argmax(axis=-1).tolist() == [[DRESS] * 16] * 32 + [[PANTS] * 16] * 16
    assert not found[..., SKIRT].any()
    np.testing.assert_allclose(found.sum(axis=-1), chances.sum(axis=-1), rtol=1e-5)


def test_a_speck_of_one_garment_in_another_goes():
    labels = np.zeros((400, 100), np.uint8)
    labels[10:200, 20:80] = TOP
    labels[200:390, 20:80] = PANTS
    specked = labels.copy()
    specked[300:312, 40:52] = TOP
    specked[50:52, 5:8] = DRESS
    np.testing.assert_array_equal(parsing.without_specks(specked), labels)
