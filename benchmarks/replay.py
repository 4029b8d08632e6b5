"""A shop's last months again: one export and one order file a month, under a server with clients.

python benchmarks/replay.py --feed feed.tsv --orders orders.csv [--months 12] [--json]

The feed is Google's, with `images/` beside it, and the orders have `order`, `date` and `sku`. One
feed is all there is, so each month's export is made from the orders: an article is listed from the
month of its first order, and is sold out from half a year after its last.

A month's AUC is on the next month's outfits that no earlier order had. It is measured for the model
that is live after the month, and for the first, which is never trained again.
"""

import collections
import concurrent.futures
import dataclasses
import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import generated_shop
import harness
import httpx
import numpy as np
import serving

import jaxnor
from jaxnor.data_pipeline.catalogue.reading import read_catalogue
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.shops.availability import is_sold_out
from jaxnor.jobs.recommender import trial
from jaxnor.jobs.tagging import BACKBONE
from jaxnor.pretrained import weights
from jaxnor.recommend.run import LoadedRun

MONTHS_IN_STOCK = 6
CLIENTS = 2
PAUSE_SECONDS = 0.5  # Between one client's requests. The server shares its cores with the training.
SETTLING_SECONDS = 60  # The longest that the server may take to follow a change.


@dataclasses.dataclass
class History:
    """A feed and its orders, month by month."""

    feed: Path
    orders: Path
    root: Path

    def __post_init__(self) -> None:
        self._articles = [row for _, row in tables.read(self.feed, ["id"])]
        self._lines = [row for _, row in tables.read(self.orders, ["order", "date", "sku"])]
        self.months = sorted({row["date"][:7] for row in self._lines})
        self._bought = collections.defaultdict(list)
        for row in self._lines:
            self._bought[row["sku"]].append(self.months.index(row["date"][:7]))

    def night(self, month: int, since: int, settings: list[str]) -> float:
        """Runs `jaxnor shop` with the export of a month and the orders from `since`."""
        rows = []
        for row in self._articles:
            bought = self._bought.get(row["id"], [month])
            if min(bought) <= month:
                in_stock = month <= max(bought) + MONTHS_IN_STOCK
                rows.append(row | {"availability": "in_stock" if in_stock else "out_of_stock"})
        lines = [x for x in self._lines if x["date"][:7] in self.months[since : month + 1]]
        for name, table in (("export.csv", rows), ("orders.csv", lines)):
            tables.write(self.root / name, list(table[0]), [list(x.values()) for x in table])
        command = [sys.executable, "-m", "jaxnor.main", "shop", self.root / "export.csv"]
        command += ["--orders", self.root / "orders.csv", "--workdir", self.root / "run"]
        command += ["--images", self.feed.resolve().parent / "images", *settings]
        options = {"check": True, "cwd": Path(__file__).parents[1], "stdout": subprocess.DEVNULL}
        return harness.seconds(lambda: subprocess.run(command, **options))


class Clients:
    """They ask for looks and for one kind, until they are stopped."""

    def __init__(self, address: str, anchors: list[str]) -> None:
        self.http = httpx.Client(base_url=address, timeout=60, trust_env=False)
        self.anchors = anchors
        self.stopping = threading.Event()
        self.seconds: list[float] = []
        self.failures: list[str] = []

    def keep_asking(self, seed: int) -> None:
        """One client."""
        rng = random.Random(seed)
        while not self.stopping.wait(PAUSE_SECONDS):
            body = {"items": [rng.choice(self.anchors)], "k": 3}
            start = time.perf_counter()
            try:
                asked = body | rng.choice([{}, {"kind": "bottom"}])
                self.http.post("api/complete", json=asked).raise_for_status()
            except httpx.HTTPError as error:
                self.failures.append(repr(error))
            self.seconds.append(time.perf_counter() - start)

    def sold_out_offered(self, shop: jaxnor.Recommender) -> int:
        """Among 2,000 suggestions, once the server scores as the live model does."""
        bodies = [{"items": [name], "kind": "bottom", "k": 100} for name in self.anchors[:20]]
        expected = [each.score for each in shop.complete(**bodies[0])]
        for waited in itertools.count():
            scores = [x["score"] for x in self.http.post("api/complete", json=bodies[0]).json()]
            has_items = self.http.get("health").json()["items"] == len(shop.search.index)
            if (
                has_items
                and len(scores) == len(expected)
                and np.allclose(scores, expected, 0, 0.01)
            ):
                break
            if waited == SETTLING_SECONDS:
                raise SystemExit("The server did not follow the change.")
            time.sleep(1)
        offered = [x["id"] for y in bodies for x in self.http.post("api/complete", json=y).json()]
        return sum(is_sold_out(shop.lookup.piece(x).attributes["stock"]) for x in offered)


