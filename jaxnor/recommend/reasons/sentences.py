"""The findings about an outfit in one or two templated sentences, for whoever is mending it."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.reasons import naming

PRAISED_FROM = 0.5  # The probability below which nothing kind is said,
POOR_BELOW = 0.3  # and that below which an outfit has a fault.
VERDICTS = (
    (0.9, "an excellent match"),
    (0.7, "a good match"),
    (PRAISED_FROM, "a fair match"),
    (POOR_BELOW, "a doubtful match"),
    (0.0, "a poor match"),
)
_CARRIES = {
    "colour": (
        "the colours hold this together, starting with {piece}",
        "colour does the most here, above all in {piece}",
    ),
    "cut": (
        "the cuts belong together, starting with {piece}",
        "the shape of {piece} suits {rest}",
    ),
    "pattern": ("the pattern of {piece} suits {rest}",),
    "style": ("these pieces share a style, which shows most in {piece}",),
}
_SPOILS = {
    "colour": (
        "the colour of {piece} sits badly with {rest}",
        "{piece} {is_} the wrong colour for {rest}",
    ),
    "cut": ("the cut of {piece} does not suit {rest}", "{piece} {is_} the wrong cut for {rest}"),
    "pattern": ("the pattern of {piece} clashes with {rest}",),
    "style": ("{piece} {is_} in another style than {rest}",),
    "season": ("{piece} {is_} for another season than {rest}",),
}
_DOUBTFUL = "nothing clashes, but little ties these pieces together"


class Finding(NamedTuple):
    """The aspect counts most in the piece at `slot`. `better` are the traits of one to try."""

    outfit: Sequence[Piece]
    traits: np.ndarray
    probability: float | None
    effect: str
    aspect: str
    slot: int
    against: int | None = None  # The piece that it clashes with, if it is one.
    better: np.void | None = None


def verdict(probability: float | None) -> str:
    """The probability in words."""
    if probability is None:
        return "not rated, as the run had too few outfits to calibrate on"
    return next(words for least, words in VERDICTS if probability >= least)


def write(finding: Finding) -> str:
    """What carries or spoils the outfit, and what to try in place of a piece that spoils it."""
    outfit = finding.outfit
    spoils = finding.effect == "spoils"
    is_doubted = finding.probability is not None and finding.probability < PRAISED_FROM
    if is_doubted and not spoils:
        return naming.as_sentence(_DOUBTFUL)
    names = [naming.described(its, x.kind) for x, its in zip(outfit, finding.traits, strict=True)]
    name = names[finding.slot]
    other = 1 - finding.slot if len(outfit) == 2 else finding.against
    forms = (_SPOILS if spoils else _CARRIES)[finding.aspect]
    ids = " ".join(sorted(x.id for x in outfit))
    first = forms[zlib.crc32(ids.encode(errors="replace")) % len(forms)].format(
        piece=f"the {name}",
        rest="the rest" if other is None else f"the {names[other]}",
        is_="are" if naming.is_plural(name) else "is",
    )
    if spoils and finding.probability and not is_doubted and len(outfit) > 2:
        first = f"most of this works, but {first}"
    if not spoils or finding.better is None:
        return naming.as_sentence(first)
    better = naming.described(finding.better, outfit[finding.slot].kind)
    article = "the" if better != name else "other" if naming.is_plural(name) else "another"
    return f"{naming.as_sentence(first)} Try {article} {better} instead."
