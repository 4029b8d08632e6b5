"""One templated sentence for shoppers, on what makes a look work.

A finding is a fact about the pieces' traits, such as that the shoes and the bag are one neutral.
Each has a few wordings, in which `{a}` and `{b}` are its two groups of pieces: `{the_a}` is "the
red skirt", `{an_a}` "a red skirt", and `{plain_a}` "skirt". A verb's `{s}` agrees with `a`.
"""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.recommend.reasons import naming
from jaxnor.recommend.stylist import matching
from jaxnor.recommend.stylist.colours import BLUE, FAMILIES, FIRST_HUE
from jaxnor.recommend.stylist.garments import DAY, SPORT
from jaxnor.recommend.stylist.matching import BAG, OUTERWEAR, SHOES

WORDINGS = {
    "pattern": (
        "{the_a} take{s} the lead, with {an_b} to keep things calm",
        "let {the_a} do the talking, beside {an_b}",
        "{the_a} stand{s} out against {an_b}",
    ),
    "echo": (
        "{the_a} pick{s} up the colour of the {plain_b}",
        "{an_a} echo{es} {the_b} and tie{s} the look together",
    ),
    "accent": (
        "{the_a} bring{s} the colour, set off by {an_b}",
        "{the_a} add{s} a note of colour to {an_b}",
        "with {an_b} as a neutral base, {the_a} get{s} the attention",
        "{the_a} lift{s} {an_b} with a touch of colour",
        "one shot of colour: {the_a}, worn with {an_b}",
    ),
    "ground": (
        "{an_a} ground {the_b}",
        "{an_a} give {the_b} a pulled-together finish",
    ),
    "contrast": (
        "{the_a} make{s} a crisp contrast with {the_b}",
        "light against dark: {an_a} with {an_b}",
        "{an_a} brighten{s} {the_b}",
    ),
    "tonal": (
        "{the_a} and {the_b} keep to one tone for a clean line",
        "{an_a} with {an_b} makes an easy tonal look",
    ),
    "sharpen": ("{an_a} sharpen{s} {the_b}", "{the_a} dress{es} up {the_b}"),
    "relax": ("{an_a} keep{s} {the_b} relaxed", "{an_a} give{s} {the_b} an everyday feel"),
    "cold": (
        "{an_a} and {an_b} are ready for cold days",
        "wrap up in {the_a}, with {an_b} for the season",
    ),
    "warm": (
        "{an_a} and {an_b} keep it light for warm days",
        "made for the sun: {the_a} with {an_b}",
        "stay cool in {the_a} and {an_b}",
    ),
    "sport": (
        "{the_a} and {the_b} are ready for a workout",
        "get moving in {an_a} and {an_b}",
        "for an active day, team {the_a} with {an_b}",
        "{an_a} and {an_b} keep the look sporty",
    ),
    "layer": (
        "{an_a} layer{s} easily over {the_b}",
        "throw {the_a} over {the_b} when it cools",
        "{the_a} give{s} {the_b} an extra layer",
        "{the_b} under {an_a}: easy layers for a changing day",
    ),
    "neutral": (
        "{the_a} and {the_b} share a quiet, neutral palette",
        "{an_a} and {an_b} are neutrals that are easy to wear together",
    ),
    "finish": (
        "{the_a} add{s} a finishing touch to {an_b}",
        "{the_a} round{s} off {an_b}",
        "start with {an_b}, and finish with {the_a}",
    ),
    "pairing": ("wear {the_a} with {an_b}", "pair {the_a} with {an_b}", "try {the_a} with {an_b}"),
}
_ACCENT_FROM = 0.65  # How vivid a hue must be to draw the eye.
_DARK_BLUES = ("navy", "navy blue", "dark blue", "indigo")
_SMART = ("blazer", "heels", "heeled sandals", "loafers")
_EASY = ("jeans", "t-shirt", "shorts", "tank", "tank top", "leggings")
_DRESSY = ("dress", "skirt", "blazer", "blouse", "coat", "jumpsuit")


class Finding(NamedTuple):
    """`a` and `b` are places in the look."""

    name: str
    a: Sequence[int]
    b: Sequence[int]


def write(traits: np.ndarray, given: int, ids: Sequence[str]) -> str:
    """The first pieces are `given`, and a finding about them is preferred. The ids pick one."""
    found = list(findings(traits))
    about_given = [x for x in found if min(*x.a, *x.b) < given]
    telling = [x for x in about_given if x.name not in ("neutral", "finish")]
    others = sorted(range(1, len(traits)), key=lambda at: traits["kind"][at] == OUTERWEAR)[:2]
    found = telling or about_given or [Finding("pairing", [0], others)]
    rng = np.random.default_rng(zlib.crc32(" ".join(sorted(ids)).encode(errors="replace")))
    name = rng.choice(sorted({x.name for x in found}))
    finding = next(x for x in found if x.name == name)
    return worded(rng.choice(WORDINGS[finding.name]), finding, traits)


