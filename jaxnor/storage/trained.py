"""The finished model inside a run: all that its use needs, with no checkpoint or catalogue."""

import dataclasses
import hashlib
from pathlib import Path
from typing import Any

import safetensors.numpy
from flax import traverse_util
from ml_collections import ConfigDict

from jaxnor.config import compute, models
from jaxnor.data_pipeline.errors import DamagedError, InputError
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.data_pipeline.prepare.vocabulary import Vocabulary
from jaxnor.model.backbone import BackboneSpec
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.storage import damage
from jaxnor.storage.run_folder import RunFolder

RESIZE_RULE = "stretch-bicubic"  # `data_pipeline.pictures.to_pixels`


@dataclasses.dataclass(frozen=True)
class Trained:
    """`digest` identifies the weights, so an index can say which it was built with."""

    folder: Path
    model: OutfitModel
    params: Any
    vocabulary: Vocabulary
    backbone: BackboneFeatures | None
    digest: str


def save(
    folder: Path,
    model: OutfitModel,
    params: Any,
    vocabulary: Vocabulary,
    backbone: BackboneFeatures | None,
) -> str:
    """Writes the weights and what they need. Returns their digest."""
    content = packed(params)
    (folder / "weights.safetensors").write_bytes(content)
    described: dict[str, Any] = {
        "digest": hashlib.sha256(content).hexdigest(),
        "trained_items": model.spec.items,
        "resize": RESIZE_RULE,
        "backbone": None,
        "vocabulary": vocabulary.words if model.spec.vocabulary else [],
    }
    if backbone:
        (folder / "projection.safetensors").write_bytes(safetensors.numpy.save(backbone.projection))
        described["backbone"] = {
            "name": backbone.name,
            "revision": weights.REVISIONS.get(backbone.name),
            "sha256": backbone.digest,
            "spec": dataclasses.asdict(backbone.spec),
        }
    write_json(folder / "model.json", described | {"sha256": damage.digests(folder)})
    return described["digest"]


def packed(params: Any) -> bytes:
    """A tree of host arrays as a safetensors file."""
    flat = traverse_util.flatten_dict(params, sep="/")
    return safetensors.numpy.save({name: x.copy(order="C") for name, x in flat.items()})


def unpacked(path: Path) -> dict[str, Any]:
    """The tree in such a file."""
    try:
        return traverse_util.unflatten_dict(safetensors.numpy.load_file(path), sep="/")
    except safetensors.SafetensorError as error:
        raise DamagedError(f"{path} is damaged: {error}") from error


def finished_folder(run: RunFolder) -> Path:
    """Where the run's finished model is."""
    name = run.record()["model"]
    if name is None:
        raise InputError(f"{run.path} has not finished training; run the same command to resume it")
    return run.path / name


def load(run: RunFolder, config: ConfigDict, own: type[OutfitModel] | None = None) -> Trained:
    """Opens a finished run's model, to compute as `config` and this hardware say."""
    folder = finished_folder(run)
    with damage.explained(folder):
        described, backbone = damage.checked_description(folder), None
        params = unpacked(folder / "weights.safetensors")
        projection = unpacked(folder / "projection.safetensors") if described["backbone"] else {}
    if used := described["backbone"]:
        spec = BackboneSpec(**used["spec"] | {"dtype": compute.tuning(config).dtype})
        backbone = BackboneFeatures(used["name"], spec, used["sha256"], projection, default_cache())
    vocabulary = Vocabulary(described["vocabulary"])
    model = models.build(
        models.model_class(config, own),
        config,
        described["trained_items"],
        len(vocabulary),
        backbone.spec if backbone else None,
    )
    return Trained(folder, model, params, vocabulary, backbone, described["digest"])
