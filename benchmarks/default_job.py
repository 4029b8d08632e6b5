"""The default job's programs at their real sizes, on generated inputs. It needs no download.

They are timed by accelerator.py, and counted by compiled_step.py.
"""

import dataclasses
import functools
from typing import Any

import harness
import jax
import numpy as np

from jaxnor.model import attention_kernels, merging
from jaxnor.model.backbone import BackboneSpec, TextTower
from jaxnor.model.picture_features import PictureFeatures
from jaxnor.model.set_model import AFTER_KEY, TASTE_WIDTH, OutfitBatch, SetModel
from jaxnor.model.spec import ModelSpec
from jaxnor.runtime import products
from jaxnor.runtime.hardware import Tuning, default_tuning
from jaxnor.runtime.placement import replicated
from jaxnor.runtime.streaming import Streamer
from jaxnor.training import devices, optimiser, resident
from jaxnor.training.resident import Resident

SIGLIP = BackboneSpec("siglip", 768, depth=12, heads=12, hidden=3072, patch=16, picture_size=224)
TOY = BackboneSpec("siglip", 32, depth=2, heads=2, hidden=64, patch=16, picture_size=64)
TEXT_LENGTH = 64
WORDS = 32_000
# As in experiments/outfits.py.
TOWERS = {"towers": 6, "tower_width": 384, "retrieval_width": 48}
ADAMW = optimiser.build(optimiser.OptimiserSpec(2e-3, l2=0.0, weight_decay=0.05, average=0.98))
OUTFITS = 128  # On each device.
SLOTS = 7
KINDS = 8
INPUTS = {"summary": 768, "colours": 216, "taste": TASTE_WIDTH}
WIDTH = TOWERS["towers"] * TOWERS["retrieval_width"] + TASTE_WIDTH + AFTER_KEY
FOUND = 16  # For each query, as in `export`.


def tower(tuning: Tuning, *, tiny: bool) -> BackboneSpec:
    """SigLIP's base model, computed as a platform does."""
    sizes = TOY if tiny else SIGLIP
    return dataclasses.replace(sizes, dtype=tuning.dtype, attention=tuning.attention)


def kept(spec: BackboneSpec) -> tuple[int, ...]:
    """The default schedule of merges."""
    return merging.schedule(spec.depth, int(np.prod(spec.grid)))


def pictures(spec: BackboneSpec, count: int) -> np.ndarray:
    """Of noise."""
    shape = count, spec.picture_size, spec.picture_size, 3
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def tower_weights(spec: BackboneSpec) -> Any:
    """Random ones."""
    plain = PictureFeatures(dataclasses.replace(spec, attention="plain"), summary_only=True)
    return jax.jit(plain.init)(jax.random.key(0), pictures(spec, 1))["params"]


def set_model(tuning: Tuning) -> SetModel:
    """That of `--config outfits`."""
    return SetModel(ModelSpec(0, 0, KINDS, **TOWERS, outfit_loss=2.0, dtype=tuning.dtype))


def set_inputs(numbers: np.ndarray) -> dict[str, np.ndarray]:
    """Random features."""
    rng = np.random.default_rng(0)
    found = {k: rng.random((len(numbers), n), np.float32).astype("f2") for k, n in INPUTS.items()}
    return found | {"popularity": np.ones(len(numbers), np.int32)}


def set_weights(model: SetModel) -> Any:
    """Random ones."""
    first = np.zeros(1, np.int32)
    init = jax.jit(functools.partial(model.init, method="embed"))
    return init(jax.random.key(0), set_inputs(first), first, first)["params"]


def outfit_batches(steps: int, outfits: int, items: int) -> OutfitBatch:
    """Several steps' batches, as the loop sends them."""
    rng = np.random.default_rng(0)
    shape = (steps, outfits, SLOTS)
    numbers = rng.integers(items, size=shape, dtype=np.int32)
    present = np.arange(SLOTS) < rng.integers(4, 8, (steps, outfits, 1))
    liked = np.ones(shape[:2], bool)
    others = np.full((*shape, 4), -1, np.int32)
    return OutfitBatch(numbers, present, liked, numbers % KINDS, numbers % KINDS, others, {})


