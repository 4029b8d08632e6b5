"""A finished run in memory: all that does not depend on which index is searched."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnor.config import compute, models
from jaxnor.evaluation.calibration import Calibration
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.model.shopper import Shopper
from jaxnor.recommend.answers import Rating
from jaxnor.recommend.comments import Commentary
from jaxnor.recommend.items import keys
from jaxnor.recommend.items.pieces import Piece, features_of
from jaxnor.recommend.items.reader import ItemReader
from jaxnor.recommend.stylist.traits import TraitReader
from jaxnor.runtime.neighbours import start_devices
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, trained, trained_shopper
from jaxnor.storage.index import MANIFEST, Index
from jaxnor.storage.run_folder import RunFolder

_DEFINING = ("model", "config", "finished", trained_shopper.RECORD)  # In `run.json`.


class LoadedRun:
    """A run's live model, or the one with this `name`. See `Scorer` for `fixed_shapes`.

    `folder` is that model's own within the `shop`, and `items` are those that it was trained on.
    """

    def __init__(
        self,
        workdir: str | Path,
        model: type[OutfitModel] | None = None,
        *,
        name: str | None = None,
        fixed_shapes: bool = False,
    ) -> None:
        self.shop = RunFolder(workdir)
        self.name = self.shop.model_of() if name is None else name
        self.folder = self.shop.model(self.name)
        self._options: dict[str, Any] = {"model": model, "fixed_shapes": fixed_shapes}
        self.record = self.folder.record()
        self.config = self.folder.config()
        start_devices()
        compute.use_compilation_cache(self.config)
        self.trained = trained.load(self.folder, self.config, model)
        self.model = self.trained.model
        self.kinds = self.trained.kinds
        search = models.search(self.config)
        self.scorer = Scorer(self.model, self.trained.params, search, fixed_shapes=fixed_shapes)
        with damage.explained(self.trained.folder):
            self.items = Index.open(self.trained.folder / "items")
        size = self.config.data.picture_size
        self.reader = ItemReader(self.trained, self.scorer, self.items, size)
        self.traits = TraitReader(self.trained.features)
        line = self.record.get("calibration")
        self.calibration = Calibration(*line) if line else None
        self.commentary = Commentary(self.scorer, self.trained.vocabulary, self.items)
        self._shopper = trained_shopper.load(self.folder, self.record)

    @functools.cached_property
    def shopper(self) -> Shopper:
        """The model that it learned from purchases or, with none, one that needs no training."""
        return self._shopper or keys.untrained(self.trained, self.scorer, self.items)

    def latest(self, index: Path) -> "LoadedRun":
        """This, or the model and the rules that have since taken its place for an index."""
        name = self.shop.model_of(index) if (index / MANIFEST).exists() else self.shop.model_of()
        record = self.shop.model(name).record()
        if name == self.name and all(record.get(x) == self.record.get(x) for x in _DEFINING):
            return self
        return LoadedRun(self.shop.path, name=name, **self._options)

    def score(self, outfit: Sequence[Piece]) -> float:
        """Of pieces that are `arranged`."""
        return float(self.scorer.score(features_of(outfit), np.arange(len(outfit))[None])[0])

    def rating(self, score: float) -> Rating:
        """A score with its probability."""
        return Rating(score, float(self.calibration(np.array(score))) if self.calibration else None)

    def is_poor(self, score: float) -> bool:
        """Whether the score is much likelier of a random outfit than of a real one."""
        probability = self.rating(score).probability
        return probability is not None and probability < self.config.decode.poor_below

    def comments(self, tops: Items, bottoms: Items, scores: Sequence[float]) -> list[str | None]:
        """What a user is shown of each pair."""
        written = zip(self.commentary.write(tops, bottoms), scores, strict=True)
        return [self.commentary.shown(x.words, poor=self.is_poor(score)) for x, score in written]

    def comment(self, outfit: Sequence[Piece], score: float) -> str | None:
        """The same of pieces that are `arranged`, if they are a top and a bottom."""
        if [piece.kind for piece in outfit] != ["top", "bottom"]:
            return None
        return self.comments(outfit[0].features, outfit[1].features, [score])[0]
