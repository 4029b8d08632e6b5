"""The Python API of a finished run."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import number_of, read_folder
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.spelling import on_disk
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.recommend.answers import Explanation, Recommendation, Swap
from jaxnor.recommend.engine import Engine, Query
from jaxnor.recommend.reader import Photo
from jaxnor.recommend.search import RERANKED
from jaxnor.storage.index import Index

# An id, the path of a picture, or a picture file's content. A string is tried as an id first.
Item = str | Path | bytes
Pairs = Sequence[tuple[str, str]]
_PAIRS_AT_ONCE = 1024


class UnknownPairsError(InputError):
    """`problems` has the reason for each pair that cannot be scored, by its position."""

    def __init__(self, problems: dict[int, str]) -> None:
        super().__init__(listing([f"pair {at + 1}: {why}" for at, why in problems.items()]).strip())
        self.problems = problems


class Recommender:
    """Ranks, scores and explains with a finished run. Use it from one thread at a time.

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

    @property
    def comment_source(self) -> str:
        """What the comments were learned from: "catalogue", "templates" or "none"."""
        return self._engine.record["data"]["comments"]

    def recommend(
        self,
        *,
        top: Item | None = None,
        bottom: Item | None = None,
        k: int = 10,
        among: str | Path | None = None,
        where: Mapping[str, str | Sequence[str]] | None = None,
        comments: bool = True,
    ) -> list[Recommendation]:
        """The `k` best bottoms for a top, or tops for a bottom.

        `among` is a catalogue or a folder of pictures to choose from. `where` keeps the items
        that have, for each attribute, one of the given values.
        """
        given, is_top, engine = bottom if top is None else top, top is not None, self._engine
        if given is None or (is_top and bottom is not None):
            raise InputError("give either a top or a bottom")
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        if among is not None:
            table, engine = read_folder(local_path(among), not is_top), copy.copy(engine)
            asked = table.numbers.get(given) if isinstance(given, str) else None
            wanted = [n for n in range(len(table)) if table.is_top[n] != is_top or n == asked]
            engine.use(Index(list(engine.reader.segments(table.select(wanted)))))
        asker = engine if given in engine.index.numbers else self._engine
        item = asker.item(self._resolved(given, asker), is_top)
        mask = engine.index.matching(where) if where else None
        return engine.recommend([Query(item, is_top, k, comments, mask)])[0]

    def score(self, pairs: Pairs, *, data: str | Path | None = None) -> np.ndarray:
        """The float32 score of each (top id, bottom id). `data` is another catalogue to look in."""
        chunks = self._chunks(pairs, data)
        scores = [np.asarray(self._engine.scorer.match(*chunk).score) for chunk in chunks]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def comment(
        self, pairs: Pairs, *, data: str | Path | None = None
    ) -> list[tuple[float, str | None]]:
        """The score and the comment of each (top id, bottom id)."""
        commentary, results = self._engine.commentary, []
        for chunk in self._chunks(pairs, data):
            scores = self._engine.scorer.match(*chunk).score.tolist()
            written = zip(commentary.write(*chunk), scores, strict=True)
            results += [(score, commentary.shown(each.words, score)) for each, score in written]
        return results

    def explain(self, top: Item, bottom: Item) -> Explanation:
        """One pair's score, comment and attention maps."""
        engine = self._engine
        return engine.explain(
            engine.item(self._resolved(top, engine), True),
            engine.item(self._resolved(bottom, engine), False),
        )

    def swap(self, top: Item, bottom: Item, *, change: float = 0.3) -> Swap | None:
        """What to replace, from barely different (0) to best match (1). None if nothing helps."""
        engine = self._engine
        return engine.swap(self._resolved(top, engine), self._resolved(bottom, engine), change)

    def _resolved(self, given: Item, engine: Engine) -> str | Photo:
        if isinstance(given, str) and (
            given in engine.index.numbers or given in engine.own.numbers
        ):
            return given
        if isinstance(given, bytes):
            return engine.reader.decode(given)
        if not os.path.isfile(on_disk(Path(given))):  # noqa: PTH113 (`Path` raises on long names)
            raise InputError(f"{str(given)!r} is neither an item's id nor a picture file")
        try:
            return engine.reader.decode(pictures.read_bytes(Path(given)))
        except InputError as error:
            raise InputError(f"{given}: {error}") from error

    def _chunks(self, pairs: Pairs, data: str | Path | None) -> Iterator[tuple[Items, Items]]:
        index = self._engine.index
        table = index if data is None else read_folder(local_path(data), None)
        numbers, problems = np.zeros((len(pairs), 2), int), {}
        for at, (top, bottom) in enumerate(pairs):
            try:
                numbers[at, 0] = number_of(table.numbers, table.is_top, top, True)
                numbers[at, 1] = number_of(table.numbers, table.is_top, bottom, False)
            except InputError as error:
                problems[at] = str(error)
        if problems:
            raise UnknownPairsError(problems)
        if not isinstance(table, Index):
            used, places = np.unique(numbers, return_inverse=True)
            index = Index(list(self._engine.reader.segments(table.select(used))))
            numbers = places.reshape(numbers.shape)
        for start in tqdm(range(0, len(pairs), _PAIRS_AT_ONCE), "scoring", delay=3):
            tops, bottoms = numbers[start : start + _PAIRS_AT_ONCE].T
            yield index.items(tops), index.items(bottoms)
