"""How a run's features are made. A run records this, and keeps it for as long as it lives."""

import dataclasses
from typing import Any

from jaxnor.model import merging
from jaxnor.model.backbone import BackboneSpec

# The weights, google/siglip-base-patch16-224, on which merging was shown to keep the accuracy.
MEASURED = "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The defaults are the backbone as published."""

    reduced: bool = False  # See `pictures.Resize`.
    kept: tuple[int, ...] = ()  # The tokens left after each block, if they merge.

    @classmethod
    def new(cls, spec: BackboneSpec, digest: str, merges: bool | None) -> "Recipe":
        """For a new run. With `merges` None, tokens merge only where that was measured."""
        if not (digest == MEASURED if merges is None else merges):
            return cls(reduced=True)
        rows, columns = spec.grid
        return cls(reduced=True, kept=merging.schedule(spec.depth, rows * columns))

    @classmethod
    def recorded(cls, record: dict[str, Any]) -> "Recipe":
        """From `run.json` or `model.json`."""
        return cls(record["features"]["reduced"], tuple(record["features"]["kept"]))
