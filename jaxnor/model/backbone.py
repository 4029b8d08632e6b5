"""Vision transformers with the layouts of SigLIP and DINOv2."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Shaped
from jaxnor.model.precision import einsum, matmul

GRID = 7  # Patch tokens are pooled to GRID x GRID regions,
REGION_WIDTH = 64  # and projected to this many features.


@dataclasses.dataclass(frozen=True)
class BackboneSpec:
    """The sizes of a backbone. `family` is "siglip" or "dinov2"."""

    family: str
    width: int
    depth: int
    heads: int
    hidden: int
    patch: int
    picture_size: int
    dtype: str = "float32"
    tuned_blocks: int = 0  # The last blocks, which train with the model.
    picture_width: int = 0  # Of pictures that are not square. `picture_size` is then their height.

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of patches."""
        width = self.picture_width or self.picture_size
        return self.picture_size // self.patch, width // self.patch


class Linear(nn.Module):
    """A dense layer whose result stays in float32."""

    features: int
    dtype: str

    @nn.compact
    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        shape = (x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.xavier_uniform(), shape)
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        product = matmul(x, kernel, self.dtype)
        return product + jnp.broadcast_to(bias, product.shape)


class Attention(nn.Module):
    """Multi-head attention of `queries` over `tokens`."""

    spec: BackboneSpec

    @nn.compact
    def __call__(
        self, queries: Float[Array, "n query width"], tokens: Float[Array, "n token width"]
    ) -> Float[Array, "n query width"]:
        spec = self.spec

        def heads(name: str, x: Array) -> Array:
            x = Linear(spec.width, spec.dtype, name=name)(x)
            return x.reshape(*x.shape[:2], spec.heads, -1).swapaxes(1, 2)

        query, key, value = heads("query", queries), heads("key", tokens), heads("value", tokens)
        logits = einsum("nhqd,nhkd->nhqk", query * query.shape[-1] ** -0.5, key, spec.dtype)
        mixed = matmul(jax.nn.softmax(logits), value, spec.dtype)
        return Linear(spec.width, spec.dtype, name="out")(
            mixed.swapaxes(1, 2).reshape(queries.shape)
        )


class Mlp(nn.Module):
    """Layer norm and two dense layers. SigLIP uses the tanh form of GELU, DINOv2 the exact one."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, x: Float[Array, "n token width"]) -> Float[Array, "n token width"]:
        spec = self.spec
        x = Linear(spec.hidden, spec.dtype, name="up")(nn.LayerNorm(name="norm")(x))
        x = jax.nn.gelu(x, approximate=spec.family == "siglip")
        return Linear(spec.width, spec.dtype, name="down")(x)


class Block(nn.Module):
    """A pre-norm block. DINOv2's layer scales are folded into the weights when they are loaded."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, x: Float[Array, "n token width"]) -> Float[Array, "n token width"]:
        normed = nn.LayerNorm(name="norm")(x)
        x += Attention(self.spec, name="attention")(normed, normed)
        return x + Mlp(self.spec, name="mlp")(x)


class Trunk(nn.Module):
    """Pictures, from 0 to 255, to the tokens that enter the first tuned block. Always frozen."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, pictures: Shaped[Array, "n y x 3"]) -> Float[Array, "n token width"]:
        spec, count = self.spec, len(pictures)
        (rows, columns), zeros = spec.grid, nn.initializers.zeros
        pictures = pictures[:, : rows * spec.patch, : columns * spec.patch]
        x = pictures / 127.5 - 1
        if spec.family == "dinov2":
            mean, deviation = jnp.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])
            x = (pictures / 255 - mean[None, None, None]) / deviation[None, None, None]
        x = x.reshape(count, rows, spec.patch, columns, spec.patch, 3).swapaxes(2, 3)
        x = Linear(spec.width, spec.dtype, name="patches")(x.reshape(count, rows * columns, -1))
        x += self.param("positions", zeros, (rows * columns, spec.width))[None]
        if spec.family == "dinov2":
            first = jnp.tile(self.param("class_token", zeros, (spec.width,)), (count, 1, 1))
            x = jnp.concatenate([first, x], axis=1)
        for depth in range(spec.depth - spec.tuned_blocks):
            x = Block(spec, name=f"block_{depth}")(x)
        return x


class Head(nn.Module):
    """The rest: final patch tokens and one summary vector, as the references give them."""

    spec: BackboneSpec

    @nn.compact
    def __call__(
        self, x: Float[Array, "n token width"]
    ) -> tuple[Float[Array, "n rows columns width"], Float[Array, "n width"]]:
        spec = self.spec
        for depth in range(spec.depth - spec.tuned_blocks, spec.depth):
            x = Block(spec, name=f"block_{depth}")(x)
        x = nn.LayerNorm(name="norm")(x)
        if spec.family == "dinov2":
            summary, x = x[:, :1], x[:, 1:]
        else:
            probe = self.param("probe", nn.initializers.zeros, (spec.width,))
            summary = Attention(spec, name="pool")(jnp.tile(probe, (len(x), 1, 1)), x)
            summary += Mlp(spec, name="pool_mlp")(summary)
        return x.reshape(len(x), *spec.grid, spec.width), summary[:, 0]


class TunedBlocks(nn.Module):
    """The head and the projection as trainable layers. A run starts them from the frozen ones."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, tokens: Float[Array, "n token width"]) -> dict[str, Array]:
        spec = self.spec
        patches, summary = Head(spec, name="head")(tokens.astype(jnp.float32))
        return {
            "regions": Linear(REGION_WIDTH, spec.dtype, name="regions")(pool_regions(patches)),
            "summary": Linear(spec.width, spec.dtype, name="summary")(summary),
        }


def pool_regions(tokens: Float[Array, "n side side width"]) -> Float[Array, "n region width"]:
    """Averages patch tokens over a GRID x GRID partition of the picture, by area."""
    count, side, _, width = tokens.shape
    share = jnp.repeat(jnp.eye(side), GRID, axis=0).reshape(GRID, side, side).mean(axis=1)
    return jnp.einsum("yi,xj,nijw->nyxw", share, share, tokens).reshape(count, -1, width)
