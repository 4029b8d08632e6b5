import dataclasses

import jax
import numpy as np
import pytest

import jaxnor
from jaxnor.model.backbone import Head, Trunk, TunedBlocks, pool_regions
from jaxnor.pretrained import weights
from jaxnor.pretrained.features import BackboneFeatures
from tests import support, tiny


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
    expected = frozen.projected(frozen.raw(hashes, pixels.__getitem__))
    tokens = jax.numpy.array(tuned.raw(hashes, pixels.__getitem__)["tokens"])
    blocks = TunedBlocks(tuned.spec)
    params = tuned.tuned_params()
    found = jax.jit(blocks.apply)({"params": params}, tokens)
    assert expected["regions"].shape == (8, 49, 64)
    tiny.assert_close(found, {name: expected[name] for name in found}, 0.03)
