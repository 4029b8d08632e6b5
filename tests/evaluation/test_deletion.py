import numpy as np
import pytest
import scipy.stats

from jaxnor.evaluation import deletion


def garments(count, rng):
    """Dark noise in the middle of a white picture of 5 x 5 regions, with ragged edges."""
    pictures = np.full((count, 40, 40, 3), 255, np.uint8)
    pictures[:, 5:37, 6:33] = rng.integers(200, size=(count, 32, 27, 3))
    return pictures


def test_a_marked_region_is_compared_with_the_free_one_nearest_in_area():
    attention = np.array([0, 0, 0.5, 0, 0, 0, 0, 0.3, 0.2, 0])
    areas = np.array([0, 0, 60, 0, 58, 0, 9, 59, 50, 0])
    assert deletion.matched(attention, areas, np.random.default_rng(0)) == ([2, 7], [4, 8])


@pytest.mark.parametrize("seed", range(5))
def test_both_versions_lose_as_many_garment_pixels_in_different_places(seed):
    rng = np.random.default_rng(seed)
    pictures, maps = garments(2, rng), rng.random((2, 5, 5))
    versions = deletion.covered(pictures, maps, rng)
    marked, elsewhere = changed = (versions != pictures).any(axis=-1)
    most = np.kron(maps >= np.sort(maps.ravel())[-10], np.ones((8, 8), bool))
    assert marked.sum() == elsewhere.sum() > 0
    assert not (marked & ~most).any()
    assert not (elsewhere & most).any()
    assert (versions[changed] == 255).all()


@pytest.mark.parametrize(
    ("rows", "columns", "passes"),
    [
        (np.s_[1:2], np.s_[:], True),  # What the output depends on.
        (np.s_[3:4], np.s_[:], False),  # Another part of the garment.
        (np.s_[1:4], np.s_[1:4], False),  # Merely the garment, and not the backdrop.
    ],
)
def test_only_a_map_of_what_the_output_depends_on_passes(rows, columns, passes):
    rng, maps = np.random.default_rng(0), np.zeros((1, 5, 5))
    maps[:, rows, columns] = 1
    read = np.s_[8:16] if rows.stop - rows.start == 1 else np.s_[:]
    effects = []
    for picture in garments(40, rng):
        versions = deletion.covered(picture[None], maps, rng)[:, 0]
        effects.append((versions != picture).any(axis=-1)[:, read].sum(axis=(1, 2)))
    assert deletion.verdict(*np.transpose(effects).astype(float))["passes"] == passes


def test_the_verdict_is_the_signed_rank_test():
    marked, elsewhere = np.array([2.0, 0, 4, 5, 6, 7]), np.array([1.0, 2, 1, 1, 1, 1])
    positive, mean, variance = 1 + 3 + 4 + 5 + 6, 6 * 7 / 4, 6 * 7 * 13 / 24
    assert deletion.verdict(marked, elsewhere) == {
        "passes": True,
        "p_value": pytest.approx(scipy.stats.norm.sf((positive - mean) / variance**0.5)),
        "pairs": 6,
        "wins": 5,
        "losses": 1,
        "marked": 4,
        "elsewhere": pytest.approx(7 / 6),
    }


def test_a_greater_mean_does_not_pass_and_nor_do_ties():
    ones = np.ones(20)
    assert not deletion.verdict(np.r_[1000, ones[1:] - 0.1], ones)["passes"]
    assert deletion.verdict(ones, ones)["p_value"] == 0.5
