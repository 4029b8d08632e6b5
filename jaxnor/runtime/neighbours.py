"""Starting JAX on a machine where another process, such as a server, uses the accelerator."""

import logging
import os
import re

import jax
import jax.extend.backend

# What libtpu and CUDA say of a device that has one owner at a time.
_TAKEN = re.compile(r"already in use|busy|lockfile|DEVICE_UNAVAILABLE", re.IGNORECASE)

log = logging.getLogger("jaxnor")


def start_devices() -> None:
    """Shares a GPU, and falls back on the CPU if the accelerator already has an owner.

    Once JAX has started, this changes nothing. `JAX_PLATFORMS` rules out the fall back.
    """
    # JAX would take three quarters of a GPU at its start. A setting of the user's own stands.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        jax.devices()
    except RuntimeError as error:
        may_leave = not (os.environ.get("JAX_PLATFORMS") or jax.distributed.is_initialized())
        if not (may_leave and _TAKEN.search(str(error))):
            raise
        log.warning("Another process has the accelerator to itself, so this one uses the CPU.")
        jax.config.update("jax_platforms", "cpu")
        jax.extend.backend.clear_backends()
