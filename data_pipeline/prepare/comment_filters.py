"""Dropping comments that say nothing of the pair they are attached to."""

import functools
import itertools
import re
from collections.abc import Sequence

from .attributes import ClaimReader

CHATTER = re.compile(
    r"\b(thanks?|thank you|thx|congrat\w*|follow(ing|ers?)? (me|back)|check out|contest|"
    r"your (comments?|likes?|support)|have an? \w+ (day|week|weekend)|happy (birthday|new year)|"
    r"hugs|xoxo+)\b",
    re.IGNORECASE,
)
LINK = re.compile(r"\b(https?://|www\.)\b", re.IGNORECASE)
# Parts of an outfit that are neither its top nor its bottom.
OTHER_ITEMS = re.compile(
    r"\b(shoes?|boots?|booties|heels|sandals?|sneakers?|pumps|bags?|handbags?|purse|clutch|"
    r"backpack|hat|scarf|belt|earrings?|necklace|bracelets?|rings?|jewell?e?ry|watch|sunglasses|"
    r"lipstick|make-?up|nails|perfume|dress)\b",
    re.IGNORECASE,
)
# A few words say little of their language. A comment counts as English among English comments,
# and as foreign among foreign ones, unless the other leads by this much log-probability.
LEAD = 12.0
SAMPLED = 500  # Comments with a listed word, which tell what is usual in the catalogue.


def _foreign_lead(text: str) -> float:
    import py3langid

    scores = dict(py3langid.rank(text.lower()))
    english = scores.pop("en")
    return max(scores.values()) - english


class CommentFilter:
    """The word lists are English and apply to English comments: German "hat" is no hat.

    `any_language` applies them to all.
    """

    def __init__(
        self, reader: ClaimReader, comments: Sequence[str], *, any_language: bool = False
    ) -> None:
        self._reader, self._any_language = reader, any_language
        self._comments = comments
        self.spared = False  # Whether any comment has passed for its language.

    @functools.cached_property
    def _allowed_lead(self) -> float:
        listed = (x for x in self._comments if CHATTER.search(x) or OTHER_ITEMS.search(x))
        leads = [_foreign_lead(text) for text in itertools.islice(listed, SAMPLED)]
        return -LEAD if 2 * sum(lead > LEAD for lead in leads) > len(leads) else LEAD

    def _is_english(self, comment: str) -> bool:
        is_english = self._any_language or _foreign_lead(comment) <= self._allowed_lead
        self.spared |= not is_english
        return is_english

    def is_chatter(self, comment: str) -> bool:
        """Whether the comment speaks to its reader and not of clothes."""
        return bool(LINK.search(comment) or (CHATTER.search(comment) and self._is_english(comment)))

    def names_absent_item(self, comment: str, pair: Sequence[int]) -> bool:
        """Whether it names an accessory, or a garment type that neither item has."""
        reader = self._reader
        types = " ".join(reader.values["type"][n] for n in pair) if "type" in reader.values else ""
        others = {word.lower() for word in OTHER_ITEMS.findall(comment)} - set(types.split())
        return bool(others and self._is_english(comment)) or any(
            claim.attribute == "type"
            and claim.value != "top"
            and reader.holds(claim, pair) is False
            for claim in reader.claims(comment)
        )
