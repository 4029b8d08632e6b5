import numpy as np

from jaxnor.data_pipeline.photos.labels import DRESS, SKIRT, TOP
from jaxnor.editing import parsing


def test_a_parse_keeps_one_figure_in_one_lower_garment():
    labels = np.zeros((100, 100), np.uint8)
    labels[10:90, 10:30], labels[40:44, 10:30], labels[10:30, 70:80] = DRESS, SKIRT, TOP
    assert np.unique(parsing.tidied(labels), return_counts=True)[1].tolist() == [8400, 1600]


def test_a_coarse_parse_follows_the_photos_colours(monkeypatch):
    scene = np.full((160, 160, 3), 220, np.uint8)
    scene[40:120, 44:116] = 30, 60, 160
    logits = np.zeros((20, 20, TOP + 1), np.float32)
    logits[..., 0], logits[4:16, 4:16, TOP], logits[6:14, 6:14, TOP] = 5, 6, 10
    assert (logits.argmax(axis=-1) == TOP).mean() == 0.36  # The garment covers 0.225.
    found = parsing.sharpened(logits, scene).argmax(axis=-1) == TOP
    assert found[40:120, 44:116].all()
    monkeypatch.setattr(parsing, "_colour_fit", lambda *_: 1)
    by_edges = parsing.sharpened(logits, scene).argmax(axis=-1) == TOP
    assert found.mean() - 0.225 < (by_edges.mean() - 0.225) / 2
