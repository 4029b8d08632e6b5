"""The first thing that a decoding worker runs, in place of the user's own script.

Grain would import JAX and Orbax, which a worker has no use for and which take most of its start.
"""

import sys

if __name__ == "__mp_main__":
    sys.modules.update(dict.fromkeys(("jax", "orbax")))  # type: ignore[arg-type]
