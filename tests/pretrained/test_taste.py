import numpy as np
import pytest
import safetensors.numpy

from jaxnor.model.set_model import TASTE_WIDTH
from jaxnor.pretrained import recipe, taste

NAMES = ("top", "bottom", "jewellery", "shoes", "bag")


class Words:
    digest = "toy"

    def ensembles(self, *sets):
        return [np.random.default_rng(1).normal(size=(len(x), 200)) / 14 for x, _ in sets]


def wardrobe(count):
    """Items in which the kind stands out far more than the style and the colour."""
    random = np.random.default_rng(0)
    kinds, styles = random.integers(3, size=(2, count))
    shapes, looks = random.normal(size=(2, 3, 200))
    summary = 4 * shapes[kinds] + looks[styles] + random.normal(0, 0.3, (count, 200))
    raw = {"summary": summary.astype(np.float16), "colours": np.eye(216, dtype="f")[styles * 50]}
    return raw, kinds, styles


@pytest.mark.parametrize("text", [None, Words()])
def test_items_of_one_style_agree_whatever_their_kinds(text):
    raw, kinds, styles = wardrobe(150)
    vectors = taste.vectors(taste.fit(raw, kinds, ("top", "bottom", "bag"), text), raw, kinds)
    scores, alike = vectors @ vectors.T, styles[:, None] == styles
    assert scores[alike].min() > scores[~alike].max()
    assert vectors.shape[1] <= TASTE_WIDTH


def test_each_kind_has_the_same_spread_but_jewellery_counts_less():
    raw, kinds, _ = wardrobe(900)
    vectors = taste.vectors(taste.fit(raw, kinds, NAMES, None), raw, kinds)
    squares = [np.square(vectors[kinds == kind]).sum(axis=1).mean() for kind in range(3)]
    assert squares == pytest.approx((0.3 + 0.23) * np.array([1, 1, 0.45**2]), rel=0.05)


def test_the_shipped_directions_are_for_the_default_backbone_and_fit_in_a_key():
    [(digest, kernel)] = safetensors.numpy.load_file(taste.POLYVORE).items()
    assert (digest, len(kernel)) == (recipe.MEASURED, 768)
    widths = [width for width, _ in taste.REDUCED.values()]
    assert sum(widths) + kernel.shape[1] + len(taste.WEIGHTS["style"]) + 1 <= TASTE_WIDTH


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_stored_taste_reads_one_new_item_of_any_kind(count):
    raw, kinds, _ = wardrobe(50)
    fitted = taste.fit(
        {name: x[:count] for name, x in raw.items()}, 2 * kinds[:count], NAMES, Words()
    )
    stored = safetensors.numpy.load(safetensors.numpy.save(fitted))
    kinds = np.arange(50) % 9
    vectors = taste.vectors(fitted, raw, kinds)
    assert vectors.dtype == np.float32
    assert np.isfinite(vectors).all()
    last = taste.vectors(stored, {name: x[-1:] for name, x in raw.items()}, kinds[-1:])
    np.testing.assert_allclose(last, vectors[-1:], atol=1e-4)
