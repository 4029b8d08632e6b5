"""A training step at the paper's size: jaxnor, two PyTorch peers, plain JAX and the floor.

python benchmarks/train_step.py [--quick] [--json]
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
import torch_encoder
import torch_nor
import torch_step
import workload
from flax import traverse_util

from jaxnor.model.interface import Batch
from jaxnor.model.nor import Nor
from jaxnor.runtime import allocator
from jaxnor.training import buckets, step

PARITY = 1e-3  # The largest relative error of the loss, or of any parameter's gradient.
PEERS = {"torch": False, "torch_sparse": True}  # Whether each has the sparse encoder gradient.
ON_CPU = torch_nor.DEVICE == "cpu"
# What tuning chooses among: pictures at a time, and words of the output layer at a time.
MICRO_BATCHES, CHUNKS = ((1, 2, 4), (640, 256)) if ON_CPU else ((192, 48), (4096,))


def by_last_name(tree: Any) -> dict[str, np.ndarray]:
    """Parameters as the PyTorch model names them."""
    return {path[-1]: np.asarray(x) for path, x in traverse_util.flatten_dict(tree).items()}


def parity(sizes: workload.Sizes, params: Any, plain: bool) -> dict[str, float]:
    """Each peer's largest relative error against jaxnor, in float32 at the highest precision."""
    spec = dataclasses.replace(sizes.spec(), dtype="float32", unroll=False)
    batch = workload.batch(sizes, 1, 0)
    peers = {}
    with jax.default_matmul_precision("highest"):
        gradients = jax.jit(functools.partial(step.gradients, Nor(spec)))
        found = {"jaxnor": gradients(params, batch, jax.random.key(0))}
        if plain:
            found["plain_jax"] = plain_jax.gradients(spec, jax.device_put(params), batch)
    for name, (gradient, losses) in found.items():
        peers[name] = by_last_name(gradient) | {"loss": sum(losses.values())}
    ours = peers.pop("jaxnor")
    bucket = None if ON_CPU else (batch.words.shape[-1], batch.words.size)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for name, sparse in PEERS.items():
            encode = torch_encoder.encoder(sparse, 4, False)
            peer = torch_step.Trainer(params, "float32", encode, False, 6 * sizes.batch)
            loss = peer.backward(torch_step.packed(batch, bucket)).item()
            peers[name] = torch_nor.gradients_of(peer.weights) | {"loss": loss}
            peers[name]["output"] = peers[name]["output"][:, : sizes.vocabulary]
    errors = {
        name: max(float(np.linalg.norm(x[k] - ours[k]) / np.linalg.norm(ours[k])) for k in ours)
        for name, x in peers.items()
    }
    if not max(errors.values()) <= PARITY:
        raise SystemExit(f"The contenders disagree, so timing them would mean nothing: {errors}")
    return errors


def plain_work(sizes: workload.Sizes, params: Any, batches: list[Batch]) -> harness.Work:
    """One step at a call: padding makes every batch cost the same."""
    state = jax.tree.map(jnp.array, (params, workload.ADAM.init(params)))
    spec = dataclasses.replace(sizes.spec(), unroll=False)
    batch = jax.device_put(batches[0])

    def work() -> None:
        nonlocal state
        state = jax.block_until_ready(plain_jax.update(spec, workload.ADAM, state, batch))

    return work


def torch_work(trainer: torch_step.Trainer, packed: list[dict]) -> harness.Work:
    """A step on each batch."""

    def work() -> None:
        for each in packed:
            trainer.step(each)
        torch_nor.finish()

    return work


def tuned_peers(
    params: Any, dtype: str, batch: dict, modes: tuple[bool, ...], search: bool
) -> tuple[dict[str, torch_step.Trainer], dict[str, Any]]:
    """Each peer's fastest encoder, then the fastest way for the rest. `modes`: whether compiled."""
    weights = torch_nor.weights_from(params)
    pictures = batch["pictures"][: 48 if ON_CPU else None]
    encoder = functools.cache(torch_encoder.encoder)
    tried = slice(None if search else 1)

    def encoder_work(*key: Any) -> harness.Work:
        def work() -> None:
            with torch_nor.precision(dtype):
                regions = encoder(*key)(weights, pictures)
            regions.backward(torch.ones_like(regions))
            torch_nor.finish()

        return work

    def peer(name: str, *rest: Any) -> torch_step.Trainer:
        return torch_step.Trainer(params, dtype, encoder(PEERS[name], *chosen[name]), *rest)

    chosen: dict[str, Any] = {}
    for name, sparse in PEERS.items():
        keys = itertools.product(MICRO_BATCHES[tried], modes)
        options = {key: functools.partial(encoder_work, sparse, *key) for key in keys}
        chosen[name] = harness.fastest(f"{name}'s encoder (micro-batch, compiled)", options)
    keys = itertools.product(modes, CHUNKS[tried])
    options = {key: lambda key=key: torch_work(peer("torch_sparse", *key), [batch]) for key in keys}
    rest = harness.fastest("the rest of PyTorch's step (compiled, chunk)", options, trials=2)
    settings = {k: f"micro-batch {x[0]}, compiled {x[1]}" for k, x in chosen.items()}
    settings["rest"] = f"compiled {rest[0]}, chunks of {rest[1]}"
    return {name: peer(name, *rest) for name in PEERS}, settings


