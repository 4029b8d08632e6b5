"""Every method that `compare` knows by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxnor.baselines import extractive, shortcuts, topics
from jaxnor.config import models
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.evaluation.outfits import Judge
from jaxnor.jobs.recommender import job
from jaxnor.model import colours
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import reading


class Direct(NamedTuple):
    """A method with no training loop. `build` gives a `Judge` or, if it `writes`, a `Writer`."""

    build: Callable[..., Any]  # From the dataset and, by name, the `seed` and the `config`.
    writes: bool = False
    seeded: bool = False


class Learned(NamedTuple):
    """A method that goes through the training loop, with a packaged experiment as its config."""

    experiment: str
    model: type[OutfitModel] | None = None


def _similar_features(data: Dataset, config: ConfigDict, **_: Any) -> Judge:
    backbone = job.backbone_of(config, models.model_class(config, None))
    reading.read(backbone, data.items.paths)
    return shortcuts.alike(backbone.cache.get(data.hashes)["summary"], data.items.kinds)


def _by_type(data: Dataset, **_: Any) -> Judge:
    return shortcuts.by_type(data.items.attributes, data.items.kinds, data.outfits["train"])


def _by_topic(model: Callable) -> Direct:
    return Direct(lambda data, seed, **_: extractive.by_topic(model, data, seed), True, True)


ABLATIONS = {f"nor_{x}": Learned(f"nor:{x}") for x in ("cg", "lf", "wlf", "no", "ma", "ca")}
SHORTCUTS = {
    "random": Direct(lambda data, seed, **_: shortcuts.random(len(data.items), seed), seeded=True),
    "backdrop": Direct(lambda data, **_: shortcuts.near_in_pictures(colours.backdrop, data)),
    "colour": Direct(lambda data, **_: shortcuts.near_in_pictures(colours.histogram, data)),
    "pop": Direct(lambda data, **_: shortcuts.popular(data.popularity)),
}
# By the experiment whose data and questions they share.
METHODS: dict[str, dict[str, Direct | Learned]] = {
    "nor": {
        **SHORTCUTS,
        "frequent": Direct(lambda data, **_: extractive.most_frequent(data), writes=True),
        "lexrank": Direct(lambda data, **_: extractive.lexrank(data), writes=True),
        "ctr": _by_topic(topics.ctr),
        "rmr": _by_topic(topics.rmr),
        **{x: Learned(f"baselines:{x}") for x in ("nrt", "dvbpr", "setrnn", "ibr", "bpr_dae")},
        **ABLATIONS,
        "nor": Learned("nor"),
        "nor_plus": Learned("nor_plus"),
    },
    "outfits": {
        **SHORTCUTS,
        "types": Direct(_by_type),
        "features": Direct(_similar_features),
        "outfits": Learned("outfits"),
    },
}
