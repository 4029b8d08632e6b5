"""Neural outfit recommendation (Lin et al., TKDE), assembled from its parts."""

import jax.numpy as jnp

from jaxnor.model.arrays import Array, Bool, Int
from jaxnor.model.decoder import Decoder, DecoderWeights, Prompt
from jaxnor.model.encoder import Encoder
from jaxnor.model.interface import Inputs, Items, Match, OutfitModel
from jaxnor.model.latent import LatentFactors
from jaxnor.model.matcher import Matcher, Side


class Nor(OutfitModel):
    """Eq. 1 to 19. The L2 term of eq. 20 and 21 is the optimiser's."""

    writes_comments = True

    def setup(self) -> None:
        spec = self.spec
        self.encoder = Encoder(spec)
        self.latent = LatentFactors(spec.items, spec.item_width)
        self.matcher = Matcher(spec, spec.item_width * spec.latent_factors)
        joined = 2 * spec.item_width * (spec.pictures + spec.latent_factors)
        self.decoder = Decoder(spec, joined, 2 * spec.channels)

    def embed(
        self, inputs: Inputs, rows: Int[Array, " item"], is_top: Bool[Array, " item"]
    ) -> Items:
        """Eq. 1, 2 and 9."""
        vector = self.latent(rows) if self.spec.latent_factors else jnp.zeros((len(rows), 0))
        if not self.spec.pictures:
            return Items.of(vector)
        return Items(self.encoder(inputs["pictures"]), vector)

    def prepare(self, items: Items, is_top: bool) -> Side:
        """Eq. 3, and the terms of eq. 4 and 11 that need no partner."""
        return self.matcher.prepare(items, is_top)

    def match(self, top: Side, bottom: Side) -> Match:
        """Eq. 4 to 12."""
        return self.matcher(top, bottom)

    def attends(self) -> bool:
        """Unless pictures are switched off."""
        return self.spec.pictures

    def prompt(self, top: Side, bottom: Side) -> Prompt:
        """The inputs of eq. 13 and 15."""
        joined = self.matcher(top, bottom).joined
        assert joined is not None and top.picture and bottom.picture
        return Prompt(joined, jnp.concatenate([top.picture.regions, bottom.picture.regions]))

    def decoder_weights(self) -> DecoderWeights:
        """The weights of eq. 13 to 17."""
        return self.decoder()
