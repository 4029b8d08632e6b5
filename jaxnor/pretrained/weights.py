"""Reading Hugging Face checkpoints into the parameters of `Trunk`, `Head` and `TextTower`."""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.stores.file_hashes import stamp
from jaxnor.model.backbone import BackboneSpec
from jaxnor.pretrained.hub import CONFIG, REVISIONS, family_of, locate, weight_files

__all__ = ["REVISIONS", "Pretrained", "load", "load_text", "locate", "locate_same", "own_size"]

Params = dict[str, Any]
Tensors = dict[str, np.ndarray]

# A block's layers, each by its name in the checkpoint.
_ROLES = ("query", "key", "value")
_SIGLIP = {
    "norm": "layer_norm1",
    "attention": {x: f"self_attn.{x[0]}_proj" for x in _ROLES} | {"out": "self_attn.out_proj"},
    "mlp": {"norm": "layer_norm2", "up": "mlp.fc1", "down": "mlp.fc2"},
}
_WITHOUT_BIAS = ("patch_embedding", "_projection")  # In CLIP.
_DINOV2 = {
    "norm": "norm1",
    "attention": {x: f"attention.attention.{x}" for x in _ROLES}
    | {"out": "attention.output.dense"},
    "mlp": {"norm": "norm2", "up": "mlp.fc1", "down": "mlp.fc2"},
}


@dataclasses.dataclass(frozen=True)
class Pretrained:
    """A backbone's sizes and weights. `digest` is the SHA-256 of its safetensors files, joined."""

    spec: BackboneSpec
    params: Params
    digest: str


def load(
    folder: Path,
    picture_size: int,
    dtype: str,
    setting: str = "data.picture_size",
    close_up_width: int = 0,
) -> Pretrained:
    """Reads a SigLIP, CLIP or DINOv2 checkpoint for pictures of the size that `setting` gives.

    They are square, unless DINOv2 is given a `close_up_width`.
    """
    family = family_of(folder, folder)
    config = read_json(folder / CONFIG)
    try:
        tensors = _tensors(folder, text=False)
        if family == "dinov2":
            params = _dinov2(tensors, picture_size, close_up_width or picture_size)
        else:
            params = _siglip(tensors) if family == "siglip" else _clip(tensors)
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder} is not a whole {family} model: {error!r}") from error

    def require(holds: bool, given: str, wanted: object) -> None:
        if not holds:
            raise InputError(f"{given} does not suit the backbone in {folder}; use {wanted}")

    patch = math.isqrt(len(params["patches"]["kernel"]) // 3)
    vision = config.get("vision_config", config)
    height = f"{setting}={picture_size}"
    width = f"data.close_up_width={close_up_width}"
    if family != "dinov2":
        # At 384 SigLIP has 27 patches of 14 pixels a side. Its reference too ignores the rest.
        covered = math.isqrt(len(params["positions"])) * patch
        own = vision.get("image_size", 0)
        own = own if 0 <= own - covered < patch else covered
        require(picture_size in (own, covered), height, own)
        require(not close_up_width, width, 0)
    else:
        require(picture_size % patch == 0, height, f"a multiple of {patch}")
        require(close_up_width % patch == 0, width, f"a multiple of {patch}")
    sizes = _sizes(params, vision)
    spec = BackboneSpec(family, *sizes, patch, picture_size, dtype, picture_width=close_up_width)
    if family == "clip":
        outputs = len(params["projection"]["bias"]) if "projection" in params else 0
        spec = dataclasses.replace(spec, outputs=outputs, quick_gelu=_has_quick_gelu(vision))
    return Pretrained(spec, params, _digest(folder))


def load_text(folder: Path, dtype: str) -> tuple[BackboneSpec, Params]:
    """Reads a SigLIP's or a CLIP's text tower."""
    family = family_of(folder, folder)
    config = read_json(folder / CONFIG).get("text_config", {})
    try:
        tensors = _tensors(folder, text=True)
        params = _blocks(tensors, _SIGLIP, "encoder.layers")
        head = "text_projection" if family == "clip" else "head"
        params |= _layers(tensors, {"norm": "final_layer_norm", "head": head})
        params["words"] = {"embedding": tensors["embeddings.token_embedding.weight"]}
        params["positions"] = tensors["embeddings.position_embedding.weight"]
        sizes = _sizes(params, config, heads=8 if family == "clip" else 12)
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder} has no whole text tower: {error!r}") from error
    spec = BackboneSpec(family, *sizes, patch=0, picture_size=0, dtype=dtype)
    if family == "clip":
        spec = dataclasses.replace(spec, causal=True, quick_gelu=_has_quick_gelu(config))
    return spec, params


def _has_quick_gelu(config: dict[str, Any]) -> bool:
    return config.get("hidden_act", "quick_gelu") == "quick_gelu"


def locate_same(name: str, digest: str, cache_dir: Path, also: Sequence[str] = ()) -> Path:
    """As `locate`, for weights that must be the ones that a run was trained with."""
    folder = locate(name, cache_dir, also)
    if _digest(folder) != digest:
        raise InputError(f"{folder} is not the version of {name} that the run used")
    return folder


def own_size(folder: Path) -> int:
    """The side of the pictures that a SigLIP or a CLIP was trained on."""
    config = read_json(folder / CONFIG)
    return config.get("vision_config", config).get("image_size", 224)


