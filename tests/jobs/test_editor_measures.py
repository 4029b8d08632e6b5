import numpy as np
import pytest

from jaxnor import config as configs
from jaxnor.data_pipeline.photos.labels import PANTS, TOP
from jaxnor.jobs.editor import classifier, classifier_training, stages
from jaxnor.jobs.editor.classifier import Methods
from jaxnor.model.editor.codes import OutfitCodes
from jaxnor.model.editor.fashionability import EditSpec
from jaxnor.storage.run_folder import RunFolder
from tests.model.test_editor import linear_classifier


def matching(count, seed):
    """Outfits whose top and pants have nearly the same code."""
    rng = np.random.default_rng(seed)
    worn = np.tile([True, False, True, False], (count, 1))
    codes = rng.normal(size=(count, 1, 2)) + rng.normal(0, 0.1, (count, 4, 2))
    return OutfitCodes((codes * worn[..., None]).astype(np.float32), worn)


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
    codes[:, 0, 0] = [0, 0, 5, 1, 3]
    codes[:, 2, 0] = [10, 11, 10, 99, 14]
    held = OutfitCodes(codes, np.ones((5, 4), bool))
    assert classifier.ground_truth(held, (0, 2, 1)).ravel().tolist() == [99, 14, 10]


def test_edits_repair_outfits_whose_rule_is_known(tmp_path):
    train = matching(200, 1)
    held = matching(60, 2)
    config = configs.override(configs.load("fashionpp"), {"classifier.epochs": 60})
    given = train.codes, train.swaps(8, 0)
    params = classifier_training.train(config, RunFolder(tmp_path), "classifier", *given)
    assert (tmp_path / "checkpoints/classifier").is_dir()
    swaps = held.swaps(1, 0)
    assert classifier.balanced_accuracy(params, held, swaps) > 0.95
    found = Methods(EditSpec(0.3, True), params, train).evaluate(held, swaps, 10)
    assert found["fashionpp"]["improvement"] > found["random"]["improvement"] > 1
    assert found["fashionpp"]["by_step"]["change"][0] < found["fashionpp"]["change"]
    assert found["similarity_only"]["change"] == 0
    content = EditSpec(1e-4, True, least_gain=0.9)
    declined = Methods(content, params, train).evaluate(held, swaps, 10)["automatic"]
    assert [declined[x] for x in ("called_fine", "right_garment", "improvement")] == [1, 0, 1]
    assert found["similarity_only"]["improvement"] == pytest.approx(1, abs=0.2)


def test_improvement_and_change_by_hand():
    """A top of 0 becomes 10. The one good answer is 2, and the inventory has 4 and 9."""

    def tops(*values):
        codes = np.zeros((len(values), 4, 1), np.float32)
        codes[:, 0, 0] = values
        return OutfitCodes(codes, np.tile([True, False, False, False], (len(values), 1)))

    lower_is_better = linear_classifier(np.float32([[-1], [0], [0], [0]]))
    methods = Methods(EditSpec(0.5, even_steps=True), lower_is_better, tops(4, 9))
    found = methods.evaluate(tops(0, 10, 2), np.array([[0, 0, 1]]), 10)
    for method, expected in {
        "similarity_only": (8 / 7, 0),
        "fashion_only": (8 / 2, 6 - 1),
        "fashionpp": (8 / 2, 6 - 1),
    }.items():
        assert (found[method]["improvement"], found[method]["change"]) == pytest.approx(expected)
    assert found["fashionpp"]["by_step"]["change"][5::2] == [0, 5, 5]  # At codes of 7, 6 and 5.


def test_iou_is_pooled_over_pictures_and_leaves_out_absent_garments():
    pairs = [([TOP, TOP, 0], [TOP, 0, 0]), ([TOP, PANTS, 0], [TOP, TOP, PANTS])]
    counts = [stages.overlaps(np.array([found]), np.array([true])) for found, true in pairs]
    assert stages.ious(counts) == {"iou": 0.25, "top": 0.5, "pants": 0.0}
