"""Reading many rows of inputs with progress, and keeping them on the devices if they fit."""

from collections.abc import Callable, Iterator

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained.features import CHUNK
from jaxnor.runtime import hosts
from jaxnor.runtime.hardware import memory_for_inputs
from jaxnor.training import resident
from jaxnor.training.resident import Resident


def chunks(numbers: np.ndarray, doing: str, size: int = CHUNK) -> Iterator[np.ndarray]:
    """Some numbers at a time, with a progress bar if that takes long."""
    with tqdm(desc=doing, total=len(numbers), unit=" items", delay=2, leave=False) as bar:
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size]
            bar.update(min(size, len(numbers) - start))


def gathered(parts: Iterator[Arrays], rows: int) -> Arrays:
    """The first rows of the parts joined, without holding them twice."""
    whole: Arrays = {}
    start = 0
    for part in parts:
        for name, x in part.items():
            if name not in whole:
                whole[name] = np.empty((rows, *x.shape[1:]), x.dtype)
            whole[name][start : start + len(x)] = x[: rows - start]
        start += max(map(len, part.values()))
    return whole


def held(
    read: Callable[[np.ndarray], Iterator[Arrays]],
    count: int,
    example: Arrays,
    budget: int | None,
    *,
    cached: bool = False,
) -> Resident:
    """Puts `count` rows like `example` on the devices, or none if they do not fit.

    Rows that are `cached` are read in either case, so that the input threads never compute them.
    """
    budget = memory_for_inputs() if budget is None else budget
    spread = resident.spread_for(count, sum(x.nbytes for x in example.values()), budget)
    with hosts.together():  # A host with a cold cache can take hours longer than the others.
        if spread:
            return resident.load(lambda rows: gathered(read(rows), len(rows)), count, spread)
        for _ in read(np.arange(count)) if cached else ():
            pass
        return Resident()
