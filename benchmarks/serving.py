"""The server on a million generated items: latency, memory, and 32 clients with bad uploads.

python benchmarks/serving.py [--workdir RUN] [--json]

With a NOR+ run, the items are half tops and half bottoms. With a run on whole outfits, the million
are shoes, and every other kind has a twentieth as many. Without a run, a NOR+ is first trained on a
small demo wardrobe. The index takes 8 GB of temporary disk. Clients and server share the machine,
over loopback.
"""

import collections
import concurrent.futures
import contextlib
import functools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harness
import httpx
import numpy as np
from tqdm import tqdm

import jaxnor
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import PAIR, Kinds
from jaxnor.data_pipeline.demo import wardrobe
from jaxnor.model.interface import Items
from jaxnor.model.set_model import AFTER_KEY
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage import segments
from jaxnor.storage.generations import IndexWriter

CLIENTS = 32


def demo_run(folder: Path) -> Path:
    """NOR+ at its own sizes, on a light backbone."""
    wardrobe.write(folder / "wardrobe", items=800, pairs=2400)
    light = {"data.picture_size": 98, "train.epochs": 6}
    jaxnor.train(
        "nor_plus:dinov2", data=folder / "wardrobe", workdir=folder / "run", overrides=light
    )
    return folder / "run"


def generate_index(loaded: LoadedRun, folder: Path, counts: dict[str, int]) -> None:
    """Each item blends two real ones of its kind, with noise, so scores cluster as real ones do."""
    rng = np.random.default_rng(0)
    own = loaded.items
    writer = IndexWriter(folder, loaded.trained.digest)
    real = own.items(np.arange(len(own)))
    # A set model's vector ends with its popularity and its kind, which stay as they are.
    width = loaded.trained.model.retrieval_width() - AFTER_KEY * loaded.model.exact_query
    parts = [(kind, at) for kind, count in counts.items() for at in range(0, count, segments.ROWS)]
    for kind, start in tqdm(parts, "generating"):
        numbers = range(start, min(start + segments.ROWS, counts[kind]))
        first, second = rng.choice(np.flatnonzero(own.kinds.are(kind)), (2, len(numbers)))
        vector = real.vector[first]
        blend = 0.7 * vector[:, :width] + 0.3 * real.vector[second, :width]
        blend *= 1 + 0.2 * rng.standard_normal(blend.shape, np.float32)
        lengths = [np.linalg.norm(x[:, :width], axis=1, keepdims=True) for x in (vector, blend)]
        vector[:, :width] = blend * lengths[0] / lengths[1]
        ids = [f"{kind}-{n}" for n in numbers]
        sizes = [str(n % 7) for n in numbers]
        table = ItemTable(ids, Kinds.of([kind] * len(ids)), [], {"size": sizes})
        features = Items(real.regions[first], vector)
        writer.add(segments.build(table, [""] * len(ids), [b""] * len(ids), features))
    writer.commit()


def two_stage_overlap(workdir: Path, loaded: LoadedRun) -> dict[str, float]:
    """On the run's own items: the exact top 10's share that re-ranking a tenth of them finds."""
    own = loaded.items
    exact = jaxnor.Recommender(workdir, rerank=0)
    shares = {}
    for kind in PAIR:
        staged = jaxnor.Recommender(workdir, rerank=int((~own.kinds.are(kind)).sum()) // 10)
        asked = np.random.default_rng(0).permutation(np.flatnonzero(own.kinds.are(kind)))[:200]
        found = [
            [
                {x.id for x in r.recommend(**{kind: own.ids[n]}, comments=False)}
                for r in (exact, staged)
            ]
            for n in asked
        ]
        shares[f"for_a_{kind}"] = float(np.mean([len(a & b) / len(a) for a, b in found]))
    return shares


def served_overlap(
    workdir: Path, index: Path, http: httpx.Client, route: str, bodies: list[dict]
) -> float:
    """The share of the top 10 after an exact first stage that the server's quantised one finds."""
    exact = getattr(jaxnor.Recommender(workdir, index=index), route)
    shares = []
    for body in bodies:
        served = {each["id"] for each in http.post(f"api/{route}", json=body).json()}
        shares.append(np.mean([each.id in served for each in exact(**body)]))
    return float(np.mean(shares))


def latency(ask: Callable[[dict], Any], bodies: list[dict]) -> dict[str, float]:
    """One client's queries, each asked for the first time."""
    times = [1000 * harness.seconds(functools.partial(ask, body)) for body in bodies]
    return {"p50_ms": float(np.median(times)), "p95_ms": float(np.percentile(times, 95))}


def look_latency(post: Callable[[str, dict], Any], seeds: list[str]) -> dict[str, Any]:
    """Ten whole looks for one item; and those followed by the reasons for the first."""

    def with_reasons(body: dict) -> None:
        post("explain", {"items": [item["id"] for item in post("complete", body)[0]["items"]]})

    bodies = [{"items": [seed]} for seed in seeds]
    half = len(seeds) // 2
    return {
        "looks": latency(functools.partial(post, "complete"), bodies[:half]),
        "looks_with_reasons": latency(with_reasons, bodies[half:]),
    }


@contextlib.contextmanager
def server(workdir: Path, index: Path | None = None) -> Iterator[tuple[str, int]]:
    """`jaxnor serve` on a free loopback port: its address and process id."""
    flags = [
        "--workdir",
        workdir,
        "--port",
        "0",
        "--no-access-log",
        *(["--index", index] if index else []),
    ]
    command = [sys.executable, "-m", "jaxnor.main", "serve", *flags]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[1]
    ) as process:
        try:
            if not (ready := re.search(r"http://\S+", process.stdout.readline())):
                raise SystemExit("The server did not start.")
            yield ready[0], process.pid
        finally:
            process.terminate()


