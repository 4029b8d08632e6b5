"""Backbones as they are found on disk and on Hugging Face. No test uses the network."""

import json
import shutil

import httpx
import jax
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import errors

from jaxnor import InputError
from jaxnor.model.backbone import Trunk
from jaxnor.pretrained import weights
from tests import support


def serve_from(folder, monkeypatch, refusal=None):
    def download(_, file, revision, tqdm_class):
        if refusal or not (folder / file).exists():
            response = httpx.Response(401, request=httpx.Request("GET", "/"))
            raise (refusal or errors.RemoteEntryNotFoundError)("no", response=response)
        return folder / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)


def test_a_moved_folder_is_asked_for_and_found_in_the_cache(backbone, tmp_path):
    gone, place = str(tmp_path / "old" / "mine"), tmp_path / "backbones" / "mine"
    with pytest.raises(InputError, match="If it has moved") as caught:
        weights.locate(gone, tmp_path)
    assert str(place) in str(caught.value)
    assert "huggingface" not in str(caught.value)
    shutil.copytree(backbone, place)
    assert weights.locate(gone, tmp_path) == place


def test_a_sharded_checkpoint_equals_the_whole_one(backbone, tmp_path, monkeypatch):
    shutil.copy(backbone / "config.json", tmp_path)
    tensors = safetensors.numpy.load_file(backbone / "model.safetensors")
    files = {name: f"model-{n % 2}.safetensors" for n, name in enumerate(tensors)}
    for file in set(files.values()):
        safetensors.numpy.save_file(
            {name: x for name, x in tensors.items() if files[name] == file}, tmp_path / file
        )
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    serve_from(tmp_path, monkeypatch)
    assert weights.locate(str(tmp_path), tmp_path) == weights.locate("a/b", tmp_path) == tmp_path
    found, whole = (weights.load(folder, 28, "float32") for folder in (tmp_path, backbone))
    assert jax.tree.all(jax.tree.map(np.array_equal, found.params, whole.params))
    (tmp_path / "model-1.safetensors").unlink()
    with pytest.raises(InputError, match=r"lacks model-1\.safetensors"):
        weights.locate(str(tmp_path), tmp_path)


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        (errors.GatedRepoError, "is gated. Accept its terms"),
        (errors.RepositoryNotFoundError, "neither a folder nor a public model"),
        (None, "save the model as safetensors"),
    ],
)
def test_a_refused_download_says_what_to_do(tmp_path, monkeypatch, refusal, message):
    (tmp_path / "config.json").write_text('{"model_type": "clip"}')
    serve_from(tmp_path, monkeypatch, refusal)
    with pytest.raises(InputError, match=message):
        weights.locate("a/b", tmp_path)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "vit"},
        {"model_type": "siglip2"},
        {"model_type": "dinov2", "use_swiglu_ffn": 1},
    ],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_asked_for(
    config, tmp_path, monkeypatch
):
    (tmp_path / "config.json").write_text(json.dumps(config))
    asked = []
    download = lambda _, file, **__: asked.append(file) or tmp_path / file  # noqa: E731
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match="supported"):
        weights.locate("a/b", tmp_path)
    assert asked == ["config.json"]


def test_siglip_reads_its_own_size_where_patches_do_not_fill_it(backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "siglip")
    config = json.loads((folder / "config.json").read_text())
    config.get("vision_config", config)["image_size"] = 30
    (folder / "config.json").write_text(json.dumps(config))
    pixels = support.backbone_pictures()
    tokens = []
    for x in (pixels, np.pad(pixels, ((0, 0), (0, 2), (0, 2), (0, 0)))):
        found = weights.load(folder, x.shape[1], "float32")
        tokens.append(jax.jit(Trunk(found.spec).apply)({"params": found.params}, x))
    np.testing.assert_allclose(*tokens, atol=1e-5)
    with pytest.raises(InputError, match=r"picture_size=224 does not suit .* use 30"):
        weights.load(folder, 224, "float32")


@pytest.mark.parametrize(
    ("family", "size", "width", "message"),
    [
        ("siglip", 28, 8, r"close_up_width=8 does not suit .* use 0"),
        ("dinov2", 30, 0, r"picture_size=30 does not suit .* use a multiple of 4"),
        ("dinov2", 28, 10, r"close_up_width=10 does not suit .* use a multiple of 4"),
    ],
)
def test_a_size_that_does_not_suit_the_backbone_is_refused(tmp_path, family, size, width, message):
    with pytest.raises(InputError, match=message):
        weights.load(
            support.write_backbone(tmp_path, family), size, "float32", close_up_width=width
        )


def test_a_downloaded_backbone_is_opened_without_the_hubs_client(backbone, tmp_path, monkeypatch):
    name = "google/siglip-base-patch16-224"
    home = tmp_path / "hub" / "models--google--siglip-base-patch16-224"
    snapshot = shutil.copytree(backbone, home / "snapshots" / weights.REVISIONS[name])
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    serve_from(tmp_path, monkeypatch, errors.GatedRepoError)
    assert weights.locate(name, tmp_path) == snapshot
    (snapshot / "model.safetensors").unlink()
    with pytest.raises(InputError, match="gated"):
        weights.locate(name, tmp_path)
