"""Every method that `compare` knows by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.baselines import extractive, shortcuts, topics
from jaxnor.config import models
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.evaluation.holdout import Writer
from jaxnor.evaluation.outfits import Judge
from jaxnor.jobs.recommender import job
from jaxnor.model import colours
from jaxnor.model.interface import OutfitModel


class Direct(NamedTuple):
    """A method with no training loop. `build` gives a `Judge` or, if it `writes`, a `Writer`."""

    build: Callable[..., Any]  # From the dataset and, by name, `seed`, `config` and `folder`.
    writes: bool = False
    seeded: bool = False
    reads_pixels: bool = False


class Learned(NamedTuple):
    """A method that goes through the training loop, with an experiment or a file as its config."""

    experiment: str
    model: type[OutfitModel] | None = None


def _summaries(experiment: str, data: Dataset, config: ConfigDict, folder: Path) -> np.ndarray:
    """The backbone's, or the catalogue's own, as the experiment's model reads them."""
    its = configs.load(experiment)
    shared = {name: config[name] for name in ("backbone.name", "data.embeddings")}
    its = config if config.model.name == its.model.name else configs.override(its, shared)
    backbone = job.backbone_of(its, models.model_class(its, None), folder)
    files = job.item_files(backbone, its, folder, data.items)
    return backbone.cache.get([files.hashes[n] for n in range(len(data.items))])["summary"]


def _similar_features(data: Dataset, config: ConfigDict, folder: Path, **_: Any) -> Judge:
    return shortcuts.alike(_summaries("outfits", data, config, folder), data.items.kinds)


def _nearest(data: Dataset, config: ConfigDict, folder: Path, **_: Any) -> Writer:
    return extractive.nearest(data, _summaries("nor_plus", data, config, folder))


def _near(describe: Callable) -> Direct:
    return Direct(lambda data, **_: shortcuts.near_in_pictures(describe, data), reads_pixels=True)


def _by_type(data: Dataset, **_: Any) -> Judge:
    return shortcuts.by_type(data.items.attributes, data.items.kinds, data.outfits["train"])


def _by_topic(model: Callable) -> Direct:
    return Direct(lambda data, seed, **_: extractive.by_topic(model, data, seed), True, True)


ABLATIONS = {f"nor_{x}": Learned(f"nor:{x}") for x in ("cg", "lf", "wlf", "no", "ma", "ca")}
SHORTCUTS = {
    "random": Direct(lambda data, seed, **_: shortcuts.random(len(data.items), seed), seeded=True),
    "backdrop": _near(colours.backdrop),
    "colour": _near(colours.histogram),
    "pop": Direct(lambda data, **_: shortcuts.popular(data.popularity)),
    "unseen": Direct(lambda data, **_: shortcuts.unseen(data.popularity)),
}
# By the experiment whose data and questions they share.
METHODS: dict[str, dict[str, Direct | Learned]] = {
    "nor": {
        **SHORTCUTS,
        "frequent": Direct(lambda data, **_: extractive.most_frequent(data), writes=True),
        "constant": Direct(lambda data, **_: extractive.constant(data), writes=True),
        "nearest": Direct(_nearest, writes=True),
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
        "type_aware": Learned("type_aware"),
        "outfit_transformer": Learned("outfit_transformer"),
        "outfits": Learned("outfits"),
    },
}
