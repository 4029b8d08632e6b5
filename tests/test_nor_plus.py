import dataclasses
import json

import jax
import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.model.backbone import Head, Trunk, TunedBlocks, pool_regions
from jaxnor.pretrained import weights
from jaxnor.pretrained.features import BackboneFeatures
from tests import support, test_training, tiny


@pytest.mark.parametrize("tuned", [0, 1])
@pytest.mark.parametrize("family", ["siglip", "dinov2"])
def test_backbones_equal_the_reference_implementation(tmp_path, family, tuned):
    found, case = (
        weights.load(support.write_backbone(tmp_path, family), 28, "float32"),
        support.backbone_case(family),
    )
    spec, variables = (
        dataclasses.replace(found.spec, tuned_blocks=tuned),
        jax.device_put({"params": found.params}),
    )
    tokens, summary = jax.jit(
        lambda x: Head(spec).apply(variables, Trunk(spec).apply(variables, x))
    )(support.backbone_pictures())
    np.testing.assert_allclose(summary, case["summary"], atol=1e-4)
    np.testing.assert_allclose(tokens[:, -1, -1], case["last_token"], atol=1e-4)


def test_regions_are_pooled_by_area():
    tokens = jax.numpy.arange(14.0 * 14).reshape(1, 14, 14, 1)
    assert pool_regions(tokens)[0, 8, 0] == pytest.approx(tokens[0, 2:4, 2:4].mean())
    assert pool_regions(jax.numpy.ones((1, 16, 16, 1))) == pytest.approx(1)


def test_a_missing_backbone_says_what_to_download_and_where(tmp_path):
    with pytest.raises(jaxnor.InputError) as caught:
        weights.locate("nobody/no-model", tmp_path)
    folder = tmp_path / "backbones" / "nobody" / "no-model"
    assert all(
        text in str(caught.value)
        for text in ("model.safetensors", "huggingface.co/nobody/no-model", str(folder))
    )
    folder.mkdir(parents=True)
    support.write_backbone(folder, "dinov2")
    assert weights.locate("nobody/no-model", tmp_path) == folder


def test_features_are_computed_once_for_each_content(tmp_path):
    asked = []

    def fetch(hashes, **options):
        def compute(positions):
            asked.extend(hashes[at] for at in positions)
            return {"x": np.array([[ord(hashes[at])] for at in positions])}

        return (
            FeatureCache(tmp_path, "test").fetch(hashes, compute, **options)["x"].ravel().tolist()
        )

    assert [fetch("aba"), fetch("cb", keep=False), fetch("ca")] == [
        [97, 98, 97],
        [99, 98],
        [99, 97],
    ]
    assert asked == ["a", "b", "c", "c"]


def test_tuned_blocks_start_as_the_frozen_features(backbone, tmp_path):
    pixels, hashes = (
        np.random.default_rng(0).integers(256, size=(8, 28, 28, 3), dtype=np.uint8),
        list("abcdefgh"),
    )
    frozen, tuned = (
        BackboneFeatures.named(str(backbone), 28, "float32", n, tmp_path) for n in (0, 1)
    )
    frozen.fit(frozen.raw(hashes, pixels.__getitem__))
    tuned.projection = frozen.projection
    expected, tokens = (
        frozen(hashes, pixels.__getitem__),
        jax.numpy.array(tuned(hashes, pixels.__getitem__)["tokens"]),
    )
    blocks = TunedBlocks(tuned.spec)
    params = tuned.tuned_params(jax.eval_shape(blocks.init, jax.random.key(0), tokens)["params"])
    found = jax.jit(blocks.apply)({"params": params}, tokens)
    assert expected["regions"].shape == (8, 49, 64)
    tiny.assert_close(found, {name: expected[name] for name in found}, 0.03)


def test_it_learns_and_labels_its_templates(plus_run, capsys):
    test = json.loads((plus_run / "metrics.json").read_text())["test"]
    assert min(test["tops"]["auc"], test["bottoms"]["auc"]) > 0.7
    facts = test["text"]["faithfulness"]
    assert facts["names_both"] > 0.9
    assert facts["right"] > facts["right_shuffled"] + 0.15
    assert "learned from templates" in (plus_run / "report.html").read_text(encoding="utf-8")
    assert (
        "learned from templates"
        in support.cli(capsys, "recommend", "--workdir", plus_run, "--top", "top-0001")[2]
    )


def test_a_photo_scores_as_its_catalogue_entry_does(plus_run, wardrobe):
    recommender = jaxnor.Recommender(plus_run)
    by_id, by_photo = (
        recommender.explain(top, "bottom-0002")
        for top in ("top-0001", wardrobe / "images/top-0001.jpg")
    )
    assert by_photo.score == pytest.approx(by_id.score, abs=0.02)


def test_attributes_have_no_effect_on_ranking(plus_run, backbone, tmp_path):
    settings = support.small_plus(backbone) | {"data.templates": False}
    jaxnor.train("nor_plus", data=plus_run.parent / "data", workdir=tmp_path, overrides=settings)
    without, with_them = test_training.weights(tmp_path), test_training.weights(plus_run)
    tiny.assert_close(without, {name: with_them[name] for name in without}, 1e-3)


def test_fine_tuning_moves_the_last_block(plus_run, backbone, tmp_path):
    settings = support.small_plus(backbone) | {
        "backbone.tuned_blocks": 1,
        "train.epochs": 1,
        "data.templates": False,
    }
    jaxnor.train("nor_plus", data=plus_run.parent / "data", workdir=tmp_path, overrides=settings)
    tuned, frozen = test_training.weights(tmp_path), weights.load(backbone, 28, "float32").params
    moved = np.abs(
        tuned["backbone/head/block_1/mlp/up/kernel"] - frozen["block_1"]["mlp"]["up"]["kernel"]
    ).max()
    assert 1e-5 < moved < 1e-2
    assert not any("block_0" in name for name in tuned)
    assert len(jaxnor.Recommender(tmp_path).recommend(top=support.picture_bytes())) == 10
