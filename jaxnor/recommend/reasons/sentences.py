"""The findings about an outfit, in one or two templated sentences.

A known item is named from the catalogue alone. A photo is named only by what is sure in it.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from jaxnor.data_pipeline.catalogue.items import values_in
from jaxnor.data_pipeline.prepare.attributes import COLUMNS
from jaxnor.recommend.items.pieces import Piece

PRAISED_FROM = 0.5  # The probability below which nothing kind is said.
VERDICTS = (
    (0.9, "an excellent match"),
    (0.7, "a good match"),
    (PRAISED_FROM, "a fair match"),
    (0.3, "a doubtful match"),
    (0.0, "a poor match"),
)
PLAIN = ("plain", "solid")
_CARRIES = {
    "colour": (
        "Colour holds this together, above all that of {piece}",
        "The colours do the most here, starting with {piece}",
    ),
    "cut": (
        "The cuts belong together, and that of {piece} counts most",
        "Cut holds this together, above all that of {piece}",
    ),
    "pattern": (
        "The pattern of {piece} suits {rest}",
        "Pattern does the most here, through {piece}",
    ),
    "plain": ("Keeping {piece} plain lets {rest} come through",),
    "style": (
        "These pieces share a style, which shows most in {piece}",
        "It is a matter of style more than colour or cut, and {piece} {is_} at its heart",
    ),
}
# Where the piece in which the aspect counts most is also the weakest, it is not singled out.
_WITHOUT_A_PIECE = {
    "colour": "The colours hold this together",
    "cut": "The cuts belong together",
    "pattern": "Pattern does the most here",
    "style": "These pieces share a style",
}
_SPOILS = {
    "colour": (
        "the colour of {piece} sits badly with {rest}",
        "{piece} {is_} the wrong colour for {rest}",
    ),
    "cut": ("the cut of {piece} does not suit {rest}", "{piece} {is_} the wrong cut for {rest}"),
    "pattern": ("the pattern of {piece} clashes with {rest}",),
    "unknown": ("{piece} would suit {rest} better in another pattern",),
    "style": ("{piece} {is_} in another style than {rest}",),
}


class Finding(NamedTuple):
    """The aspect counts most in the piece at `slot`. `better` could replace the weakest."""

    outfit: Sequence[Piece]
    probability: float | None
    effect: str
    aspect: str
    slot: int
    weakest: int
    better: Piece | None


def verdict(probability: float | None) -> str:
    """The probability in words."""
    if probability is None:
        return "not rated, as the run had too few outfits to calibrate on"
    return next(words for least, words in VERDICTS if probability >= least)


def label(piece: Piece, name: str) -> str:
    """Its colour, pattern or type, or "". Of several, none is picked."""
    cells = (values_in(piece.attributes.get(column, "")) for column in COLUMNS[name])
    values = next(filter(None, cells), [])
    return values[0].lower() if len(values) == 1 else ""


def name_of(piece: Piece) -> str:
    """ "the red skirt", or "the Juno Jacket in blue"."""
    colour = label(piece, "colour")
    title = piece.attributes.get("title", "")
    if colour and title[1:].islower() and title.lower().startswith(colour):
        return f"the {title.lower()}"  # It is a description, not a name.
    if title:
        return f"the {title}" + f" in {colour}" * (colour not in title.lower())
    return " ".join(filter(None, ("the", colour, label(piece, "type") or piece.kind)))


def write(finding: Finding) -> str:
    """What carries or spoils the outfit, and what could be done about its weakest piece."""
    outfit = finding.outfit
    piece = outfit[finding.slot]
    aspect = finding.aspect
    spoils = finding.effect == "spoils"
    pattern = label(piece, "pattern")
    if aspect == "pattern" and pattern in ("", *PLAIN):
        aspect = "unknown" if spoils else "plain" if pattern else aspect
    forms = (_SPOILS if spoils else _CARRIES)[aspect]
    ids = " ".join(sorted(x.id for x in outfit))
    form = forms[zlib.crc32(ids.encode(errors="replace")) % len(forms)]
    if aspect == "pattern" and not (spoils or pattern):
        form = forms[-1]  # It does not say that the piece has one.
    if not spoils and finding.slot == finding.weakest:
        form = _WITHOUT_A_PIECE[finding.aspect]
    rest = name_of(outfit[1 - finding.slot]) if len(outfit) == 2 else "the rest"
    first = form.format(piece=name_of(piece), rest=rest, is_="are" if _is_plural(piece) else "is")
    if spoils and (finding.probability or 0) >= PRAISED_FROM:
        first = f"most of this works, but {first}"
    return " ".join(f"{x[0].upper()}{x[1:]}." for x in (first, _advice(finding)) if x)


def _advice(finding: Finding) -> str:
    weakest = finding.outfit[finding.weakest]
    if finding.weakest == finding.slot and finding.effect == "spoils":
        return f"try {_other(finding.better, weakest)} instead" if finding.better else ""
    if len(finding.outfit) == 2:
        return ""
    return f"{name_of(weakest)} {'add' if _is_plural(weakest) else 'adds'} the least"


def _other(better: Piece, old: Piece) -> str:
    if name_of(better) != name_of(old):
        return name_of(better)
    return name_of(better).replace("the", "other" if _is_plural(better) else "another", 1)


def _is_plural(piece: Piece) -> bool:
    noun = (piece.attributes.get("title") or label(piece, "type") or piece.kind).lower()
    return noun.endswith("s") and not noun.endswith("ss")
