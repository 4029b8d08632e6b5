"""Transformers with the layouts of SigLIP's and CLIP's two towers, and of DINOv2."""

import dataclasses
from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.linen.initializers import xavier_uniform, zeros

from jaxnor.model import attention_kernels, merging
from jaxnor.model.arrays import Array, Float, Integer, Shaped
from jaxnor.model.merging import Sizes, Tokens
from jaxnor.model.precision import matmul
from jaxnor.runtime.hardware import default_tuning

GRID = 7  # Patch tokens are pooled to GRID x GRID regions,
REGION_WIDTH = 64  # and projected to this many features.

# The mean and the deviation of red, green and blue, where a family does not map them to [-1, 1].
_STANDARDISED = {
    "dinov2": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "clip": ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
}

Pictures = Shaped[Array, "n y x 3"]  # From 0 to 255.
Queries = Float[Array, "n query width"]
Merged = tuple[Float[Array, "n kept width"], Float[Array, "n kept"] | None]  # With their sizes.


@dataclasses.dataclass(frozen=True)
class BackboneSpec:
    """The sizes of a backbone. `family` is "siglip", "clip" or "dinov2"."""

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
    outputs: int = 0  # CLIP's summary is projected to so many values.
    quick_gelu: bool = False  # OpenAI's CLIP has x sigmoid(1.702 x).
    causal: bool = False  # In CLIP's text tower, a token sees no later one.

    @property
    def summary_width(self) -> int:
        """Of a picture's summary, and of a text's vector."""
        return self.outputs or self.width

    @property
    def has_class(self) -> bool:
        """Whether a picture's first token is its class token, which becomes the summary."""
        return self.family != "siglip"

    def norm(self, name: str) -> nn.LayerNorm:
        """With the family's epsilon."""
        return nn.LayerNorm(1e-5 if self.family == "clip" else 1e-6, name=name)

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of patches."""
        width = self.picture_width or self.picture_size
        return self.picture_size // self.patch, width // self.patch

    def with_fused_attention(self, tokens: int) -> "BackboneSpec":
        """With this platform's kernel, if that works here on so many tokens."""
        shape = (2, tokens, self.heads, self.width // self.heads)
        kernel = attention_kernels.checked(default_tuning().attention, shape, self.dtype)
        return dataclasses.replace(self, attention=kernel)


class Linear(nn.Module):
    """A dense layer whose result stays in float32."""

    features: int
    dtype: str

    @nn.compact
    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        kernel = self.param("kernel", xavier_uniform(), (x.shape[-1], self.features))
        bias = self.param("bias", zeros, (self.features,))
        product = matmul(x, kernel, self.dtype)
        return product + jnp.broadcast_to(bias, product.shape)


class Attention(nn.Module):
    """Multi-head attention of `queries` over tokens, which count by their `sizes`."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, queries: Queries, x: Tokens, sizes: Sizes | None) -> tuple[Queries, Tokens]:
        """The result, and the tokens' keys."""
        spec = self.spec

        def heads(name: str, x: Array) -> Array:
            x = Linear(spec.width, spec.dtype, name=name)(x)
            return x.reshape(*x.shape[:2], spec.heads, -1)

        query = heads("query", queries)
        key = heads("key", x)
        value = heads("value", x)
        kernel = spec.attention if queries.shape[1] > 1 else "plain"  # One query has no matrix.
        bias = None if sizes is None else jnp.log(sizes)
        if spec.causal:
            mixed = jax.nn.dot_product_attention(query, key, value, is_causal=True)
        else:
            mixed = attention_kernels.attend(kernel, query, key, value, bias, spec.dtype)
        out = Linear(spec.width, spec.dtype, name="out")
        return out(mixed.reshape(queries.shape)), key.reshape(x.shape)


class Mlp(nn.Module):
    """Layer norm and two dense layers. Each family has its own form of GELU."""

    spec: BackboneSpec

    @nn.compact
    def __call__(self, x: Tokens) -> Tokens:
        spec = self.spec
        x = Linear(spec.hidden, spec.dtype, name="up")(spec.norm("norm")(x))
        if spec.quick_gelu:
            x *= jax.nn.sigmoid(1.702 * x)
        else:
            x = jax.nn.gelu(x, approximate=spec.family == "siglip")
        return Linear(spec.width, spec.dtype, name="down")(x)


class Block(nn.Module):
    """A pre-norm block. DINOv2's layer scales are folded into the weights when they are loaded."""

    spec: BackboneSpec
    kept: int = 0  # If any, the tokens are merged down to so many after the attention.

    @nn.compact
    def __call__(self, x: Tokens, sizes: Sizes | None = None) -> Merged:
        spec = self.spec
        normed = spec.norm("norm")(x)
        attended, keys = Attention(spec, name="attention")(normed, normed, sizes)
        x += attended
        if 0 < self.kept < x.shape[1]:
            sizes = jnp.ones(x.shape[:2]) if sizes is None else sizes
            has_class = spec.has_class
            x, sizes = merging.merge(x, sizes, keys, self.kept, spec.dtype, spare_first=has_class)
        return x + Mlp(spec, name="mlp")(x), sizes


class Tower(nn.Module):
    """The layers of a backbone, under the names of its weights. A subclass calls some of them."""

    spec: BackboneSpec

    @nn.nowrap
    def patches(self, pictures: Pictures) -> Tokens:
        """The tokens that enter the first block."""
        spec = self.spec
        count = len(pictures)
        rows, columns = spec.grid
        pictures = pictures[:, : rows * spec.patch, : columns * spec.patch]
        x = pictures / 127.5 - 1
        if spec.family in _STANDARDISED:
            mean, deviation = jnp.array(_STANDARDISED[spec.family])
            x = (pictures / 255 - mean[None, None, None]) / deviation[None, None, None]
        x = x.reshape(count, rows, spec.patch, columns, spec.patch, 3).swapaxes(2, 3)
        x = Linear(spec.width, spec.dtype, name="patches")(x.reshape(count, rows * columns, -1))
        x += self.param("positions", zeros, (rows * columns, spec.width))[None]
        if spec.has_class:
            first = jnp.tile(self.param("class_token", zeros, (spec.width,)), (count, 1, 1))
            x = jnp.concatenate([first, x], axis=1)
        return spec.norm("first_norm")(x) if spec.family == "clip" else x

    @nn.nowrap
    def frozen_blocks(self, x: Tokens, kept: Sequence[int] = ()) -> Merged:
        """`kept` has the tokens that are left after each."""
        sizes = None
        for at in range(self.spec.depth - self.spec.tuned_blocks):
            x, sizes = Block(self.spec, kept[at] if kept else 0, name=f"block_{at}")(x, sizes)
        return x, sizes

    @nn.nowrap
    def last_blocks(self, x: Tokens) -> Tokens:
        """Those that may be tuned."""
        spec = self.spec
        for at in range(spec.depth - spec.tuned_blocks, spec.depth):
            x, _ = Block(spec, name=f"block_{at}")(x)
        return x

    @nn.nowrap
    def pooled(self, x: Tokens, sizes: Sizes | None) -> tuple[Array, Float[Array, "n summary"]]:
        """The final patch tokens and one summary vector, as the references give them."""
        spec = self.spec
        x = spec.norm("norm")(x)
        if spec.outputs:
            return x[:, 1:], Linear(spec.outputs, spec.dtype, name="projection")(x[:, 0])
        if spec.has_class:
            return x[:, 1:], x[:, 0]
        probe = self.param("probe", zeros, (spec.width,))
        summary, _ = Attention(spec, name="pool")(jnp.tile(probe, (len(x), 1, 1)), x, sizes)
        summary += Mlp(spec, name="pool_mlp")(summary)
        return x, summary[:, 0]


class Trunk(Tower):
    """Pictures to the tokens that enter the first tuned block. Always frozen."""

    @nn.compact
    def __call__(self, pictures: Pictures) -> Tokens:
        return self.frozen_blocks(self.patches(pictures))[0]


class Head(Tower):
    """The rest: the patch tokens in their grid, and the summary."""

    @nn.compact
    def __call__(self, x: Tokens) -> tuple[Float[Array, "n rows columns width"], Array]:
        spec = self.spec
        patches, summary = self.pooled(self.last_blocks(x), None)
        return patches.reshape(len(x), *spec.grid, spec.width), summary


class TextTower(Tower):
    """A text's tokens to a unit "vector" in the space of the summaries. `spec` has its own sizes.

    SigLIP was trained on texts padded to one length, with no mask, and reads the last position.
    So the padding is part of the input, and a shorter one gives other vectors. CLIP reads the
    first `end` token.
    """

    vocabulary: int
    outputs: int
    end: int | None = None

    @nn.compact
    def __call__(self, tokens: Integer[Array, "n token"]) -> dict[str, Float[Array, "n outputs"]]:
        x = nn.Embed(self.vocabulary, self.spec.width, name="words")(tokens)
        x, _ = self.frozen_blocks(x + self.param("positions", zeros, x.shape[1:])[None])
        last = (
            x[:, -1] if self.end is None else x[jnp.arange(len(x)), (tokens == self.end).argmax(1)]
        )
        x = Linear(self.outputs, self.spec.dtype, name="head")(self.spec.norm("norm")(last))
        return {"vector": x / jnp.linalg.norm(x, axis=-1, keepdims=True)}


class TunedBlocks(nn.Module):
    """The head and the projection as trainable layers. A run starts them from the frozen ones."""

    spec: BackboneSpec
    with_regions: bool = True

    @nn.compact
    def __call__(self, tokens: Tokens) -> dict[str, Array]:
        spec = self.spec
        patches, summary = Head(spec, name="head")(tokens.astype(jnp.float32))
        found = {"summary": Linear(spec.summary_width, spec.dtype, name="summary")(summary)}
        if self.with_regions:
            regions = Linear(REGION_WIDTH, spec.dtype, name="regions")
            found["regions"] = regions(pool_regions(patches))
        return found


def pool_regions(tokens: Float[Array, "n side side width"]) -> Float[Array, "n region width"]:
    """Averages patch tokens over a GRID x GRID partition of the picture, by area."""
    count, side, _, width = tokens.shape
    share = jnp.repeat(jnp.eye(side), GRID, axis=0).reshape(GRID, side, side).mean(axis=1)
    return jnp.einsum("yi,xj,nijw->nyxw", share, share, tokens).reshape(count, -1, width)
