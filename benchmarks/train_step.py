"""A training step at the paper's size: jaxnor, plain JAX, tuned PyTorch, and the hardware's floor.

python benchmarks/train_step.py [--json]
"""

import dataclasses
import functools
import itertools
from typing import Any

import harness
import jax
import jax.numpy as jnp
import numpy as np
import plain_jax
import torch
import torch_nor
import workload
from flax import traverse_util

from jaxnor.model.interface import Batch
from jaxnor.model.nor import Nor
from jaxnor.training import allocator, devices, optimiser, step
from jaxnor.training.hardware import default_tuning

# The floor: the encoder's forward pass and sparse backward pass, the output layer's three
# products, and Adam's traffic over 97 million parameters.
PICTURE_FLOP, TOKEN_FLOP, OPTIMISER_BYTES = 1.2e9, 0.32e9, 2.7e9
PARITY = 1e-3  # The largest relative error of the loss, or of any parameter's gradient.
ADAM = optimiser.build(optimiser.OptimiserSpec())


def by_last_name(tree: Any) -> dict[str, np.ndarray]:
    """Parameters as the PyTorch model names them."""
    return {path[-1]: np.asarray(x) for path, x in traverse_util.flatten_dict(tree).items()}


def parity(sizes: workload.Sizes, params: Any, batch: Batch) -> dict[str, float]:
    """Each peer's largest relative error against jaxnor, in float32 at the highest precision."""
    spec = dataclasses.replace(sizes.spec(), dtype="float32")
    torch.backends.cudnn.allow_tf32 = False
    with jax.default_matmul_precision("highest"):
        fast = jax.jit(functools.partial(step.gradients, Nor(spec)))(
            params, batch, jax.random.key(0)
        )
        plain = plain_jax.gradients(spec, jax.device_put(params), batch)
    ours, theirs = (by_last_name(g) | {"loss": sum(losses.values())} for g, losses in (fast, plain))
    peer = torch_nor.Trainer(torch_nor.weights_from(params), "float32", (4, False), False)
    loss = peer.loss(torch_nor.packed(batch))
    loss.backward()
    peers = {
        "plain_jax": theirs,
        "torch": torch_nor.gradients_of(peer.weights) | {"loss": loss.item()},
    }
    errors = {
        name: max(float(np.linalg.norm(x[k] - ours[k]) / np.linalg.norm(ours[k])) for k in ours)
        for name, x in peers.items()
    }
    if max(errors.values()) > PARITY:
        raise SystemExit(f"The contenders disagree, so timing them would mean nothing: {errors}")
    return errors


def jaxnor_work(model: Nor, params: Any, batches: list[Batch]) -> harness.Work:
    """The loop's own compiled dispatch, on as many batches as one holds."""
    trainer, size = devices.Trainer(model, ADAM, 0), default_tuning().steps_per_dispatch
    groups = [batches[at : at + size] for at in range(0, len(batches), size)]
    sent = [trainer.put(jax.tree.map(lambda *xs: np.stack(xs), *group), size) for group in groups]
    state = trainer.place(trainer.start(params))

    def work() -> None:
        nonlocal state
        for each in sent:
            state, _ = trainer(state, each, {})
        jax.block_until_ready(state)

    return work


def plain_work(sizes: workload.Sizes, params: Any, batches: list[Batch]) -> harness.Work:
    """One step at a call: padding makes every batch cost the same."""
    state, batch = jax.tree.map(jnp.array, (params, ADAM.init(params))), jax.device_put(batches[0])

    def work() -> None:
        nonlocal state
        state = jax.block_until_ready(plain_jax.update(sizes.spec(), ADAM, state, batch))

    return work


def torch_work(trainer: torch_nor.Trainer, batches: list[Batch]) -> harness.Work:
    """A step on each batch."""
    packed = [torch_nor.packed(batch) for batch in batches]

    def work() -> None:
        for each in packed:
            trainer.step(each)
        torch_nor.finish()

    return work


