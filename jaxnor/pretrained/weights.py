"""Reading Hugging Face checkpoints into the parameters of `Trunk`, `Head` and `TextTower`."""

import dataclasses
import functools
import hashlib
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.stores.file_hashes import stamp
from jaxnor.model.backbone import BackboneSpec
from jaxnor.pretrained.hub import CONFIG, REVISIONS, locate, weight_files

__all__ = ["REVISIONS", "Pretrained", "load", "load_text", "locate", "own_size"]

Params = dict[str, Any]
_ROLES = ("query", "key", "value")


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
    """Reads a SigLIP or DINOv2 checkpoint for pictures of the size that `setting` gives.

    They are square, unless DINOv2 is given a `close_up_width`.
    """
    try:
        config = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
        family = config["model_type"].removesuffix("_vision_model")
        if family not in ("siglip", "dinov2"):
            raise InputError(f"{folder} holds a {family} model; SigLIP and DINOv2 are supported")
        convert = _siglip if family == "siglip" else _dinov2
        tensors = _tensors(folder, text=False)
        params = convert(tensors, picture_size)
    except (KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder} is not a whole SigLIP or DINOv2 model: {error!r}") from error
    width, hidden = params["block_0"]["mlp"]["up"]["kernel"].shape
    patch = round((len(params["patches"]["kernel"]) / 3) ** 0.5)
    sizes, side = config.get("vision_config", config), math.isqrt(len(params["positions"]))
    # SigLIP at 384 has 27 patches of 14 pixels a side. Its reference ignores the rest, as we do.
    own = sizes.get("image_size", 0) if family == "siglip" else 0
    suitable = own if own // patch == side else side * patch
    if picture_size not in (suitable, side * patch):
        wanted = suitable if family == "siglip" else f"a multiple of {patch}"
        raise InputError(
            f"{setting}={picture_size} does not suit the backbone in {folder}; use {wanted}"
        )
    spec = BackboneSpec(
        family=family,
        width=width,
        depth=sum(name.startswith("block_") for name in params),
        heads=sizes.get("num_attention_heads", 12),
        hidden=hidden,
        patch=patch,
        picture_size=picture_size,
        dtype=dtype,
        picture_width=close_up_width,
    )
    if close_up_width:
        if family != "dinov2" or close_up_width % patch:
            wanted = f"a multiple of {patch}" if family == "dinov2" else "0"
            raise InputError(
                f"data.close_up_width={close_up_width} does not suit the backbone in {folder}; "
                f"use {wanted}"
            )
        params["positions"] = _positions(tensors, *spec.grid)
    return Pretrained(spec, params, _digest(folder))


def load_text(folder: Path, like: BackboneSpec) -> Pretrained:
    """Reads the text tower of the SigLIP whose picture tower is `like`."""
    try:
        heads = read_json(folder / CONFIG).get("text_config", {}).get("num_attention_heads", 12)
        tensors = _tensors(folder, text=True)
        (linear, norm), blocks = _layers(tensors), _siglip_blocks(tensors)
        params = blocks | {
            "words": {"embedding": tensors["embeddings.token_embedding.weight"]},
            "positions": tensors["embeddings.position_embedding.weight"],
            "norm": norm("final_layer_norm"),
            "head": linear("head"),
        }
        width, hidden = blocks["block_0"]["mlp"]["up"]["kernel"].shape
    except (KeyError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder} has no whole text tower: {error!r}") from error
    spec = dataclasses.replace(like, width=width, depth=len(blocks), heads=heads, hidden=hidden)
    return Pretrained(spec, params, _digest(folder))


def own_size(folder: Path) -> int:
    """The side of the pictures that a SigLIP was trained on."""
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


def _tensors(folder: Path, *, text: bool) -> dict[str, np.ndarray]:
    """The tensors of the text model, or all the others."""
    tensors, prefix = {}, "text_model." if text else "vision_model."
    for part in weight_files(folder):
        with safetensors.safe_open(folder / part, "numpy") as file:
            for name in file.keys():  # noqa: SIM118
                if name.startswith("text_model.") == text:
                    tensors[name.removeprefix(prefix)] = np.asarray(
                        file.get_tensor(name), np.float32
                    )
    return tensors