def hardware_rates(dtype: str, side: int) -> tuple[float, float]:
    """FLOP and bytes a second. Each is the best of ten tries, which makes the floor strict."""
    square = jax.random.normal(jax.random.key(0), (side, side), dtype)
    product = jax.jit(jnp.matmul)
    scale = jax.jit(lambda x: x * 1.0001, donate_argnums=0)
    long = jnp.ones(8 * side**2)

    def stream() -> None:
        nonlocal long
        long = scale(long).block_until_ready()

    works = (lambda: product(square, square).block_until_ready(), stream)
    matrix, memory = (min(harness.seconds(work) for _ in range(10)) for work in works)
    return 2 * side**3 / matrix, 2 * long.nbytes / memory


def least_work(sizes: workload.Sizes, params: Any, tokens: float) -> tuple[float, float]:
    """FLOP and bytes that no exact method we know of avoids.

    The products are the convolutions' forward pass, at the quarter that Winograd's F(4 x 4, 3 x 3)
    leaves, and the output layer's three. The bytes are Adam's: three arrays read and written.
    """
    encoder = params["encoder"]
    output = params["decoder"]["output"]
    per_pixel = 2 * (encoder["first"].size + encoder["second"].size) / 4
    products = 3 * sizes.batch * sizes.picture**2 * per_pixel + 3 * 2 * output.size * tokens
    return products, 6 * sum(x.nbytes for x in jax.tree.leaves(params))


def measure(
    sizes: workload.Sizes, params: Any, comments: int, rounds: int, quick: bool
) -> dict[str, Any]:
    """All contenders on the same batches."""
    model = workload.nor(sizes)
    tiny = sizes is workload.TINY
    steps = 1 if ON_CPU else 32
    batches = [workload.batch(sizes, comments, seed) for seed in range(steps)]
    fitted = workload.usual_buckets(sizes, comments)
    packed = [
        torch_step.packed(x, None if ON_CPU else buckets.smallest(fitted, x.lengths, 1))
        for x in batches
    ]
    # A GPU's PyTorch is worth little without its compiler, and a CPU's compiles for minutes.
    modes = (False,) if tiny else (not ON_CPU,) if quick else (False, True)
    peers, settings = tuned_peers(params, model.spec.dtype, packed[0], modes, not (quick or tiny))
    lengths = workload.usual_lengths(sizes, comments)
    contenders = {"jaxnor": workload.steps_of(model, params, batches, lengths)}
    contenders |= {name: torch_work(peer, packed) for name, peer in peers.items()}
    units = dict.fromkeys(contenders, steps)
    if not quick:
        contenders["plain_jax"] = plain_work(sizes, params, batches)
    side = 256 if tiny else 3072 if ON_CPU else 12_288
    rates = [hardware_rates(model.spec.dtype, side)]
    results: dict[str, Any] = harness.race(
        contenders, rounds, units=units, slow=("plain_jax",) * ON_CPU
    )
    rates.append(hardware_rates(model.spec.dtype, side))
    flops, bandwidth = np.max(rates, axis=0).tolist()
    tokens = float(np.mean([np.count_nonzero(batch.words) for batch in batches]))
    products, traffic = least_work(sizes, params, tokens)
    seconds = results["seconds"]
    seconds["floor"] = max(products / flops, traffic / bandwidth)  # The two could overlap.
    return results | {
        "faster_than": {name: harness.lead(results, name) for name in list(contenders)[1:]},
        "times_the_floor": seconds["jaxnor"] / seconds["floor"],
        "pairs_per_second": sizes.batch / seconds["jaxnor"],
        "floor_from": {"gflops": flops / 1e9, "gb_per_second": bandwidth / 1e9, "tokens": tokens},
        "torch_settings": settings,
    }


def run(sizes: workload.Sizes, rounds: int, five: bool, quick: bool = False) -> dict[str, Any]:
    """Checks parity, then times one comment a pair, and five."""
    harness.require_one_device()
    params = workload.weights(sizes)
    spec = workload.nor(sizes).spec
    harness.note("Checking that all contenders give the same loss and gradients.")
    results = {"dtype": spec.dtype, "encoder": spec.encoder}
    results |= {"parity": parity(sizes, params, not quick)} | measure(
        sizes, params, 1, rounds, quick
    )
    if five:
        results["five_comments"] = measure(sizes, params, 5, min(rounds, 4), quick)
    return results


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=8)
    flags.add_argument("--one-comment", action="store_true", help="leave out five comments a pair")
    flags.add_argument(
        "--quick",
        action="store_true",
        help="five minutes: one comment, no plain JAX, PyTorch untuned",
    )
    args = flags.parse_args()
    allocator.keep_freed_memory()  # As the training command does. The peers gain by it too.
    chosen = workload.TINY if args.tiny else workload.PAPER
    five = not args.one_comment
    harness.report(run(chosen, args.rounds, five and not args.quick, args.quick), args.json)
