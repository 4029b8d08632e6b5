"""Starting a run on a changed catalogue from an earlier run's weights."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from flax import traverse_util

from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.spelling import Numbers
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.storage import damage
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

log = logging.getLogger("jaxnor")


def _shared(new: Sequence[str], old: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The places, in each list, of the names that both have."""
    places = Numbers(old)
    both = [(at, places[name]) for at, name in enumerate(new) if name in places]
    return tuple(np.array(both, int).reshape(-1, 2).T)  # type: ignore[return-value]


def carry_over(earlier: Trained, fresh: Any, dataset: Dataset) -> Any:
    """Fresh weights, overwritten by the earlier ones: latent factors by id, words by spelling."""
    with damage.explained(earlier.folder):
        old_ids = Index.open(earlier.folder / "items").ids[: earlier.model.spec.items]
    items = _shared(dataset.items.ids[: dataset.trained], old_ids)
    words = _shared(dataset.vocabulary.words, earlier.vocabulary.words)
    by_name = {
        "latent/table": (items, 0),
        "decoder/embedding": (words, 0),
        "decoder/output": (words, 1),
    }
    old = traverse_util.flatten_dict(earlier.params, sep="/")
    new = {name: np.array(x) for name, x in traverse_util.flatten_dict(fresh, sep="/").items()}
    misfits = []
    for name in sorted(new.keys() & old.keys()):
        (to, source), axis = by_name.get(name, ((..., ...), None))
        target, value = (x if axis != 1 else x.T for x in (new[name], old[name]))
        if target[to].shape == value[source].shape:
            target[to] = value[source]
        else:
            misfits.append(f"{name} was {old[name].shape} and is now {new[name].shape}")
    if misfits:
        raise InputError(f"the run to start from has other model sizes:{listing(misfits)}")
    log.info(
        "Starting from earlier weights: %d items and %d words carry over.",
        len(items[0]),
        len(words[0]),
    )
    return traverse_util.unflatten_dict(new, sep="/")
