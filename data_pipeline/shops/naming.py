"""What the English words in a product's categories and title say of its kind and type."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..files.spelling import folded
from . import words
from .rows import parts
from .sights import OTHER

DEPARTMENT = "homeware"  # Its other names count as categories, and not in "Secret garden".

# By kind, each type and then its other names. Plurals need no entry. A name under two kinds may be
# either, and the first is the likelier.
TYPES = {
    "top": """t-shirt, tee, tshirt; shirt; blouse; polo, polo shirt; tank, tank top, singlet;
        camisole, cami; sweater, jumper, pullover, knitwear, turtleneck; hoodie, hoody;
        sweatshirt; cardigan; bodysuit; tunic, kurta; henley; jersey; sports bra, bra top; corset,
        bustier; vest; fleece; top""",
    "bottom": """trousers, trouser, pant, chino, slacks, culottes, capri; jeans, jean; shorts,
        short, bermuda; skirt, miniskirt, skort; leggings, legging, jegging, running tight;
        joggers, jogger, sweatpant, trackpant; bottom""",
    "dress": """dress, gown, sundress, shirtdress, pinafore; jumpsuit, playsuit, romper,
        boilersuit; dungarees, overalls""",
    "outerwear": """jacket, bomber, windbreaker, anorak, shacket, softshell; coat, overcoat,
        raincoat, peacoat, trench, trenchcoat, puffer; parka; blazer, tuxedo; overshirt; cape,
        poncho; vest, gilet, waistcoat; fleece; outerwear""",
    "shoes": """trainers, trainer, sneaker, high top, low top, plimsoll; boots, boot, bootie;
        sandals, sandal, flip flop, slides, espadrille; heels, pumps, stiletto; loafers, loafer,
        moccasin; flats; mules, clog; slippers; shoes, shoe, brogue, footwear""",
    "bag": """handbag, purse; tote, tote bag; backpack, rucksack; clutch; crossbody, satchel;
        duffle, duffel, holdall; belt bag, fanny pack; bag""",
    "jewellery": """earrings, earring, studs, hoops, ear cuff; necklace, pendant, choker; bracelet,
        bangle, anklet; ring; brooch; jewellery, jewelry""",
    "accessory": """hat, fedora, beret; cap; beanie; belt; scarf, scarves, shawl, bandana, snood;
        gloves, glove, mitten; sunglasses, glasses, eyewear; tie, necktie, bowtie; watch; wallet,
        card holder, cardholder; headband, hairband, hair band, alice band; scrunchie; hair clip,
        hair claw; hair tie, hair string, hair elastic; braces, suspenders; cufflinks;
        accessory, accessories""",
    OTHER: """underwear, lingerie, boxer, boxer short, briefs, knickers, panties, thong, bra,
        bralette, shapewear, sock, hosiery, stocking, tight; swimwear, swim, swimsuit, bikini,
        bikini top, bikini bottom, swim short, trunks; sleepwear, nightwear, pyjama, pajama,
        pyjama top, pajama top, pyjama bottom, pajama pant, nightdress, nightgown, bathrobe,
        dressing gown; gift card, giftcard, voucher, gift wrap, gift bag, insurance, shipping
        protection; mug, bottle, candle, poster, sticker, book, notebook, towel, blanket, cushion,
        pillow, rug, lamp, vase, mat, keyring, key ring, keychain, phone case, sleeping bag, tea
        bag, bean bag, table top, hanger, rack, cleaner, polish, insole, shoelace, shoe care,
        perfume, fragrance, lipstick, soap, toy; homeware, decor, garden, kitchen, furniture,
        electronics, beauty, cosmetics, skincare, stationery, equipment, pet, pet supplies, dog
        coat, dog sweater, food, video, music""",
}
ALSO = {"bra": "top", "bralette": "top", "tight": "bottom", "tights": "bottom"}
# What these would otherwise find is a detail of a garment, or a theme.
NOT_NAMES = """short sleeve, short sleeved, cap sleeve, boot cut, tie dye, tie front, tie waist,
    tie neck, tie back, side tie, black tie, o ring, d ring, top handle, toe cap, bell bottom"""
# A category of this name may hold the other kinds too, so a title overrules it.
BROAD = {
    "top": ("top", "outerwear", "dress"),
    "accessory": ("accessory", "bag", "jewellery", "shoes", OTHER),
}

CHILDREN = frozenset(phrase for phrase, *_ in words.listed("kids"))

_HOSIERY = re.compile(r"\b\d+ ?den(ier)?\b|\b\d+ ?p(k|ack)? .*\btights\b")  # Tights, not leggings.
_LONGEST_TITLE = 300
_AND = r"[&,/+]|\band\b"
_ASIDE = r"[(|:,]| [-\u2013\u2014] |\b(?:with|in|for|by)\b"  # "Dress with belt" is a dress.


class Name(NamedTuple):
    """A word for a garment: each kind that it may be, with its type as that kind."""

    types: dict[str, str]
    is_last: bool  # In "dress form" the word is not, and the thing is no dress.


@functools.lru_cache(4096)
def words_in(text: str) -> tuple[str, ...]:
    """In lower case, and without apostrophes."""
    return tuple(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", folded(text))))


@functools.cache
def _phrases() -> dict[tuple[str, ...], dict[str, str]]:
    found: dict[tuple[str, ...], dict[str, str]] = {words_in(x): {} for x in parts(NOT_NAMES, ",")}
    for kind, types in TYPES.items():
        for names in (parts(names, ",") for names in parts(types, ";")):
            for name in names:
                found.setdefault(words_in(name), {})[kind] = names[0]
    for name, kind in ALSO.items():
        found[name,] = {OTHER: name, kind: "leggings" if kind == "bottom" else name}
    plurals = {(*x[:-1], x[-1] + end): types for x, types in found.items() for end in ("s", "es")}
    return plurals | found


def _last_name(text: str) -> Name | None:
    """English puts the noun last: a shirt dress is a dress, and a dress shirt a shirt."""
    said = words_in(text)
    phrases = _phrases()
    end = len(said)
    while end:
        starts = range(max(0, end - 2), end)
        start = next((start for start in starts if said[start:end] in phrases), end - 1)
        if types := phrases.get(said[start:end]):
            return Name(types, end == len(said))
        end = start
    return None


@functools.lru_cache(4096)
def _of_title(title: str) -> Name | None:
    for clause in parts(folded(title[:_LONGEST_TITLE]), _ASIDE):
        if names := [name for part in parts(clause, _AND) if (name := _last_name(part))]:
            types = {kind: x for name in reversed(names) for kind, x in name.types.items()}
            return Name(types, names[-1].is_last)
    return None


def ends_in_a_name(text: str) -> bool:
    """Whether it names a thing as English does, with the noun last."""
    name = _of_title(text)
    return bool(name and name.is_last)


@functools.lru_cache(4096)
def _of_level(level: str) -> tuple[dict[str, str], bool]:
    """What one name in a category's path lists, and whether that is all that it lists."""
    listed = parts(re.split(r"\(|\bfor\b", folded(level[:_LONGEST_TITLE]))[0], _AND)
    if {"apparel", "clothing", "fashion"} & set(listed):
        return {}, False
    names = [name for part in listed if (name := _last_name(part)) and name.is_last]
    types: dict[str, str] = {}
    for kind, x in (entry for name in names for entry in name.types.items()):
        types[kind] = x if types.get(kind, x) == x else ""  # "Bras & Tanks" gives no one type.
    return types, len(names) == len(listed)


