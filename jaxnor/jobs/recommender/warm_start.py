"""Starting a run on a changed catalogue from an earlier run's weights."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util
from ml_collections import ConfigDict

from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.spelling import Numbers
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.model.interface import OutfitModel
from jaxnor.storage import damage, trained
from jaxnor.storage.index import Index
from jaxnor.storage.run_folder import RunFolder

log = logging.getLogger("jaxnor")


def load(path: str | Path, config: ConfigDict, model: type[OutfitModel] | None) -> trained.Trained:
    """The earlier run's model, which must read what this one does."""
    run = RunFolder(path).live()
    theirs = run.config()
    for section, name in (("model", "name"), ("backbone", "name"), ("model", "text")):
        if (value := theirs[section][name]) != config[section][name]:
            raise InputError(f"{path} has {section}.{name}={value}, unlike this run")
    return trained.load(run, theirs, model)


def _shared(new: Sequence[str], old: Sequence[str]) -> np.ndarray:
    """The places, in each list, of the names that both have."""
    places = Numbers(old)
    both = [(at, places[name]) for at, name in enumerate(new) if name in places]
    return np.array(both, int).reshape(-1, 2).T


def carry_over(earlier: trained.Trained, fresh: Any, dataset: Dataset) -> Any:
    """Fresh weights, overwritten by the earlier ones: latent factors by id, words by spelling."""
    with damage.explained(earlier.folder):
        old_ids = Index.open(earlier.folder / "items").ids[: earlier.model.spec.items]
    items = _shared(dataset.items.ids[: dataset.trained], old_ids)
    spellings = ([word.lower() for word in x.vocabulary.words] for x in (dataset, earlier))
    words = _shared(*spellings)
    columns = [np.s_[:, places] for places in words]
    by_name: dict[str, Any] = {
        "latent/table": items,
        "decoder/embedding": words,
        "guesser/bias": words,
        "decoder/output": columns,
        "guesser/kernel": columns,
    }
    old = traverse_util.flatten_dict(earlier.params, sep="/")
    new = {name: np.array(x) for name, x in traverse_util.flatten_dict(fresh, sep="/").items()}
    misfits = []
    for name in sorted(new.keys() & old.keys()):
        to, source = by_name.get(name, (..., ...))
        if new[name][to].shape == old[name][source].shape:
            new[name][to] = old[name][source]
        else:
            misfits.append(f"{name} was {old[name].shape} and is now {new[name].shape}")
    if misfits:
        raise InputError(f"the run to start from has other model sizes:{listing(misfits)}")
    counts = len(items[0]), len(words[0])
    log.info("Starting from earlier weights: %d items and %d words carry over.", *counts)
    return traverse_util.unflatten_dict(new, sep="/")
