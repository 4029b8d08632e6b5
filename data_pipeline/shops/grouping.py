"""Which of a product's variants are one colourway, and the id that it goes by."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from .products import Offer, Product, attribute_named, is_size, slug

_COLOUR = re.compile("(?i)colou?r")
_VERSION = re.compile(r"(?i)^https?:|[?&](?:v|ver|version|width|height)=[^&]*")  # Of an address.


class Group(NamedTuple):
    """A colourway's variants, and its own picture if it has one."""

    id: str
    offers: list[Offer]
    picture: str


def of_product(product: Product, earlier: Mapping[str, str]) -> list[Group]:
    """An id is made of the product's name and the colour, so sizes and row order have no effect.

    Where one colour has several garments, a SKU tells them apart, and each keeps its `earlier` id.
    """
    colours = _by_colour(product.variants)
    found = []
    for colour, offers in sorted(colours.items()):
        plain = f"{product.name}--{colour}" if colour else product.name
        garments = _by_picture(offers, product.is_guessed)
        for name, its in zip(_ids(plain, garments, earlier), garments, strict=True):
            picture = commonest(x.picture for x in its) or _captioned(product, colour, colours)
            found.append(Group(name, its, picture))
    return found


def commonest(values: Iterable[str]) -> str:
    """Of those that are not blank. A tie goes to the first in the alphabet."""
    filled = list(filter(None, values))
    if len(filled) == 1:
        return filled[0]
    counts = Counter(filled)
    return min(counts, key=lambda value: (-counts[value], value), default="")


def _by_colour(variants: Sequence[Offer]) -> dict[str, list[Offer]]:
    """By colour and pattern or, without those, by whichever option changes the picture."""
    options = sorted({name for variant in variants for name in variant.options})
    visible = [name for name in options if _is_visible(name)] or [
        name for name in options if not is_size(name) and _sets_picture(name, variants)
    ]
    found: dict[str, dict[object, Offer]] = {}
    for variant in variants:
        colour = slug(" ".join(variant.options.get(name, "") for name in visible))
        same = (
            variant.sku,
            variant.picture,
            *variant.options.values(),
        )  # A repeated row counts once.
        found.setdefault(colour, {})[same] = variant
    return {colour: list(its.values()) for colour, its in found.items()}


def _is_visible(option: str) -> bool:
    return attribute_named(option) in ("colour", "pattern") or bool(_COLOUR.search(option))


def _sets_picture(option: str, variants: Sequence[Offer]) -> bool:
    shown = {(x.options.get(option), x.picture) for x in variants if x.picture}
    return len(shown) == len(dict(shown)) and len({picture for _, picture in shown}) > 1


def _size(offer: Offer) -> str:
    return offer.size or "/".join(x for name, x in offer.options.items() if x and is_size(name))


def _style(offer: Offer) -> tuple[str, ...]:
    return tuple(x for name, x in sorted(offer.options.items()) if not is_size(name))


def _by_picture(offers: list[Offer], always: bool) -> list[list[Offer]]:
    """Different pictures are different garments, unless they differ only in size.

    The one with the most variants comes first.
    """
    shown: dict[str, list[Offer]] = {}
    for offer in sorted((x for x in offers if x.picture), key=lambda x: x.picture):
        shown.setdefault(_VERSION.sub("", offer.picture), []).append(offer)
    if len(shown) < 2:
        return [offers]
    sizes = [size for its in shown.values() for size in set(map(_size, its))]
    styles = {frozenset(map(_style, its)) for its in shown.values()}
    if not always and all(sizes) and len(set(sizes)) == len(sizes) and len(styles) == 1:
        return [offers]
    garments = sorted(shown.values(), key=len, reverse=True)
    for offer in (offer for offer in offers if not offer.picture):
        alike = (its for its in garments if _style(its[0]) == _style(offer))
        next(alike, garments[0]).append(offer)
    return garments


def _ids(plain: str, garments: Sequence[list[Offer]], earlier: Mapping[str, str]) -> list[str]:
    """The first has the plain id, unless that was another garment's."""
    ids: list[str] = []
    for offers in garments:
        had = {earlier.get(offer.sku, "") for offer in offers if offer.sku}
        own = (name for name in had - set(ids) if f"{name}~".startswith(f"{plain}~"))
        ids.append(min(own, default=""))
    is_free = plain not in ids and (len(ids) == 1 or plain not in earlier or not any(ids))
    for number, offers in enumerate(garments):
        if not ids[number] and is_free:
            ids[number] = plain
            is_free = False
        elif not ids[number]:
            marks = min(x.sku for x in offers), _file_name(offers[0].picture), offers[0].picture
            names = (f"{plain}~{slug(mark)}" for mark in marks if slug(mark))
            ids[number] = next((x for x in names if x not in ids), f"{plain}~{number}")
    return ids


def _file_name(picture: str) -> str:
    return unquote(picture.partition("?")[0].rpartition("/")[2])


def _captioned(product: Product, colour: str, colours: Iterable[str]) -> str:
    """The first picture whose file name or caption says this colour, and not a longer one."""
    for picture, caption in product.pictures.items() if colour else ():
        text = f"-{slug(_file_name(picture))}-{slug(caption)}-"
        if max((x for x in sorted(colours) if f"-{x}-" in text), key=len, default="") == colour:
            return picture
    return ""
