"""What a product's picture says of its kind, as the importer asks it of a backbone."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

OTHER = "other"  # What is not part of an outfit: underwear, swimwear, or no clothing at all.
DOUBTFUL_BELOW = 0.6  # A kind with a lower confidence is worth the owner's look.
DOUBTED_WORDS_BELOW = 0.1  # A kind from words is, only if the picture is against it.


class Sight(NamedTuple):
    """The chance of each kind and of `OTHER`. One that is missing has next to none."""

    chances: dict[str, float]
    is_worn: bool = False  # Then it shows more than the product, and can rule nothing out.


See = Callable[[Sequence[Path]], Sequence[Sight | None]]  # None for a file that cannot be read.


def doubt(cells: Mapping[str, str]) -> float | None:
    """The confidence of an item's kind, or None if that is not doubtful."""
    try:
        confidence = float(cells.get("kind_confidence", "").replace(",", "."))
    except ValueError:
        return None
    bound = DOUBTED_WORDS_BELOW if cells.get("kind_from") == "words" else DOUBTFUL_BELOW
    return confidence if confidence < bound else None
