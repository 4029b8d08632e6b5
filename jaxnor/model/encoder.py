"""The picture encoder that tops and bottoms share (section 3.2), and the ways of computing it."""

import flax.linen as nn
import jax

from jaxnor.model.convolution import Kernels, Pictures, Regions, dense_regions, sparse_regions
from jaxnor.model.spec import ModelSpec


def regions(spec: ModelSpec, kernels: Kernels, pictures: Pictures) -> Regions:
    """Eq. 1 and 2 by `spec.encoder`. Both ways compute the same function.

    "dense" is plain autodiff. "sparse" takes the gradient from the patches under the maxima.
    """
    return (sparse_regions if spec.encoder == "sparse" else dense_regions)(spec, kernels, pictures)


class Encoder(nn.Module):
    """Eq. 1 and 2. The paper does not say how it scales pixels; we map them to [-1, 1]."""

    spec: ModelSpec

    @nn.compact
    def __call__(self, pictures: Pictures) -> Regions:
        channels = self.spec.channels
        xavier, zeros = nn.initializers.xavier_uniform(), nn.initializers.zeros
        kernels = Kernels(
            self.param("first", xavier, (3, 3, 3, channels)),
            self.param("first_bias", zeros, (channels,)),
            self.param("second", xavier, (3, 3, channels, channels)),
            self.param("second_bias", zeros, (channels,)),
        )
        with jax.named_scope("encoder"):
            return regions(self.spec, kernels, pictures)
