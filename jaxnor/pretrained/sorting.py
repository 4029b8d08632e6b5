"""Sorting a shop's pictures into kinds, and what is no part of an outfit. Untrained."""

import numpy as np
from scipy.special import softmax

from jaxnor.data_pipeline.shops.sights import OTHER, Sight
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.tagging import DOUBT, SCALE, SOFTER
from jaxnor.pretrained.text import TextFeatures, unit

LEAST = 0.0005  # A smaller chance is not recorded.


def _kind_by_phrase() -> dict[str, str]:
    found = {
        phrase: kind
        for kind, types in prompts.TYPES.items()
        for name, others in types.items()
        for phrase in (name, *prompts.listed(others))
    }
    return found | {x: kind for kind, some in prompts.SOLD.items() for x in prompts.listed(some)}


class Sorter:
    """Gives every kind's chance, where a `Tagger` names the likeliest and takes a bra for a top."""

    def __init__(self, text: TextFeatures) -> None:
        kinds = _kind_by_phrase()
        types = [name for its in prompts.TYPES.values() for name in its]
        self._garments, self._things, worn, alone = text.ensembles(
            (list(kinds), prompts.TYPE_TEMPLATES),
            (prompts.listed(prompts.OTHER_THINGS), prompts.TYPE_TEMPLATES[:1]),
            (types, prompts.WORN_TEMPLATES),
            (types, prompts.ALONE_TEMPLATES),
        )
        self._towards_worn = worn.mean(axis=0) - alone.mean(axis=0)
        self._names = [*prompts.TYPES, OTHER]
        self._is_of_kind = np.array(list(kinds.values()))[:, None] == np.array(self._names)

    def __call__(self, raw: Arrays) -> list[Sight]:
        """From pictures' raw features."""
        summary = unit(raw["summary"])
        is_worn = summary @ self._towards_worn > 0
        thing = (summary @ self._things.T).max(axis=1, keepdims=True) - DOUBT
        thing[is_worn] = -np.inf  # "A portrait" suits a worn garment too.
        phrases = softmax(SCALE / SOFTER * np.hstack([summary @ self._garments.T, thing]), axis=1)
        chances = phrases[:, :-1] @ self._is_of_kind
        chances[:, -1] += phrases[:, -1]
        chances **= SOFTER
        chances /= chances.sum(axis=1, keepdims=True)
        return [
            Sight({k: round(x, 4) for k, x in zip(self._names, row, strict=True) if x >= LEAST}, on)
            for row, on in zip(chances.tolist(), is_worn.tolist(), strict=True)
        ]