def program(name: str, tuning: Tuning, *, tiny: bool) -> tuple:
    """One device's function, its arguments' shapes, and what to say of its size."""
    spec = tower(tuning, tiny=tiny)
    like = jax.ShapeDtypeStruct

    def as_placed(params: Any) -> Any:
        return jax.tree.map_with_path(
            lambda path, x: like(x.shape, spec.dtype if path[-1].key == "kernel" else x.dtype),
            params,
        )

    if name == "backbone":
        pixels = pictures(spec, tuning.backbone_pictures)
        given = as_placed({"params": jax.eval_shape(lambda: tower_weights(spec))}), pixels
        return PictureFeatures(spec, True, kept(spec)).apply, given, {"pictures": len(pixels)}
    if name == "text":
        tokens = np.zeros((tuning.backbone_texts, TEXT_LENGTH), np.int32)
        plain = TextTower(dataclasses.replace(spec, attention="plain"), WORDS, spec.width)
        given = as_placed(jax.eval_shape(plain.init, jax.random.key(0), tokens)), tokens
        return plain.clone(spec=spec).apply, given, {"texts": len(tokens)}
    if name == "outfits":
        model = set_model(tuning)
        steps = tuning.steps_per_dispatch
        items = 10**6
        trainer = devices.Trainer(model, ADAMW, 0, fused=True)
        state = jax.eval_shape(lambda: trainer.start(set_weights(model)))
        held = {k: like((items, *x.shape[1:]), x.dtype) for k, x in set_inputs(np.zeros(1)).items()}
        given = state, outfit_batches(steps, OUTFITS, items), np.int32(0), Resident(held)
        return functools.partial(trainer.steps, steps), given, {"steps": steps, "outfits": OUTFITS}
    rows, columns = tuning.searched
    given = (
        products.Best(like((rows, FOUND), "f4"), like((rows, FOUND), "i4")),
        products.Queries(like((rows, WIDTH), "f4"), like((rows,), "i4"), like((rows, 1), "i4")),
        products.Tile(like((columns, WIDTH), "f4"), like((columns,), "i4"), like((columns,), "i4")),
    )
    return products.improved, given, {"queries": rows, "candidates": columns}


def _rates(work: dict[str, harness.Work], rounds: int, count: int) -> dict[str, Any]:
    raced = harness.race(work, rounds, units=dict.fromkeys(work, count))
    rates = {name: 1 / seconds for name, seconds in raced["seconds"].items()}
    return raced | {"per_second": rates, "devices": jax.device_count()}


def backbone(rounds: int, *, tiny: bool) -> dict[str, Any]:
    """Pictures a second from the host's memory to features, in each way, over all devices."""
    tuning = default_tuning()
    spec = tower(tuning, tiny=tiny)
    params = replicated(jax.device_get(tower_weights(spec)), spec.dtype)
    calls = 2 if jax.default_backend() == "cpu" else 16
    pixels = pictures(spec, calls * tuning.backbone_pictures * jax.local_device_count())
    ways = {"default": (spec, kept(spec)), "all_tokens": (spec, ())}
    if spec.attention != "plain":
        ways["plain_attention"] = dataclasses.replace(spec, attention="plain"), kept(spec)
    work = {
        name: functools.partial(
            Streamer(PictureFeatures(its, True, tokens), params, tuning.backbone_pictures), pixels
        )
        for name, (its, tokens) in ways.items()
    }
    shape = 2, int(np.prod(spec.grid)), spec.heads, spec.width // spec.heads
    error = attention_kernels.error(spec.attention, shape, spec.dtype)
    return _rates(work, rounds, len(pixels)) | {"attention": spec.attention, "its_error": error}


def set_step(rounds: int, *, tiny: bool) -> dict[str, Any]:
    """Outfits a second over all devices, with many steps a call and with one."""
    model = set_model(default_tuning())
    steps = 2 if tiny else 16
    items = 100 if tiny else 100_000
    outfits = (4 if tiny else OUTFITS) * jax.device_count()
    held = resident.load(set_inputs, items, 1)

    def training(fused: bool) -> harness.Work:
        trainer = devices.Trainer(model, ADAMW, 0, fused=fused)
        state = trainer.place(trainer.start(set_weights(model)))
        sent = trainer.put(outfit_batches(steps, outfits, items), steps)

        def work() -> None:
            nonlocal state
            state, _ = jax.block_until_ready(trainer(state, sent, held))

        return work

    return _rates({"fused": training(True), "singly": training(False)}, rounds, steps * outfits)


def search(rounds: int, *, tiny: bool) -> dict[str, Any]:
    """Queries a second over all devices, each for its best candidates under a mask."""
    count = 1000 if tiny else 100_000 if jax.default_backend() == "cpu" else 10**6
    rng = np.random.default_rng(0)
    rows = 2 * default_tuning().searched[0] * jax.local_device_count()
    vectors = rng.standard_normal((count, WIDTH), np.float32)
    candidates = products.Candidates(vectors, rng.integers(3, size=count))
    asked = rng.integers(count, size=rows)
    queries = products.Queries(vectors[asked], asked % 3, asked[:, None])
    work = {"jaxnor": lambda: candidates.top(queries, FOUND)}
    return _rates(work, rounds, rows) | {"candidates": count}
