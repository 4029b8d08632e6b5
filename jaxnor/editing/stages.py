"""Training the parser, the VAE and the GAN, each through the project's one `pmap` loop."""

import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxnor.data_pipeline.feature_cache import Arrays
from jaxnor.data_pipeline.outfits.photos import PhotoBatches, Photos
from jaxnor.editing import fidelity
from jaxnor.editing.models import Network
from jaxnor.editing.networks.blocks import PhotoBatch, initial_params
from jaxnor.editing.sight import Sight
from jaxnor.run import inputs
from jaxnor.run.folder import RunFolder
from jaxnor.run.models import tuning
from jaxnor.training import devices
from jaxnor.training.checkpoints import Checkpoints, Progress
from jaxnor.training.loop import Loop, Schedule
from jaxnor.training.monitor import Monitor
from jaxnor.training.resident import Resident

READ_AT_ONCE = 32

log = logging.getLogger("jaxnor")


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
        self, name: str, module: nn.Module, config: ConfigDict, photos: Photos, sight: Sight
    ) -> None:
        self.name, self._kind = name, name.partition("-")[0]
        self._module, self._config, self._photos, self._sight = module, config, photos, sight
        self.network = Network(module, None)

    def read(self, numbers: np.ndarray) -> Arrays:
        """The inputs of some photos."""
        photos = self._photos
        if self._kind != "parser":
            return photos.read(numbers, "labels", *["pixels"] * (self._kind == "texture"))
        keys = [photos.keys[number] for number in numbers]
        tokens = self._sight.cached_tokens(
            keys, lambda at: photos.read(numbers[at], "scene")["scene"]
        )
        return photos.read(numbers, "scene_labels") | {"tokens": tokens}

    def _parts(self, numbers: np.ndarray, doing: str) -> Iterator[tuple[np.ndarray, Arrays]]:
        return ((part, self.read(part)) for part in inputs.chunks(numbers, doing, READ_AT_ONCE))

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
        rows, tuned = len(self._photos.splits["train"]), tuning(config)
        batches: Callable[..., PhotoBatches] = functools.partial(
            PhotoBatches,
            rows,
            settings.batch_size,
            config.seed,
            (jax.process_index(), jax.process_count()),
        )
        per_epoch, epochs = batches(None).steps_per_epoch, settings.epochs + settings.decay_epochs
        trainer = devices.Trainer(
            self._module, optimiser(self._kind, settings, per_epoch), config.seed
        )
        checkpoints, example = Checkpoints(run.checkpoints / self.name), self.read(np.zeros(1, int))

        # Under one `jit`, the network is traced once for both its shapes and its weights.
        draw = jax.jit(functools.partial(initial_params, self._module, config.seed))

        def start() -> Any:
            return trainer.start(draw(example))

        shapes = jax.eval_shape(start)
        progress, state = checkpoints.latest(shapes)
        if progress.step < epochs * per_epoch:
            count = sum(x.size for x in jax.tree.leaves(shapes.params))
            resuming = f", resuming at step {progress.step}" * bool(progress.step)
            log.info("Training the %s: %s parameters%s.", self.name, f"{count:,}", resuming)
            resident = self._resident(rows, example)
            schedule = Schedule(
                epochs=epochs,
                min_epochs=1,
                patience=epochs,
                checkpoint_minutes=config.train.checkpoint_minutes,
                steps_per_dispatch=tuned.steps_per_dispatch,
                log_every=tuned.log_every,
                threads=config.compute.threads,
            )
            monitor = Monitor(
                run.tensorboard / self.name,
                progress.step,
                epochs * per_epoch,
                config.compute.profile,
                self.name,
            )
            loop = Loop(
                trainer,
                batches(None if resident.inputs else self.read),
                resident,
                schedule,
                checkpoints,
                monitor,
                self._validate,
                chosen_by="iou",
                batch_type=PhotoBatch,
            )
            state = trainer.place(state or start())
            loop.run(state, progress)
        self.network.params = jax.device_put(checkpoints.restore(progress.best_step, shapes).params)
        return progress

    def _resident(self, rows: int, example: Arrays) -> Resident:
        def read(numbers: np.ndarray) -> Iterator[Arrays]:
            return (part for _, part in self._parts(numbers, f"{self.name} inputs"))

        budget = self._config.compute.resident_bytes
        return inputs.held(read, rows, example, budget, cached=self._kind == "parser")

    def _validate(self, params: Any) -> dict[str, float]:
        self.network.params = jax.tree.map(lambda x: x.addressable_data(0), params)
        found = self.measure("valid", final=False)
        return {name: found[name] for name in ("iou", "colour_error") if name in found}
