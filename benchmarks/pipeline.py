"""Preparation, the input pipeline and the whole loop, on generated catalogues of ExpFashion's size.

python benchmarks/pipeline.py [--json]

The full size needs 16 GB of temporary disk. Each size runs in a process of its own.
"""

import concurrent.futures
import dataclasses
import io
import itertools
import multiprocessing
import resource
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
import jax
import numpy as np
import workload

from jaxnor.data_pipeline.demo import drawing
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.prepare import dataset
from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.interface import Batch
from jaxnor.model.nor import Nor
from jaxnor.runtime import allocator
from jaxnor.runtime.hardware import default_tuning
from jaxnor.training.checkpoints import Checkpoints
from jaxnor.training.loop import Feed, Loop
from jaxnor.training.monitor import Monitor
from jaxnor.training.schedule import Progress, Schedule


def write_catalogue(folder: Path, sizes: workload.Sizes, share: float) -> None:
    """Random pairs and Zipf words. Pictures are a few drawings, each file made distinct."""
    rng = np.random.default_rng(0)
    drawings = []
    for cut, colour in itertools.product(drawing.TOPS, drawing.COLOURS):
        drawings.append(io.BytesIO())
        picture = drawing.draw(drawing.Garment(cut, colour, "striped"), rng)
        picture.resize((sizes.picture + 76,) * 2).save(drawings[-1], "JPEG")
    tops, bottoms, pairs, comments = (
        round(share * n) for n in (sizes.tops, sizes.bottoms, sizes.pairs, sizes.comments)
    )
    for n in range(tops + bottoms):
        (folder / f"{n}.jpg").write_bytes(drawings[n % len(drawings)].getvalue() + str(n).encode())
    items = ((n, "top" if n < tops else "bottom", f"{n}.jpg") for n in range(tops + bottoms))
    tables.write(folder / "items.csv", ("id", "kind", "image"), items)
    drawn = rng.choice(tops * bottoms, pairs, replace=False)
    outfits = np.column_stack([drawn // bottoms, tops + drawn % bottoms])
    tables.write(folder / "pairs.csv", ("top", "bottom"), outfits)
    lengths = workload.comment_lengths(rng, comments, sizes.max_words)
    words = iter(workload.words(rng, lengths.sum(), sizes.vocabulary))
    rows = (
        (*outfits[rng.integers(pairs)], " ".join(f"w{w}" for w in itertools.islice(words, n)))
        for n in lengths
    )
    tables.write(folder / "comments.csv", ("top", "bottom", "comment"), rows)


class _Enough(Exception):
    """Ends the loop."""


class _Timer(Monitor):
    """Keeps the loop's own rate for a logging interval, then ends it."""

    rate = 0.0

    def steps(self, step: int, losses: dict[str, float], rate: float, unit: str) -> None:
        super().steps(step, losses, rate, unit)
        self.rate = rate
        raise _Enough


def loop_against_step(
    model: Nor, batches: Batches, resident: Any, folder: Path, rounds: int
) -> dict[str, float]:
    """The same steps from the same weights: through the loop, and with batches sent beforehand.

    The loop's time includes starting Grain. Validation and saving are outside both.
    """
    size = default_tuning().steps_per_dispatch
    steps = min(10 * size, batches.steps_per_epoch // size * size)
    trainer = workload.trainer(model, [batches(n)["lengths"] for n in range(steps)])
    params = workload.weights(workload.TINY, model.spec)
    schedule = Schedule(1, 1, 1, 1e9, size, steps, threads=2, streamed_steps=size)
    feed = Feed(batches, resident, lambda _: {})
    checkpoints = Checkpoints(folder / "saved")
    sent = [
        trainer.put(Batch(**batches.stacked(range(n, n + size), size)), size)
        for n in range(0, steps, size)
    ]

    def bare(dispatches: list) -> float:
        state = jax.block_until_ready(trainer.place(trainer.start(params)))
        allocator.release_freed_memory()  # As the loop does.
        start = time.perf_counter()
        for each in dispatches:
            state, _ = trainer(state, each, resident)
        jax.block_until_ready(state)
        return batches.rows_before(steps) / (time.perf_counter() - start)

    def looped() -> float:
        state = jax.block_until_ready(trainer.place(trainer.start(params)))
        timer = _Timer(folder, 0, steps, False)
        try:
            Loop(trainer, feed, schedule, checkpoints, timer).run(state, Progress())
        except _Enough:
            return timer.rate
        raise AssertionError("the loop never logged")

    bare(sent[:1])
    # Each goes first in turn, so a machine that is speeding up or slowing down favours neither.
    rates = [
        (bare(sent), looped())[::-1] if n % 2 else (looped(), bare(sent)) for n in range(rounds)
    ]
    shares = [loop / step for loop, step in rates]
    return {
        "loop_pairs_per_second": statistics.median(loop for loop, _ in rates),
        "share_of_bare_step": statistics.median(shares),
        "least_share": min(shares),
        "most_share": max(shares),
    }


def measure(sizes: workload.Sizes, share: float, rounds: int) -> dict[str, Any]:
    """One catalogue. Without rounds, no model is trained."""
    allocator.keep_freed_memory()  # As the training command does.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_catalogue(folder, sizes, share)
        start = time.perf_counter()
        before = harness.resident_bytes()
        data = dataset.prepare(folder, dataset.DataSpec(sizes.picture), folder / "cache")
        results: dict[str, Any] = {
            "items": len(data.items),
            "prepare_seconds": time.perf_counter() - start,
            "prepare_peak_gb": (1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
            / 1e9,
        }
        model = Nor(
            dataclasses.replace(sizes.spec(), items=data.trained, vocabulary=len(data.vocabulary))
        )
        inputs = ItemInputs(model, None, data)
        counts = np.array(list(map(len, data.comments["train"])))
        spec = BatchSpec(0, sizes.batch)
        pairs = data.pairs["train"]
        sources = {
            name: Batches(spec, pairs, data.items.groups, data.words, counts, fetch)
            for name, fetch in (("indices", None), ("pictures", inputs))
        }
        for (name, source), (size, count) in zip(
            sources.items(), ((16, 100), (1, 100)), strict=True
        ):
            start = time.perf_counter()
            steps = sum(
                len(span) for span, _ in itertools.islice(source.stream(0, 99, size, 2), count)
            )
            results[f"pairs_per_second_as_{name}"] = (
                steps * sizes.batch / (time.perf_counter() - start)
            )
        if rounds:
            resident = inputs.resident(np.arange(data.trained), None)
            results["inputs"] = "resident" if resident.inputs else "streamed"
            results |= loop_against_step(
                model,
                sources["indices" if resident.inputs else "pictures"],
                resident,
                folder,
                rounds,
            )
        return results


if __name__ == "__main__":
    args = harness.parser(__doc__, rounds=8).parse_args()
    found = {}
    for label, fraction in (("tenth", 0.1), ("full", 1.0)):
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            rounds = 0 if args.tiny and label == "tenth" else args.rounds
            found[label] = pool.submit(
                measure, workload.TINY if args.tiny else workload.PAPER, fraction, rounds
            ).result()
    growth = {
        k: found["full"][k] / found["tenth"][k] for k in ("prepare_seconds", "prepare_peak_gb")
    }
    harness.report(found | {"growth_for_ten_times_the_data": growth}, args.json)
