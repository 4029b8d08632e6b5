"""Dropping comments that say nothing of the pair they are attached to."""

import itertools
import logging
import re
from collections.abc import Callable, Sequence

from tqdm import tqdm

from ..catalogue.items import ItemTable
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

log = logging.getLogger("jaxnor")


def _foreign_lead(text: str) -> float:
    import py3langid

    scores = dict(py3langid.rank(text.lower()))
    english = scores.pop("en")
    return max(scores.values()) - english


def _english_among(comments: Sequence[str]) -> Callable[[str], bool]:
    listed = (x for x in comments if CHATTER.search(x) or OTHER_ITEMS.search(x))
    leads = [_foreign_lead(text) for text in itertools.islice(listed, SAMPLED)]
    allowed = -LEAD if 2 * sum(lead > LEAD for lead in leads) > len(leads) else LEAD
    return lambda comment: _foreign_lead(comment) <= allowed


def kept(
    items: ItemTable,
    pairs: Sequence[Sequence[int]],
    comments: list[list[str]],
    drop_chatter: bool,
    drop_absent: bool,
    is_english: Callable[[str], bool] | None = None,
) -> list[list[str]]:
    """Each pair's comments that pass. The word lists apply to English: German "hat" is no hat."""
    every = [text for texts in comments for text in texts]
    if not (every and (drop_chatter or drop_absent)):
        return comments
    reader = ClaimReader(items.attributes, items.kinds)
    is_english = is_english or _english_among(every)

    def is_chatter(text: str) -> bool:
        """Whether the comment speaks to its reader and not of clothes."""
        return bool(LINK.search(text) or (CHATTER.search(text) and is_english(text)))

    def names_absent_item(text: str, pair: Sequence[int]) -> bool:
        """Whether it names an accessory, or a garment type that neither item has."""
        types = " ".join(reader.values["type"][n] for n in pair) if "type" in reader.values else ""
        if set(map(str.lower, OTHER_ITEMS.findall(text))) - set(types.split()) and is_english(text):
            return True
        named = (x for x in reader.claims(text) if x.attribute == "type" and x.value != "top")
        return any(reader.holds(claim, pair) is False for claim in named)

    found = []
    for pair, texts in zip(tqdm(pairs, "filtering", delay=2), comments, strict=True):
        texts = [x for x in texts if not (drop_chatter and is_chatter(x))]
        found.append([x for x in texts if not (drop_absent and names_absent_item(x, pair))])
    log.info("The filters kept %d of %d training comments.", sum(map(len, found)), len(every))
    return found
