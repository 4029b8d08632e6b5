"""The default job from an empty cache, stage by stage: `jaxnor shop`, and then `export`.

python benchmarks/whole_job.py [--items 10000 100000] [--real] [--json]

Each size is a generated shop, in a process of its own, and trains for one epoch. Without --real,
the device's work on pictures, titles and searches is stubbed out, so what is left is the host's.
"""

import collections
import concurrent.futures
import contextlib
import functools
import io
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import generated_shop
import harness
import jax
import numpy as np
from PIL import Image

import jaxnor
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.files.pictures import THUMBNAIL_SIDE
from jaxnor.jobs.tagging import BACKBONE
from jaxnor.pretrained import reading, weights
from jaxnor.runtime import products

STAGES = {  # A stage's figures leave out those of the stages that it calls.
    "import": "jaxnor.jobs.shop.Source.imported",
    "weights": "jaxnor.pretrained.weights.load",
    "tables": "jaxnor.data_pipeline.prepare.dataset.prepare",
    "features": "jaxnor.pretrained.reading.read_together",
    "titles": "jaxnor.pretrained.item_features.ItemFeatures.read_titles",
    "projection": "jaxnor.jobs.recommender.inputs.fit_projection",
    "training": "jaxnor.jobs.recommender.model_fit.ModelFit.train",
    "blend": "jaxnor.jobs.recommender.mixing.chosen",
    "index": "jaxnor.jobs.recommender.model_fit.ModelFit.export",
    "report": "jaxnor.jobs.recommender.results.finish",
}
CLOCKS: dict[str, Callable[[], float]] = {
    "seconds": time.perf_counter,
    "main_thread": time.thread_time,
    "all_threads": time.process_time,
    "worker_processes": lambda: os.times().children_user + os.times().children_system,
}
PILLOW_FILES = 10_000


