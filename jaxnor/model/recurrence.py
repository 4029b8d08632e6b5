"""The GRU and its attention over the regions (eq. 14 and 16), for one word and for whole comments.

Over whole comments, the loops hold only what depends on the state before. Autodiff would also add
to each weight's gradient at each word; here those gradients are one product each, afterwards.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.precision import einsum, matmul
from jaxnor.model.spec import ModelSpec

State = Float[Array, "pair comment state"]
Regions = Float[Array, "pair region feature"]
Gates = Float[Array, "word pair comment gates"]
Outputs = Float[Array, "word pair comment state_and_feature"]


class Recurrent(NamedTuple):
    """The weights that act inside the loop. The gates are ordered reset, update, candidate."""

    from_state: Float[Array, "state gates_and_feature"]  # Its last columns are eq. 16's Wg.
    from_context: Float[Array, "feature gates"]


class View(NamedTuple):
    """A state and all that follows from it alone. Comments, or beams, share a pair's regions."""

    state: Float[Array, "*batch state"]
    inner: Float[Array, "*batch gates"]  # The state's part of the next word's gates.
    query: Float[Array, "*batch feature"]
    attention: Float[Array, "*batch region"]
    context: Float[Array, "*batch feature"]

    def output(self) -> Float[Array, "*batch state_and_feature"]:
        """The input of eq. 17. A GRU's output o is its state s."""
        return jnp.concatenate([self.state, self.context], axis=-1)


def look(spec: ModelSpec, weights: Recurrent, regions: Regions, state: State) -> View:
    """Eq. 16."""
    product = matmul(state, weights.from_state, spec.dtype)
    inner, query = jnp.split(product, [weights.from_context.shape[1]], axis=-1)
    attention = jax.nn.softmax(einsum("pcf,prf->pcr", query, regions, spec.dtype))
    return View(state, inner, query, attention, matmul(attention, regions, spec.dtype))


def _outer(spec: ModelSpec, weights: Recurrent, context: Array, word_gates: Array) -> Array:
    return word_gates + matmul(context, weights.from_context, spec.dtype)


def _cell(state: Array, inner: Array, outer: Array) -> Array:
    """Eq. 14. The reset gate acts after the state's product, as in cuDNN and Flax."""
    own = jnp.split(inner, 3, axis=-1)
    given = jnp.split(outer, 3, axis=-1)
    reset = jax.nn.sigmoid(given[0] + own[0])
    update = jax.nn.sigmoid(given[1] + own[1])
    return update * state + (1 - update) * jnp.tanh(given[2] + reset * own[2])


def advance(
    spec: ModelSpec, weights: Recurrent, regions: Regions, view: View, word_gates: Array
) -> View:
    """Reads one word, given as its part of the gates."""
    outer = _outer(spec, weights, view.context, word_gates)
    return look(spec, weights, regions, _cell(view.state, view.inner, outer))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def read(
    spec: ModelSpec, weights: Recurrent, regions: Regions, first: State, word_gates: Gates
) -> Outputs:
    """The output after each word, as `advance` gives them."""
    return _forward(spec, weights, regions, first, word_gates)[0]


def _forward(
    spec: ModelSpec, weights: Recurrent, regions: Array, first: Array, word_gates: Array
) -> tuple[Array, tuple]:
    weights, regions = jax.tree.map(lambda x: x.astype(spec.dtype), (weights, regions))

    def step(view: View, word_gates: Array) -> tuple[View, Any]:
        outer = _outer(spec, weights, view.context, word_gates)
        return advance(spec, weights, regions, view, word_gates), (view, outer)

    start = look(spec, weights, regions, first)
    last, (before, outers) = jax.lax.scan(step, start, word_gates, unroll=spec.unroll)
    outputs = jnp.concatenate([before.output()[1:], last.output()[None]])
    return outputs, (weights, regions, before, outers, last)


def _backward(spec: ModelSpec, saved: tuple, cotangent: Array) -> tuple:
    """A name that starts with `d` is the loss's gradient for what follows."""
    weights, regions, before, outers, last = saved
    dtype = spec.dtype
    width = last.state.shape[-1]

    def unlook(view: View, d_state: Array, d_context: Array, d_inner: Array) -> tuple[Array, tuple]:
        d_attention = einsum("pcf,prf->pcr", d_context, regions, dtype)
        mean = (view.attention * d_attention).sum(axis=-1, keepdims=True)
        d_energy = view.attention * (d_attention - mean)
        d_product = jnp.concatenate([d_inner, matmul(d_energy, regions, dtype)], axis=-1)
        d_state += einsum("pcg,sg->pcs", d_product, weights.from_state, dtype)
        return d_state, tuple(x.astype(dtype) for x in (d_product, d_energy, d_context))

    def step(d_next: Array, given: tuple[View, Array, list[Array]]) -> tuple[Array, tuple]:
        view, outer, (d_state, d_context) = given
        d_kept, d_inner, d_outer = jax.vjp(_cell, view.state, view.inner, outer)[1](d_next)
        d_context += einsum("pcg,fg->pcf", d_outer, weights.from_context, dtype)
        d_state, parts = unlook(view, d_state + d_kept, d_context, d_inner)
        return d_state, (d_outer.astype(dtype), parts)

    d_outputs = jnp.split(cotangent, [width], axis=-1)
    d_last, of_last = unlook(last, d_outputs[0][-1], d_outputs[1][-1], jnp.zeros_like(last.inner))
    d_before = [jnp.concatenate([jnp.zeros_like(x[:1]), x[:-1]]) for x in d_outputs]
    d_first, (d_outers, of_before) = jax.lax.scan(
        step, d_last, (before, outers, d_before), reverse=True, unroll=spec.unroll
    )
    # Otherwise XLA takes the bias's gradient from each word of an unrolled loop separately.
    d_outers = jax.lax.optimization_barrier(d_outers).astype(jnp.float32)
    views, (d_product, d_energy, d_context) = jax.tree.map(
        lambda x, y: jnp.concatenate([x, y[None]]), (before, of_before), (last, of_last)
    )
    d_weights = Recurrent(
        einsum("wpcs,wpcg->sg", views.state, d_product, dtype),
        einsum("wpcf,wpcg->fg", before.context, d_outers, dtype),
    )
    d_regions = einsum("wpcr,wpcf->prf", views.attention, d_context, dtype)
    d_regions += einsum("wpcr,wpcf->prf", d_energy, views.query, dtype)
    return d_weights, d_regions, d_first, d_outers


read.defvjp(_forward, _backward)