def aucs(runs: dict[str, LoadedRun], folder: Path, seen: set[trial.Ids]) -> dict[str, Any]:
    """Each model's on the catalogue's outfits that are not `seen`, which they then join."""
    catalogue = read_catalogue(folder, whole_outfits=True)
    ids = catalogue.items.ids
    outfits = {tuple(sorted(ids[n] for n in x.items)) for x in catalogue.outfits.values()} - seen
    seen |= outfits
    found: dict[str, Any] = {"next_outfits": len(outfits)}
    for name, run in runs.items():
        index = run.reader.index(catalogue.items)
        found[f"auc_{name}"] = trial.measured(run, index, catalogue, outfits).get("auc")
    return found


def replay(history: History, count: int, settings: list[str]) -> dict[str, Any]:
    """The first run takes every order before the last `count` months."""
    run, catalogue = history.root / "run", history.root / "run-catalogue"
    first, *later = range(len(history.months) - count - 1, len(history.months))
    months = [{"month": history.months[first], "seconds": history.night(first, 0, settings)}]
    runs = dict.fromkeys(("retrained", "never_retrained"), LoadedRun(run))
    seen: set[trial.Ids] = set()
    aucs({}, catalogue, seen)
    items = runs["retrained"].items
    tops = [items.ids[n] for n in np.flatnonzero(items.kinds.are("top"))]
    offered = 0
    with serving.server(run) as (address, _), concurrent.futures.ThreadPoolExecutor() as pool:
        clients = Clients(address, tops)
        jobs = [pool.submit(clients.keep_asking, seed) for seed in range(CLIENTS)]
        try:
            for month in later:
                seconds = history.night(month, month, [])
                months[-1] |= aucs(runs, catalogue, seen)
                shop = jaxnor.Recommender(run)
                offered += clients.sold_out_offered(shop)
                went_live = shop.run.name != runs["retrained"].name
                runs["retrained"] = shop.run
                row = {"seconds": seconds, "items": len(shop.search.index), "went_live": went_live}
                months.append({"month": history.months[month]} | row)
                harness.note(f"{months[-2:]}")
        finally:
            clients.stopping.set()
        for job in jobs:
            job.result()
        compilations = clients.http.get("health").json()["compilations"]
    return {
        "months": {row.pop("month"): row for row in months},
        "requests": len(clients.seconds),
        "failed": len(clients.failures),
        "median_request_seconds": float(np.median(clients.seconds)),
        "longest_request_seconds": max(clients.seconds),
        "sold_out_offered": offered,
        "compilations_in_requests": compilations,
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--feed", type=Path, help="default: a generated shop's")
    flags.add_argument("--orders", type=Path)
    flags.add_argument("--months", type=int, default=12)
    flags.add_argument("--backbone", default=BACKBONE, help="a SigLIP's name or folder")
    flags.add_argument("--keep", type=Path, metavar="DIR", help="a folder to leave the run in")
    args = flags.parse_args()
    size = weights.own_size(weights.locate(args.backbone, default_cache()))
    chosen = [f"--config.backbone.name={args.backbone}", f"--config.data.picture_size={size}"]
    chosen += ["--config.train.epochs=1", "--config.evaluation.anchors=4"] * args.tiny
    with tempfile.TemporaryDirectory() as scratch:
        root = (args.keep or Path(scratch)).resolve()
        root.mkdir(exist_ok=True)
        if not args.feed:
            generated_shop.write(root / "shop", 1200)
            args.feed, args.orders = root / "shop" / "feed.csv", root / "shop" / "orders.csv"
        history = History(args.feed, args.orders, root)
        count = min(2 if args.tiny else args.months, len(history.months) - 1)
        harness.report(replay(history, count, chosen), args.json)
