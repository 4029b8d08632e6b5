import shutil

import numpy as np
import pytest

import jaxnor
from jaxnor import InputError
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.text import TextFeatures
from tests import support, toy_text


def opened(folder, cache):
    return TextFeatures.of(BackboneFeatures.named(str(folder), 28, "float32", 0, cache))


@pytest.fixture
def toy(tmp_path):
    return toy_text.write(tmp_path / "toy")


def test_the_text_tower_equals_the_reference_alone_and_in_chunks(toy, tmp_path):
    expected = np.array(support.backbone_case("siglip_text")["vectors"])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    text = opened(toy, tmp_path)
    np.testing.assert_allclose(text(toy_text.TEXTS, keep=False), expected, atol=1e-5)
    many = text([*map(str, range(15)), *toy_text.TEXTS, "A RED SKIRT", "\ud800"])
    np.testing.assert_allclose(many[15:20], expected[[0, 1, 2, 3, 0]], atol=1e-5)
    assert (many.dtype, text([]).shape) == (np.float32, (0, 16))


@pytest.mark.parametrize("activation", ["quick_gelu", "gelu"])
def test_both_of_clips_towers_equal_the_reference(activation, tmp_path):
    expected = support.backbone_case("clip")[activation]
    folder = toy_text.write_clip(tmp_path / "clip", activation)
    backbone = BackboneFeatures.named(str(folder), 28, "float32", 0, tmp_path)
    summary = backbone.of_pixels(support.backbone_pictures())["summary"]
    np.testing.assert_allclose(summary, expected["summary"], atol=2e-3)
    vectors = TextFeatures.of(backbone)(toy_text.TEXTS)
    np.testing.assert_allclose(vectors, expected["vectors"], atol=1e-5)


def test_a_clip_trains_on_titles_is_tuned_and_reads_words(looks_wardrobe, tmp_path, no_evaluation):
    settings = support.small_outfits(toy_text.write_clip(tmp_path / "clip"))
    settings |= {"train.epochs": 1, "backbone.tuned_blocks": 1}
    jaxnor.train("outfits:text", data=looks_wardrobe, workdir=tmp_path / "run", overrides=settings)
    shop = jaxnor.Recommender(tmp_path / "run")
    plain, tilted = (shop.complete("top-0002", kind="bag", k=3, text=x) for x in (None, "red"))
    assert (len(tilted), tilted == plain) == (3, False)
    assert shop.embed("top-0002")["embedding"].shape == (1, 10)


def test_only_a_new_text_needs_the_weights_and_they_must_be_the_same(toy, tmp_path):
    first, second = opened(toy, tmp_path), opened(toy, tmp_path)
    kept = first(["kept"])
    first(["not kept"], keep=False)
    with (toy / "model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(bytes(4))
    np.testing.assert_array_equal(second(["kept"]), kept)
    with pytest.raises(InputError, match="not the version"):
        second(["not kept"])


def test_a_backbone_without_a_text_tower_or_a_tokenizer_has_no_text(toy, tmp_path):
    for family in ("siglip", "dinov2"):
        folder = shutil.copytree(toy, tmp_path / family)
        assert opened(support.write_backbone(folder, family), tmp_path) is None
    (toy / "tokenizer.json").write_text("{")
    with pytest.raises(InputError, match="cannot read the tokenizer"):
        opened(toy, tmp_path)(["a hat"])
    (toy / "tokenizer.json").unlink()
    assert opened(toy, tmp_path) is None


def test_a_tokenizer_that_cannot_be_fetched_says_where_to_put_it(toy, tmp_path):
    backbone = BackboneFeatures.named(str(toy), 28, "float32", 0, tmp_path)
    backbone.name = "nobody/no-model"
    with pytest.raises(InputError, match=r"tokenizer\.json.*backbones/nobody/no-model"):
        TextFeatures.of(backbone)(["a hat"])
