"""How much photos and words hold up looks: their median time under that load, over that without.

python benchmarks/queues.py --workdir RUN [--json]

One client sends photos and four send words, each without a pause and never the same twice. Looks
are asked for by id, and are not cached. Rounds with and without the load take turns. Clients and
server share the machine, over loopback.
"""

import base64
import concurrent.futures
import io
import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
import httpx
import numpy as np
from PIL import Image
from serving import server

WORD_CLIENTS = 4
# Those who ask for looks: how many, and the mean pause of each in seconds.
ASKERS = {"one_client": (1, 0.0), "fifteen_clients": (15, 0.0), "now_and_then": (1, 0.4)}


class Clients:
    """Each method sends one request, and returns how long it took."""

    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self._items = http.get("api/items?limit=100").raise_for_status().json()["items"]
        self._count = itertools.count()
        tops = [item for item in self._items if item["kind"] == "top"]
        self._photos = [http.get(item["pictures"][-1]).content for item in tops]

    def _timed(self, item: Any, **more: Any) -> float:
        body = {"items": [item], "k": 4, **more}
        return harness.seconds(
            lambda: self._http.post("api/complete", json=body).raise_for_status()
        )

    def _id(self) -> str:
        return self._items[np.random.default_rng(next(self._count)).integers(len(self._items))][
            "id"
        ]

    def look(self) -> float:
        """By id."""
        return self._timed(self._id())

    def words(self) -> float:
        """The same, with words."""
        return self._timed(self._id(), text=f"for a summer party, number {next(self._count)}")

    def photo(self) -> float:
        """A comment makes it a new file."""
        number = next(self._count)
        buffer = io.BytesIO()
        picture = Image.open(io.BytesIO(self._photos[number % len(self._photos)]))
        picture.save(buffer, "JPEG", comment=str(number))
        return self._timed({"picture": base64.b64encode(buffer.getvalue()).decode(), "kind": "top"})


def times(senders: list[tuple[Callable[[], float], float]], seconds: float) -> list[list[float]]:
    """Each sender's, as they all ask at once. A sender is a request and a mean pause."""
    ended = threading.Event()

    def keep_sending(seed: int) -> list[float]:
        send, pause = senders[seed]
        rng = np.random.default_rng(seed)
        found = [send()]
        while not ended.wait(rng.exponential(pause)):
            found.append(send())
        return found

    with concurrent.futures.ThreadPoolExecutor(len(senders)) as pool:
        running = pool.map(keep_sending, range(len(senders)))
        time.sleep(seconds)
        ended.set()
        return list(running)


def run(workdir: Path, rounds: int, seconds: float) -> dict[str, Any]:
    """For each way of asking for looks."""
    results = {}
    with (
        server(workdir) as (address, _),
        httpx.Client(base_url=address, timeout=120, trust_env=False) as http,
    ):
        clients = Clients(http)
        load = [(clients.photo, 0.0), *[(clients.words, 0.0)] * WORD_CLIENTS]
        times([(clients.look, 0.0), *load], seconds)
        for name, (count, pause) in ASKERS.items():
            harness.note(name)
            askers = [(clients.look, pause)] * count
            alone: list[float] = []
            loaded: list[float] = []
            slow: list[float] = []
            for _ in range(rounds):
                alone += itertools.chain(*times(askers, seconds))
                found = times([*askers, *load], seconds)
                loaded += itertools.chain(*found[:count])
                slow += itertools.chain(*found[count:])
            results[name] = {
                "alone_ms": 1000 * float(np.median(alone)),
                "loaded_ms": 1000 * float(np.median(loaded)),
                "ratio": float(np.median(loaded) / np.median(alone)),
                "loaded_p95_ms": 1000 * float(np.percentile(loaded, 95)),
                "photos_and_words_ms": 1000 * float(np.median(slow)),
            }
    return results


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=3)
    flags.add_argument("--workdir", type=Path, required=True, help="a run that reads words")
    args = flags.parse_args()
    harness.report(run(args.workdir.resolve(), args.rounds, 0.3 if args.tiny else 8), args.json)