def tuned_torch(params: Any, dtype: str, batches: list[Batch], tiny: bool) -> tuple[Any, dict]:
    """The fastest encoder setting, then with it the faster of eager and compiled for the rest."""
    weights, pictures = torch_nor.weights_from(params), torch_nor.packed(batches[0])["pictures"]
    on_cpu = torch_nor.DEVICE == "cpu"
    pictures, micro = (pictures[:48], (1, 2, 4)) if on_cpu else (pictures, (48, 192))

    def encoder_work(encoder: tuple[int, bool]) -> harness.Work:
        trainer = torch_nor.Trainer(weights, dtype, encoder, False)
        return lambda: (trainer.regions(pictures).sum().backward(), torch_nor.finish())

    modes = (False,) if tiny else (False, True)
    options = {key: functools.partial(encoder_work, key) for key in itertools.product(micro, modes)}
    encoder = harness.fastest("PyTorch's encoder (micro-batch, compiled)", options)
    trainers = {mode: torch_nor.Trainer(weights, dtype, encoder, mode) for mode in modes}
    options = {
        mode: functools.partial(torch_work, each, batches[:1]) for mode, each in trainers.items()
    }
    compiled = harness.fastest("the rest of PyTorch's step (compiled)", options, trials=2)
    return trainers[compiled], {
        "micro_batch": encoder[0],
        "encoder_compiled": encoder[1],
        "rest_compiled": compiled,
    }


def hardware_rates(dtype: str, side: int) -> tuple[float, float]:
    """FLOP and bytes a second. Each is the best of ten tries, which makes the floor strict."""
    square, long = jnp.ones((side, side), dtype), jnp.ones(16 * side**2)
    product, scale = jax.jit(jnp.matmul), jax.jit(lambda x: x * 1.0001, donate_argnums=0)

    def stream() -> None:
        nonlocal long
        long = scale(long).block_until_ready()

    works = (lambda: product(square, square).block_until_ready(), stream)
    matrix, memory = (min(harness.seconds(work) for _ in range(10)) for work in works)
    return 2 * side**3 / matrix, 2 * long.nbytes / memory


def measure(sizes: workload.Sizes, params: Any, comments: int, rounds: int) -> dict[str, Any]:
    """All contenders on the same batches."""
    spec, on_cpu = sizes.spec(), jax.default_backend() == "cpu"
    steps = max(2, default_tuning().steps_per_dispatch)
    batches = [workload.batch(sizes, comments, seed) for seed in range(steps)]
    peer, tuning = tuned_torch(params, spec.dtype, batches, sizes is workload.TINY)
    side = 256 if sizes is workload.TINY else 3072 if on_cpu else 12_288
    contenders = {
        "jaxnor": jaxnor_work(Nor(spec), params, batches),
        "torch": torch_work(peer, batches),
        "plain_jax": plain_work(sizes, params, batches),
    }
    rates = [hardware_rates(spec.dtype, side)]
    units = {"jaxnor": steps, "torch": steps}
    results: dict[str, Any] = harness.race(
        contenders, rounds, units=units, slow=("plain_jax",) * on_cpu
    )
    rates.append(hardware_rates(spec.dtype, side))
    flops, bandwidth = np.max(rates, axis=0).tolist()
    tokens = float(np.mean([np.count_nonzero(batch.words) for batch in batches]))
    seconds = results["seconds"]
    seconds["floor"] = (
        3 * sizes.batch * PICTURE_FLOP + tokens * TOKEN_FLOP
    ) / flops + OPTIMISER_BYTES / bandwidth
    return results | {
        "faster_than": {name: seconds[name] / seconds["jaxnor"] for name in ("torch", "plain_jax")},
        "times_the_floor": seconds["jaxnor"] / seconds["floor"],
        "pairs_per_second": sizes.batch / seconds["jaxnor"],
        "floor_from": {"gflops": flops / 1e9, "gb_per_second": bandwidth / 1e9, "tokens": tokens},
        "torch_settings": tuning,
    }


def run(sizes: workload.Sizes, rounds: int, five: bool = True) -> dict[str, Any]:
    """Checks parity, then times one comment a pair, and five."""
    params = workload.weights(sizes)
    harness.note("Checking that all contenders give the same loss and gradients.")
    errors = parity(sizes, params, workload.batch(sizes, 1, 0))
    results = {"dtype": sizes.spec().dtype, "parity": errors} | measure(sizes, params, 1, rounds)
    return results | ({"five_comments": measure(sizes, params, 5, min(rounds, 3))} if five else {})


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=5)
    flags.add_argument("--one-comment", action="store_true", help="leave out five comments a pair")
    args = flags.parse_args()
    allocator.keep_freed_memory()  # As the training command does. The peers gain by it too.
    harness.report(
        run(workload.TINY if args.tiny else workload.PAPER, args.rounds, not args.one_comment),
        args.json,
    )