def _layers(tensors: dict[str, np.ndarray]) -> tuple[Callable[..., Params], Callable[..., Params]]:
    """Functions that fetch a dense layer (or patch convolution) and a layer norm by name."""

    def linear(name: str, scale: np.ndarray | float = 1.0) -> Params:
        weight = tensors[f"{name}.weight"]
        kernel = np.moveaxis(weight, (0, 1), (-1, -2)).reshape(-1, len(weight))
        return {"kernel": kernel * scale, "bias": tensors[f"{name}.bias"] * scale}

    def norm(name: str) -> Params:
        return {"scale": tensors[f"{name}.weight"], "bias": tensors[f"{name}.bias"]}

    return linear, norm


def _siglip_mlp(tensors: dict[str, np.ndarray], at: str, norm_name: str) -> Params:
    linear, norm = _layers(tensors)
    up, down = linear(f"{at}.mlp.fc1"), linear(f"{at}.mlp.fc2")
    return {"norm": norm(f"{at}.{norm_name}"), "up": up, "down": down}


def _siglip_blocks(tensors: dict[str, np.ndarray]) -> Params:
    (linear, norm), blocks = _layers(tensors), {}
    for depth in range(sum(name.endswith("layer_norm1.bias") for name in tensors)):
        at = f"encoder.layers.{depth}"
        attention = {role: linear(f"{at}.self_attn.{role[0]}_proj") for role in _ROLES}
        blocks[f"block_{depth}"] = {
            "norm": norm(f"{at}.layer_norm1"),
            "attention": attention | {"out": linear(f"{at}.self_attn.out_proj")},
            "mlp": _siglip_mlp(tensors, at, "layer_norm2"),
        }
    return blocks


def _siglip(tensors: dict[str, np.ndarray], picture_size: int) -> Params:
    linear, norm = _layers(tensors)
    weights = np.split(tensors["head.attention.in_proj_weight"], 3)
    biases = np.split(tensors["head.attention.in_proj_bias"], 3)
    pool = {r: {"kernel": w.T, "bias": b} for r, w, b in zip(_ROLES, weights, biases, strict=True)}
    return _siglip_blocks(tensors) | {
        "patches": linear("embeddings.patch_embedding"),
        "positions": tensors["embeddings.position_embedding.weight"],
        "probe": tensors["head.probe"].ravel(),
        "norm": norm("post_layernorm"),
        "pool": pool | {"out": linear("head.attention.out_proj")},
        "pool_mlp": _siglip_mlp(tensors, "head", "layernorm"),
    }


def _dinov2(tensors: dict[str, np.ndarray], picture_size: int) -> Params:
    linear, norm = _layers(tensors)
    patch = tensors["embeddings.patch_embeddings.projection.weight"].shape[-1]
    positions = tensors["embeddings.position_embeddings"][0]
    params = {
        "patches": linear("embeddings.patch_embeddings.projection"),
        "positions": _positions(tensors, picture_size // patch, picture_size // patch),
        "class_token": tensors["embeddings.cls_token"].ravel() + positions[0],
        "norm": norm("layernorm"),
    }
    for depth in range(sum(name.endswith("norm1.bias") for name in tensors)):
        at = f"encoder.layer.{depth}"
        attention = {r: linear(f"{at}.attention.attention.{r}") for r in _ROLES}
        out = linear(f"{at}.attention.output.dense", tensors[f"{at}.layer_scale1.lambda1"])
        down = linear(f"{at}.mlp.fc2", tensors[f"{at}.layer_scale2.lambda1"])
        params[f"block_{depth}"] = {
            "norm": norm(f"{at}.norm1"),
            "attention": attention | {"out": out},
            "mlp": {"norm": norm(f"{at}.norm2"), "up": linear(f"{at}.mlp.fc1"), "down": down},
        }
    return params


def _positions(tensors: dict[str, np.ndarray], rows: int, columns: int) -> np.ndarray:
    """DINOv2's position of each patch in a grid."""
    trained = tensors["embeddings.position_embeddings"][0, 1:]
    side = math.isqrt(len(trained))
    down, across = _bicubic_weights(side, rows), _bicubic_weights(side, columns)
    grid = np.einsum("yi,xj,ijw->yxw", down, across, trained.reshape(side, side, -1), optimize=True)
    return grid.reshape(rows * columns, -1)


def _bicubic_weights(source: int, target: int) -> np.ndarray:
    """The resampling of DINOv2's positions: Keys' kernel with a = -0.75, where JAX has -0.5."""
    centres = (np.arange(target) + 0.5) * source / target - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    d, a = np.abs(centres[:, None] - taps), -0.75
    kernel = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    weights = np.zeros((target, source), np.float32)
    np.add.at(weights, (np.arange(target)[:, None], taps.clip(0, source - 1)), kernel)
    return weights
