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

    def read(self, numbers: np.ndarray) -> Arrays:
        """The inputs of some photos."""
        photos = self._photos
        if self._kind != "parser":
            return photos.read(numbers, "labels", *["pixels"] * (self._kind == "texture"))
        keys = [photos.keys[number] for number in numbers]
        tokens = self._backbone.cached_tokens(
            keys, lambda at: photos.read(numbers[at], "scene")["scene"]
        )
        return photos.read(numbers, "scene_labels") | {"tokens": tokens}

    def _parts(self, numbers: np.ndarray, doing: str) -> Iterator[tuple[np.ndarray, Arrays]]:
        return ((part, self.read(part)) for part in loading.chunks(numbers, doing, READ_AT_ONCE))

    def measure(self, split: str, *, final: bool = True) -> dict[str, float]:
        """The current weights on a split. Each epoch's measure of the parser is coarse."""
        parts = self._parts(self._photos.splits[split], f"{self.name}, {split}")
        if self._kind != "parser":
            measure = fidelity.of_shapes if self._kind == "shape" else fidelity.of_textures
            return measure(self.network, (part for _, part in parts))
        scenes = (part | self._photos.read(numbers, *["scene"] * final) for numbers, part in parts)
        return fidelity.of_parses(self.network, scenes)

    def encode(self) -> np.ndarray:
        """Every photo's codes."""
        parts = self._parts(np.arange(len(self._photos.keys)), f"{self.name} codes")
        names = ("pixels", "labels") if self._kind == "texture" else ("labels",)
        return np.concatenate(
            [self.network("encode", *(part[x] for x in names)) for _, part in parts]
        )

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
        rows, size = len(self._photos.splits["train"]), self._config[self._kind].batch_size
        shard = jax.process_index(), jax.process_count()
        return PhotoBatches(rows, size, self._config.seed, shard, fetch)

    def _feed(self) -> Feed:
        def read(numbers: np.ndarray) -> Iterator[Arrays]:
            return (part for _, part in self._parts(numbers, f"{self.name} inputs"))

        rows, example = len(self._photos.splits["train"]), self.read(np.zeros(1, int))
        budget = self._config.compute.resident_bytes
        resident = loading.held(read, rows, example, budget, cached=self._kind == "parser")
        return Feed(self._batches(None if resident.inputs else self.read), resident, self._validate)

    def _validate(self, params: Any) -> dict[str, float]:
        self.network.params = jax.tree.map(lambda x: x.addressable_data(0), params)
        found = self.measure("valid", final=False)
        return {name: found[name] for name in ("iou", "colour_error") if name in found}
