"""Vision transformers with the layouts of SigLIP and DINOv2."""

import dataclasses
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model import merging
from jaxnor.model.arrays import Array, Float, Shaped
from jaxnor.model.attention_kernels import attend
from jaxnor.model.precision import matmul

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
    attention: str = "plain"  # The blocks' kernel; see `attention_kernels.py`.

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
    """Multi-head attention of `queries` over `tokens`, which count by their `sizes`."""

    spec: BackboneSpec

    @nn.compact
    def __call__(
        self,
        queries: Float[Array, "n query width"],
        tokens: Float[Array, "n token width"],
        sizes: Float[Array, "n token"] | None,
    ) -> tuple[Float[Array, "n query width"], Float[Array, "n token width"]]:
        """The result, and the tokens' keys."""
        spec = self.spec

        def heads(name: str, x: Array) -> Array:
            x = Linear(spec.width, spec.dtype, name=name)(x)
            return x.reshape(*x.shape[:2], spec.heads, -1)

        query, key, value = heads("query", queries), heads("key", tokens), heads("value", tokens)
        kernel = spec.attention if queries.shape[1] > 1 else "plain"  # One query has no matrix.
        bias = None if sizes is None else jnp.log(sizes)
        mixed = attend(kernel, query, key, value, bias, spec.dtype).reshape(queries.shape)
        return Linear(spec.width, spec.dtype, name="out")(mixed), key.reshape(tokens.shape)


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
    """A pre-norm block. DINOv2's layer scales are folded into the weights when they are loaded.

    With `kept`, the tokens are merged down to so many after the attention.
    """

    spec: BackboneSpec
    kept: int = 0
    spare_first: bool = False

    @nn.compact
    def __call__(
        self, x: Float[Array, "n token width"], sizes: Float[Array, "n token"] | None = None
    ) -> tuple[Float[Array, "n kept width"], Float[Array, "n kept"] | None]:
        spec = self.spec
        normed = nn.LayerNorm(name="norm")(x)
        attended, keys = Attention(spec, name="attention")(normed, normed, sizes)
        x += attended
        if 0 < self.kept < x.shape[1]:
            sizes = jnp.ones(x.shape[:2]) if sizes is None else sizes
            x, sizes = merging.merge(
                x, sizes, keys, self.kept, spec.dtype, spare_first=self.spare_first
            )
        return x + Mlp(spec, name="mlp")(x), sizes


def through_blocks(
    spec: BackboneSpec,
    x: Float[Array, "n token width"],
    depths: range,
    kept: Sequence[int] = (),
    *,
    spare_first: bool = False,
) -> tuple[Float[Array, "n kept width"], Float[Array, "n kept"] | None]:
    """Some blocks, as layers of the calling module. `kept` has the tokens left after each."""
    sizes = None
    for depth in depths:
        block = Block(spec, kept[depth] if kept else 0, spare_first, name=f"block_{depth}")
        x, sizes = block(x, sizes)
    return x, sizes


class _Tower(nn.Module):
    """The two ends of a picture tower."""

    spec: BackboneSpec

    @nn.nowrap
    def _patches(self, pictures: Shaped[Array, "n y x 3"]) -> Float[Array, "n token width"]:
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
        return x

    @nn.nowrap
    def _pooled(
        self, x: Float[Array, "n token width"], sizes: Float[Array, "n token"] | None
    ) -> tuple[Float[Array, "n patch width"], Float[Array, "n width"]]:
        spec = self.spec
        x = nn.LayerNorm(name="norm")(x)
        if spec.family == "dinov2":
            return x[:, 1:], x[:, 0]
        probe = self.param("probe", nn.initializers.zeros, (spec.width,))
        summary, _ = Attention(spec, name="pool")(jnp.tile(probe, (len(x), 1, 1)), x, sizes)
        summary += Mlp(spec, name="pool_mlp")(summary)
        return x, summary[:, 0]


class Trunk(_Tower):
    """Pictures, from 0 to 255, to the tokens that enter the first tuned block. Always frozen."""

    @nn.compact
    def __call__(self, pictures: Shaped[Array, "n y x 3"]) -> Float[Array, "n token width"]:
        frozen = range(self.spec.depth - self.spec.tuned_blocks)
        return through_blocks(self.spec, self._patches(pictures), frozen)[0]


class Head(_Tower):
    """The rest: final patch tokens and one summary vector, as the references give them."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "n token width"]
    ) -> tuple[Float[Array, "n rows columns width"], Float[Array, "n width"]]:
        spec = self.spec
        tuned = range(spec.depth - spec.tuned_blocks, spec.depth)
        patches, summary = self._pooled(*through_blocks(spec, x, tuned))
        return patches.reshape(len(x), *spec.grid, spec.width), summary


class Summary(_Tower):
    """Pictures to the summary alone, which lets tokens merge. `kept` is as in `through_blocks`."""

    kept: tuple[int, ...] = ()

    @nn.compact
    def __call__(self, pictures: Shaped[Array, "n y x 3"]) -> Float[Array, "n width"]:
        spec = self.spec
        x, sizes = through_blocks(
            spec,
            self._patches(pictures),
            range(spec.depth),
            self.kept,
            spare_first=spec.family == "dinov2",
        )
        return self._pooled(x, sizes)[1]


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
