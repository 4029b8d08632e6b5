"""Which attention kernel a frozen tower uses on this device."""

import dataclasses
import functools
import logging

from jaxnor.model import attention_kernels
from jaxnor.model.backbone import BackboneSpec
from jaxnor.runtime.hardware import default_tuning

TOLERANCE = 0.05  # Of a fused kernel's results, which are means of standard normal values.

log = logging.getLogger("jaxnor")


def with_fused_attention(spec: BackboneSpec, tokens: int) -> BackboneSpec:
    """With the platform's kernel, if that runs on this device and agrees with plain attention."""
    kernel = default_tuning().attention
    if kernel == "plain" or spec.dtype == "float32":
        return spec
    shape = (2, tokens, spec.heads, spec.width // spec.heads)
    return (
        dataclasses.replace(spec, attention=kernel) if _works(kernel, shape, spec.dtype) else spec
    )


@functools.cache
def _works(kernel: str, shape: tuple[int, ...], dtype: str) -> bool:
    try:
        if (error := attention_kernels.error(kernel, shape, dtype)) <= TOLERANCE:
            return True
        problem = f"it is off by {error:.2g}"
    except Exception as failure:  # An older GPU, or no cuDNN. Each library raises its own.
        problem = str(failure).partition("\n")[0]
    log.warning("Fused attention cannot be used here (%s), so features take longer.", problem)
    return False
