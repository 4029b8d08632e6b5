"""Makes jaxnor/editing/parser.safetensors, the weights of the parser that ships.

scripts/env python scripts/fit_parser.py ccp/ runs/parser

The folder is Clothing Co-Parsing (Yang, Luo and Lin, CVPR 2014; bearpaw/clothing-co-parsing,
Apache 2.0), whose authors labelled it. Only its first 750 photos teach.

DINOv2's tokens of two views of each photo are kept in the run folder (4.5 GB), and reduced to
their principal axes. One network is trained on those for each seed, and the reduction is then
folded into its first layer.
"""

import functools
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from tqdm import tqdm

from jaxnor.data_pipeline.photos import layouts
from jaxnor.data_pipeline.photos.framing import PARSED_ASPECT, Frame
from jaxnor.data_pipeline.photos.labels import LAYERED, PANTS, Labels, with_true_skirts
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.editing import layers
from jaxnor.jobs.editor.stages import PhotoBatches
from jaxnor.model.editor.blocks import PhotoBatch, initial_params
from jaxnor.model.editor.parser import CELLS, sampled
from jaxnor.storage import trained
from jaxnor.training import resident
from jaxnor.training.loop import Feed, Task, fit
from jaxnor.training.schedule import Schedule

SEEDS = (0, 1, 2)
EPOCHS = 5
BATCH = 4
RATE = 3e-3
AXES = 512
WHOLE_SHARE = 0.2  # Of the second views, which teach it to find the person.
CHEST = 0.28  # Of a person's height. "Jeans" that start above it are a denim jacket.


def views(photo: np.ndarray, labels: Labels, number: int) -> list[tuple[np.ndarray, Labels]]:
    """A close-up, and a mirror image from further off."""
    rng = np.random.default_rng(number)
    if rng.random() < WHOLE_SHARE:
        whole = np.ones(labels.shape, bool)
        second = Frame.around(whole, PARSED_ASPECT, max(1, rng.uniform(0.5, 2)))
    else:
        second = Frame.of_person(labels, layers.SCENE, rng.uniform(1.0, 1.2))
    first = Frame.of_person(labels, layers.SCENE)
    return [
        (first.crop(photo, layers.SCENE), first.crop(labels, layers.SCENE)),
        (np.fliplr(second.crop(photo, layers.SCENE)), np.fliplr(second.crop(labels, layers.SCENE))),
    ]


def is_usable(labels: Labels) -> bool:
    """Unless the mask is blank, or has pants where no pants are."""
    person = np.nonzero(labels)[0]
    pants = np.nonzero(labels == PANTS)[0]
    if not len(pants):
        return bool(len(person))
    return np.percentile(pants, 5) - person[0] >= CHEST * np.ptp(person)


def examples(folder: Path, workdir: Path) -> tuple[FeatureCache, list[str], np.ndarray]:
    """The cache of tokens, each view's key in it, and the views' labels at the network's points."""
    backbone = layers.Backbone(dtype="bfloat16")
    cache = FeatureCache(workdir, "layers-{}x{}".format(*layers.SCENE))
    keys = []
    points = []
    for source in tqdm(layouts.ccp_split(folder, "train"), "tokens", unit=" photos"):
        photo, labels = layouts.read(source, LAYERED)
        if not is_usable(labels):
            continue
        for scene, seen in views(photo, with_true_skirts(labels), int(source.mask.stem)):
            keys.append(f"{source.mask.stem}-{len(keys) % 2}")
            [tokens] = cache.fetch(keys[-1:], lambda _, x=scene: {"tokens": backbone(x)})["tokens"]
            points.append(sampled(seen, CELLS * tokens.shape[0], CELLS * tokens.shape[1]))
    return cache, keys, np.stack(points)


def reduction(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the principal axes of the standardised tokens, scaled halfway to white."""
    mean = sample.mean(axis=0)
    spread = sample.std(axis=0)
    standard = (sample - mean) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(sample))
    variances = variances[::-1][:AXES]
    axes = axes[:, ::-1][:, :AXES] / (variances**0.25 * np.sqrt(variances).mean() ** 0.5)
    return mean, (axes / spread[:, None]).astype(np.float32)


def member(inputs: dict[str, np.ndarray], seed: int, workdir: Path) -> Any:
    """One network's last weights. No epoch is picked: 50 photos would pick it by chance."""
    count = len(inputs["points"])
    batches = PhotoBatches(count, BATCH, seed)
    steps = EPOCHS * batches.steps_per_epoch
    rate = optax.warmup_cosine_decay_schedule(0, RATE, steps // 15, steps)
    example = {name: x[:1] for name, x in inputs.items()}

    def feed() -> Feed:
        held = resident.load(lambda rows: {k: x[rows] for k, x in inputs.items()}, count, 1)
        return Feed(batches, held, lambda _: {}, batch_type=PhotoBatch)

    task = Task(
        name=f"seed-{seed}",
        module=layers.NETWORK,
        optimiser=optax.chain(
            optax.clip_by_global_norm(BATCH), optax.adamw(rate, weight_decay=0.05)
        ),
        seed=seed,
        schedule=Schedule(EPOCHS, 1, EPOCHS, 10, 8, 64, 1, 1),
        steps_per_epoch=batches.steps_per_epoch,
        draw=functools.partial(initial_params, layers.NETWORK, seed, example),
        feed=feed,
    )
    return jax.device_get(fit(task, workdir / task.name, workdir / "tensorboard" / task.name)[1])


def main(folder: Path, workdir: Path) -> None:
    """Writes the file."""
    cache, keys, points = examples(folder, workdir)
    sample = [
        cache.get([key])["tokens"].reshape(points[0].size // CELLS**2, -1) for key in keys[::4]
    ]
    mean, axes = reduction(np.vstack([x[n % 7 :: 7] for n, x in enumerate(sample)], dtype="f4"))
    del sample
    tokens = [
        ((cache.get([key])["tokens"][0] - mean) @ axes).astype("f2") for key in tqdm(keys, "axes")
    ]
    inputs = {"tokens": np.stack(tokens), "points": points}
    members = [member(inputs, seed, workdir.resolve()) for seed in SEEDS]
    for params in members:
        kernel = axes @ params["first"]["kernel"]
        params["first"] = {"kernel": kernel, "bias": params["first"]["bias"] - mean @ kernel}
    stacked = jax.tree.map(lambda *each: np.stack(each).astype(np.float16), *members)
    layers.WEIGHTS.write_bytes(trained.packed(stacked))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
