"""Whole epochs of ExpFashion's size through the training loop, with validation and checkpoints.

python benchmarks/epoch.py [--comments 5] [--json]

Pairs, comments and pictures are generated, and the pictures are resident. It is for accelerators:
an epoch is 3,137 steps. It needs Grain, Orbax, tensorboardX and NLTK besides JAX.
"""

import dataclasses
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import harness
import jax
import numpy as np
import workload

from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec
from jaxnor.data_pipeline.prepare.splits import Lists
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender.validation import Embedding, Validation, items_of
from jaxnor.model.beam_search import SearchSpec
from jaxnor.runtime import hardware
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import buckets, resident
from jaxnor.training.checkpoints import Checkpoints
from jaxnor.training.loop import Feed, Loop
from jaxnor.training.monitor import Monitor
from jaxnor.training.schedule import Progress, Schedule

CANDIDATES = 101  # A positive and the paper's hundred negatives.


def training_batches(sizes: workload.Sizes, comments: int) -> Batches:
    """Random pairs, each with so many comments."""
    rng = np.random.default_rng(0)
    drawn = rng.choice(sizes.tops * sizes.bottoms, sizes.pairs, replace=False)
    pairs = np.column_stack([drawn // sizes.bottoms, sizes.tops + drawn % sizes.bottoms])
    texts = dataclasses.replace(sizes, batch=sizes.pairs, picture=1)
    words = workload.batch(texts, comments, 0).words.reshape(sizes.pairs * comments, -1)
    groups = np.zeros(sizes.tops + sizes.bottoms, int)
    counts = np.full(sizes.pairs, comments)
    return Batches(BatchSpec(0, sizes.batch), pairs, groups, words, counts)


def holdout(sizes: workload.Sizes) -> Holdout:
    """The paper's number of queries in each direction."""
    rng = np.random.default_rng(1)
    count = sizes.queries * CANDIDATES
    tops = np.arange(sizes.tops)
    bottoms = sizes.tops + np.arange(sizes.bottoms)
    lists = {
        direction: Lists(
            queries=rng.choice(asking, sizes.queries, replace=False),
            starts=np.arange(0, count + 1, CANDIDATES),
            candidates=rng.choice(listed, count),
            labels=np.arange(count) % CANDIDATES == 0,
        )
        for direction, asking, listed in (("bottoms", tops, bottoms), ("tops", bottoms, tops))
    }
    return Holdout(lists, np.zeros((0, 2), int), [], np.ones(sizes.tops + sizes.bottoms))


def run(sizes: workload.Sizes, comments: int, epochs: int) -> dict[str, Any]:
    """The first epoch compiles. Each later one runs from one validation's end to the next's."""
    model = workload.nor(sizes)
    tuning = hardware.default_tuning()
    items = np.arange(sizes.tops + sizes.bottoms)
    noise = np.random.default_rng(2).integers(256, size=(256, *[sizes.picture] * 2, 3), dtype="u1")

    def read(numbers: np.ndarray) -> dict[str, np.ndarray]:
        return {"pictures": noise[numbers % len(noise)]}

    spread = resident.spread_for(len(items), noise[0].nbytes, hardware.memory_for_inputs())
    if not spread:
        raise SystemExit("The pictures do not fit on these devices; pipeline.py times streaming.")
    held = resident.load(read, len(items), spread)
    batches = training_batches(sizes, comments)
    lengths = [batches(number)["lengths"] for number in range(buckets.SAMPLED_STEPS)]
    trainer = workload.trainer(model, lengths)
    scorer = Scorer(model, None, SearchSpec())
    valid = holdout(sizes)
    inputs = SimpleNamespace(kinds=np.int32(items < sizes.tops))
    validation = Validation(valid, Embedding(scorer, items_of(valid), held, items, inputs))
    spans = []
    progress = Progress()

    def validate(params: Any) -> dict[str, float]:
        start = time.perf_counter()
        metrics = validation(params)
        spans.append((start, time.perf_counter()))
        return metrics

    size = tuning.steps_per_dispatch
    schedule = Schedule(1 + epochs, 1, 99, 1e9, size, tuning.log_every, 2, size)
    with tempfile.TemporaryDirectory() as name:
        monitor = Monitor(Path(name), 0, schedule.epochs * batches.steps_per_epoch, False)
        state = trainer.place(trainer.start(workload.weights(sizes)))
        saver = Path(name, "saved")
        first = time.perf_counter()
        feed = Feed(batches, held, validate)
        Loop(trainer, feed, schedule, Checkpoints(saver), monitor).run(state, progress)
    starts, ends = np.transpose(spans)
    return {
        "devices": jax.device_count(),
        "comments": comments,
        "first_epoch_seconds": ends[0] - first,
        "epoch_seconds": np.diff(ends).tolist(),
        "validation_seconds": (ends - starts)[1:].tolist(),
        "pairs_per_second": sizes.pairs / float(np.median(np.diff(ends))),
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=2)
    flags.add_argument("--comments", type=int, default=1, help="on each pair (default: 1)")
    args = flags.parse_args()
    chosen = workload.TINY if args.tiny else workload.PAPER
    harness.report(run(chosen, args.comments, args.rounds), args.json)
