"""The Python API of a finished run."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import number_of, read_folder
from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, known_kind, other_side
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.model.interface import OutfitModel, take
from jaxnor.recommend import batch_scoring, exporting, indexing, relabelling
from jaxnor.recommend.answers import (
    Completion,
    Explanation,
    Look,
    Lookalike,
    OutfitSwap,
    Rating,
    Reasons,
    Recommendation,
    Swap,
)
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.filters import Where
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.reasons import Explainer
from jaxnor.recommend.resolving import Item, Items, resolved, resolved_all
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search import RERANKED
from jaxnor.storage.index import Index

Pairs = Sequence[tuple[str, str]]
Outfits = Sequence[Sequence[str]]


class Recommender:
    """Completes, scores and explains outfits with a finished run. For one thread at a time.

    Args:
        workdir: The run folder.
        index: An index made by `jaxnor index`, to search in place of the run's own items.
        rerank: How many retrieved items mutual attention re-ranks; 0 scores every item.
        model: The class, if the run trained a model of your own.
    """

    def __init__(
        self,
        workdir: str | Path,
        *,
        index: str | Path | None = None,
        rerank: int = RERANKED,
        model: type[OutfitModel] | None = None,
    ) -> None:
        self._engine = Engine(workdir, index, rerank=rerank, model=model)

    @classmethod
    def of(cls, run: LoadedRun, index: Index) -> "Recommender":
        """Over a run that is loaded already."""
        made = cls.__new__(cls)
        made._engine = Engine(run.folder.path, model=type(run.trained.model), own_items=True)
        made._engine.commentary.calibration = run.calibration
        return made

    @property
    def comment_source(self) -> str:
        """What the comments were learned from: "catalogue", "templates" or "none"."""
        return self._engine.record["data"]["comments"]

    @property
    def kinds(self) -> list[str]:
        """The kinds of item that the run knows."""
        return list(self._engine.kinds)

    def similar(
        self, item: Item, *, kind: str | None = None, k: int = 10, where: Where | None = None
    ) -> list[Lookalike]:
        """The `k` items of its kind that look most like one. A stated `kind` is trusted."""
        return self._engine.similar(resolved(self._engine, item, kind, trusted=True), k, where)

    def thumbnail(self, item: str) -> bytes:
        """A small JPEG of an item that is searched, by its id or SKU."""
        index = self._engine.index
        return index.thumbnail(number_of(index.named, index.kinds, item, None))

    # Whole outfits.

    def complete(
        self,
        items: Items,
        *,
        kind: str | None = None,
        k: int = 10,
        where: Where | None = None,
        text: str | None = None,
    ) -> list[Completion] | list[Look]:
        """The `k` best items of a kind for the given ones or, without a kind, whole looks.

        `where` filters what is added, and `text` tilts it: "for a summer wedding".
        """
        engine, given = self._engine, resolved_all(self._engine, items)
        if kind is None:
            return engine.looks(given, k, where=where, text=text)
        query = engine.completing(engine.query(given, kind, k, where=where, text=text))
        return [Completion(x.id, query.kind, x.score) for x in engine.recommend([query])[0]]

    def score_outfits(self, outfits: Outfits, *, data: str | Path | None = None) -> list[Rating]:
        """The score and probability of each list of ids. `data` is another catalogue to look in."""
        found = batch_scoring.looked_up(self._engine, outfits, data, pairs=False)
        return [self._engine.rating(score) for score in self._scores(*found).tolist()]

    def explain_outfit(self, items: Items, *, data: str | Path | None = None) -> Reasons:
        """Why an outfit scores as it does. `data` is another catalogue to look ids up in."""
        return self._explainer(self._engine, resolved_all(self._engine, items, data))

    def explain_outfits(self, outfits: Outfits, *, data: str | Path | None = None) -> list[Reasons]:
        """The same for each list of ids."""
        index, rows = batch_scoring.looked_up(self._engine, outfits, data, pairs=False)
        return [
            self._explainer(self._engine, [piece_of(index, n) for n in row[row != NONE]])
            for row in tqdm(rows, "explaining", unit=" outfits", delay=3)
        ]

    def swap_outfit(
        self, items: Items, *, change: float = 0.3, keep: Items = (), where: Where | None = None
    ) -> OutfitSwap | None:
        """What to replace, from barely different (0) to best match (1). None if nothing helps.

        The items in `keep` belong to the outfit too, and are never replaced.
        """
        kept = resolved_all(self._engine, keep) if keep else []
        pieces = [*resolved_all(self._engine, items, first=len(kept)), *kept]
        return self._engine.swap(pieces, change, keep=[x.id for x in kept], where=where)

    # Tops and bottoms.

    def recommend(
        self,
        *,
        top: Item | None = None,
        bottom: Item | None = None,
        k: int = 10,
        among: str | Path | None = None,
        where: Where | None = None,
        comments: bool = True,
        text: str | None = None,
    ) -> list[Recommendation]:
        """The `k` best bottoms for a top, or tops for a bottom.

        `among` is a catalogue or a folder of pictures to choose from.
        """
        given, kind, engine = (
            bottom if top is None else top,
            BOTTOM if top is None else TOP,
            self._engine,
        )
        if given is None or (top is not None and bottom is not None):
            raise InputError("give either a top or a bottom")
        wanted = known_kind(other_side(kind), engine.kinds)
        if among is not None:
            table = read_folder(local_path(among), wanted, engine.kinds)
            asked = table.named.get(given) if isinstance(given, str) else None
            kept = [n for n in range(len(table)) if table.kinds[n] == wanted or n == asked]
            engine = engine.using(Index(list(engine.reader.segments(table.select(kept)))))
        asker = engine if given in engine.index.named else self._engine
        query = engine.query([resolved(asker, given, kind)], wanted, k, where=where, text=text)
        return engine.recommend([query._replace(comments=comments)])[0]

    def score(self, pairs: Pairs, *, data: str | Path | None = None) -> np.ndarray:
        """The float32 score of each (top id, bottom id). `data` is another catalogue to look in."""
        return self._scores(*batch_scoring.looked_up(self._engine, pairs, data, pairs=True))

    def comment(
        self, pairs: Pairs, *, data: str | Path | None = None
    ) -> list[tuple[float, str | None]]:
        """The score and the comment of each (top id, bottom id)."""
        return list(self._comments(*batch_scoring.looked_up(self._engine, pairs, data, pairs=True)))

    def explain(self, top: Item, bottom: Item) -> Explanation:
        """One pair's score, comment and attention maps."""
        engine = self._engine
        return engine.explain(
            resolved(engine, top, TOP).features, resolved(engine, bottom, BOTTOM).features
        )

    def swap(
        self, top: Item, bottom: Item, *, change: float = 0.3, where: Where | None = None
    ) -> Swap | None:
        """`swap_outfit`, for a top and a bottom."""
        engine = self._engine
        found = engine.swap(
            [resolved(engine, top, TOP), resolved(engine, bottom, BOTTOM)], change, where=where
        )
        return found and found.of_pair()

    # The index. Changes are stored: in the index given at the start, or else in the run's live one.

    def add(self, data: str | Path, *, kind: str | None = None, prune: bool = False) -> str:
        """Adds or updates the items of a catalogue or a folder; `prune` removes all others."""
        return self._changed(indexing.Changes(local_path(data), kind, prune=prune))

    def remove(self, ids: Sequence[str]) -> str:
        """Removes items."""
        return self._changed(indexing.Changes(remove=[ids] if isinstance(ids, str) else ids))

    def update(self, attributes: Mapping[str, Mapping[str, object]]) -> str:
        """Sets attributes by id or SKU, as in `{"MH01": {"price": 39}}`, and keeps the others."""
        return self._reopened(
            relabelling.set_attributes(self._engine, self._engine.index_folder, attributes)
        )

    def export(
        self,
        path: str | Path,
        *,
        k: int = 10,
        comments: bool = True,
        where: Where | None = None,
        text: str | None = None,
        platform: str | None = None,
    ) -> int:
        """Writes every item's best partners, and returns their number."""
        options = {"where": where, "text": text, "platform": platform}
        return exporting.write(self._engine, local_path(path), k, comments=comments, **options)  # type: ignore[arg-type]

    @functools.cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._engine)

    def _scores(self, index: Index, outfits: np.ndarray) -> np.ndarray:
        scores = [
            self._engine.scorer.rate(*chunk) for chunk in batch_scoring.chunks(index, outfits)
        ]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def _comments(self, index: Index, pairs: np.ndarray) -> Iterator[tuple[float, str | None]]:
        commentary = self._engine.commentary
        for items, rows in batch_scoring.chunks(index, pairs):
            written = commentary.write(*(take(items, side) for side in rows.T))
            for each, score in zip(
                written, self._engine.scorer.rate(items, rows).tolist(), strict=True
            ):
                yield score, commentary.shown(each.words, score)

    def _changed(self, changes: indexing.Changes) -> str:
        return self._reopened(indexing.update(self._engine, self._engine.index_folder, changes))

    def _reopened(self, summary: str) -> str:
        self._engine = self._engine.using(self._engine.stored_index())
        return summary
