"""Training the parser, the VAE and the GAN, each as a task for `fit`."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxnor.config import compute
from jaxnor.data_pipeline.photos.photo_set import PhotoBatches, Photos
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.networks import Network
from jaxnor.jobs import loading
from jaxnor.jobs.editor import fidelity
from jaxnor.model.editor.blocks import PhotoBatch, initial_params
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training.fit import Feed, Task, fit
from jaxnor.training.schedule import Progress

READ_AT_ONCE = 32


def optimiser(
    kind: str, settings: ConfigDict, steps_per_epoch: int
) -> optax.GradientTransformation:
    """Adam at a steady rate, which then falls linearly to zero."""
    hold, fall = settings.epochs * steps_per_epoch, settings.decay_epochs * steps_per_epoch
    rate = optax.linear_schedule(settings.learning_rate, 0.0, max(fall, 1), hold)
    return optax.adam(rate, b1=0.5 if kind == "texture" else 0.9)


class Stage:
    """One network with its inputs. `name` is its folder in `checkpoints/`."""

    def __init__(
        self,
        name: str,
        module: nn.Module,
        config: ConfigDict,
        photos: Photos,
        backbone: EditorBackbone,
    ) -> None:
        self.name, self._kind = name, name.partition("-")[0]
        self._module, self._config, self._photos, self._backbone = module, config, photos, backbone
        self.network = Network(module, None)
        self._views = photos.spec.views if self._kind == "parser" else 1  # Rows for each photo.
        self._rows = self._views * len(photos.splits["train"])

    def read(self, rows: np.ndarray) -> Arrays:
        """The inputs of some rows."""
        photos = self._photos
        if self._kind != "parser":
            return photos.read(rows, "labels", *["pixels"] * (self._kind == "texture"))
        keys = [
            photos.keys[row // self._views] + "-second" * int(row % self._views) for row in rows
        ]
        tokens = self._backbone.cached_tokens(keys, lambda at: photos.views(rows[at], "scene"))
        return {"scene_labels": photos.views(rows, "scene_labels"), "tokens": tokens}

    def _parts(self, rows: np.ndarray, doing: str) -> Iterator[Arrays]:
        return map(self.read, loading.chunks(rows, doing, READ_AT_ONCE))

    def measure(self, split: str) -> dict[str, float]:
        """The current weights on a split. The parser's is coarse, and it is shown the person."""
        measures = {"parser": fidelity.of_points, "shape": fidelity.of_shapes}
        parts = self._parts(self._views * self._photos.splits[split], f"{self.name}, {split}")
        return measures.get(self._kind, fidelity.of_textures)(self.network, parts)

    def encode(self) -> np.ndarray:
        """Every photo's codes."""
        parts = self._parts(np.arange(len(self._photos.keys)), f"{self.name} codes")
        names = ("pixels", "labels") if self._kind == "texture" else ("labels",)
        return np.concatenate([self.network("encode", *(part[x] for x in names)) for part in parts])

    def train(self, run: RunFolder) -> Progress:
        """Trains or resumes. `network` is left with the best weights; of a GAN, the last."""
        config, settings = self._config, self._config[self._kind]
        per_epoch = self._batches(None).steps_per_epoch
        epochs = settings.epochs + settings.decay_epochs
        # Under one `jit`, the network is traced once for both its shapes and its weights.
        draw = jax.jit(functools.partial(initial_params, self._module, config.seed))
        task = Task(
            name=self.name,
            module=self._module,
            optimiser=optimiser(self._kind, settings, per_epoch),
            seed=config.seed,
            schedule=compute.schedule(config, epochs, min_epochs=1, patience=epochs),
            steps_per_epoch=per_epoch,
            draw=functools.partial(draw, self.read(np.zeros(1, int))),
            feed=self._feed,
            batch_type=PhotoBatch,
            chosen_by="iou",
        )
        folders = run.checkpoints / self.name, run.tensorboard / self.name
        progress, params = fit(task, *folders, profile=config.compute.profile)
        self.network.params = jax.device_put(params)
        return progress

    def _batches(self, fetch: Callable[[np.ndarray], Arrays] | None) -> PhotoBatches:
        rows, size = self._rows, self._config[self._kind].batch_size
        shard = jax.process_index(), jax.process_count()
        return PhotoBatches(rows, size, self._config.seed, shard, fetch)

    def _feed(self) -> Feed:
        read = functools.partial(self._parts, doing=f"{self.name} inputs")
        rows, example = self._rows, self.read(np.zeros(1, int))
        budget = self._config.compute.resident_bytes
        resident = loading.held(read, rows, example, budget, cached=self._kind == "parser")
        return Feed(self._batches(None if resident.inputs else self.read), resident, self._validate)

    def _validate(self, params: Any) -> dict[str, float]:
        self.network.params = jax.tree.map(lambda x: x.addressable_data(0), params)
        found = self.measure("valid")
        return {name: found[name] for name in ("iou", "colour_error") if name in found}