def mixed_requests(loaded: LoadedRun) -> list[tuple[str, dict[str, Any]]]:
    """Mostly queries by id; also photos, explanations, swaps, and broken and oversized uploads."""
    photo = loaded.items.thumbnail(int(loaded.items.kinds.are("top").argmax()))
    upload = "api/recommend/picture?kind=top&k=3"
    pair = {"top": "top-0", "bottom": "bottom-1"}
    by_id = [{PAIR[n % 2]: f"{PAIR[n % 2]}-{n}", "comments": n % 3 == 0} for n in range(40)]
    bodies = [*by_id, {"top": "top-2", "where": {"size": "3"}}, {"top": "no such item"}]
    uploads = [photo, photo[: len(photo) // 2], b"<html>", b"", bytes(9 * 2**20), bytes(13 * 2**20)]
    return [
        *(("api/recommend", {"json": body}) for body in bodies),
        *((upload, {"content": content}) for content in uploads),
        *((f"api/{route}", {"json": pair}) for route in ("explain", "swap")),
        *(
            ("api/complete", {"json": {"items": [f"top-{n}"]}})
            for n in range(4 * loaded.model.exact_query)
        ),
    ]


def load(http: httpx.Client, requests: list, process: int, seconds: float) -> dict[str, Any]:
    """Every answer under load is compared with the one that a single client got."""

    def ask(number: int) -> tuple[int, bytes]:
        answer = http.post(requests[number][0], **requests[number][1])
        return answer.status_code, answer.content

    alone = [ask(number) for number in range(len(requests))]
    end = time.monotonic() + seconds

    def client(seed: int) -> list[tuple[int, bool]]:
        rng = np.random.default_rng(seed)
        outcomes = []
        while time.monotonic() < end:
            answer = ask(number := rng.integers(len(requests)))
            outcomes.append((answer[0], answer == alone[number]))
        return outcomes

    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(client, seed) for seed in range(CLIENTS)]
        memory = []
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
    loaded = LoadedRun(workdir)
    results: dict[str, Any] = {"items": items}
    drawn = np.random.default_rng(1).integers(items // 20, size=400)
    if loaded.model.exact_query:
        counts = dict.fromkeys(loaded.kinds, items // 20) | {"shoes": items}
        route = "complete"
        bodies = [{"items": [f"top-{n}", f"bottom-{n}"], "kind": "shoes"} for n in drawn]
    else:
        counts = dict.fromkeys(PAIR, items // 2)
        route = "recommend"
        bodies = [{PAIR[n % 2]: f"{PAIR[n % 2]}-{n}", "comments": False} for n in drawn]
        results["two_stage_top_10"] = two_stage_overlap(workdir, loaded)
    generate_index(loaded, scratch / "index", counts)
    start = time.monotonic()
    limits = httpx.Limits(max_keepalive_connections=CLIENTS, keepalive_expiry=2)
    with (
        server(workdir, scratch / "index") as (address, process),
        httpx.Client(base_url=address, timeout=120, trust_env=False, limits=limits) as http,
    ):
        results["seconds_until_ready"] = time.monotonic() - start

        def post(to: str, body: dict) -> Any:
            return http.post(f"api/{to}", json=body).raise_for_status().json()

        ask = functools.partial(post, route)
        results |= latency(ask, bodies[:300])
        results["filtered"] = latency(ask, [b | {"where": {"size": "3"}} for b in bodies[300:]])
        if loaded.model.exact_query:
            kinds = [kind for kind in loaded.kinds if kind != "shoes"]
            results |= look_latency(post, [f"{kinds[n % len(kinds)]}-{n}" for n in drawn[:200]])
        results |= load(http, mixed_requests(loaded), process, seconds)
        results["served_top_10"] = served_overlap(
            workdir, scratch / "index", http, route, bodies[:100]
        )
        return results | {"compilations": http.get("health").json()["compilations"]}


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, help="a finished run of NOR+ or of outfits")
    args = flags.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        trained = (args.workdir or demo_run(Path(temporary))).resolve()
        harness.report(
            run(trained, Path(temporary), *((5000, 2) if args.tiny else (10**6, 60))), args.json
        )
