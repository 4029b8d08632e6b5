import os
import subprocess
import sys

import pytest

# JAX has an accelerator whose start fails with the message that is given.
PROGRAM = """
import os, sys, jax, jax.extend.backend
from jaxnor.runtime.neighbours import start_devices

def start():
    print(os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])
    raise RuntimeError(sys.argv[1])

jax.extend.backend.register_backend_factory("mock", start, priority=900, fail_quietly=False)
start_devices()
print(jax.numpy.ones(2).sum(), jax.default_backend())
"""


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("ABORTED: The TPU is already in use by process with pid 7.", "false\n2.0 cpu\n"),
        ("The driver is too old.", "false\n"),
    ],
)
def test_only_an_accelerator_with_an_owner_is_left_for_the_cpu(message, expected):
    unset = ("JAX_PLATFORMS", "XLA_PYTHON_CLIENT_PREALLOCATE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = [sys.executable, "-c", PROGRAM, message]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout == expected, done.stderr
    assert ("uses the CPU" in done.stderr) == (done.returncode == 0) == ("cpu" in expected)
