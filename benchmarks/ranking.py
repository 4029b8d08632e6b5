"""Ranking from stored item features, beside PyTorch: the paper's test lists, and a whole catalogue.

python benchmarks/ranking.py [--json]
"""

import functools
import itertools
from typing import Any

import harness
import numpy as np
import torch
import torch_nor
import workload

from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Items, take
from jaxnor.model.nor import Nor
from jaxnor.scoring import grouping
from jaxnor.scoring.scorer import CANDIDATE_CHUNK, Scorer

CANDIDATES = 100


def features(rng: np.random.Generator, count: int, sizes: workload.Sizes) -> Items:
    """Generated features in the form that an index stores."""
    regions = rng.random((count, (sizes.picture // 16) ** 2, 64), np.float32).astype(np.float16)
    return Items(regions, rng.random((count, 300), np.float32) - 0.5)


def tensors(items: tuple) -> tuple:
    """Host arrays on PyTorch's device."""
    return tuple(torch.from_numpy(x).to(torch_nor.DEVICE) for x in items)


class TorchRanker:
    """Pairs in blocks: list by list, or grouped by the attended item as jaxnor groups them."""

    def __init__(self, weights: Any, dtype: str, block: int, compiled: bool) -> None:
        self._weights = {name: x.detach() for name, x in weights.items()}
        self._dtype = dtype
        self._block = block
        self._listed, self._against, self._attended, self._finished = (
            torch.compile(f, dynamic=False) if compiled else f
            for f in (self._list, self._slice, self._attend, self._finish)
        )

    def _attend(self, regions: Any, asking: Any, owners: Any, partners: Any) -> torch.Tensor:
        w = self._weights
        own = regions[owners].float()
        energy = torch.tanh((own @ w["w_a"])[:, None] + asking[partners][:, :, None]) @ w["v_a"]
        return energy.squeeze(-1).softmax(-1) @ own

    def _finish(self, *sides: tuple) -> torch.Tensor:
        w = self._weights
        hidden = sum(
            (seen[slots] @ w["w_p"]).relu() @ kernel + shared[items]
            for seen, kernel, shared, slots, items in sides
        )
        return hidden.relu() @ (w["w_r"][:, 1] - w["w_r"][:, 0])

    def _list(self, query: tuple, table: tuple, places: torch.Tensor) -> torch.Tensor:
        listed = tuple(x[places] for x in table)
        if len(listed) == len(Items._fields):
            listed = torch_nor.prepare(self._weights, *listed, False)
        return self._slice(tuple(x[:, None] for x in query), listed)

    def _slice(self, query: tuple, candidates: tuple) -> torch.Tensor:
        return torch_nor.match(self._weights, query, candidates)[0]

    @torch.no_grad()
    def prepare(self, items: Items, is_top: bool) -> tuple:
        """From the host's float16 to the device's prepared terms."""
        with torch_nor.precision(self._dtype):
            return torch_nor.prepare(self._weights, *tensors(items), is_top)

    @torch.no_grad()
    def lists(self, asking: tuple, table: tuple, grid: np.ndarray) -> np.ndarray:
        """Scores [query, candidate]."""
        rows = max(1, self._block // CANDIDATES)
        places = torch.from_numpy(grid).to(torch_nor.DEVICE)
        queries = zip(*(x.split(rows) for x in asking), strict=True)
        scores = torch.empty(grid.shape, device=torch_nor.DEVICE)
        with torch_nor.precision(self._dtype):
            for query, at, out in zip(queries, places.split(rows), scores.split(rows), strict=True):
                out[:] = self._listed(query, table, at)
        return scores.cpu().numpy()

    def _side(self, own: tuple, other: tuple, pairs: tuple, kernel: torch.Tensor) -> list[tuple]:
        """What `_finish` needs of one side, for each block of pairs."""
        owners, partners, slots, items = tensors((*grouping.grouped(*pairs), pairs[0]))
        asking = torch.cat([x.float().mean(1) for x in other[0].split(64)]) @ self._weights["u_a"]
        rows = max(1, self._block // partners.shape[1])
        width = self._weights["w_p"].shape[1]
        blocks = zip(owners.split(rows), partners.split(rows), strict=True)
        seen = torch.cat([self._attended(own[0], asking, *x) for x in blocks]).flatten(0, 1)
        terms = (seen, kernel[:width], own[1] @ kernel[width:])
        size = 4 * self._block
        return [(*terms, *x) for x in zip(slots.split(size), items.split(size), strict=True)]

    @torch.no_grad()
    def grouped(self, tops: tuple, bottoms: tuple, grid: np.ndarray) -> np.ndarray:
        """The scores of `lists`, from stored features."""
        pairs = np.arange(len(grid)).repeat(CANDIDATES), grid.ravel()
        with torch_nor.precision(self._dtype):
            of_tops = self._side(tops, bottoms, pairs, self._weights["w_s"])
            of_bottoms = self._side(bottoms, tops, pairs[::-1], self._weights["u_s"])
            return torch.cat(list(map(self._finished, of_tops, of_bottoms))).float().cpu().numpy()

    @torch.no_grad()
    def against(self, query: Items, table: tuple) -> np.ndarray:
        """One query's scores with every candidate."""
        asking = self.prepare(query, True)
        blocks = zip(*(x.split(self._block) for x in table), strict=True)
        with torch_nor.precision(self._dtype):
            return (
                torch.cat([self._against(asking, block) for block in blocks]).float().cpu().numpy()
            )


def compare(
    contenders: dict[str, harness.Work], dtype: str, pairs: int, rounds: int
) -> dict[str, Any]:
    """Times two rankers, and checks that they agree."""
    results = harness.race(contenders, rounds)
    ours, theirs = (np.ravel(work())[:pairs] for work in contenders.values())
    np.testing.assert_allclose(ours, theirs, atol=2e-3 if dtype == "float32" else 0.1)
    seconds = results["seconds"]
    return results | {
        "faster_than_torch": harness.lead(results, "torch"),
        "pairs_per_second": pairs / seconds["jaxnor"],
    }


def run(sizes: workload.Sizes, rounds: int) -> dict[str, Any]:
    """The lists are timed from stored features; the catalogue is prepared once, as when serving."""
    harness.require_one_device()
    rng = np.random.default_rng(0)
    spec = sizes.spec()
    params = workload.weights(sizes)
    params = {"matcher": params["matcher"]}
    scorer = Scorer(Nor(spec), params, SearchSpec())
    weights = torch_nor.weights_from(params)
    tops = features(rng, sizes.queries, sizes)
    bottoms = features(rng, sizes.bottoms, sizes)
    grid = rng.integers(sizes.bottoms, size=(sizes.queries, CANDIDATES))
    query = take(tops, np.s_[:1])
    blocks = (100, 400) if torch_nor.DEVICE == "cpu" else (4000, 20_000)
    settings = itertools.product(blocks, (False,) if sizes is workload.TINY else (False, True))
    peers = {key: TorchRanker(weights, spec.dtype, *key) for key in settings}
    first = next(iter(peers.values()))
    table = first.prepare(bottoms, False)
    few = first.prepare(take(tops, np.s_[:200]), True)

    def tuned(what: str, method: str, *args: Any) -> Any:
        options = {
            k: lambda p=peer: functools.partial(getattr(p, method), *args)
            for k, peer in peers.items()
        }
        return harness.fastest(f"PyTorch's {what} (block, compiled)", options)

    keys = {
        "lists": tuned("lists", "lists", few, table, grid[:200]),
        "catalogue": tuned("catalogue", "against", query, table),
    }

    def read(numbers: np.ndarray) -> Items:
        return (
            take(tops, numbers - sizes.bottoms)
            if numbers[0] >= sizes.bottoms
            else take(bottoms, numbers)
        )

    def torch_lists(plan: str, key: tuple) -> np.ndarray:
        peer = peers[key]
        used, places = np.unique(grid, return_inverse=True)
        if plan == "grouped":
            return peer.grouped(tensors(tops), tensors(read(used)), places)
        listed = peer.prepare(read(used), False) if plan == "beforehand" else tensors(read(used))
        return peer.lists(peer.prepare(tops, True), listed, places)

    # List by list, candidates are prepared beforehand or within each block.
    ways = [("beforehand", keys["lists"]), ("within", keys["lists"])]
    ways += [("grouped", key) for key in peers]
    plans = {way: lambda way=way: functools.partial(torch_lists, *way) for way in ways}
    plan, keys["lists"] = harness.fastest("PyTorch's lists (plan, settings)", plans, trials=2)

    queries = sizes.bottoms + np.arange(sizes.queries)
    starts = np.arange(0, grid.size + 1, CANDIDATES)
    chunks = [
        scorer.prepare(take(bottoms, np.s_[at : at + CANDIDATE_CHUNK]), False)
        for at in range(0, sizes.bottoms, CANDIDATE_CHUNK)
    ]
    lists = {
        "jaxnor": lambda: scorer.lists(read, queries, starts, grid.ravel(), True),
        "torch": plans[plan, keys["lists"]](),
    }
    catalogue = {
        "jaxnor": lambda: scorer.against(query, chunks, True),
        "torch": lambda: peers[keys["catalogue"]].against(query, table),
    }
    return {
        "lists": compare(lists, spec.dtype, grid.size, rounds),
        "catalogue": compare(catalogue, spec.dtype, sizes.bottoms, 2 * rounds),
        "torch_settings": {name: f"block {key[0]}, compiled {key[1]}" for name, key in keys.items()}
        | {"plan": plan, "prepared_beforehand": plan == "beforehand"},
    }


if __name__ == "__main__":
    args = harness.parser(__doc__, rounds=5).parse_args()
    harness.report(run(workload.TINY if args.tiny else workload.PAPER, args.rounds), args.json)