class Ledger:
    """Each stage's clocks, and the process's highest memory by its end."""

    def __init__(self) -> None:
        self.stages: dict[str, dict[str, float]] = collections.defaultdict(
            lambda: dict.fromkeys(CLOCKS, 0.0)
        )
        self._open: list[str] = []
        self._last = dict.fromkeys(CLOCKS, 0.0)

    def _charge(self) -> None:
        now = {name: clock() for name, clock in CLOCKS.items()}
        for name in CLOCKS if self._open else ():
            self.stages[self._open[-1]][name] += now[name] - self._last[name]
        self._last = now

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Also a decorator."""
        self._charge()
        self._open.append(name)
        yield
        self._charge()
        self.stages[self._open.pop()]["peak_bytes"] = harness.resident_bytes(field="VmHWM")


def stubs(width: int) -> list[Any]:
    """Results of the right shapes, for next to no arithmetic. Transfers and calls stay."""

    def varied(rows: jax.Array, count: int) -> jax.Array:
        seeds = rows.reshape(len(rows), -1)[:, :: max(1, rows[0].size // 64)].sum(axis=1)
        return jax.numpy.sin(seeds[:, None] * jax.numpy.arange(1.0, count + 1)[None])

    def of_pictures(_: Any, params: Any, pixels: jax.Array) -> dict[str, jax.Array]:
        colours = abs(varied(pixels, 216)) / 10
        return {"summary": varied(pixels, width).astype("f2"), "colours": colours.astype("f2")}

    def of_texts(_: Any, params: Any, tokens: jax.Array) -> dict[str, jax.Array]:
        return {"vector": varied(tokens, width) * (2 / width) ** 0.5}

    def top(self: Any, queries: products.Queries, count: int) -> products.Best:
        places = np.random.default_rng(0).integers(len(self), size=(len(queries.vectors), count))
        return products.Best(np.sort(np.float32(places) / len(self))[:, ::-1], places)

    def ranks(_: Any, queries: products.Queries, places: np.ndarray) -> tuple:
        return places % 20, 0 * places

    return [
        mock.patch("jaxnor.model.picture_features.PictureFeatures.apply", of_pictures),
        mock.patch("jaxnor.model.backbone.TextTower.apply", of_texts),
        mock.patch.multiple(products.Candidates, top=top, ranks=ranks),
    ]


def pillow_alone(paths: list[Path], size: int) -> float:
    """Its CPU seconds for a file: to decode, resize and make a thumbnail."""
    start = time.process_time()
    for path in paths:
        with Image.open(path) as picture:
            picture.draft(None, (size, size))
            picture.resize((size, size), Image.Resampling.BICUBIC)
            picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
            picture.save(io.BytesIO(), "JPEG", quality=85)
    return (time.process_time() - start) / len(paths)


def measure(items: int, backbone: str, real: bool) -> dict[str, Any]:
    """One size, in a fresh process."""
    folder = weights.locate(backbone, default_cache())
    ledger = Ledger()
    size = weights.own_size(folder)
    config = read_json(folder / "config.json")
    width = config.get("vision_config", config).get("hidden_size", 768)
    settings = {"backbone.name": backbone, "data.picture_size": size, "train.epochs": 1}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as patches:
        shop, run, cache = (Path(scratch, name) for name in ("shop", "run", "cache"))
        generated_shop.write(shop, items)
        patches.enter_context(generated_shop.with_every_item())
        os.environ["JAXNOR_CACHE"] = str(cache)
        for stub in () if real else stubs(width):
            patches.enter_context(stub)
        for name, target in STAGES.items():
            patch = mock.patch(target)
            timed = ledger.stage(name)(patch.get_original()[0])
            patches.enter_context(mock.patch(target, timed))
        paths = sorted((shop / "images").iterdir())
        before = pillow_alone(paths[: PILLOW_FILES // 2], size)
        with ledger.stage("other"):
            orders = shop / "orders.csv"
            jaxnor.shop(shop / "feed.csv", orders=orders, workdir=run, overrides=settings)
        pillow = (before + pillow_alone(paths[-PILLOW_FILES // 2 :], size)) / 2
        with ledger.stage("export"):
            recommender = jaxnor.Recommender(run)
            recommender.export(Path(scratch, "all.parquet"))
        again = functools.partial(reading.read, recommender.run.trained.backbone, paths)
        stored = [path for path in cache.rglob("*") if not path.is_symlink()]
        cached = sum(path.stat().st_size for path in stored)
        return summary(dict(ledger.stages), items, pillow) | {
            "cache_bytes_an_item": cached / items,
            "second_pass_ms_an_item": 1000 * harness.seconds(again) / items,
        }


def summary(stages: dict[str, dict[str, float]], items: int, pillow: float) -> dict[str, Any]:
    """The figures for an item. Other threads count as workers."""
    features = stages["features"]
    workers = features["worker_processes"] + features["all_threads"] - features["main_thread"]
    besides = sum(stage["main_thread"] for name, stage in stages.items() if name != "training")
    return {
        "stages": stages,
        "seconds": sum(stage["seconds"] for stage in stages.values()),
        "peak_bytes": max(stage["peak_bytes"] for stage in stages.values()),
        "main_thread_ms_an_item": {
            "features": 1000 * features["main_thread"] / items,
            "besides_training": 1000 * besides / items,
            "besides_training_and_import": 1000
            * (besides - stages["import"]["main_thread"])
            / items,
        },
        "pillow_ms_an_item": 1000 * pillow,
        "workers_over_pillow": workers / items / pillow,
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000])
    flags.add_argument("--real", action="store_true", help="stub nothing out")
    flags.add_argument("--backbone", default=BACKBONE, help="a SigLIP's name or folder")
    args = flags.parse_args()
    results = {}
    for count in [300] if args.tiny else args.items:
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            results[str(count)] = pool.submit(measure, count, args.backbone, args.real).result()
    first, last = (list(results.values())[at] for at in (0, -1))
    growth = {name: last[name] / first[name] for name in ("seconds", "peak_bytes")}
    harness.report(results | {"stubbed": not args.real, "last_over_first": growth}, args.json)
