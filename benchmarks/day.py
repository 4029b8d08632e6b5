"""What a shop's ordinary night costs: `jaxnor shop` again, with new stock and no new picture.

python benchmarks/day.py [--items 5000 20000] [--json]

Each size is a generated shop, whose first run has the device's work stubbed out. The nights are
real, each in a new process. Every price changes, and a tenth of the items sell out or come back.
Pictures are first files, and then addresses on a local server, which are each asked about.
"""

import concurrent.futures
import contextlib
import functools
import http.server
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import generated_shop
import harness
import whole_job

import jaxnor
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.jobs.tagging import BACKBONE
from jaxnor.pretrained import weights


class Pictures(http.server.SimpleHTTPRequestHandler):
    """Keeps its connections, as a shop's host does."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        """Nothing."""


def first_run(root: Path, items: int, backbone: str) -> None:
    """In a process of its own, for the stubs' sake."""
    folder = weights.locate(backbone, default_cache())
    config = read_json(folder / "config.json")
    size = weights.own_size(folder)
    settings = {"backbone.name": backbone, "data.picture_size": size, "train.epochs": 1}
    generated_shop.write(root / "shop", items)
    with contextlib.ExitStack() as patches:
        patches.enter_context(generated_shop.with_every_item())
        for stub in whole_job.stubs(config.get("vision_config", config).get("hidden_size", 768)):
            patches.enter_context(stub)
        feed, orders = (root / "shop" / name for name in ("feed.csv", "orders.csv"))
        jaxnor.shop(feed, orders=orders, workdir=root / "run", overrides=settings)


def night(root: Path, number: int, host: str = "") -> dict[str, float]:
    """The cost of the whole command."""
    rows = [row for _, row in tables.read(root / "shop" / "feed.csv", ["id"])]
    for at, row in enumerate(rows):
        row["price"] = f"{10 + (at + number) % 90}.00 EUR"
        row["availability"] = "in_stock" if (at + number) % 20 else "out_of_stock"
        row["image_link"] = host + row["image_link"]
    feed = root / "shop" / "tonight.csv"
    tables.write(feed, list(rows[0]), [list(row.values()) for row in rows])
    flags = ["--orders", root / "shop" / "orders.csv", "--picture-host", "127.0.0.1"]
    command = [sys.executable, "-m", "jaxnor.main", "shop", feed, "--workdir", root / "run", *flags]
    run = functools.partial(subprocess.run, command, check=True, cwd=Path(__file__).parents[1])
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = harness.seconds(functools.partial(run, stdout=subprocess.DEVNULL))
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return {"seconds": seconds, "cpu_seconds": used}


def measure(items: int, backbone: str) -> dict[str, Any]:
    """The second night of each kind, since the first makes the index or fetches the pictures."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["JAXNOR_CACHE"] = str(root / "cache")
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            pool.submit(first_run, root, items, backbone).result()
        files = [night(root, number) for number in (1, 2)]
        hosted = (root / "shop" / "images").rename(root / "hosted")
        handler = functools.partial(Pictures, directory=hosted)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            host = f"http://127.0.0.1:{server.server_port}/"
            addresses = [night(root, number, host) for number in (3, 4)]
            server.shutdown()
    return {"files": files[-1], "addresses": addresses[-1]}


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--items", type=int, nargs="+", default=[5000, 20_000])
    flags.add_argument("--backbone", default=BACKBONE, help="a SigLIP's name or folder")
    args = flags.parse_args()
    sizes = [300] if args.tiny else args.items
    harness.report({str(size): measure(size, args.backbone) for size in sizes}, args.json)
