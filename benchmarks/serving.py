"""The server on a million generated items: latency, memory, and 32 clients with bad uploads.

python benchmarks/serving.py [--workdir RUN] [--json]

Without a run, a NOR+ is first trained on a small demo wardrobe. The index takes 8 GB of
temporary disk. Clients and server share the machine, over loopback.
"""

import collections
import concurrent.futures
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import httpx
import numpy as np
from tqdm import trange

import jaxnor
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.demo import wardrobe
from jaxnor.model.interface import Items
from jaxnor.recommend.engine import Engine
from jaxnor.storage import segments
from jaxnor.storage.index import IndexWriter

CLIENTS = 32


def demo_run(folder: Path) -> Path:
    """NOR+ at its own sizes, on a light backbone."""
    wardrobe.write(folder / "wardrobe", items=800, pairs=2400)
    light = {"data.picture_size": 98, "train.epochs": 6}
    jaxnor.train(
        "nor_plus:dinov2", data=folder / "wardrobe", workdir=folder / "run", overrides=light
    )
    return folder / "run"


def generate_index(engine: Engine, folder: Path, count: int) -> None:
    """Each item blends two real ones of its kind, with noise, so scores cluster as real ones do."""
    rng, own, writer = (
        np.random.default_rng(0),
        engine.own,
        IndexWriter(folder, engine.trained.digest),
    )
    real, width = own.items(np.arange(len(own))), engine.trained.model.retrieval_width()
    for start in trange(0, count, segments.ROWS, desc="generating"):
        numbers = np.arange(start, min(start + segments.ROWS, count))
        is_top = numbers % 2 == 0
        pools = [
            rng.choice(np.flatnonzero(own.is_top == kind), (2, len(numbers)))
            for kind in (True, False)
        ]
        first, second = np.where(is_top, *pools)
        vector = 0.7 * real.vector[first] + 0.3 * real.vector[second]
        vector *= 1 + 0.2 * rng.standard_normal(vector.shape, np.float32)
        if width:
            lengths = [
                np.linalg.norm(x[:, :width], axis=1, keepdims=True)
                for x in (real.vector[first], vector)
            ]
            vector[:, :width] *= lengths[0] / lengths[1]
        table = ItemTable(
            [f"item-{n}" for n in numbers], is_top, [], {"size": [str(n % 7) for n in numbers]}
        )
        writer.add(
            segments.build(
                table, [""] * len(numbers), [b""] * len(numbers), Items(real.regions[first], vector)
            )
        )


