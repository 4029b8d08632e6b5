import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import resource
from jaxnor.runtime import allocator
allocator.keep_freed_memory()
import jax, jax.numpy as jnp
step = jax.jit(lambda x: jax.lax.optimization_barrier(x[:, None] + x).diagonal())
x = jnp.ones(5000)  # 100 MB of scratch.
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    step(x).block_until_ready()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
print(min(faults() for _ in range(30)))  # The heap takes up to a dozen steps to settle.
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left alone")
def test_a_repeated_step_faults_no_scratch_memory_in_unless_that_is_turned_off():
    def faults(keep):
        env = os.environ | {"JAXNOR_KEEP_MEMORY": keep, "GLIBC_TUNABLES": ""}
        return int(subprocess.check_output([sys.executable, "-c", PROGRAM], env=env))

    if not (turned_off := faults("0")):
        pytest.skip("this JAX faults nothing in for the step, as JAX 0.10 does not")
    assert 10 * faults("") < turned_off
