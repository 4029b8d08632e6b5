"""Dropping English comments that say nothing of the pair they are attached to."""

import re
from collections.abc import Sequence

from .attributes import ClaimReader

CHATTER = re.compile(
    r"\b(thanks?|thank you|thx|congrat\w*|follow(ing|ers?)? (me|back)|check out|contest|"
    r"your (comments?|likes?|support)|have an? \w+ (day|week|weekend)|happy (birthday|new year)|"
    r"hugs|xoxo+|https?://|www\.)\b",
    re.IGNORECASE,
)
# Parts of an outfit that are neither its top nor its bottom.
OTHER_ITEMS = re.compile(
    r"\b(shoes?|boots?|booties|heels|sandals?|sneakers?|pumps|bags?|handbags?|purse|clutch|"
    r"backpack|hat|scarf|belt|earrings?|necklace|bracelets?|rings?|jewell?e?ry|watch|sunglasses|"
    r"lipstick|make-?up|nails|perfume|dress)\b",
    re.IGNORECASE,
)


def is_chatter(comment: str) -> bool:
    """Whether the comment speaks to its reader and not of clothes."""
    return bool(CHATTER.search(comment))


def names_absent_item(comment: str, pair: Sequence[int], reader: ClaimReader) -> bool:
    """Whether it names an accessory, or a garment type that the catalogue gives neither item."""
    own_types = " ".join(reader.values["type"][n] for n in pair) if "type" in reader.values else ""
    if any(word.lower() not in own_types.split() for word in OTHER_ITEMS.findall(comment)):
        return True
    return any(
        claim.attribute == "type" and claim.value != "top" and reader.holds(claim, pair) is False
        for claim in reader.claims(comment)
    )