def two_stage_overlap(workdir: Path, engine: Engine) -> dict[str, float]:
    """On the run's own items: the exact top 10's share that re-ranking a tenth of them finds."""
    own, exact, shares = engine.own, jaxnor.Recommender(workdir, rerank=0), {}
    for kind, is_top in (("top", True), ("bottom", False)):
        staged = jaxnor.Recommender(workdir, rerank=int((own.is_top != is_top).sum()) // 10)
        found = [
            [
                {x.id for x in r.recommend(**{kind: own.ids[n]}, comments=False)}
                for r in (exact, staged)
            ]
            for n in np.random.default_rng(0).permutation(np.flatnonzero(own.is_top == is_top))[
                :200
            ]
        ]
        shares[f"for_a_{kind}"] = float(np.mean([len(a & b) / len(a) for a, b in found]))
    return shares


def served_overlap(workdir: Path, index: Path, http: httpx.Client, bodies: list[dict]) -> float:
    """The share of the top 10 after an exact first stage that the server's quantised one finds."""
    exact, shares = jaxnor.Recommender(workdir, index=index), []
    for body in bodies:
        served = {each["id"] for each in http.post("api/recommend", json=body).json()}
        shares.append(np.mean([each.id in served for each in exact.recommend(**body)]))
    return float(np.mean(shares))


def latency(http: httpx.Client, bodies: list[dict]) -> dict[str, float]:
    """One client's queries, each asked for the first time."""
    times = [
        1000 * harness.seconds(lambda b=body: http.post("api/recommend", json=b).raise_for_status())
        for body in bodies
    ]
    return {"p50_ms": float(np.median(times)), "p95_ms": float(np.percentile(times, 95))}


@contextlib.contextmanager
def server(workdir: Path, index: Path) -> Iterator[tuple[str, int]]:
    """`jaxnor serve` on a free loopback port: its address and process id."""
    command = [
        sys.executable,
        "-m",
        "jaxnor.main",
        "serve",
        "--workdir",
        workdir,
        "--index",
        index,
        "--port",
        "0",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[1]
    ) as process:
        try:
            if not (ready := re.search(r"http://\S+", process.stdout.readline())):
                raise SystemExit("The server did not start.")
            yield ready[0], process.pid
        finally:
            process.terminate()


def mixed_requests(engine: Engine) -> list[tuple[str, dict[str, Any]]]:
    """Mostly queries by id; also photos, explanations, swaps, and broken and oversized uploads."""
    photo, upload = engine.own.thumbnail(0), "api/recommend/picture?kind=top&k=3"
    pair = {"top": "item-0", "bottom": "item-1"}
    by_id = [{"bottom" if n % 2 else "top": f"item-{n}", "comments": n % 3 == 0} for n in range(40)]
    bodies = [*by_id, {"top": "item-2", "where": {"size": "3"}}, {"top": "no such item"}]
    uploads = [photo, photo[: len(photo) // 2], b"<html>", b"", bytes(9 * 2**20), bytes(13 * 2**20)]
    return [
        *(("api/recommend", {"json": body}) for body in bodies),
        *((upload, {"content": content}) for content in uploads),
        *((f"api/{route}", {"json": pair}) for route in ("explain", "swap")),
    ]


def load(http: httpx.Client, requests: list, process: int, seconds: float) -> dict[str, Any]:
    """Every answer under load is compared with the one that a single client got."""

    def ask(number: int) -> tuple[int, bytes]:
        answer = http.post(requests[number][0], **requests[number][1])
        return answer.status_code, answer.content

    alone, end = [ask(number) for number in range(len(requests))], time.monotonic() + seconds

    def client(seed: int) -> list[tuple[int, bool]]:
        rng, outcomes = np.random.default_rng(seed), []
        while time.monotonic() < end:
            answer = ask(number := rng.integers(len(requests)))
            outcomes.append((answer[0], answer == alone[number]))
        return outcomes

    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        running, memory = [pool.submit(client, seed) for seed in range(CLIENTS)], []
        while time.monotonic() < end:
            time.sleep(seconds / 120)
            memory.append(harness.resident_bytes(process, "RssAnon") / 1e9)
        outcomes = [outcome for each in running for outcome in each.result()]
    return {
        "requests_per_second": len(outcomes) / seconds,
        "statuses": dict(collections.Counter(str(status) for status, _ in outcomes)),
        "server_errors": sum(status >= 500 for status, _ in outcomes),
        "different_answers": sum(not same for _, same in outcomes),
        "memory_gb_by_quarter": [float(np.median(part)) for part in np.array_split(memory, 4)],
        "peak_memory_gb": max(memory),
    }


def run(workdir: Path, scratch: Path, items: int, seconds: float) -> dict[str, Any]:
    """Memory is the server's anonymous memory: all but the mapped files."""
    engine = Engine(workdir)
    results: dict[str, Any] = {
        "items": items,
        "two_stage_top_10": two_stage_overlap(workdir, engine),
    }
    generate_index(engine, scratch / "index", items)
    start = time.monotonic()
    limits = httpx.Limits(max_keepalive_connections=CLIENTS, keepalive_expiry=2)
    with (
        server(workdir, scratch / "index") as (address, process),
        httpx.Client(base_url=address, timeout=120, trust_env=False, limits=limits) as http,
    ):
        results["seconds_until_ready"] = time.monotonic() - start
        bodies = [
            {"bottom" if n % 2 else "top": f"item-{n}", "comments": False}
            for n in np.random.default_rng(1).integers(items, size=400)
        ]
        results |= latency(http, bodies[:300])
        results["filtered"] = latency(http, [b | {"where": {"size": "3"}} for b in bodies[300:]])
        results |= load(http, mixed_requests(engine), process, seconds)
        results["served_top_10"] = served_overlap(workdir, scratch / "index", http, bodies[:100])
        return results | {"compilations": http.get("health").json()["compilations"]}


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, help="a finished NOR+ run")
    args = flags.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        trained = (args.workdir or demo_run(Path(temporary))).resolve()
        harness.report(
            run(trained, Path(temporary), *((5000, 2) if args.tiny else (10**6, 60))), args.json
        )
