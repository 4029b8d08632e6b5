"""A picture's kind, type, colour and pattern, from how well phrases describe it. Untrained."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import ImageColor
from scipy.special import expit, softmax

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model import colours
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

KINDS = tuple(prompts.TYPES)
SURE = 0.8  # Of colours and types with at least this confidence, over nine in ten are right.
SCALE = 117.0  # SigLIP's own factor from a cosine to a logit.
SOFTER = 1.7
DOUBT = 0.005  # A picture is refused only if another thing's cosine is higher by this much.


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

    @property
    def is_doubtful(self) -> bool:
        """Whether tags from merged tokens are worth a second look with all of them."""
        return self.kind is None or self.kind_confidence < SURE


def _by_phrase(others: Mapping[str, str]) -> dict[str, str]:
    """Each phrase's label, from each label's other phrases."""
    return {x: label for label, some in others.items() for x in (label, *prompts.listed(some))}


_KIND_OF = {name: kind for kind, types in prompts.TYPES.items() for name in types}
_TYPE_OF = _by_phrase({name: x for types in prompts.TYPES.values() for name, x in types.items()})
_PATTERN_OF = _by_phrase(prompts.PATTERNS)
_COLOUR_OF = {shade: colour for colour, shades in prompts.COLOURS.items() for shade in shades}


class Tagger:
    """Tags pictures from their raw features. Making one embeds the phrases, or reads the cache."""

    def __init__(self, text: TextFeatures) -> None:
        self._types, self._worn, self._others, self._shades, self._patterns = text.ensembles(
            (list(_TYPE_OF), prompts.TYPE_TEMPLATES),
            (prompts.listed(prompts.WORN), prompts.TYPE_TEMPLATES[:1]),
            (prompts.listed(prompts.OTHER_THINGS), prompts.TYPE_TEMPLATES[:1]),
            (list(_COLOUR_OF), prompts.COLOUR_TEMPLATES),
            (list(_PATTERN_OF), prompts.PATTERN_TEMPLATES),
        )
        swatches = (x for shades in prompts.COLOURS.values() for x in shades.values())
        self._swatches = np.stack([_in_folds(swatch) for swatch in swatches])

    def __call__(
        self, raw: Arrays, among: Collection[str] = KINDS, *, refuses: bool = True
    ) -> list[Tags]:
        """Each picture's tags. Its kind is one of `among` or, if it `refuses`, may be None."""
        kinds = np.array([_KIND_OF[name] for name in _TYPE_OF.values()])
        if not (allowed := np.isin(kinds, list(among))).any():
            raise InputError(f"a picture's kind can be told only among {', '.join(KINDS)}")
        summary = unit(raw["summary"])
        types = summary @ self._types.T
        garment = np.hstack([types, summary @ self._worn.T]).max(axis=1)
        no_garment = expit(SCALE * ((summary @ self._others.T).max(axis=1) - garment - DOUBT))
        logits = np.where(allowed, SCALE * types, -np.inf)
        # Softened, so that a kind with several likely phrases beats one with a single best.
        kind = _best(kinds, softmax(logits / SOFTER, axis=1), power=SOFTER)
        own = kinds == np.array([name for name, _ in kind])[:, None]
        type_ = _best(_TYPE_OF.values(), softmax(np.where(own, logits, -np.inf), axis=1))
        overlap = np.log(raw["colours"].astype(np.float32) @ self._swatches.T + 0.1)
        shades = softmax(SCALE * summary @ self._shades.T + overlap, axis=1)
        columns = zip(
            no_garment.tolist(),
            kind,
            _best(_COLOUR_OF.values(), shades),
            [(name, chance * sure) for (name, chance), (_, sure) in zip(type_, kind, strict=True)],
            _best(_PATTERN_OF.values(), softmax(SCALE * summary @ self._patterns.T, axis=1)),
            strict=True,
        )
        return [
            Tags(None, none) if refuses and none > 0.5 else Tags(*kind, *colour, *type_, *pattern)
            for none, kind, colour, type_, pattern in columns
        ]


def _in_folds(swatch: str) -> Float[np.ndarray, " bin"]:
    """The histogram of a cloth of one colour, with the light and shade of its folds."""
    shaded = np.linspace(0.85, 1.075, 9)[:, None] * ImageColor.getrgb(swatch)
    return np.asarray(colours.tally(shaded.clip(0, 255).astype(np.uint8)))


def _best(
    labels: Iterable[str], chances: Float[np.ndarray, "n phrase"], power: float = 1.0
) -> list[tuple[str, float]]:
    """Each picture's likeliest label and its chance: the sum over its phrases, to a power."""
    names, numbers = np.unique(list(labels), return_inverse=True)
    summed = (chances @ np.eye(len(names))[numbers]) ** power
    return [(str(names[row.argmax()]), float(row.max() / row.sum())) for row in summed]
