"""The output layer and its cross-entropy (eq. 17 and 19), on real words only.

With 92,295 words this layer is most of the decoder's cost, and three quarters of a padded batch
is padding. So real words are packed to the front and taken a chunk at a time, for as many chunks
as the batch needs. Each chunk's gradient is computed while its logits are at hand.

A CPU counts the words inside the step. A GPU would have to wait for the host to branch on that
count, so there the host counts them beforehand and says so in `spec.token_bucket`.
"""

import functools

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.precision import einsum, matmul
from jaxnor.model.spec import ModelSpec

# The words that do not fill a chunk take the smallest of this many sizes that holds them.
PARTIAL_SIZES = 8
# Below this many words in the vocabulary, the choice of size is not worth its compilation.
LARGE_VOCABULARY = 2048
LOWEST = -1e30  # The logit of a spare word. Infinities could not be subtracted from each other.


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def word_loss(
    spec: ModelSpec,
    hidden: Float[Array, "token width"],
    kernel: Float[Array, "width columns"],
    targets: Int[Array, " token"],
    real: Bool[Array, " token"],
) -> Float[Array, ""]:
    """The summed negative log-likelihood of the real targets under softmax(hidden @ kernel)."""
    return _forward(spec, hidden, kernel, targets, real)[0]


def _joined(one: tuple[Array, Array], other: tuple[Array, Array]) -> tuple[Array, Array]:
    """Two sums of exponentials, each as its largest exponent and the sum relative to that."""
    peak = jnp.maximum(one[0], other[0])
    return peak, one[1] * jnp.exp(one[0] - peak) + other[1] * jnp.exp(other[0] - peak)


def _chunk(
    spec: ModelSpec, kernel: Array, hidden: Array, targets: Array, real: Array
) -> tuple[Array, Array, Array]:
    """A chunk's loss, and its gradients for `hidden` and `kernel`.

    Logits and their gradient are stored in the compute type. The arithmetic is in float32.
    """
    dtype = spec.dtype
    chosen = (jnp.arange(len(targets)), targets)
    stored = jnp.matmul(hidden.astype(dtype), kernel)
    logits = stored.astype(jnp.float32)
    word = jax.lax.broadcasted_iota("int32", stored.shape, 1)
    if spec.spare_words:
        logits = jnp.where(word < spec.vocabulary, logits, LOWEST)
    # The logits' gradient is (odds - total x one-hot) / total. Dividing the small operands of the
    # two products instead saves a pass over the large one.
    if spec.token_bucket:  # An accelerator has exponentials to spare: one pass finds both.
        peak, total = jax.lax.reduce((logits, jnp.ones_like(logits)), (LOWEST, 0.0), _joined, [1])
        error = jnp.exp(logits - peak[:, None]) - (word == targets[:, None]) * total[:, None]
        target_logits = stored[chosen].astype(jnp.float32)
    else:
        peak = logits.max(axis=1)
        odds = jnp.exp(logits - peak[:, None])
        total = odds.sum(axis=1)
        error = odds.at[chosen].add(-total, unique_indices=True, indices_are_sorted=True)
        # Computed afresh, so that nothing reads the logits after the odds have overwritten them.
        target_logits = einsum("tw,wt->t", hidden, kernel[:, targets], dtype)
    loss = jnp.where(real, jnp.log(total) + peak - target_logits, 0).sum()
    scale = (real / total)[:, None]
    scaled = jax.lax.optimization_barrier((hidden * scale).T)
    return loss, einsum("tv,wv->tw", error, kernel, dtype) * scale, matmul(scaled, error, dtype)


def _forward(
    spec: ModelSpec, hidden: Array, kernel: Array, targets: Array, real: Array
) -> tuple[Array, tuple[Array, Array]]:
    tokens = len(targets)
    count = real.sum()
    chunk = min(spec.token_chunk, tokens)
    order = jnp.nonzero(real, size=tokens + chunk, fill_value=tokens)[0]
    kernel = kernel.astype(spec.dtype)

    def part(start: Array | int, size: int, hidden_gradient: Array) -> tuple[Array, Array, Array]:
        at = jax.lax.dynamic_slice_in_dim(order, start, size)
        inside = jnp.minimum(at, tokens - 1)
        loss, rows, columns = _chunk(spec, kernel, hidden[inside], targets[inside], at < tokens)
        return loss, hidden_gradient.at[at].set(rows, mode="drop"), columns

    def add_whole_chunk(number: Array, sums: tuple[Array, Array, Array]) -> tuple:
        loss, hidden_gradient, kernel_gradient = part(number * chunk, chunk, sums[1])
        return sums[0] + loss, hidden_gradient, sums[2] + kernel_gradient

    whole: Array | int
    if padded := min(spec.token_bucket, tokens):
        whole = (padded - 1) // chunk
        sums = part(whole * chunk, padded - whole * chunk, jnp.zeros_like(hidden))
    else:
        whole = jnp.maximum(count - 1, 0) // chunk
        parts = PARTIAL_SIZES if kernel.shape[1] >= LARGE_VOCABULARY else 1
        sizes = sorted({-(-chunk * n // parts) for n in range(1, parts + 1)})
        sums = jax.lax.switch(
            (count - whole * chunk > jnp.array(sizes)).sum(),
            [functools.partial(part, whole * chunk, size) for size in sizes],
            jnp.zeros_like(hidden),
        )
    loss, *gradients = jax.lax.fori_loop(0, whole, add_whole_chunk, sums)
    # Otherwise a GPU writes the L2 term out, for cuBLAS to add it to the kernel's gradient.
    return loss, (gradients[0], jax.lax.optimization_barrier(gradients[1]))


def _backward(spec: ModelSpec, gradients: tuple[Array, Array], cotangent: Array) -> tuple:
    return gradients[0] * cotangent, gradients[1] * cotangent, None, None


word_loss.defvjp(_forward, _backward)
