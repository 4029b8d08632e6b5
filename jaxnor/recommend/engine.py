"""A loaded run at the level of features and item numbers. `Recommender` and the server use it."""

import copy
import functools
import math
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.catalogue.items import number_of
from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, known_kind, other_side
from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.evaluation.calibration import Calibration
from jaxnor.model.interface import Items, OutfitModel, take
from jaxnor.model.set_model import SetModel
from jaxnor.recommend import filters, looks
from jaxnor.recommend.answers import (
    Explanation,
    Look,
    Lookalike,
    OutfitSwap,
    Rating,
    Recommendation,
    Worn,
)
from jaxnor.recommend.combinations import Combinations
from jaxnor.recommend.commentary import Commentary
from jaxnor.recommend.pieces import (
    Piece,
    check_count,
    distinct,
    features_of,
    in_order,
    piece_of,
    stacked,
    worn,
)
from jaxnor.recommend.reader import ItemReader, Photo
from jaxnor.recommend.rules import RuleSpec
from jaxnor.recommend.search import RERANKED
from jaxnor.recommend.shelf import Query, Shelf
from jaxnor.recommend.swapping import smallest_swap
from jaxnor.recommend.wording import Wish
from jaxnor.runtime.neighbours import start_devices
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, trained
from jaxnor.storage.index import Index, check_weights, open_stored
from jaxnor.storage.run_folder import RunFolder

MOST_LOOKS = 100
_PAIRS_ONLY = "this run matches one top with one bottom; for whole outfits, use `--config outfits`"


