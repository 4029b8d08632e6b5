import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.pallas import tpu as pallas_tpu

from jaxnor.model import attention_kernels, merging
from jaxnor.model.backbone import BackboneSpec, Tower
from jaxnor.model.picture_features import PictureFeatures
from jaxnor.pretrained import weights
from tests import support

merge = jax.jit(merging.merge, static_argnums=(3, 4), static_argnames="spare_first")


class Summary(Tower):
    """That of `PictureFeatures`, before it is rounded to float16."""

    kept: tuple[int, ...] = ()

    @nn.compact
    def __call__(self, pictures):
        return self.pooled(*self.frozen_blocks(self.patches(pictures), self.kept))[1]


def at_angles(*degrees):
    angles = np.radians(degrees)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)[None]


def merged(values, sizes, keys, count, **options):
    tokens = jnp.array([values, values], float).T[None]
    found, sizes = merge(tokens, jnp.array([sizes], float), keys, count, "float32", **options)
    return list(zip(found[0, :, 0].tolist(), sizes[0].tolist(), strict=True))


def test_the_most_alike_become_their_mean_by_size():
    found = merged([10, 20, 30, 50], [1, 1, 3, 1], at_angles(0, 90, 5, 170), 3)
    assert sorted(found) == [(20, 1), ((10 + 3 * 30) / 4, 4), (50, 1)]


def test_large_tokens_are_slower_to_join():
    # Ward's costs are 8 * 8 / 16 * (1 - cos 10) = 0.061 and 1 / 2 * (1 - cos 20) = 0.030.
    found = merged([1, 2, 4, 6], [8, 8, 1, 1], at_angles(0, 10, 90, 110), 3)
    assert sorted(found) == [(1, 8), (2, 8), (5, 2)]


def test_a_class_token_stays_first_and_alone():
    found = merged([7, 1, 3, 9], [1, 1, 1, 1], at_angles(0, 0, 20, 120), 3, spare_first=True)
    assert (found[0], sorted(found[1:])) == ((7, 1), [(2, 2), (9, 1)])


@pytest.mark.parametrize("count", [2, 9, 23])
def test_merging_keeps_the_total_even_among_equal_keys(count):
    rng = np.random.default_rng(count)
    tokens, keys = rng.standard_normal((2, 3, 24, 5), np.float32)
    keys[0], keys[1, 10:] = 1, keys[1, 0]
    sizes = rng.integers(1, 5, (3, 24)).astype(np.float32)
    found, totals = merge(tokens, sizes, keys, count, "float32")
    assert (totals.min() >= 1, totals.sum(1).tolist()) == (True, sizes.sum(1).tolist())
    expected = np.einsum("nt,ntw->nw", sizes, tokens)
    np.testing.assert_allclose(np.einsum("nt,ntw->nw", totals, found), expected, atol=1e-4)


def test_a_schedule_is_in_proportion():
    assert merging.schedule(12, 196) == merging.KEPT
    assert merging.schedule(3, 98) == (64, 36, 20)


@pytest.mark.parametrize("family", ["siglip", "dinov2"])
def test_merging_equal_tokens_changes_no_summary(tmp_path, family):
    found = weights.load(support.write_backbone(tmp_path, family), 28, "float32")
    variables = {"params": found.params}
    whole = jax.jit(Summary(found.spec).apply)
    expected = support.backbone_case(family)["summary"]
    np.testing.assert_allclose(whole(variables, support.backbone_pictures()), expected, atol=1e-4)

    found.params["positions"] = np.zeros_like(found.params["positions"])
    pictures = np.full((2, 28, 28, 3), 200, np.uint8)
    pictures[:, : found.spec.patch, : found.spec.patch] = 10
    kept = (2 + (family == "dinov2"),) * found.spec.depth
    summary = jax.jit(Summary(found.spec, kept).apply)(variables, pictures)
    np.testing.assert_allclose(summary, whole(variables, pictures), atol=1e-4)


@pytest.mark.parametrize("kernel", ["plain", "cudnn", "pallas"])
def test_a_token_counts_as_often_as_its_size(kernel, monkeypatch):
    """cuDNN's call is answered by XLA's attention, and the TPU's kernel is interpreted."""
    usual = jax.nn.dot_product_attention
    monkeypatch.setattr(
        jax.nn, "dot_product_attention", lambda *x, scale, implementation: usual(*x, scale=scale)
    )
    query, key, value = np.random.default_rng(0).standard_normal((3, 1, 5, 2, 8), np.float32)
    sizes = np.array([1, 3, 1, 7, 2])
    logits = np.exp(np.einsum("nqhd,nkhd->nqhk", query, key.repeat(sizes, 1)) / 8**0.5)
    shares = logits / logits.sum(axis=-1, keepdims=True)
    expected = np.einsum("nqhk,nkhd->nqhd", shares, value.repeat(sizes, 1))
    attend = jax.jit(attention_kernels.attend, static_argnums=(0, 5))
    with pallas_tpu.force_tpu_interpret_mode():
        found = attend(kernel, query, key, value, jnp.log(sizes[None]), "float32")
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_bias_survives_bfloat16():
    heads, bias = jnp.zeros((1, 3, 1, 8)), jnp.log(jnp.array([[3.0, 50.0, 150.0]]))
    query, key, _ = attention_kernels.with_bias_inside(heads, heads, heads, bias, "bfloat16")
    logits = key[0, :, 0].astype(float) @ query[0, 0, 0].astype(float)
    np.testing.assert_allclose(logits, bias[0], atol=1e-4)


def test_the_whole_program_lowers_for_a_tpu_with_its_kernel():
    spec = BackboneSpec("siglip", 128, 2, 2, 64, 16, 224, "bfloat16")
    pictures = jax.ShapeDtypeStruct((2, 224, 224, 3), np.uint8)
    variables = jax.eval_shape(Summary(spec).init, jax.random.key(0), pictures)
    program = PictureFeatures(dataclasses.replace(spec, attention="pallas"), True, (150, 40))
    traced = jax.jit(program.apply).trace(variables, pictures)
    text = traced.lower(lowering_platforms=("tpu",)).as_text()
    assert "tpu_custom_call" in text
    assert "2x2x196x196x" not in text  # No matrix for each head.