def worded(wording: str, finding: Finding, traits: np.ndarray) -> str:
    """A wording with its blanks filled."""
    blanks = {}
    for side, places in (("a", finding.a), ("b", finding.b)):
        # "The black top and shorts" would lend the shorts a colour, so bare nouns come first.
        bare = [naming.noun(traits[at]) for at in places]
        names = sorted((naming.described(traits[at]) for at in places), key=lambda x: x not in bare)
        some = [f"the {name}" if name in bare else naming.indefinite(name) for name in names]
        blanks[f"the_{side}"] = f"the {naming.joined(names)}"
        blanks[f"an_{side}"] = naming.joined(some)
        blanks[f"plain_{side}"] = naming.joined(bare)
    is_one = len(finding.a) == 1 and not naming.is_plural(blanks["plain_a"])
    return naming.as_sentence(wording.format(**blanks, s="s" * is_one, es="es" * is_one))


def findings(traits: np.ndarray) -> Iterator[Finding]:
    """All that can be said. A colour counts only where it may be named and has no pattern."""
    is_seen = (traits["kind"] <= BAG) | (traits["noun"] != "")
    pieces = [int(at) for at in np.argsort(traits["kind"], stable=True) if is_seen[at]]
    garments = [at for at in pieces if matching.is_garment(traits[at])]
    has_print = matching.has_print(traits)
    is_quiet = ~has_print & (traits["busy"] < matching.BUSY_FROM)
    colour = {
        at: FAMILIES[traits["family"][at]] for at in pieces if traits["colour"][at] and is_quiet[at]
    }
    hues = [at for at in colour if traits["family"][at] >= FIRST_HUE]
    neutrals = [at for at in colour if at not in hues and traits["kind"][at] <= BAG]
    leather = [at for at in neutrals if traits["kind"][at] in (SHOES, BAG)]

    patterned = [at for at in pieces if has_print[at]]
    calm = neutrals or [at for at in pieces if is_quiet[at] and traits["kind"][at] <= BAG]
    if len(patterned) == 1 and calm:
        yield Finding("pattern", patterned, calm[:2])
    base = [at for at in neutrals if colour[at] != "khaki"]
    is_alone = (traits["family"] >= FIRST_HUE).sum() == 1
    if hues and is_alone and base and _draws_the_eye(traits[hues[0]]):
        yield Finding("accent", hues, base[:2])
    if len(leather) == 2 and colour[leather[0]] == colour[leather[1]] in ("black", "brown"):
        for at in garments:
            if colour.get(at, colour[leather[0]]) != colour[leather[0]] or at in patterned:
                yield Finding("ground", leather, [at])
    body = [at for at in garments if traits["kind"][at] != OUTERWEAR][:2]
    for at in np.flatnonzero(traits["kind"] >= SHOES).tolist() if body else ():
        yield Finding("finish", [at], body)
    for a, b in itertools.permutations(pieces, 2):
        for name in _of_pair(traits[a], traits[b], colour.get(a), colour.get(b)):
            yield Finding(name, [a], [b])
    for a, b in itertools.combinations(neutrals, 2):
        if not (traits["family"] >= FIRST_HUE).any() and colour[a] != colour[b]:
            yield Finding("neutral", [a], [b])


def _draws_the_eye(piece: np.void) -> bool:
    may_be_jeans = piece["kind"] == matching.BOTTOM and piece["family"] == BLUE
    return piece["vivid"] >= _ACCENT_FROM and not may_be_jeans


def _of_pair(a: np.void, b: np.void, colour_a: str | None, colour_b: str | None) -> list[str]:
    are_garments = matching.is_garment(a) and matching.is_garment(b)
    is_same = colour_a is not None and colour_a == colour_b
    is_quiet = colour_a in ("black", "grey")
    is_one_shade = is_same and a["colour"].split()[-1] == b["colour"].split()[-1]
    is_light = colour_a == "white" or a["colour"] == "light beige"
    is_dark = colour_b == "black" or b["colour"] in _DARK_BLUES
    is_in_order = a["kind"] < b["kind"]
    holds = {
        "echo": is_one_shade and not is_quiet and a["kind"] >= SHOES and matching.is_garment(b),
        "contrast": are_garments and is_light and is_dark,
        "tonal": is_same and are_garments and is_in_order,
        "sharpen": a["noun"] in _SMART and b["noun"] in _EASY,
        "relax": a["noun"] == "trainers" and b["noun"] in _DRESSY and b["use"] == DAY,
        "cold": is_in_order and matching.is_garment(a) and a["warmth"] >= 1.5 and b["warmth"] >= 1,
        "warm": is_in_order and matching.is_garment(a) and max(a["warmth"], b["warmth"]) <= -1.3,
        "sport": is_in_order and a["use"] == b["use"] == SPORT,
        "layer": a["kind"] == OUTERWEAR and b["kind"] in (matching.TOP, matching.DRESS),
    }
    return [name for name, is_true in holds.items() if is_true]
