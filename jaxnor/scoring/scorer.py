"""A model's weights behind compiled functions of fixed shapes. NumPy in, NumPy out."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.beam_search import Comments, SearchSpec, beam_search
from jaxnor.model.interface import Items, Match, OutfitModel, take
from jaxnor.runtime.chunks import in_chunks, padded
from jaxnor.runtime.hardware import Tuning, default_tuning
from jaxnor.scoring import grouping

CANDIDATE_CHUNK = 1024  # Candidates are prepared, and scored against a query, this many at a time.
MOST_LISTED = 32_768  # The most candidates whose features `lists` holds at once,
MOST_PAIRS = 2**20  # and the most pairs, each of which needs about 0.6 kB.
_FEW = {"embed": 1, "match": 16, "comment": 16}  # Rows at a time, when there are only a few.


def _embed(model: OutfitModel, inputs: Any, rows: Array, is_top: Array) -> Items:
    items = model.embed(inputs, rows, is_top)
    return items._replace(regions=items.regions.astype("float16"))  # As an index stores them.


def _match(model: OutfitModel, tops: Items, bottoms: Items) -> Match:
    found = model.each_pair("match", model.prepare(tops, True), model.prepare(bottoms, False))
    return found._replace(joined=None)


def _comment(search: SearchSpec, model: OutfitModel, tops: Items, bottoms: Items) -> Comments:
    prompts = model.each_pair("prompt", model.prepare(tops, True), model.prepare(bottoms, False))
    return take(beam_search(model.spec, search, model.decoder_weights(), prompts), np.s_[:, 0])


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
        self.model, self.params, self.fixed_shapes = model, jax.device_put(params), fixed_shapes
        self.tuning = tuning = tuning or default_tuning()
        self._many = {
            "embed": tuning.embedded,
            "match": tuning.matched,
            "comment": tuning.commented,
        }
        methods: dict[str, Callable[..., Any]] = {
            "embed": _embed,
            "match": _match,
            "comment": functools.partial(_comment, search),
        }
        self.compiled: dict[str, Any] = {
            name: jax.jit(functools.partial(self._apply, method))
            for name, method in methods.items()
        }
        self.compiled["prepare"] = jax.jit(self._prepare, static_argnums=2)
        self.compiled["against"] = jax.jit(self._against, static_argnums=3)
        self.compiled["lists"] = jax.jit(self._lists, static_argnums=5)
        self.compiled["grouped"] = jax.jit(self._grouped)

    def embed(self, inputs: dict[str, np.ndarray], rows: np.ndarray, is_top: np.ndarray) -> Items:
        """Reads items, each once."""
        return self._rows("embed", inputs, rows.astype(np.int32), is_top)

    def match(self, tops: Items, bottoms: Items) -> Match:
        """The score and the mutual attention of each top with the bottom in the same row."""
        return self._rows("match", tops, bottoms)

    def comment(self, tops: Items, bottoms: Items) -> Comments:
        """The best comment on each pair, without the beam axis."""
        return self._rows("comment", tops, bottoms)

    def prepare(self, items: Items, is_top: bool) -> Any:
        """Up to `CANDIDATE_CHUNK` candidates, ready on the device for any number of queries."""
        return self.compiled["prepare"](self.params, padded(items, CANDIDATE_CHUNK), is_top)

    def against(self, query: Items, chunks: Iterable[Any], query_is_top: bool) -> np.ndarray:
        """One query's scores with prepared chunks, padding included."""
        query, scores = jax.device_put(query), []
        for chunk in chunks:
            scores.append(self.compiled["against"](self.params, query, chunk, query_is_top))
            jax.block_until_ready(scores[-3:-2])  # Chunks may be read as they are needed.
        return np.concatenate(scores)

    def once_against(self, query: Items, items: Items, query_is_top: bool) -> np.ndarray:
        """One query's scores with up to `CANDIDATE_CHUNK` candidates that no other query needs."""
        width = min(grouping.WIDEST_BLOCK, CANDIDATE_CHUNK)
        grid = np.arange(CANDIDATE_CHUNK, dtype=np.int32).reshape(-1, width)
        owners, listed = np.zeros(len(grid), np.int32), padded(items, CANDIDATE_CHUNK)
        scores = self.compiled["lists"](self.params, query, listed, owners, grid, query_is_top)
        return np.asarray(scores).ravel()[: len(items.vector)]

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
        asking, listed, blocks = read(queries), read(used), grouping.grouped(owners, places)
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

    def _rows(self, name: str, *trees: Any) -> Any:
        few = self.fixed_shapes or len(jax.tree.leaves(trees)[0]) <= 4 * _FEW[name]
        size = _FEW[name] if few else self._many[name]
        return in_chunks(functools.partial(self.compiled[name], self.params), size, *trees)

    def _apply(self, method: Callable[..., Any], params: Any, *args: Any) -> Any:
        return self.model.apply({"params": params}, *args, method=method)

    def _prepare(self, params: Any, items: Items, is_top: bool) -> Any:
        return self._apply(lambda model: model.prepare(items, is_top), params)

    def _score(self, params: Any, query: Any, candidate: Any, query_is_top: bool) -> Array:
        pair = (query, candidate) if query_is_top else (candidate, query)
        return self._apply(lambda model: model.match(*pair).score, params)

    def _against(self, params: Any, query: Items, chunk: Any, query_is_top: bool) -> Array:
        prepared = take(self._prepare(params, query, query_is_top), 0)
        return jax.vmap(lambda each: self._score(params, prepared, each, query_is_top))(chunk)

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
            query, listed = (
                take(asking, owner),
                self._prepare(params, take(used, places), not of_tops),
            )
            return jax.vmap(lambda each: self._score(params, query, each, of_tops))(listed)

        return jax.lax.map(block, (owners, grid), batch_size=self.tuning.listed)
