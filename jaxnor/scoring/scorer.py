"""A model's weights behind compiled functions of fixed shapes. NumPy in, NumPy out."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.beam_search import Comments, SearchSpec, beam_search
from jaxnor.model.interface import Items, Match, OutfitModel, Prior, stacked, take
from jaxnor.runtime.chunks import in_chunks, padded
from jaxnor.runtime.hardware import Tuning, default_tuning
from jaxnor.scoring import grouping

CANDIDATE_CHUNK = 1024  # Candidates are prepared, and scored against a query, this many at a time.
MOST_LISTED = 32_768  # The most candidates whose features `lists` holds at once,
MOST_PAIRS = 2**20  # and the most pairs, each of which needs about 0.6 kB.
FEATURES_AT_ONCE = 256  # The fewest items without regions that are embedded at a time.
SLOTS = (4, 12, 32)  # Outfits are padded to the first of these lengths that holds them.
# Rows at a time, when there are only a few.
_FEW = {"embed": 1, "match": 16, "comment": 16, "score": 64, "query": 16}


def _match(model: OutfitModel, tops: Items, bottoms: Items) -> Match:
    found = model.each_pair("match", model.prepare(tops, True), model.prepare(bottoms, False))
    return found._replace(joined=None)


def _comment(search: SearchSpec, model: OutfitModel, tops: Items, bottoms: Items) -> Comments:
    prompts = model.each_pair("prompt", model.prepare(tops, True), model.prepare(bottoms, False))
    return take(beam_search(model.spec, search, model.decoder_weights(), prompts), np.s_[:, 0])


def _score(model: OutfitModel, items: Items, outfits: Array) -> Array:
    return model.score(take(items, outfits), outfits >= 0)


def _query(model: OutfitModel, items: Items, outfits: Array, kinds: Array, prior: Array) -> Array:
    return model.query(items.vector[outfits], outfits >= 0, kinds, prior)


class Scorer:
    """Compiled functions take the weights as an argument, so `params` can be replaced.

    With `fixed_shapes`, each function has one small shape whatever it is asked, as a server needs.
    """

    def __init__(
        self,
        model: OutfitModel,
        params: Any,
        search: SearchSpec,
        *,
        fixed_shapes: bool = False,
        tuning: Tuning | None = None,
    ) -> None:
        self.model = model
        self.params = jax.device_put(params)
        self.fixed_shapes = fixed_shapes
        self.tuning = tuning or default_tuning()
        self._many = dict.fromkeys(_FEW, self.tuning.matched) | {
            "embed": max(self.tuning.embedded, 0 if model.reads_regions else FEATURES_AT_ONCE),
            "comment": self.tuning.commented,
        }
        self.compiled: dict[str, Any] = {
            "embed": jax.jit(self._embed),
            "score": jax.jit(functools.partial(self._apply, _score)),
            "query": jax.jit(functools.partial(self._apply, _query)),
            "match": jax.jit(functools.partial(self._apply, _match)),
            "comment": jax.jit(functools.partial(self._apply, functools.partial(_comment, search))),
            "prepare": jax.jit(self._prepare, static_argnums=2),
            "against": jax.jit(self._against, static_argnums=3),
            "lists": jax.jit(self._lists, static_argnums=5),
            "grouped": jax.jit(self._grouped),
        }

    def embed(self, inputs: dict[str, np.ndarray], rows: np.ndarray, kinds: np.ndarray) -> Items:
        """Reads items, each once. `kinds` has their numbers in the model's list of kinds."""
        return self._rows("embed", inputs, rows.astype(np.int32), kinds.astype(np.int32))

    def score(self, items: Items, outfits: Int[np.ndarray, "outfit slot"]) -> np.ndarray:
        """Of outfits, each some rows of `items` as the model has them `arranged`; -1 is no item."""
        if not len(outfits):
            return np.zeros(0, np.float32)
        scored = items if self.model.reads_regions else Items.of(items.vector)
        return self._outfits("score", scored, outfits)

    def with_each(self, given: Items, candidates: Items, kind: str) -> np.ndarray:
        """The scores of one outfit with each of up to `CANDIDATE_CHUNK` more items of a kind."""
        count = len(candidates.vector)
        if kind in self.model.slots:  # The given item's own work is then done only once.
            grid = np.arange(CANDIDATE_CHUNK, dtype=np.int32).reshape(-1, grouping.WIDEST_BLOCK)
            listed = padded(candidates, CANDIDATE_CHUNK), np.zeros(len(grid), np.int32), grid
            scores = self.compiled["lists"](self.params, given, *listed, kind != "top")
            return np.asarray(scores).ravel()[:count]
        outfits = np.tile(np.arange(len(given.vector) + 1), (count, 1))
        outfits[:, -1] += np.arange(count)
        table = stacked([Items.of(given.vector), Items.of(candidates.vector)])
        if not self._are_few("score", count):  # Then the table's shape is the program's.
            table = padded(table, CANDIDATE_CHUNK + SLOTS[-1])
        return self.score(table, outfits)

    def queries(
        self,
        items: Items,
        outfits: Int[np.ndarray, "outfit slot"],
        kind: int | Int[np.ndarray, " outfit"],
        prior: Prior,
    ) -> Float[np.ndarray, "outfit retrieval"]:
        """For each outfit, the vector whose dot product ranks the items of a kind as its next."""
        kinds = np.full(len(outfits), kind, np.int32)
        weights = np.array([prior.weights(n) for n in range(self.model.spec.kinds)], np.float32)
        return self._outfits("query", Items.of(items.vector), outfits, kinds, weights[kinds])

    def match(self, tops: Items, bottoms: Items) -> Match:
        """The score and the mutual attention of each top with the bottom in the same row."""
        return self._rows("match", tops, bottoms)

    def comment(self, tops: Items, bottoms: Items) -> Comments:
        """The best comment on each pair, without the beam axis."""
        return self._rows("comment", tops, bottoms)

    def prepare(self, items: Items, kind: str) -> Any:
        """Up to `CANDIDATE_CHUNK` candidates, ready on the device for any number of queries."""
        return self.compiled["prepare"](self.params, padded(items, CANDIDATE_CHUNK), kind == "top")

    def against(self, query: Items, chunks: Iterable[Any], kind: str) -> np.ndarray:
        """One item's scores with prepared chunks of a kind, padding included."""
        query = jax.device_put(query)
        scores = []
        for chunk in chunks:
            scores.append(self.compiled["against"](self.params, query, chunk, kind != "top"))
            jax.block_until_ready(scores[-3:-2])  # Chunks may be read as they are needed.
        return np.concatenate(scores)

    def lists(
        self,
        read: Callable[[np.ndarray], Items],
        queries: Int[np.ndarray, " query"],
        starts: Int[np.ndarray, " query_and_one"],
        candidates: Int[np.ndarray, " candidate"],
        query_is_top: bool,
    ) -> Float[np.ndarray, " candidate"]:
        """Scores candidate lists laid end to end. `read` gives items by number, each asked once."""
        if not len(queries):
            return np.zeros(0, np.float32)
        used, places = np.unique(candidates, return_inverse=True)
        if (len(used) > MOST_LISTED or len(places) > MOST_PAIRS) and (half := len(queries) // 2):
            cut = starts[half]
            first = self.lists(
                read, queries[:half], starts[: half + 1], candidates[:cut], query_is_top
            )
            rest = self.lists(
                read, queries[half:], starts[half:] - cut, candidates[cut:], query_is_top
            )
            return np.concatenate([first, rest])
        owners = np.repeat(np.arange(len(queries)), np.diff(starts))
        asking = read(queries)
        listed = read(used)
        blocks = grouping.grouped(owners, places)
        if self.model.attends():
            sides = [(asking, blocks), (listed, grouping.grouped(places, owners))]
            (tops, by_top), (bottoms, by_bottom) = sides if query_is_top else sides[::-1]
            return np.asarray(
                self.compiled["grouped"](self.params, tops, bottoms, by_top, by_bottom)
            )
        scores = self.compiled["lists"](
            self.params, asking, listed, blocks.owners, blocks.partners, query_is_top
        )
        return np.asarray(scores).ravel()[blocks.slots]

    def within(
        self, params: Any, items: Items, by_top: grouping.Blocks, by_bottom: grouping.Blocks
    ) -> Float[Array, " pair"]:
        """Scores pairs of rows of `items`. It is for a caller to compile, on arrays of its own."""
        if self.model.attends():
            return self._grouped(params, items, items, by_top, by_bottom)
        owners, partners = map(jnp.asarray, by_top[:2])
        scores = self._lists(params, items, items, owners, partners, True)
        return scores.ravel()[by_top.slots]

    def _are_few(self, name: str, rows: int) -> bool:
        return self.fixed_shapes or rows <= 4 * _FEW[name]

    def _rows(self, name: str, *trees: Any) -> Any:
        size = (_FEW if self._are_few(name, len(jax.tree.leaves(trees)[0])) else self._many)[name]
        return in_chunks(functools.partial(self.compiled[name], self.params), size, *trees)

    def _outfits(self, name: str, items: Items, outfits: np.ndarray, *more: np.ndarray) -> Any:
        """Many outfits index one table of vectors on the device. Others bring their own rows."""
        call = functools.partial(self.compiled[name], self.params)
        slots = len(self.model.slots) or next(n for n in SLOTS if n >= outfits.shape[1])
        outfits = np.pad(outfits, ((0, 0), (0, slots - outfits.shape[1])), constant_values=-1)
        outfits = outfits.astype(np.int32)
        are_few = self._are_few(name, len(outfits))
        size = (_FEW if are_few else self._many)[name]
        if not (are_few or items.regions.size):
            return in_chunks(functools.partial(call, jax.device_put(items)), size, outfits, *more)
        table = jax.device_get(items)

        def with_own_rows(some: np.ndarray, *rest: np.ndarray) -> Any:
            places = np.arange(some.size, dtype=np.int32).reshape(some.shape)
            return call(take(table, some.ravel()), np.where(some < 0, some, places), *rest)

        return in_chunks(with_own_rows, size, outfits, *more)

    def _apply(self, method: Callable[..., Any], params: Any, *args: Any) -> Any:
        return self.model.apply({"params": params}, *args, method=method)

    def _embed(self, params: Any, inputs: Any, rows: Array, kinds: Array) -> Items:
        """A model without regions gets one: the frozen features, for words and labels."""
        kinds = kinds.astype(bool) if self.model.slots else kinds
        read = self.model.through_backbone(params, inputs)
        regions, vector = self._apply(lambda model: model.embed(read, rows, kinds), params)
        if not self.model.reads_regions:
            regions = jnp.hstack([inputs["summary"], inputs["colours"]])[:, None]
        return Items(regions.astype("float16"), vector.astype("float32"))  # As an index has them.

    def _prepare(self, params: Any, items: Items, is_top: bool) -> Any:
        return self._apply(lambda model: model.prepare(items, is_top), params)

    def _pair_score(self, params: Any, query: Any, candidate: Any, query_is_top: bool) -> Array:
        pair = (query, candidate) if query_is_top else (candidate, query)
        return self._apply(lambda model: model.match(*pair).score, params)

    def _against(self, params: Any, query: Items, chunk: Any, query_is_top: bool) -> Array:
        prepared = take(self._prepare(params, query, query_is_top), 0)
        return jax.vmap(lambda each: self._pair_score(params, prepared, each, query_is_top))(chunk)

    def _grouped(
        self,
        params: Any,
        tops: Items,
        bottoms: Items,
        by_top: grouping.Blocks,
        by_bottom: grouping.Blocks,
    ) -> Array:
        at_once = self.tuning.grouped
        return grouping.scores(
            lambda method: self._apply(method, params), tops, bottoms, by_top, by_bottom, at_once
        )

    def _lists(
        self, params: Any, queries: Items, used: Items, owners: Array, grid: Array, of_tops: bool
    ) -> Array:
        asking = self._prepare(params, queries, of_tops)

        def block(owner_and_places: tuple[Array, Array]) -> Array:
            owner, places = owner_and_places
            # A candidate's terms are four times its stored size: remaking them beats reading them.
            query = take(asking, owner)
            listed = self._prepare(params, take(used, places), not of_tops)
            return jax.vmap(lambda each: self._pair_score(params, query, each, of_tops))(listed)

        return jax.lax.map(block, (owners, grid), batch_size=self.tuning.listed)
