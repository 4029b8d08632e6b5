"""The attributes that comments can name: colour, pattern and garment type."""

import dataclasses
from collections.abc import Mapping, Sequence

from ..catalogue.kinds import TOP, Kinds
from .vocabulary import tokenise

# For each attribute, the columns that may hold it, the first present winning.
COLUMNS = {
    "colour": ("colour", "color"),
    "pattern": ("pattern",),
    "type": ("type", "cut", "category"),
}
# A colour or a pattern is said of a garment that is named within this many words after it.
REACH = 3


def visible(attributes: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each item's values of those attributes that the catalogue has, as a comment writes them."""
    found = {}
    for name, columns in COLUMNS.items():
        if column := next((column for column in columns if column in attributes), None):
            cells = attributes[column]
            written = {x: " ".join(tokenise(x, by_character=False)) for x in set(cells)}
            found[name] = [written[x] for x in cells]
    return found


@dataclasses.dataclass(frozen=True)
class Claim:
    """A comment's naming of one attribute. `sides` has 0 for the top and 1 for the bottom."""

    attribute: str
    value: str
    sides: frozenset[int]


class ClaimReader:
    """Finds the catalogue's own attribute values in a comment, longest phrase first.

    A garment type belongs to the kind of item that has it in the catalogue. "Top" and "bottom"
    point to a side and claim nothing, unless the catalogue has them as types.
    """

    def __init__(self, attributes: Mapping[str, Sequence[str]], kinds: Kinds) -> None:
        self.values = visible(attributes)
        self._phrases: dict[tuple[str, ...], Claim] = {
            (word,): Claim("", word, frozenset([side]))
            for word, side in (("top", 0), ("bottom", 1), ("bottoms", 1))
        }
        for attribute, values in self.values.items():
            sides: dict[str, set[int]] = {}
            for value, top in set(zip(values, kinds.are(TOP).tolist(), strict=True)):
                sides.setdefault(value, set()).add(0 if top else 1)
            for value in filter(None, sides):
                said_of = frozenset(sides[value] if attribute == "type" else {0, 1})
                self._phrases[tuple(tokenise(value))] = Claim(attribute, value, said_of)
        self._longest = max(map(len, self._phrases))

    def claims(self, comment: str) -> list[Claim]:
        """What the comment says, and of which garment."""
        words = tokenise(comment)
        found = []
        at = 0
        while at < len(words):
            phrases = (tuple(words[at : at + n]) for n in range(self._longest, 0, -1))
            phrase = next((phrase for phrase in phrases if phrase in self._phrases), ())
            if phrase:
                found.append((at, at + len(phrase), self._phrases[phrase]))
            at += len(phrase) or 1
        garments = [(start, claim) for start, _, claim in found if claim.attribute in ("type", "")]
        claims = []
        for _, end, claim in found:
            if claim.attribute in ("colour", "pattern"):
                near = (garment for start, garment in garments if 0 <= start - end < REACH)
                claims.append(dataclasses.replace(claim, sides=next(near, claim).sides))
            elif claim.attribute:
                claims.append(claim)
        return claims

    def holds(self, claim: Claim, pair: Sequence[int]) -> bool | None:
        """Whether the claim is true of the pair; None if the catalogue does not say."""
        truths = [self.values[claim.attribute][pair[side]] for side in claim.sides]
        return claim.value in truths or (None if "" in truths else False)
