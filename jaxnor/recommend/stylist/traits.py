"""What the stylist knows of an item: from the shop's labels first, and then from its picture."""

import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, softmax

from jaxnor.data_pipeline.catalogue.items import values_in
from jaxnor.data_pipeline.catalogue.kinds import USUAL
from jaxnor.data_pipeline.prepare.attributes import COLUMNS
from jaxnor.data_pipeline.shops import naming
from jaxnor.model.interface import Items
from jaxnor.pretrained import prompts, tagging
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.text import unit
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.stylist import colours
from jaxnor.recommend.stylist.garments import (
    APART,
    DAY,
    GARMENTS,
    LOUNGE,
    SPORT,
    USE_WORDS,
    Garment,
)
from jaxnor.storage.index import Index

TRAITS = np.dtype(
    [
        ("kind", "i1"),  # Its place in `USUAL`, or -1.
        ("warmth", "f4"),  # These three are as in `garments.py`.
        ("formality", "f4"),
        ("use", "i1"),
        ("age", "i1"),  # -1 for a child's, 1 for an adult's, and 0 if unknown.
        ("maternity", "?"),
        ("close_up", "f4"),  # The chance that its picture shows only a detail.
        ("family", "i1"),  # Its place in `colours.FAMILIES`.
        ("vivid", "f4"),  # From a neutral (0) to a strong hue (1).
        ("busy", "f4"),  # The chance that it has a pattern.
        ("type", "i2"),  # Its place in `GARMENTS`, or -1.
        ("noun", "O"),  # These three are what a sentence may say of it, or "".
        ("colour", "O"),
        ("pattern", "O"),
    ]
)
SAID_FROM = 0.9  # A tag with this confidence may be named, where the catalogue is silent.
VIVID_FROM = 0.3  # The chroma of a strong hue.
SEASONAL_FROM = 1.2  # A type with this much warmth, either way, keeps it whatever its picture.
USE_FROM = 0.6  # The chance, by the picture, that sets a use other than `DAY`.
CLOSE_UP_LEAD = 4.5  # In logits, since a close-up of a coat is much like a coat too.

_NUMBERS = {(garment.kind, garment.name): number for number, garment in enumerate(GARMENTS)}
_CLOSE_UPS = ("close-up of fabric and stitching", "macro detail of a product")
_SUNDRIES = r"\bhair (ties?|string|elastics?|pins?|grips?)\b|\d[ -]?p(k|ack)? tights\b"
_PATTERNS = {
    "plain": "plain|solid|melange|denim|chambray",
    "striped": "stripe",
    "checked": "check|plaid|tartan|gingham",
    "dotted": "dot|spot",
    "floral": "floral|flower",
    "animal-print": "animal|leopard|zebra|snake",
    "printed": "print|graphic|paisley|camo",
    "patterned": "^(all over )?pattern|jacquard",
}


def label(attributes: Mapping[str, str], name: str) -> str:
    """An item's colour, pattern or type as the catalogue has it, or ""."""
    return next(filter(None, map(attributes.get, COLUMNS[name])), "").lower()


class TraitReader:
    """Pictures count only where the run's backbone reads words, as SigLIP does."""

    def __init__(self, features: ItemFeatures) -> None:
        self._features = features

    def of_pieces(self, pieces: Sequence[Piece]) -> np.ndarray:
        """A row of `TRAITS` for each."""
        return np.concatenate([self(x.kind, [x.attributes], x.features) for x in pieces])

    def __call__(self, kind: str, rows: Sequence[Mapping[str, str]], items: Items) -> np.ndarray:
        """For items of one kind, with their attributes."""
        traits = np.array([_labelled(kind, row) for row in rows], TRAITS)
        if tagger := self._features.tagger_of([]):
            raw = self._features.raw(items)
            tags = tagger(raw, [kind] if kind in USUAL else USUAL, refuses=False)
            for own, row, seen in zip(traits, rows, tags, strict=True):
                _add_tags(own, kind, row, seen)
            is_hue = traits["family"] >= colours.FIRST_HUE
            traits["vivid"] = is_hue * (colours.chroma(raw["colours"]) / VIVID_FROM).clip(0.3, 1)
            if kind in USUAL:
                self._add_wear(traits, kind, unit(raw["summary"]))
        is_labelled_denim = np.array([label(row, "pattern") == "denim" for row in rows], bool)
        _as_denim(traits, is_labelled_denim | (traits["noun"] == "jeans"))
        return traits

    @functools.cached_property
    def _phrases(self) -> np.ndarray:
        assert self._features.text
        names = [*(garment.name for garment in GARMENTS), *_CLOSE_UPS]
        return self._features.text.ensembles((names, prompts.TYPE_TEMPLATES[:1]))[0]

    def _add_wear(self, traits: np.ndarray, kind: str, summaries: np.ndarray) -> None:
        """The mean of the kind's garments, each by how like it the picture is."""
        numbers = [number for number, garment in enumerate(GARMENTS) if garment.kind == kind]
        garments = [GARMENTS[number] for number in numbers]
        warmth, formality, use = np.array([(x.warmth, x.formality, x.use) for x in garments]).T
        logits = tagging.SCALE * summaries @ self._phrases[numbers].T
        chances = softmax(logits / tagging.SOFTER, axis=1)
        if kind not in ("jewellery", "accessory"):  # A folded scarf looks like a close-up.
            details = tagging.SCALE * summaries @ self._phrases[len(GARMENTS) :].T
            traits["close_up"] = expit(details.max(axis=1) + CLOSE_UP_LEAD - logits.max(axis=1))
        is_seasonal = np.abs(traits["warmth"]) >= SEASONAL_FROM
        by_picture = chances @ warmth
        chosen = np.where(is_seasonal, traits["warmth"], by_picture)
        traits["warmth"] = chosen
        by_label = np.where(traits["type"] < 0, 0, 0.3)
        traits["formality"] = by_label * traits["formality"] + (1 - by_label) * (
            chances @ formality
        )
        _as_denim(traits, chances @ [x.name.startswith(("denim", "jeans")) for x in garments] > 0.5)
        uses = chances @ np.eye(len(USE_WORDS) + 1)[use.astype(int)]
        is_seen = (traits["use"] == DAY) & (uses.max(axis=1) >= USE_FROM)
        traits["use"][is_seen] = uses.argmax(axis=1)[is_seen]
        traits["formality"][np.isin(traits["use"], (SPORT, LOUNGE))] = -2


