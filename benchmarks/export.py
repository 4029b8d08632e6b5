"""`export` against one matrix product with a top ten, of every item with every item.

python benchmarks/export.py --workdir RUN [--json]

The run is loaded beforehand. The product is the faster of JAX's and NumPy's, and has no rules and
writes no file. `first_call` is for the first export, which also traces and compiles.
"""

import tempfile
from pathlib import Path
from typing import Any

import harness
import jax
import numpy as np

import jaxnor

K = 10


def run(workdir: Path, rounds: int, out: Path) -> dict[str, Any]:
    """Seconds for the whole index."""
    shop = jaxnor.Recommender(workdir)
    index = shop.search.index
    vectors = index.items(np.arange(len(index))).vector
    placed = jax.device_put(vectors)
    best = jax.jit(lambda x: jax.lax.top_k(jax.numpy.inner(x, x, precision="highest"), K))
    other = vectors.copy()  # NumPy would take half the work for a matrix times itself.
    work = {
        "export": lambda: jaxnor.Recommender.of(shop.run, index).export(out, k=K),
        "jax": lambda: jax.block_until_ready(best(placed)),
        "numpy": lambda: np.argpartition(vectors @ other.T, -K)[:, -K:],
    }
    raced = harness.race(work, rounds)
    product = min(("jax", "numpy"), key=raced["seconds"].__getitem__)
    return raced | {
        "items": len(vectors),
        "rows": work["export"](),
        "times_the_product": harness.lead(raced, "export", product),
        "first_call": raced["first_call_seconds"]["export"] / raced["seconds"][product],
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=5)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run on outfits")
    args = flags.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        harness.report(run(args.workdir, args.rounds, Path(scratch, "all.csv")), args.json)
