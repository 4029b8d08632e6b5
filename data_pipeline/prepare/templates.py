"""Training sentences for a catalogue that has attributes but no comments."""

import zlib
from collections.abc import Mapping, Sequence

DARK = frozenset({"black", "navy", "charcoal"})
LIGHT = frozenset({"white", "cream", "ecru", "ivory", "beige"})
NEUTRAL = DARK | LIGHT | {"grey", "gray", "brown", "camel", "tan", "khaki"}

LINKS = ("goes with", "pairs with", "works with", "sits well with", "suits", "sets off")
ENDINGS = {
    "same": ("for a tonal look", "in one shade from head to toe", "as a matching set"),
    "contrast": ("for a crisp contrast", "with light against dark", "for a graphic look"),
    "neutral": ("for a quiet look", "in a neutral palette", "for an easy, muted outfit"),
    "colour above": (
        "as colour over a neutral base",
        "and leads the outfit",
        "and adds the colour",
    ),
    "colour below": ("and lets the colour lead", "and calms the colour", "as a neutral partner"),
    "two colours": ("for a bold mix", "in a play of two colours", "for a lively look"),
    "unknown": ("for a complete look", "as one outfit"),
}


def relation(top: str, bottom: str) -> str:
    """How two colour names relate: a key of `ENDINGS`."""
    if not top or not bottom:
        return "unknown"
    if top == bottom:
        return "same"
    top, bottom = (name.split()[-1] for name in (top, bottom))  # "Light grey" is a grey.
    if {top, bottom} & DARK and {top, bottom} & LIGHT:
        return "contrast"
    if top in NEUTRAL:
        return "neutral" if bottom in NEUTRAL else "colour below"
    return "colour above" if bottom in NEUTRAL else "two colours"


def describe(values: Mapping[str, Sequence[str]], top: int, bottom: int) -> str:
    """Names both garments, then how they relate. `values` is from `attributes.visible`.

    The wording varies with the garments already named, not by chance: beam search returns the
    likeliest sentence, so wording drawn by chance would collapse to one form.
    """

    def value(attribute: str, item: int) -> str:
        return values[attribute][item] if attribute in values else ""

    def name(item: int, kind: str) -> str:
        words = (value("colour", item), value("pattern", item), value("type", item) or kind)
        return " ".join(filter(None, words))

    def choose(options: Sequence[str], key: str) -> str:
        return options[zlib.crc32(key.encode()) % len(options)]

    link = choose(LINKS, value("type", top))
    endings = ENDINGS[relation(value("colour", top), value("colour", bottom))]
    ending = choose(endings, value("type", bottom))
    return f"the {name(top, 'top')} {link} the {name(bottom, 'bottom')} {ending}"
