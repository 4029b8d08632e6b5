"""Training the parser, the VAE and the GAN, and measuring how well they reproduce a photo."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import flax.linen as nn
import jax
import numpy as np
import optax
from ml_collections import ConfigDict
from tqdm import tqdm

from jaxnor.config import compute
from jaxnor.data_pipeline.photos.labels import BACKGROUND, GARMENTS, areas, with_true_skirts
from jaxnor.data_pipeline.photos.photo_set import Photos
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.editing import maps
from jaxnor.editing.networks import Backbone, Network
from jaxnor.editing.parsing import PhotoParser
from jaxnor.jobs import loading
from jaxnor.model import lab
from jaxnor.model.editor.blocks import PhotoBatch, initial_params
from jaxnor.model.editor.parser import sampled
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training.loop import Feed, Task, fit
from jaxnor.training.schedule import Progress

READ_AT_ONCE = 32


class PhotoBatches(Epochs):
    """Batches of training photos. `read`, if it is set, gives inputs that travel with them."""

    unit = "pictures"
    read: Callable[[np.ndarray], Arrays] | None = None

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step."""
        rows = np.stack(self.chosen(step)).astype(np.int32)
        items, real = np.split(rows, jax.process_count(), axis=1)[jax.process_index()]
        inputs = self.read(items) if self.read else {}
        return {"items": items, "weight": real.astype(np.float32), "inputs": inputs}


@dataclasses.dataclass
class Stage:
    """One network with its inputs. `name` is its folder in `checkpoints/`."""

    name: str
    module: nn.Module
    config: ConfigDict
    photos: Photos
    backbone: Backbone

    section: ClassVar[str]  # Of the config.
    inputs: ClassVar[tuple[str, ...]] = ()  # The fields of the photos' store that it encodes.
    momentum: ClassVar[float] = 0.9

    def __post_init__(self) -> None:
        self.network = Network(self.module, None)
        self.views = self.photos.spec.views if self.section == "parser" else 1  # Rows for a photo.

    def read(self, rows: np.ndarray) -> Arrays:
        """The inputs of some rows."""
        return {name: np.stack(self.photos.column(name, rows)) for name in self.inputs}

    def measure(self, split: str) -> dict[str, float]:
        """The current weights on a split."""
        raise NotImplementedError

    def encode(self) -> np.ndarray:
        """Every photo's codes."""
        parts = self._parts(np.arange(len(self.photos.keys)), "codes")
        return np.concatenate([self.network("encode", *part.values()) for part in parts])

    def train(self, run: RunFolder) -> Progress:
        """Trains or resumes. `network` is left with the best weights; of a GAN, the last.

        Adam's rate is steady, and then falls linearly to zero.
        """
        config = self.config
        settings = config[self.section]
        rows = self.views * len(self.photos.splits["train"])
        batches = PhotoBatches(rows, settings.batch_size, config.seed)
        steady = settings.epochs * batches.steps_per_epoch
        falling = settings.decay_epochs * batches.steps_per_epoch
        rate = optax.linear_schedule(settings.learning_rate, 0.0, max(falling, 1), steady)
        epochs = settings.epochs + settings.decay_epochs
        example = self.read(np.zeros(1, int))
        # Under one `jit`, the network is traced once for both its shapes and its weights.
        draw = jax.jit(functools.partial(initial_params, self.module, config.seed))

        def feed() -> Feed:
            budget = config.compute.resident_bytes
            held = loading.held(self._parts, rows, example, budget, cached=self.section == "parser")
            batches.read = None if held.inputs else self.read
            return Feed(batches, held, self._validate, "iou", PhotoBatch)

        task = Task(
            name=self.name,
            module=self.module,
            optimiser=optax.adam(rate, self.momentum),
            seed=config.seed,
            schedule=compute.schedule(config, epochs, min_epochs=1, patience=epochs),
            steps_per_epoch=batches.steps_per_epoch,
            draw=functools.partial(draw, example),
            feed=feed,
        )
        folders = run.checkpoints / self.name, run.tensorboard / self.name
        progress, params = fit(task, *folders, profile=config.compute.profile)
        self.network.params = jax.device_put(params)
        return progress

    def _parts(self, rows: np.ndarray, doing: str = "inputs") -> Iterator[Arrays]:
        return map(self.read, loading.chunks(rows, f"{self.name}, {doing}", READ_AT_ONCE))

    def _validate(self, params: Any) -> dict[str, float]:
        self.network.params = jax.tree.map(lambda x: x.addressable_data(0), params)
        return {name: x for name, x in self.measure("valid").items() if name not in GARMENTS}


