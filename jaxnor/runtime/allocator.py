"""Keeps a CPU step's scratch memory from one step to the next.

XLA asks for it afresh each step, 1.5 GB at the paper's size, and glibc gets blocks that large from
the kernel and hands them straight back. So each step pays to fault in and zero every page.
"""

import ctypes
import importlib.metadata
import importlib.util
import os
import platform

M_TRIM_THRESHOLD = -1  # These are from malloc.h.
M_MMAP_MAX = -4
M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """Changes the whole process, so only programs call it, and before JAX starts its threads.

    It does nothing where JAX has an accelerator's plugin, or with `JAXNOR_KEEP_MEMORY=0`.
    """
    plugins = importlib.metadata.entry_points(group="jax_plugins")
    accelerated = plugins or importlib.util.find_spec("libtpu")
    if _GLIBC and not accelerated and os.environ.get("JAXNOR_KEEP_MEMORY") != "0":
        _GLIBC.mallopt(M_ARENA_MAX, 1)  # A thread's own arena cannot hold more than 64 MB at once.
        _GLIBC.mallopt(M_MMAP_MAX, 0)
        _GLIBC.mallopt(M_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Hands back what work that is not repeated, such as copying the state, has left behind."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
