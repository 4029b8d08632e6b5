"""Training the fashionability classifier, and the copies of it that the ablation compares."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from ml_collections import ConfigDict

from jaxnor.config import compute
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.model.editor.fashionability import RealOrSpoiled, SwapBatch
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import resident
from jaxnor.training.loop import Feed, Task, fit

DROPS = (1 / 2, 2 / 3, 5 / 6)  # The shares of training after which the rate falls tenfold.
STEPS_AT_ONCE = 64  # A step takes less time than calling it.


class SwapBatches(Epochs):
    """`rows` draws from some swaps, each of which is an outfit, a garment and its donor."""

    unit = "swaps"

    def __init__(self, swaps: np.ndarray, rows: int, size: int, seed: int) -> None:
        super().__init__(rows, size, seed)
        self._swaps = np.random.default_rng(seed).permutation(swaps)

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step."""
        rows = np.stack(self.chosen(step))
        drawn, real = np.split(rows, jax.process_count(), axis=1)[jax.process_index()]
        swaps = self._swaps[drawn % len(self._swaps)]
        weight = real.astype(np.float32)
        return {"items": swaps[:, ::2], "garment": swaps[:, 1], "weight": weight, "inputs": {}}


@functools.cache
def _adam(rate: float, decay: float, steps: int) -> optax.GradientTransformation:
    drops = {int(steps * share): 0.1 for share in DROPS}
    schedule = optax.piecewise_constant_schedule(rate, drops)
    return optax.chain(optax.add_decayed_weights(decay), optax.adam(schedule))


@jax.jit
def _drawn(seed: int, codes: Any) -> Any:
    batch = SwapBatch(jnp.zeros((1, 2), int), jnp.zeros(1, int), jnp.ones(1), {"codes": codes})
    return RealOrSpoiled().init(jax.random.key(seed), batch)["params"]


def train(
    config: ConfigDict, run: RunFolder, name: str, codes: np.ndarray, swaps: np.ndarray
) -> Any:
    """Trains or resumes a classifier of the training outfits' codes, and returns its last weights.

    The paper's epochs take milliseconds each, so `fit` is given them all as one.
    """
    settings = config.classifier
    devices = jax.device_count()
    size = -(-settings.batch_size // (2 * devices)) * devices  # A swap gives two outfits.
    steps = settings.epochs * -(-len(codes) // size)
    batches = SwapBatches(swaps, steps * size, size, config.seed)
    schedule = compute.schedule(config, epochs=1, min_epochs=1, patience=1)

    def feed() -> Feed:
        held = resident.load(lambda rows: {"codes": codes[rows]}, len(codes), spread=1)
        return Feed(batches, held, lambda _: {}, batch_type=SwapBatch)

    task = Task(
        name=name,
        module=RealOrSpoiled(),
        # The loss is a sum over the batch, where the paper's is a mean.
        optimiser=_adam(settings.learning_rate, size * settings.weight_decay, steps),
        seed=config.seed,
        schedule=dataclasses.replace(schedule, steps_per_dispatch=STEPS_AT_ONCE),
        steps_per_epoch=steps,
        draw=functools.partial(_drawn, config.seed, codes[None, [0, 0]]),
        feed=feed,
    )
    _, params = fit(task, run.checkpoints / name, run.tensorboard / name)
    return jax.device_get(params["classifier"])
