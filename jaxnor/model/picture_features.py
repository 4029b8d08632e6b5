"""The one program that turns pictures into all that a model reads of them."""

import dataclasses
from typing import Any

import jax

from jaxnor.model import colours, garment_mask
from jaxnor.model.arrays import Array, Shaped
from jaxnor.model.backbone import BackboneSpec, Head, Summary, Trunk, pool_regions


@dataclasses.dataclass(frozen=True)
class PictureFeatures:
    """Called with a backbone's weights and pictures, it gives their raw features.

    With `summary_only`, as for the set model, they are the "summary", for which tokens merge down
    to `kept`, and the "colours" of the garment alone, without a floor or a person's skin.
    Otherwise the colours are of all that is off the backdrop, and there are "regions" too. Where
    blocks are tuned, the "tokens" that enter those replace the summary and the regions.
    """

    spec: BackboneSpec
    summary_only: bool = False
    kept: tuple[int, ...] = ()

    def __call__(self, params: Any, pictures: Shaped[Array, "n y x 3"]) -> dict[str, Array]:
        with jax.named_scope("backbone"):
            features = self._of_backbone({"params": params}, pictures)
        features = {name: x.astype("float16") for name, x in features.items()}
        with jax.named_scope("colours"):
            if self.summary_only:  # Here the colours are a large part of what is cached.
                found = jax.vmap(garment_mask.histogram)(pictures).astype("float16")
            else:
                found = jax.vmap(colours.histogram)(pictures)
        return features | {"colours": found}

    def _of_backbone(self, variables: Any, pictures: Array) -> dict[str, Any]:
        if self.summary_only:
            return {"summary": Summary(self.spec, self.kept).apply(variables, pictures)}
        tokens = Trunk(self.spec).apply(variables, pictures)
        if self.spec.tuned_blocks:
            return {"tokens": tokens}
        patches, summary = Head(self.spec).apply(variables, tokens)  # type: ignore[misc]
        return {"regions": pool_regions(patches), "summary": summary}
