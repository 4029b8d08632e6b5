"""The one program that turns pictures into all that a model reads of them."""

import flax.linen as nn
import jax

from jaxnor.model import colours, garment_mask
from jaxnor.model.arrays import Array
from jaxnor.model.backbone import Pictures, Tower, pool_regions


class PictureFeatures(Tower):
    """Pictures to their raw features.

    With `summary_only`, as for the set model, they are the "summary", for which tokens merge down
    to `kept`, and the "colours" of the garment alone, without a floor or a person's skin.
    Otherwise the colours are of all that is off the backdrop, and there are "regions" too. Where
    blocks are tuned, there are the "tokens" that enter those. They replace the summary, unless it
    is all that a model reads, and the regions.
    """

    summary_only: bool = False
    kept: tuple[int, ...] = ()

    @nn.compact
    def __call__(self, pictures: Pictures) -> dict[str, Array]:
        x, sizes = self.frozen_blocks(self.patches(pictures), self.kept)
        features = {"tokens": x} if self.spec.tuned_blocks else {}
        if self.summary_only or not self.spec.tuned_blocks:
            patches, summary = self.pooled(self.last_blocks(x), sizes)
            features["summary"] = summary
            if not self.summary_only:
                features["regions"] = pool_regions(patches.reshape(len(x), *self.spec.grid, -1))
        features = {name: x.astype("float16") for name, x in features.items()}
        with jax.named_scope("colours"):
            if self.summary_only:  # Here the colours are a large part of what is cached.
                found = jax.vmap(garment_mask.histogram)(pictures).astype("float16")
            else:
                found = jax.vmap(colours.histogram)(pictures)
        return features | {"colours": found}
