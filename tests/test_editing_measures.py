"""Negatives, the evaluation, rendering and the sentence, on cases with known answers."""

import jax
import numpy as np
import pytest

from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.photos.labels import ATR, DRESS, PANTS, SKIRT, TOP
from jaxnor.editing import advice, parsing, rendering
from jaxnor.jobs.editor import fidelity, improvement
from jaxnor.model.editor import fashionability, lab
from jaxnor.model.editor.codes import Outfits


def matching(count, seed):
    """Outfits whose top and pants have nearly the same code."""
    rng, worn = np.random.default_rng(seed), np.tile([True, False, True, False], (count, 1))
    codes = rng.normal(size=(count, 1, 2)) + rng.normal(0, 0.1, (count, 4, 2))
    return Outfits((codes * worn[..., None]).astype(np.float32), worn)


def test_a_donor_is_among_the_farthest_tenth_that_wear_the_label():
    outfits = matching(50, 0)
    outfits.worn[40:, 2] = False
    swaps = outfits.swaps(3, 0)
    assert len(swaps) == 3 * (50 + 40)
    for (outfit, garment, donor), spoiled in zip(swaps, outfits.spoiled(swaps).codes, strict=True):
        wearers = outfits.codes[outfits.worn[:, garment], garment]
        gaps = np.linalg.norm(wearers - outfits.codes[outfit, garment], axis=1)
        assert (gaps > gaps[donor]).sum() < len(wearers) / 10
        assert (spoiled != outfits.codes[outfit]).any(axis=1).tolist() == [
            n == garment for n in range(4)
        ]


def test_ground_truth_ignores_the_swapped_garment_the_outfit_and_the_donor():
    codes = np.zeros((5, 4, 1), np.float32)
    codes[:, 0, 0], codes[:, 2, 0] = [0, 0, 5, 1, 3], [10, 11, 10, 99, 14]
    held = Outfits(codes, np.ones((5, 4), bool))
    assert improvement.ground_truth(held, (0, 2, 1)).ravel().tolist() == [99, 14, 10]


def test_edits_repair_outfits_whose_rule_is_known():
    train, held = matching(200, 1), matching(60, 2)
    spec = fashionability.ClassifierSpec(epochs=60)
    params, swaps = (
        fashionability.fit(spec, jax.random.key(0), train.codes, train.swaps(8, 0)),
        held.swaps(1, 0),
    )
    assert improvement.balanced_accuracy(params, held, swaps) > 0.95
    found = improvement.evaluate(fashionability.EditSpec(0.3, True), params, train, held, swaps, 10)
    assert found["fashionpp"]["improvement"] > found["random"]["improvement"] > 1
    assert found["fashionpp"]["by_step"]["change"][0] < found["fashionpp"]["change"]
    assert found["similarity_only"]["change"] == 0
    assert found["similarity_only"]["improvement"] == pytest.approx(1, abs=0.2)


def test_iou_is_pooled_over_pictures_and_leaves_out_absent_garments():
    pairs = [([TOP, TOP, 0], [TOP, 0, 0]), ([TOP, PANTS, 0], [TOP, TOP, PANTS])]
    assert fidelity.overlap(map(np.array, pairs)) == {"iou": 0.25, "top": 0.5, "pants": 0.0}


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


def skirted(seed):
    rng = np.random.default_rng(seed)
    while True:
        photo, labels = map(np.asarray, figures.draw(rng))
        if 2500 < (labels == SKIRT).sum() < 6000:
            return photo, labels


def edited(photo, labels, moved, shift, detail=True):
    new = rendering.relabelled(labels, SKIRT, moved, labels, ATR)
    generated = np.stack([lab.from_rgb(photo), lab.from_rgb(photo) + np.float32(shift)])
    return rendering.painted(photo, labels, new, SKIRT, generated, ATR, detail)


def test_no_edit_gives_the_photo_itself():
    photo, labels = skirted(0)
    made = edited(photo, labels, np.zeros(labels.shape), (0, 0, 0))
    np.testing.assert_array_equal(made.pixels, photo)
    assert advice.sentence(advice.Difference.of(photo, labels, made, SKIRT), SKIRT).startswith(
        "Keep"
    )


@pytest.mark.parametrize(("shift", "end"), [(-200, 0), (200, 100)])
def test_cloth_keeps_its_shading_however_far_it_is_darkened_or_lightened(shift, end):
    photo, labels = skirted(0)
    grey, within = photo[..., [1, 1, 1]], rendering.depth(labels == SKIRT) > 4
    made = edited(grey, labels, np.zeros(labels.shape), (shift, 0, 0))
    before, after = (lab.from_rgb(x)[within, 0] for x in (grey, made.pixels))
    np.testing.assert_allclose(after, 0.4 * before + 0.6 * end, atol=0.5)


@pytest.mark.parametrize("seed", range(4))
def test_pixels_outside_the_old_and_new_regions_and_the_head_stay(seed):
    (photo, labels), rng = skirted(seed), np.random.default_rng(seed)
    moved = np.linspace(rng.uniform(-8, 30), rng.uniform(-8, 8), len(labels))[:, None]
    made = edited(photo, labels, moved, rng.normal(0, 20, 3), detail=seed % 2)
    near = rendering.depth((labels == SKIRT) | (made.labels == SKIRT)) > -rendering.MARGIN
    assert not (made.changed & (~near | np.isin(labels, ATR.head))).any()
    np.testing.assert_array_equal(made.pixels[~made.changed], photo[~made.changed])
    large = photo.repeat(3, 0).repeat(3, 1)
    pixels, changed = rendering.enlarged(large, photo, labels, made)
    np.testing.assert_array_equal(pixels[~changed], large[~changed])
    assert (pixels[changed] != large[changed]).any(axis=-1).mean() > 0.7


@pytest.mark.parametrize(
    ("hem", "shift", "said"),
    [
        (14, (-15, 0, 0), "Make the skirt longer and darker."),
        (-14, (0, 0, 0), "Make the skirt shorter."),
        (0, (12, 0, -20), "Make the skirt lighter and bluer."),
    ],
)
def test_the_sentence_says_what_was_done(hem, shift, said):
    photo, labels = skirted(0)
    old = labels == SKIRT
    photo = np.where(old[..., None], np.uint8(120), photo)
    lower = np.roll(old, hem, axis=0)
    after = old | lower if hem >= 0 else old & lower
    made = edited(photo, labels, rendering.growth(old, after), shift)
    difference = advice.Difference.of(photo, labels, made, SKIRT)
    assert advice.sentence(difference, SKIRT) == said
    assert difference.colour == pytest.approx(np.linalg.norm(shift), abs=1.5)