class ParserStage(Stage):
    """It reads the backbone's tokens of each view of a photo."""

    section = "parser"

    def read(self, rows: np.ndarray) -> Arrays:
        photos = self.photos
        keys = [f"{photos.keys[row // self.views]}-{row % self.views}" for row in rows]
        tokens = self.backbone.cached_tokens(keys, lambda at: photos.views("scene", rows[at]))
        return {"scene_labels": photos.views("scene_labels", rows), "tokens": tokens}

    def measure(self, split: str) -> dict[str, float]:
        """Its own coarse points on each photo's first view, before they are made a mask."""
        counts = []
        for part in self._parts(self.views * self.photos.splits[split], split):
            found = self.network("logits", part["tokens"]).argmax(axis=-1)
            counts.append(overlaps(found, sampled(part["scene_labels"], *found.shape[1:])))
        return ious(counts)


class ShapeStage(Stage):
    """It is measured by the IoU of label maps after encoding and decoding."""

    section = "shape"
    inputs = ("labels",)

    def measure(self, split: str) -> dict[str, float]:
        counts = []
        for part in self._parts(self.photos.splits[split], split):
            logits = self.network("decode", self.network("encode", part["labels"]))
            counts.append(overlaps(logits.argmax(axis=-1), part["labels"]))
        return ious(counts)


class TextureStage(Stage):
    """It is measured by the mean CIE76 distance between a person's pixels and generated ones."""

    section = "texture"
    inputs = ("pixels", "labels")
    momentum = 0.5

    def measure(self, split: str) -> dict[str, float]:
        errors = []
        for part in self._parts(self.photos.splits[split], split):
            made = self.network("generate", self.network("encode", *part.values()), part["labels"])
            gaps = made * lab.SCALE + lab.CENTRE - lab.from_rgb(part["pixels"])
            errors.append(np.linalg.norm(gaps[part["labels"] != BACKGROUND], axis=-1))
        return {"colour_error": float(np.concatenate(errors).mean())}


BY_NAME = {"parser": ParserStage, "shape": ShapeStage, "texture": TextureStage}
BY_NAME["texture-ablation"] = TextureStage


def parser_ious(parse: PhotoParser, photos: Photos, split: str) -> dict[str, Any]:
    """Whole photos, parsed as `jaxnor edit` parses them, against the data set's masks.

    "true_skirts" is the same once `with_true_skirts` has been applied to both.
    """
    as_named = []
    renamed = []
    for number in tqdm(photos.splits[split], f"parsing {split}", unit=" photos", delay=3):
        photo, true = photos.whole(number)
        found = parse(maps.reduced(photo))
        true = maps.resized(true, found)
        as_named.append(overlaps(found, true))
        renamed.append(overlaps(with_true_skirts(found), with_true_skirts(true)))
    return {**ious(as_named), "true_skirts": ious(renamed)}


def overlaps(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each garment, the pixels that have its label in both maps, and those in either."""
    both = areas(np.where(found == true, found, BACKGROUND))
    either = areas(found) + areas(true) - both
    return np.stack([both, either], axis=-1).reshape(-1, len(GARMENTS), 2).sum(axis=0)


def ious(counts: Iterable[np.ndarray]) -> dict[str, float]:
    """Each garment's IoU over several `overlaps`, unless it is in none, and their mean, "iou"."""
    totals = zip(GARMENTS, np.sum(list(counts), axis=0).tolist(), strict=True)
    each = {name: both / either for name, (both, either) in totals if either}
    return {"iou": sum(each.values()) / max(len(each), 1)} | each