class Engine:
    """`index` is what is searched: a given one, the run's live index, or else its own items."""

    def __init__(
        self,
        workdir: str | Path,
        index: str | Path | None = None,
        *,
        rerank: int = RERANKED,
        model: type[OutfitModel] | None = None,
        fixed_shapes: bool = False,
        own_items: bool = False,
    ) -> None:
        self.run = RunFolder(workdir)
        self.record, self.config = self.run.record(), self.run.config()
        start_devices()
        compute.use_compilation_cache(self.config)
        self.trained = trained.load(self.run, self.config, model)
        self.kinds, self.whole_outfits = self.trained.kinds, self.trained.model.whole_outfits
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
        self.index_folder = self.run.live_index if index is None else local_path(index)
        stored = index is not None or not (own_items or is_unused(self.index_folder))
        self._use(self.stored_index() if stored else self.own)

    def stored_index(self) -> Index:
        """What is in `index_folder` now."""
        index = open_stored(self.index_folder)
        check_weights(self.index_folder, index.weights, self.trained.digest)
        return index

    def using(self, index: Index) -> "Engine":
        """The same run, searching other items."""
        engine = copy.copy(self)
        engine._use(index)
        return engine

    def _use(self, index: Index) -> None:
        heeds = self.record.get("heeds_rules")
        rules = configs.section(RuleSpec, self.config.rules) if heeds else RuleSpec()
        self.index, self.shelf = index, Shelf(self.scorer, self.kinds, index, self._rerank, rules)

    @functools.cached_property
    def combinations(self) -> Combinations:
        """The kinds that go together."""
        return Combinations(self.trained.outfits, self.own.kinds)

    def knows(self, name: str) -> bool:
        """Whether it is an item's id or SKU."""
        return name in self.index.named or name in self.own.named

    def piece(self, given: str | Photo, kind: str | None = None) -> Piece:
        """A photo, or an item of the index or else of the run. It must be of `kind`, if given."""
        kind = kind and known_kind(kind, self.kinds)
        if isinstance(given, Photo):
            return self.reader.piece(given, kind)
        index = self.index if given in self.index.named else self.own
        return piece_of(index, number_of(index.named, index.kinds, given, kind))

    def outfit(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Pieces that can be scored together: each once and, for a pair model, the top first."""
        pieces = distinct(pieces)
        return [pieces[at] for at in self.slots([piece.kind for piece in pieces])]

    def slots(self, kinds: Sequence[str]) -> list[int]:
        """The order in which the model takes an outfit of these kinds, if it can score one."""
        if len(kinds) < 2:
            raise InputError("an outfit needs at least two different items")
        check_count(len(kinds))
        if self.whole_outfits:
            return list(range(len(kinds)))
        if sorted(kinds) != [BOTTOM, TOP]:
            raise InputError(_PAIRS_ONLY)
        return [kinds.index(TOP), kinds.index(BOTTOM)]

    def rating(self, score: float) -> Rating:
        """A score with its probability."""
        calibration = self.commentary.calibration
        return Rating(score, float(calibration(np.array(score))) if calibration else None)

    def rate(self, outfit: Sequence[Piece]) -> Rating:
        """Of what `outfit` returned."""
        slots = np.arange(len(outfit))[None]
        return self.rating(float(self.scorer.rate(features_of(outfit), slots)[0]))

    def query(
        self,
        given: Sequence[Piece],
        kind: str,
        k: int,
        *,
        where: filters.Where | None = None,
        text: str | None = None,
    ) -> Query:
        """A checked request for items of a kind."""
        given, kind = distinct(given, MOST_ITEMS - 1), known_kind(kind, self.kinds)
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        if not self.whole_outfits and (len(given) > 1 or given[0].kind == kind):
            raise InputError(_PAIRS_ONLY)
        return Query(
            given, kind, k, mask=self.mask(where), wish=Wish.of(text, self.trained.features)
        )

    def completing(self, query: Query) -> Query:
        """The query as `complete` asks it, where popular items come sooner."""
        model = self.trained.model
        return query._replace(prior=model.mix.prior) if isinstance(model, SetModel) else query

    def mask(self, where: filters.Where | None) -> np.ndarray | None:
        """The items that pass the filters; None without any."""
        return filters.matching(self.index, where) if where else None

    def recommend(self, queries: Sequence[Query]) -> list[list[Recommendation]]:
        """Answers queries together: one retrieval for each kind, and one search for comments."""
        found = self.shelf.best(queries)
        pairs = [self._pairs(q, x[0]) for q, x in zip(queries, found, strict=True) if q.comments]
        written = iter(
            self.commentary.write(*map(stacked, zip(*pairs, strict=True))) if pairs else ()
        )
        return [
            [
                Recommendation(
                    self.index.ids[number],
                    score,
                    self.commentary.shown(next(written).words, score) if query.comments else None,
                )
                for number, score in zip(numbers, scores.tolist(), strict=True)
            ]
            for query, (numbers, scores) in zip(queries, found, strict=True)
        ]

    def _pairs(self, query: Query, numbers: np.ndarray) -> tuple[Items, Items]:
        asked = take(query.given[0].features, np.zeros(len(numbers), int))
        listed = self.index.items(numbers)
        return (listed, asked) if query.kind == TOP else (asked, listed)

    def looks(
        self,
        given: Sequence[Piece],
        k: int,
        *,
        where: filters.Where | None = None,
        text: str | None = None,
    ) -> list[Look]:
        """The best whole outfits that hold the given pieces. A pair model's are pairs."""
        given = distinct(given)
        if not 1 <= k <= MOST_LOOKS:
            raise InputError(f"k must be from 1 to {MOST_LOOKS} for whole looks, not {k}")
        if self.whole_outfits:
            wish = Wish.of(text, self.trained.features)
            found = looks.find(self.shelf, self.combinations, given, k, self.mask(where), wish)
        elif len(given) > 1:
            found = [looks.Found([], self.rate(self.outfit(given)).score)]
        else:
            query = self.query(given, other_side(given[0].kind), k, where=where, text=text)
            found = [
                looks.Found([n], float(x))
                for n, x in zip(*self.shelf.best([query])[0], strict=True)
            ]
        kept = [Worn(piece.id, piece.kind) for piece in given]
        return [
            Look(in_order([*kept, *worn(self.index, added)]), **vars(self.rating(score)))
            for added, score in found
        ]

    def similar(self, piece: Piece, k: int, where: filters.Where | None = None) -> list[Lookalike]:
        """The items that look most like a piece."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        numbers, likeness = self.shelf.alike(Query([piece], piece.kind, k, mask=self.mask(where)))
        return [
            Lookalike(self.index.ids[n], piece.kind, x, dict(self.index.attributes_of(n)))
            for n, x in zip(numbers, likeness.tolist(), strict=True)
        ]

    def explain(self, top: Items, bottom: Items) -> Explanation:
        """One pair's score, comment and attention maps."""
        match, commentary = self.scorer.match(top, bottom), self.commentary
        score, [written] = float(match.score[0]), commentary.write(top, bottom)
        side = math.isqrt(top.regions.shape[1])
        mutual = side and match.attention is not None
        return Explanation(
            **vars(self.rating(score)),
            poor=commentary.is_poor(score),
            comment=commentary.shown(written.words, score),
            words=written.words,
            mutual_attention=np.asarray(match.attention).reshape(2, side, side) if mutual else None,
            word_attention=written.attention.reshape(-1, 2, side, side)
            if side and written.words
            else None,
        )

    def swap(
        self,
        pieces: Sequence[Piece],
        change: float,
        *,
        keep: Collection[str] = (),
        where: filters.Where | None = None,
    ) -> OutfitSwap | None:
        """See `swapping.smallest_swap`. The pieces with an id in `keep` stay."""
        if not 0 <= change <= 1:
            raise InputError(f"the change must be from 0 to 1, not {change}")
        outfit = self.outfit(pieces)
        before, slots = self.rate(outfit), [n for n, x in enumerate(outfit) if x.id not in keep]
        option = smallest_swap(self.shelf, outfit, slots, before.score, change, self.mask(where))
        if option is None:
            return None
        old, comment = outfit[option.slot], None
        outfit[option.slot] = piece_of(self.index, option.number)
        if not self.whole_outfits:
            [written] = self.commentary.write(*(piece.features for piece in outfit))
            comment = self.commentary.shown(written.words, option.score)
        return OutfitSwap(
            replace=old.kind,
            id=outfit[option.slot].id,
            score_before=before.score,
            score_after=option.score,
            likeness_rank=option.rank,
            comment=comment,
            replaced=old.id,
            probability_before=before.probability,
            probability_after=self.rating(option.score).probability,
        )