def _digest(folder: Path) -> str:
    """Both towers ask for it, and files that are as they were are hashed once."""
    paths = tuple(folder / name for name in weight_files(folder))
    stamps = tuple(map(stamp, paths))
    return (_hashed if all(stamps) else _hashed.__wrapped__)(paths, stamps)


@functools.lru_cache(8)
def _hashed(paths: tuple[Path, ...], _: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def _tensors(folder: Path, *, text: bool) -> Tensors:
    """The tensors of the text model, or all the others."""
    tensors = {}
    for part in weight_files(folder):
        with safetensors.safe_open(folder / part, "numpy") as file:
            for name in file.keys():  # noqa: SIM118
                if name.startswith(("text_model.", "text_projection.")) == text:
                    short = name.removeprefix("text_model." if text else "vision_model.")
                    tensors[short] = np.asarray(file.get_tensor(name), np.float32)
    return tensors


def _sizes(params: Params, config: dict[str, Any], heads: int = 12) -> tuple[int, int, int, int]:
    """A tower's width, depth, heads and hidden units."""
    width, hidden = params["block_0"]["mlp"]["up"]["kernel"].shape
    depth = sum(name.startswith("block_") for name in params)
    return width, depth, config.get("num_attention_heads", heads), hidden


def _layers(tensors: Tensors, names: Params, prefix: str = "") -> Params:
    """For each name in a tree, a layer norm or else a dense layer (or patch convolution)."""

    def layer(name: str) -> Params:
        weight = tensors[f"{prefix}{name}.weight"]
        is_bare = name.endswith(_WITHOUT_BIAS) and f"{prefix}{name}.bias" not in tensors
        bias = np.zeros(len(weight), np.float32) if is_bare else tensors[f"{prefix}{name}.bias"]
        if weight.ndim == 1:
            return {"scale": weight, "bias": bias}
        return {
            "kernel": np.moveaxis(weight, (0, 1), (-1, -2)).reshape(-1, len(bias)),
            "bias": bias,
        }

    return jax.tree.map(layer, names)


def _blocks(tensors: Tensors, names: Params, prefix: str) -> Params:
    depth = sum(name.endswith("norm1.bias") for name in tensors)
    return {f"block_{at}": _layers(tensors, names, f"{prefix}.{at}.") for at in range(depth)}


def _siglip(tensors: Tensors) -> Params:
    for part in ("weight", "bias"):
        joined = tensors[f"head.attention.in_proj_{part}"]
        tensors |= zip((f"{x}.{part}" for x in _ROLES), np.split(joined, 3), strict=True)
    names = {
        "patches": "embeddings.patch_embedding",
        "norm": "post_layernorm",
        "pool": {x: x for x in _ROLES} | {"out": "head.attention.out_proj"},
        "pool_mlp": {"norm": "head.layernorm", "up": "head.mlp.fc1", "down": "head.mlp.fc2"},
    }
    params = _blocks(tensors, _SIGLIP, "encoder.layers") | _layers(tensors, names)
    params["positions"] = tensors["embeddings.position_embedding.weight"]
    params["probe"] = tensors["head.probe"].ravel()
    return params


def _clip(tensors: Tensors) -> Params:
    """A picture tower that was saved alone may lack the projection."""
    names = {
        "patches": "embeddings.patch_embedding",
        "first_norm": "pre_layrnorm",
        "norm": "post_layernorm",
    }
    names |= {"projection": "visual_projection"} if "visual_projection.weight" in tensors else {}
    params = _blocks(tensors, _SIGLIP, "encoder.layers") | _layers(tensors, names)
    positions = tensors["embeddings.position_embedding.weight"]
    params["class_token"] = tensors["embeddings.class_embedding"] + positions[0]
    return params | {"positions": positions[1:]}


def _dinov2(tensors: Tensors, height: int, width: int) -> Params:
    params = _blocks(tensors, _DINOV2, "encoder.layer")
    for at, block in enumerate(params.values()):
        for number, layer in enumerate([block["attention"]["out"], block["mlp"]["down"]], 1):
            scale = tensors[f"encoder.layer.{at}.layer_scale{number}.lambda1"]
            layer |= {name: x * scale for name, x in layer.items()}
    patches = "embeddings.patch_embeddings.projection"
    params |= _layers(tensors, {"patches": patches, "norm": "layernorm"})
    positions = tensors["embeddings.position_embeddings"][0]
    params["class_token"] = tensors["embeddings.cls_token"].ravel() + positions[0]
    side = math.isqrt(len(positions) - 1)
    patch = tensors[f"{patches}.weight"].shape[-1]
    down, across = (_bicubic_weights(side, length // patch) for length in (height, width))
    grid = positions[1:].reshape(side, side, -1)
    grid = np.einsum("yi,xj,ijw->yxw", down, across, grid, optimize=True)
    return params | {"positions": grid.reshape(-1, grid.shape[-1])}


def _bicubic_weights(source: int, target: int) -> np.ndarray:
    """The resampling of DINOv2's positions: Keys' kernel with a = -0.75, where JAX has -0.5."""
    centres = (np.arange(target) + 0.5) * source / target - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d = np.abs(centres[:, None] - taps)
    a = -0.75
    kernel = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    weights = np.zeros((target, source), np.float32)
    np.add.at(weights, (np.arange(target)[:, None], taps.clip(0, source - 1)), kernel)
    return weights
