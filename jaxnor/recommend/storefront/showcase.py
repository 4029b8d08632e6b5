"""All that a product page needs to show an item's looks, as one answer."""

import dataclasses
import json
from collections.abc import Callable, Sequence

from jaxnor.recommend.answers import Look
from jaxnor.recommend.looks.completion import MOST_LOOKS
from jaxnor.recommend.reasons.sentences import PRAISED_FROM
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.storefront.cards import Card, card

SHOWN = 4  # Looks, by default.


@dataclasses.dataclass(frozen=True)
class ShownLook:
    """The anchor is among its items."""

    id: str
    sentence: str
    items: list[Card]


@dataclasses.dataclass(frozen=True)
class Showcase:
    """`anchor` is the id of the page's own item, or blank if the shop has none such."""

    model: str
    anchor: str
    looks: list[ShownLook]

    def as_json(self) -> bytes:
        """What the server sends, and what a static file holds."""
        return json.dumps(self, default=vars, separators=(",", ":")).encode()


def model_name(run: LoadedRun) -> str:
    """Its number in the shop and the start of its weights' digest, as in "3-9f2c41"."""
    return f"{run.name.rpartition('/')[2] or 1}-{run.trained.digest[:6]}"


def showcase(
    search: Search, anchor: str, make: Callable[[int], Sequence[Look]], k: int
) -> Showcase:
    """`make` gives up to so many looks. A page shows nothing rather than a doubtful one."""
    index = search.index
    book = search.rules.owners.book
    looks = make(k)
    if len(looks) == k and not all(map(_is_good, looks)):
        looks = make(min(2 * k, MOST_LOOKS))
    shown = [
        ShownLook(x.id, x.sentence, [card(index, index.numbers[y.id], book) for y in x.items])
        for x in list(filter(_is_good, looks))[:k]
    ]
    return Showcase(model_name(search.run), anchor, shown)


def _is_good(look: Look) -> bool:
    """The owner's choice always is."""
    return bool(look.rule) or look.probability is None or look.probability >= PRAISED_FROM
