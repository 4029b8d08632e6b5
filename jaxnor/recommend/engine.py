"""A loaded run at the level of features and item numbers. `Recommender` and the server use it."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jaxnor.config import compute, models
from jaxnor.data_pipeline.catalogue.items import kind_name, number_of
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.evaluation.calibration import Calibration
from jaxnor.model.interface import Items, OutfitModel, take
from jaxnor.recommend.answers import Explanation, Recommendation, Swap
from jaxnor.recommend.commentary import Commentary
from jaxnor.recommend.reader import ItemReader, Photo
from jaxnor.recommend.search import RERANKED, Ranked, Search
from jaxnor.recommend.swapping import smallest_swap
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, trained
from jaxnor.storage.index import Index, check_weights, open_stored
from jaxnor.storage.run_folder import RunFolder


class Query(NamedTuple):
    """A request for partners. `mask` says which items of the index may be among them."""

    item: Items
    is_top: bool
    k: int
    comments: bool
    mask: np.ndarray | None = None


def _stacked(items: Sequence[Items]) -> Items:
    return jax.tree.map(lambda *xs: np.concatenate(xs), *items)


class Engine:
    """`index` is what is searched: the run's own items, unless another is put in use."""

    def __init__(
        self,
        workdir: str | Path,
        index: str | Path | None = None,
        *,
        rerank: int = RERANKED,
        model: type[OutfitModel] | None = None,
        fixed_shapes: bool = False,
    ) -> None:
        self.run = RunFolder(workdir)
        self.record, self.config = self.run.record(), self.run.config()
        compute.use_compilation_cache(self.config)
        self.trained = trained.load(self.run, self.config, model)
        search = models.search(self.config)
        self.scorer = Scorer(
            self.trained.model, self.trained.params, search, fixed_shapes=fixed_shapes
        )
        with damage.explained(self.trained.folder):
            self.own = Index.open(self.trained.folder / "items")
        self.reader = ItemReader(self.trained, self.scorer, self.own, self.config.data.picture_size)
        line = self.record.get("calibration")
        self.commentary = Commentary(
            self.scorer,
            self.trained.vocabulary,
            self.own,
            Calibration(*line) if line else None,
            self.config.decode.poor_below,
        )
        if rerank < 0:
            raise InputError("the number to re-rank cannot be negative")
        self._rerank = rerank
        self.use(self.own if index is None else open_stored(local_path(index)))
        check_weights(Path(index or workdir), self.index.weights, self.trained.digest)

    def use(self, index: Index) -> None:
        """Searches these items from now on."""
        self.index = index
        self._searches = [Search(self.scorer, index, top, self._rerank) for top in (True, False)]

    def item(self, given: str | Photo, is_top: bool) -> Items:
        """The features of a photo, or of an id in the index or else among the run's own items."""
        if isinstance(given, Photo):
            return self.reader.embed([given], np.array([is_top]))
        index = self.index if given in self.index.numbers else self.own
        return index.items(np.array([number_of(index.numbers, index.is_top, given, is_top)]))

    def recommend(self, queries: Sequence[Query]) -> list[list[Recommendation]]:
        """Answers queries together: one retrieval for each kind, and one search for comments."""
        found: dict[int, Ranked] = {}
        for side, search in enumerate(self._searches):
            asking = {n: query for n, query in enumerate(queries) if query.is_top == bool(side)}
            if asking and not len(search.numbers):
                raise InputError(f"there are no {kind_name(not side)}s to choose from")
            if asking:
                items, _, counts, _, masks = zip(*asking.values(), strict=True)
                own_masks = [None if mask is None else mask[search.numbers] for mask in masks]
                found |= dict(
                    zip(asking, search.top(_stacked(items), counts, own_masks), strict=True)
                )
        pairs = [self._pairs(q, found[n][0]) for n, q in enumerate(queries) if q.comments]
        written = iter(
            self.commentary.write(*map(_stacked, zip(*pairs, strict=True))) if pairs else ()
        )
        return [
            [
                Recommendation(
                    self.index.ids[number],
                    score,
                    self.commentary.shown(next(written).words, score) if query.comments else None,
                )
                for number, score in zip(found[n][0], found[n][1].tolist(), strict=True)
            ]
            for n, query in enumerate(queries)
        ]

    def _pairs(self, query: Query, numbers: np.ndarray) -> tuple[Items, Items]:
        asked, listed = take(query.item, np.zeros(len(numbers), int)), self.index.items(numbers)
        return (asked, listed) if query.is_top else (listed, asked)

    def explain(self, top: Items, bottom: Items) -> Explanation:
        """One pair's score, comment and attention maps."""
        match, commentary = self.scorer.match(top, bottom), self.commentary
        score, [written] = float(match.score[0]), commentary.write(top, bottom)
        side = math.isqrt(top.regions.shape[1])
        mutual = side and match.attention is not None
        return Explanation(
            score=score,
            probability=float(commentary.calibration(np.array(score)))
            if commentary.calibration
            else None,
            poor=commentary.is_poor(score),
            comment=commentary.shown(written.words, score),
            words=written.words,
            mutual_attention=np.asarray(match.attention).reshape(2, side, side) if mutual else None,
            word_attention=written.attention.reshape(-1, 2, side, side)
            if side and written.words
            else None,
        )

    def swap(self, top: str | Photo, bottom: str | Photo, change: float) -> Swap | None:
        """See `swapping.smallest_swap`."""
        if not 0 <= change <= 1:
            raise InputError(f"the change must be from 0 to 1, not {change}")
        pair = [self.item(top, True), self.item(bottom, False)]
        own = [self.index.numbers.get(x, -1) if isinstance(x, str) else -1 for x in (top, bottom)]
        before = float(self.scorer.match(*pair).score[0])
        option = smallest_swap(self._searches, pair, own, before, change)
        if option is None:
            return None
        pair[option.side] = self.index.items(np.array([option.number]))
        comment = self.commentary.shown(self.commentary.write(*pair)[0].words, option.score)
        name = self.index.ids[option.number]
        return Swap(kind_name(option.side == 0), name, before, option.score, option.rank, comment)
