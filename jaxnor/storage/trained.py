"""The finished model inside a run: all that its use needs, with no checkpoint or catalogue."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import safetensors.numpy
from flax import traverse_util
from ml_collections import ConfigDict

from jaxnor.config import compute, models
from jaxnor.data_pipeline.errors import DamagedError, InputError
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.prepare.questions import Outfits
from jaxnor.data_pipeline.prepare.questions import packed as packed_outfits
from jaxnor.data_pipeline.prepare.vocabulary import Vocabulary
from jaxnor.model.backbone import BackboneSpec
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.recipe import Recipe
from jaxnor.storage import damage, migrate
from jaxnor.storage.run_folder import RunFolder

RESIZE_RULE = "stretch-bicubic"  # `data_pipeline.files.pictures.to_pixels`
OUTFITS = "train.json"


@dataclasses.dataclass(frozen=True)
class Trained:
    """`digest` identifies the weights, so an index can say which it was built with."""

    folder: Path
    model: OutfitModel
    params: Any
    vocabulary: Vocabulary
    backbone: BackboneFeatures | None
    digest: str
    kinds: tuple[str, ...]  # By the model's numbers.
    outfits_file: str | None

    @functools.cached_property
    def features(self) -> ItemFeatures:
        """What makes the model's inputs."""
        return ItemFeatures(self.model, self.backbone)

    @functools.cached_property
    def outfits(self) -> Outfits:
        """The training outfits, as numbers of the run's own items."""
        name = self.outfits_file
        with damage.explained(self.folder):
            return packed_outfits(read_json(self.folder / name) if name else [])


def save(
    folder: Path,
    model: OutfitModel,
    params: Any,
    vocabulary: Vocabulary,
    backbone: BackboneFeatures | None,
    kinds: Sequence[str],
    outfits: Outfits,
) -> str:
    """Writes the weights and what they need. Returns the digest for an index to name."""
    (folder / OUTFITS).write_text(json.dumps(outfits.tolist()))
    content = packed(params)
    (folder / "weights.safetensors").write_bytes(content)
    described: dict[str, Any] = {
        "digest": hashlib.sha256(content).hexdigest(),
        "trained_items": model.spec.items,
        "resize": RESIZE_RULE,
        "backbone": None,
        "vocabulary": vocabulary.words if model.spec.vocabulary else [],
        "capitals": vocabulary.capitals,
        "kinds": list(kinds),
        "outfits": OUTFITS,
        **model.tuned_values(),
    }
    if backbone:
        (folder / "projection.safetensors").write_bytes(safetensors.numpy.save(backbone.projection))
        described["backbone"] = {
            "name": backbone.name,
            "revision": weights.REVISIONS.get(backbone.name),
            "sha256": backbone.digest,
            "spec": dataclasses.asdict(backbone.spec),
        }
        described["features"] = dataclasses.asdict(backbone.recipe)
    digests = damage.digests(folder)
    # The projection counts too: two runs that did not train have the same weights.
    whole = hashlib.sha256(ascii((digests, kinds)).encode()).hexdigest()
    write_json(folder / "model.json", described | {"sha256": digests, "features_digest": whole})
    return whole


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
        described = damage.checked_description(folder)
        params = unpacked(folder / "weights.safetensors")
        projection = unpacked(folder / "projection.safetensors") if described["backbone"] else {}
    model_class = models.model_class(config, own)
    backbone = None
    if used := described["backbone"]:
        spec = BackboneSpec(**used["spec"] | {"dtype": compute.tuning(config).dtype})
        backbone = BackboneFeatures(
            used["name"],
            spec,
            used["sha256"],
            migrate.projection(projection),
            default_cache(),
            Recipe.recorded(described),
            summary_only=not model_class.reads_regions,
        )
    vocabulary = Vocabulary(described["vocabulary"], described["capitals"])
    kinds = tuple(described["kinds"])
    sizes = described["trained_items"], len(vocabulary), backbone.spec if backbone else None
    model = models.build(model_class, config, *sizes, len(kinds))
    stored = described["features_digest"], kinds, described["outfits"]
    return Trained(
        folder, model.with_tuned_values(described), params, vocabulary, backbone, *stored
    )
