"""A finished run in memory: all that does not depend on which index is searched."""

from pathlib import Path

from jaxnor.config import compute, models
from jaxnor.evaluation.calibration import Calibration
from jaxnor.model.interface import OutfitModel
from jaxnor.recommend.commentary import Commentary
from jaxnor.recommend.reader import ItemReader
from jaxnor.runtime.neighbours import start_devices
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, trained
from jaxnor.storage.index import Index
from jaxnor.storage.run_folder import RunFolder


class LoadedRun:
    """`items` are those that it was trained on. See `Scorer` for `fixed_shapes`."""

    def __init__(
        self,
        workdir: str | Path,
        model: type[OutfitModel] | None = None,
        *,
        fixed_shapes: bool = False,
    ) -> None:
        self.folder = RunFolder(workdir)
        self.record = self.folder.record()
        self.config = self.folder.config()
        start_devices()
        compute.use_compilation_cache(self.config)
        self.trained = trained.load(self.folder, self.config, model)
        self.kinds = self.trained.kinds
        search = models.search(self.config)
        self.scorer = Scorer(
            self.trained.model, self.trained.params, search, fixed_shapes=fixed_shapes
        )
        with damage.explained(self.trained.folder):
            self.items = Index.open(self.trained.folder / "items")
        size = self.config.data.picture_size
        self.reader = ItemReader(self.trained, self.scorer, self.items, size)
        line = self.record.get("calibration")
        self.calibration = Calibration(*line) if line else None
        self.commentary = Commentary(self.scorer, self.trained.vocabulary, self.items, None, 0.0)