class IndexTraits:
    """Those of an index's items, each read when it is first asked for."""

    def __init__(self, reader: TraitReader, index: Index) -> None:
        self._reader = reader
        self._index = index
        self._traits = np.zeros(len(index), TRAITS)
        self._is_read = np.zeros(len(index), bool)

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        """For items of one kind."""
        index = self._index
        if len(new := numbers[~self._is_read[numbers]]):
            rows = index.attribute_rows(new)
            self._traits[new] = self._reader(index.kinds[new[0]], rows, index.items(new))
            self._is_read[new] = True
        return self._traits[numbers]


def _as_denim(traits: np.ndarray, is_denim: np.ndarray) -> None:
    """Blue denim is a neutral, as navy is."""
    is_blue = is_denim & (traits["family"] == colours.BLUE)
    traits["family"][is_blue] = colours.FAMILIES.index("navy")
    traits["vivid"][is_blue] = 0


def _labelled(kind: str, row: Mapping[str, str]) -> tuple:
    """A row of `TRAITS` from the labels alone."""
    text = f"{row.get('title', '')} {row.get('category', '')}"
    words = set(re.findall(r"[a-z]+", text.lower()))
    number = _garment_number(kind, label(row, "type"))
    if kind == "accessory" and "hair" in words:  # A "hair band" is no belt or tie.
        number = _NUMBERS[kind, "headband"]
    garment = GARMENTS[number] if number >= 0 else Garment(kind, "", 0, 0, DAY)
    uses = (use for use, names in USE_WORDS.items() if not words.isdisjoint(names.split()))
    colour = colours.colour_named(label(row, "colour"))
    pattern = _pattern_named(label(row, "pattern"))
    return (
        USUAL.index(kind) if kind in USUAL else -1,
        garment.warmth,
        garment.formality,
        APART if re.search(_SUNDRIES, text.lower()) else next(uses, garment.use),
        _age(row.get("age", "").lower(), row.get("gender", "").lower()),
        not words.isdisjoint(("maternity", "mama", "nursing")),
        0,
        colour.family,
        0.7 * (colour.family >= colours.FIRST_HUE),
        pattern not in ("", "plain"),
        number,
        garment.name,
        colour.name,
        pattern,
    )


def _add_tags(traits: np.void, kind: str, row: Mapping[str, str], tags: tagging.Tags) -> None:
    """Fills in what the labels leave open. A tag is never named against a label."""
    seen = colours.colour_named(tags.colour or "").family
    if not traits["family"]:
        traits["family"] = seen
    elif tags.colour_confidence >= tagging.SURE and not colours.NEAR[traits["family"], seen]:
        traits["colour"] = ""  # The shopper would see another colour than the one named.
    is_metal = kind == "jewellery"  # The tags have no gold or silver.
    if not (is_metal or label(row, "colour")) and tags.colour_confidence >= SAID_FROM:
        traits["colour"] = tags.colour or ""
    if not traits["pattern"]:
        is_plain = tags.pattern == "plain"
        traits["busy"] = 1 - tags.pattern_confidence if is_plain else 1
        if not label(row, "pattern") and tags.pattern_confidence >= SAID_FROM:
            traits["pattern"] = _pattern_named(tags.pattern or "")
    if traits["type"] < 0:
        traits["type"] = _garment_number(kind, tags.type or "")
        if not label(row, "type") and traits["type"] >= 0 and tags.type_confidence >= SAID_FROM:
            traits["noun"] = GARMENTS[traits["type"]].name


@functools.lru_cache(4096)
def _garment_number(kind: str, label: str) -> int:
    """The label's own garment, or that of its last words, or the type that an import would give."""
    words = (values_in(label) or [""])[-1].split()
    names = [" ".join(words[start:]) for start in range(len(words))]
    names.append(naming.possible_kinds([], " ".join(words)).get(kind, ""))
    return next((_NUMBERS[kind, name] for name in names if (kind, name) in _NUMBERS), -1)


@functools.lru_cache(4096)
def _pattern_named(label: str) -> str:
    found = [name for name, words in _PATTERNS.items() if re.search(words, label)]
    return found[0] if found and not re.search("[|/]", label) else ""


@functools.lru_cache(4096)
def _age(age: str, gender: str) -> int:
    if age in naming.CHILDREN or gender in ("girls", "boys"):
        return -1
    return int(age == "adult" or gender in ("women", "men"))
