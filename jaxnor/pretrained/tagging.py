"""A picture's kind, type, colour and pattern, from how well phrases describe it. Untrained."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

KINDS = tuple(prompts.TYPES)
SURE = 0.7  # Colours and types with this confidence are right nine times in ten.
SCALE = 117.0  # SigLIP's own factor from a cosine to a logit.


class Tags(NamedTuple):
    """What a picture shows. A confidence is the chance, from 0 to 1, that its label is right.

    Without a garment, the labels are None and `kind_confidence` is the chance that there is none.
    """

    kind: str | None
    kind_confidence: float
    colour: str | None = None
    colour_confidence: float = 0.0
    type: str | None = None
    type_confidence: float = 0.0
    pattern: str | None = None
    pattern_confidence: float = 0.0


class _Choice:
    """Labels with several phrases each."""

    def __init__(
        self, text: TextFeatures, phrases: Mapping[str, Sequence[str]], templates: Sequence[str]
    ) -> None:
        self.labels = list(phrases)
        self._vectors = text.ensemble([x for some in phrases.values() for x in some], templates)
        self._starts = np.cumsum([0, *map(len, phrases.values())])[:-1]

    def cosines(self, summary: Float[np.ndarray, "n width"]) -> Float[np.ndarray, "n phrase"]:
        return summary @ self._vectors.T

    def pooled(self, logits: Float[np.ndarray, "n phrase"]) -> Float[np.ndarray, "n label"]:
        return np.logaddexp.reduceat(logits, self._starts, axis=1)


def _with_names(phrases: Mapping[str, str]) -> dict[str, list[str]]:
    return {name: [name, *prompts.listed(others)] for name, others in phrases.items()}


class Tagger:
    """Tags pictures from their raw features. Making one embeds the phrases, or reads the cache."""

    def __init__(self, text: TextFeatures) -> None:
        types = {name: x for some in prompts.TYPES.values() for name, x in some.items()}
        self._types = _Choice(text, _with_names(types), prompts.TYPE_TEMPLATES)
        self._kind_of = np.array([kind for kind, some in prompts.TYPES.items() for _ in some])
        self._others = text.ensemble(prompts.listed(prompts.OTHER_THINGS), ["a photo of {}."])
        shades = {colour: list(some) for colour, some in prompts.COLOURS.items()}
        self._colours = _Choice(text, shades, prompts.COLOUR_TEMPLATES)
        self._patterns = _Choice(text, _with_names(prompts.PATTERNS), prompts.PATTERN_TEMPLATES)

    def __call__(self, raw: Arrays, among: Collection[str] = KINDS) -> list[Tags]:
        """Each picture's tags. Its kind is one of `among`, or None if it shows no garment."""
        if not (allowed := np.isin(self._kind_of, list(among))).any():
            raise InputError(f"a picture's kind can be told only among {', '.join(KINDS)}")
        summary = unit(raw["summary"])
        logits = self._types.pooled(SCALE * self._types.cosines(summary))
        others = SCALE * summary @ self._others.T
        no_garment = softmax(np.c_[others.max(axis=1), logits.max(axis=1)], axis=1)[:, 0]
        types = softmax(np.where(allowed, logits, -np.inf), axis=1)
        kinds = types @ (self._kind_of[:, None] == np.array(KINDS))
        types *= self._kind_of == np.array(KINDS)[kinds.argmax(axis=1), None]
        colours = softmax(self._colours.pooled(SCALE * self._colours.cosines(summary)), axis=1)
        patterns = softmax(self._patterns.pooled(SCALE * self._patterns.cosines(summary)), axis=1)
        columns = zip(
            no_garment.tolist(),
            _best(KINDS, kinds),
            _best(self._colours.labels, colours),
            _best(self._types.labels, types),
            _best(self._patterns.labels, patterns),
            strict=True,
        )
        return [
            Tags(None, none) if none > 0.5 else Tags(*kind, *colour, *type_, *pattern)
            for none, kind, colour, type_, pattern in columns
        ]


def _best(labels: Sequence[str], chances: Float[np.ndarray, "n label"]) -> list[tuple[str, float]]:
    return [(labels[row.argmax()], min(1.0, float(row.max()))) for row in chances]