def _of_path(path: Sequence[str]) -> dict[str, str]:
    """The deepest name decides, and those above narrow it. Swimwear's "Tops" are swimwear."""
    found: dict[str, str] = {}
    for types, is_whole in map(_of_level, reversed(path)):
        if is_whole and list(types) == [OTHER]:
            return types
        found = {kind: x for kind, x in found.items() if kind in types} or found or types
    return found


def _of_categories(categories: Sequence[Sequence[str]]) -> dict[str, str]:
    said = [types for path in sorted(map(tuple, categories)) if (types := _of_path(path))]
    said = [types for types in said if not _is_broad(types)] or said
    every = {kind: max(x.get(kind, "") for x in said) for types in said for kind in types}
    return {kind: x for kind, x in every.items() if all(kind in types for types in said)} or every


def _is_broad(types: dict[str, str]) -> bool:
    return len(types) == 1 and all(kind in BROAD and kind == x for kind, x in types.items())


def possible_kinds(categories: Sequence[Sequence[str]], title: str) -> dict[str, str]:
    """The kinds that the words allow, likeliest first, each with its type. One settles it."""
    kinds = _kinds(categories, title)
    may_be_tights = (
        kinds.keys() <= {"bottom", OTHER} and kinds.get("bottom", "leggings") == "leggings"
    )
    is_hosiery = may_be_tights and _HOSIERY.search(folded(title[:_LONGEST_TITLE]))
    return {OTHER: "tights"} if is_hosiery else kinds


def _kinds(categories: Sequence[Sequence[str]], title: str) -> dict[str, str]:
    filed = _of_categories(categories)
    name = _of_title(title)
    is_other = name and list(name.types) == [OTHER]
    if name and is_other and (not name.is_last or name.types[OTHER] == DEPARTMENT):
        name = None
    if name is None:
        is_any_accessory = filed == {"accessory": "accessory"}
        return dict.fromkeys(BROAD["accessory"], "") if is_any_accessory else filed
    if both := {kind: x for kind, x in name.types.items() if kind in filed}:
        return {kind: (filed[kind] or x) if x == kind else x for kind, x in both.items()}
    if _is_broad(filed) and name.types.keys() <= set(BROAD[min(filed)]) and name.is_last:
        return name.types
    # Between a top and outerwear, and on what is underwear, the shop's word stands.
    if {*filed, *name.types} == {"top", "outerwear"} or list(filed) == [OTHER]:
        return filed or name.types
    if name.is_last:
        return name.types | filed if _is_broad(filed) else filed | name.types
    return filed if len(filed) == 1 else filed | name.types | {OTHER: ""}
