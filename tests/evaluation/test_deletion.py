import numpy as np
import pytest
import scipy.stats

from jaxnor.evaluation import deletion


def garments(count, rng):
    """Dark noise in the middle of a white picture of 5 x 5 regions, with ragged edges."""
    pictures = np.full((count, 40, 40, 3), 255, np.uint8)
    pictures[:, 5:37, 6:33] = rng.integers(200, size=(count, 32, 27, 3))
    return pictures


def test_a_marked_region_is_compared_with_its_neighbour_in_area():
    attention = np.array([0, 0, 0.5, 0, 0.05, 0, 0, 0.1, 0.35, 0])
    areas = np.array([0, 0, 60, 0, 58, 0, 9, 51, 50, 0])
    found = deletion.matched(attention, areas, np.random.default_rng(0))
    assert found.tolist() == [[2, 8], [4, 7]]


@pytest.mark.parametrize("spread", [0, 1])
def test_a_flat_or_random_map_covers_no_region_more_often_than_its_control(spread):
    rng = np.random.default_rng(0)
    areas = np.array([0, 90, 0, 40, 256, 41, 5, 150, 6])
    drawn = np.array([deletion.matched(spread * rng.random(9), areas, rng) for _ in range(1000)])
    marked, others = (np.bincount(drawn[:, n].ravel(), minlength=9) for n in (0, 1))
    assert marked[4] > 200
    assert np.abs(marked - others).max() < 80


@pytest.mark.parametrize("seed", range(5))
def test_both_versions_lose_as_many_garment_pixels_in_different_places(seed):
    rng = np.random.default_rng(seed)
    pictures = garments(2, rng)
    maps = rng.random((2, 5, 5))
    versions = deletion.covered(pictures, maps, rng)
    marked, elsewhere = changed = (versions != pictures).any(axis=-1)
    heat = np.kron(maps, np.ones((8, 8)))
    assert marked.sum() == elsewhere.sum() > 0
    assert not (marked & elsewhere).any()
    assert heat[marked].mean() > heat[elsewhere].mean() + 0.3
    assert (versions[changed] == 255).all()


@pytest.mark.parametrize(
    ("marks", "reads", "passes"),
    [
        (np.s_[1], np.s_[8:16], True),  # The rows that the output depends on.
        (np.s_[3], np.s_[8:16], False),  # Another part of the garment.
        (np.s_[1:4, 1:4], np.s_[:], False),  # Merely the garment, and not the backdrop.
    ],
)
def test_only_a_map_of_what_the_output_depends_on_passes(marks, reads, passes):
    rng = np.random.default_rng(0)
    maps = np.zeros((1, 5, 5))
    maps[0][marks] = 1
    effects = []
    for picture in garments(40, rng):
        versions = deletion.covered(picture[None], maps, rng)[:, 0]
        effects.append((versions != picture).any(axis=-1)[:, reads].sum(axis=(1, 2)))
    assert deletion.verdict(*np.transpose(effects).astype(float))["passes"] == passes


def test_the_verdict_is_the_signed_rank_test():
    marked = np.array([2.0, 0, 4, 5, 6, 7])
    elsewhere = np.array([1.0, 2, 1, 1, 1, 1])
    positive = 1 + 3 + 4 + 5 + 6
    mean = 6 * 7 / 4
    variance = 6 * 7 * 13 / 24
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
