"""Outfit recommendation with comments, in JAX. `__all__` is the public API; see docs/api.md.

Names are imported on first use, so `jaxnor.model` needs nothing beyond JAX, Flax and Optax.
"""

import importlib
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "Editor": "jaxnor.editing.editor",
    "InputError": "jaxnor.data_pipeline.errors",
    "Items": "jaxnor.model.interface",
    "Match": "jaxnor.model.interface",
    "OutfitBatch": "jaxnor.model.whole_outfits",
    "OutfitModel": "jaxnor.model.interface",
    "Recommender": "jaxnor.recommend.recommender",
    "ShopEditor": "jaxnor.jobs.editor.shop_editor",
    "WholeOutfitModel": "jaxnor.model.whole_outfits",
    "compare": "jaxnor.jobs.comparing.comparison",
    "evaluate": "jaxnor.jobs.recommender.results",
    "rollback": "jaxnor.jobs.indexing",
    "sales": "jaxnor.jobs.sales",
    "score_text": "jaxnor.evaluation.rouge",
    "shop": "jaxnor.jobs.shop",
    "status": "jaxnor.jobs.status",
    "sweep": "jaxnor.jobs.comparing.sweep",
    "train": "jaxnor.jobs.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxnor' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
