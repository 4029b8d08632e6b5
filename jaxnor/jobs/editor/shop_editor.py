"""Editing a photo with a shop's own clothes: the parser, a recommender and the cloth renderer."""

import dataclasses
import functools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.ndimage
from PIL import Image

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos import cut_outs
from jaxnor.data_pipeline.photos.cut_outs import CutOut
from jaxnor.data_pipeline.photos.labels import (
    BAG,
    DRESS,
    LAYERED,
    OUTERWEAR,
    PANTS,
    SHOES,
    SKIRT,
    TOP,
    Labels,
)
from jaxnor.editing import colour_names, files, hems, layers, maps, separates, swatches
from jaxnor.editing.cloth_renderer import Garment
from jaxnor.editing.files import PathOrBytes
from jaxnor.editing.maps import Pixels
from jaxnor.editing.rendering import Rendering
from jaxnor.jobs.editor import sheet
from jaxnor.model import lab
from jaxnor.recommend.answers import Rating
from jaxnor.recommend.looks.restyling import GOOD_FROM, Option, Restyling, Seen
from jaxnor.recommend.reasons import naming
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.search.filters import Where

GARMENTS = {LAYERED.labels[x]: x for x in (OUTERWEAR, TOP, SKIRT, PANTS, DRESS)}
NOTICE = "The picture is an impression of the item's cloth and length. It is not a fitting."
STEPS = 3
TRIED = 8  # The most items whose cloth is sought for one step.
LEAST_SHOWN = 0.1  # Of the person. An edit of less would hardly show, so it is made only if asked.
VISIBLE = 16.0  # In Lab: the least change of colour that is worth a step.
PLAINLY_PATTERNED = 6.0  # See `swatches.is_patterned`. Pleats and denim stay below it.
PRICE_OF_CHANGE = 1.0  # In merit. It picks the step that is advised.
# What a garment may be called. The first is for when the picture leaves doubt.
_NOUNS = {
    TOP: ("top", "t-shirt", "shirt", "blouse"),
    OUTERWEAR: ("jacket", "blazer", "waistcoat"),
    SKIRT: ("skirt",),
    PANTS: ("trousers", "jeans", "leggings"),
    DRESS: ("dress", "jumpsuit"),
    SHOES: ("shoes", "boots", "trainers", "sandals"),
    BAG: ("bag",),
}
COAT_FROM = 0.62  # Hems, as shares of the person's height.
SHORTS_UP_TO = 0.78


@dataclasses.dataclass(frozen=True)
class Step:
    """One item in the garment's place. `picture` is the shop's, as a small JPEG."""

    id: str
    kind: str
    attributes: dict[str, str]
    picture: bytes
    sentence: str
    reason: str
    score: float
    probability: float | None
    edited: Image.Image
    changed: Image.Image


@dataclasses.dataclass(frozen=True)
class ShopEdit:
    """docs/editing.md describes the fields, most of which `edit.json` holds too."""

    garment: str | None
    sentence: str
    fine: bool
    department: str
    score_before: float
    probability_before: float | None
    step: int  # Of `shop`, from 1. It is 0 if there is none.
    shop: Sequence[Step]
    edited: Image.Image
    changed: Image.Image
    strip: Image.Image
    photo: Image.Image
    notice: str = NOTICE

    def save(self, out: str | Path) -> dict[str, Any]:
        """Writes the files into a folder, over those of an earlier edit. Returns `edit.json`."""
        fields = files.without_pictures(self)
        fields["shop"] = [files.without_pictures(step) for step in self.shop]
        return files.save(out, (self.edited, self.changed, self.strip), fields)


@functools.cache
def shipped_parser() -> layers.Parser:
    """One for the process, since its backbone is large."""
    return layers.Parser()


class ShopEditor:
    """Edits photos with the items of a `Recommender` or of its run. For one thread at a time."""

    def __init__(self, shop: Recommender | str | Path) -> None:
        self.shop = shop if isinstance(shop, Recommender) else Recommender(shop)

    def garments(self, photo: PathOrBytes, *, mask: PathOrBytes | None = None) -> list[CutOut]:
        """The kind and the picture of each piece worn, as `Recommender.complete` takes items."""
        pixels, labels, _ = _labelled(*files.read(photo, mask, LAYERED))
        return list(_worn(pixels, labels).values())

    def edit(
        self,
        photo: PathOrBytes,
        *,
        mask: PathOrBytes | None = None,
        garment: str | None = None,
        step: int | None = None,
        where: Where | None = None,
        full_size: bool = True,
    ) -> ShopEdit:
        """The items on sale that help the outfit most for the least change, drawn on the photo.

        Args:
            photo: A picture of one person: its path, or its file's bytes.
            mask: Its labels. Without it, the photo is parsed.
            garment: "outerwear", "top", "skirt", "pants" or "dress". By default, the weakest.
            step: Which to show, from 1, the smallest change, to 3. By default, the best value.
            where: Filters on the items.
            full_size: Otherwise the pictures are of at most 900 pixels.
        """
        if garment not in (None, *GARMENTS):
            raise InputError(f"the garment must be one of {', '.join(GARMENTS)}, not {garment!r}")
        if step not in (None, *range(1, STEPS + 1)):
            raise InputError(f"the step must be a whole number from 1 to {STEPS}, not {step}")
        self.shop.search.mask(where)  # A mistyped filter fails before the photo is parsed.
        whole, given = files.read(photo, mask, LAYERED)
        pixels, labels, doubted = _labelled(whole, given)
        outfit = _Outfit(self.shop, pixels, labels, where)
        choices = outfit.choices(garment)
        fine = outfit.standings[choices[0]] >= GOOD_FROM
        label, drawn = outfit.first_drawn(choices, doubted, fine)
        whole = whole if full_size else pixels
        steps = [outfit.step(label, each, whole) for each in drawn] if label else []
        values = [option.merit - PRICE_OF_CHANGE * option.change for option, *_ in drawn]
        number = min(step or 1 + int(np.argmax(values or [0])), len(steps))
        shown = steps[number - 1] if steps else None
        before = Image.fromarray(whole)
        rating = outfit.rating(label or choices[0])
        return ShopEdit(
            garment=LAYERED.labels[label] if label else None,
            sentence=_verdict(shown, garment and outfit.name(choices[0]), fine, rating.score),
            fine=fine,
            department=outfit.restyling.department,
            score_before=rating.score,
            probability_before=rating.probability,
            step=number,
            shop=steps,
            edited=shown.edited if shown else before,
            changed=shown.changed if shown else Image.new("L", before.size),
            strip=sheet.drawn(
                pixels, labels, [x.rendering.pixels for x in drawn], steps, number, NOTICE
            ),
            photo=before,
        )


def _labelled(photo: Pixels, labels: Labels | None) -> tuple[Pixels, Labels, Collection[int]]:
    """The photo at its working size, its labels, and the garments that the parser doubts."""
    photo = maps.reduced(photo)
    doubted: Collection[int] = ()
    if labels is None:
        labels, doubted = shipped_parser()(photo)
        labels = separates.parted(labels, photo)
    if not (labels := maps.resized(labels, photo)).any():
        raise InputError("no person was found in the photo")
    return photo, labels, doubted


def _worn(photo: Pixels, labels: Labels) -> dict[int, CutOut]:
    if not (worn := cut_outs.worn_in(photo, labels)):
        raise InputError("no clothes were found in the photo")
    return worn


def _verdict(step: Step | None, named: str | None, fine: bool, before: float) -> str:
    """`named` is the garment that was asked for, if any."""
    if fine:
        verdict = f"This outfit is good {f'with the {named}' if named else 'as it is'}."
    elif step and step.score > before:
        return step.sentence
    else:
        verdict = "Nothing that can be shown on this photo would improve the outfit."
    return f"{verdict} For a change, s{step.sentence[1:]}" if step else verdict


class _Drawn(NamedTuple):
    option: Option
    rendering: Rendering
    name: str
    reason: str


class _Outfit:
    """The pieces of one photo that a shop can judge, by the parser's labels."""

    def __init__(
        self, shop: Recommender, photo: Pixels, labels: Labels, where: Where | None
    ) -> None:
        self._shop = shop
        self._photo = photo
        self._labels = labels
        self._found = _worn(photo, labels)
        worn = {label: x for label, x in self._found.items() if x.kind in shop.photo_kinds}
        if len(worn) < 2:
            raise InputError(
                f"an edit needs two pieces of the kinds {', '.join(shop.photo_kinds)}; "
                f"the photo shows only: {self._listing()}"
            )
        self._slots = {label: slot for slot, label in enumerate(worn)}
        pieces, _ = shop.lookup.pieces(list(worn.values()))
        together = CutOut.of(photo, np.isin(labels, (*GARMENTS.values(), SHOES)), "").picture
        self.restyling = Restyling(shop.search, pieces, [*map(self._seen, worn)], together, where)
        self.standings = {
            label: self.restyling.standing(slot)
            for label, slot in self._slots.items()
            if label in GARMENTS.values() and worn[label].kind in shop.search.index.kinds.names
        }

    def _listing(self) -> str:
        return naming.joined([LAYERED.labels[label] for label in self._found])

    def choices(self, garment: str | None) -> list[int]:
        """The garments to try changing, the weakest first."""
        if garment and GARMENTS[garment] not in self._found:
            raise InputError(f"the photo shows no {garment}, only: {self._listing()}")
        labels = [x for x in self.standings if not garment or x == GARMENTS[garment]]
        if not labels:
            wanted = garment or f"garment like those in the photo ({self._listing()})"
            raise InputError(f"the shop sells no {wanted}")
        least = LEAST_SHOWN * np.count_nonzero(self._labels)
        shown = [x for x in labels if (self._labels == x).sum() >= least]
        return sorted(shown or labels, key=self.standings.__getitem__)

    def _seen(self, label: int) -> Seen:
        reach = hems.reach(self._labels, label)
        nouns = _NOUNS[label]
        if label == OUTERWEAR and reach.hem >= COAT_FROM:
            nouns = ("coat",)
        elif label == PANTS and reach.hem <= SHORTS_UP_TO:
            nouns = ("shorts",)
        sleeves_show = label == OUTERWEAR or OUTERWEAR not in self._found
        [box] = scipy.ndimage.find_objects((self._labels == label).astype(np.uint8))
        cloth = lab.from_rgb(self._photo[box])
        inside = self._labels[box] == label
        is_patterned = swatches.is_patterned(cloth, inside, maps.scale_of(self._labels))
        colours = (
            [] if is_patterned else colour_names.in_any_light(np.median(cloth[inside], axis=0))
        )
        return Seen(LAYERED.labels[label], nouns, colours, reach.shows, sleeves_show)

    def rating(self, label: int) -> Rating:
        return self.restyling.rating(self._slots[label])

    def name(self, label: int) -> str:
        return self.restyling.name(self._slots[label])

    def first_drawn(
        self, choices: Sequence[int], doubted: Collection[int], is_fine: bool
    ) -> tuple[int | None, list[_Drawn]]:
        """The first garment that has items to show: better ones or, failing that, variations.

        One with a doubted mask comes last, since its picture may cover two garments.
        """
        sure = [label for label in choices if label not in doubted]
        for labels in (sure, [label for label in choices if label in doubted]):
            # Any garment will do for a variation, and a plain one keeps its own folds.
            plain_first = sorted(labels, key=lambda label: not self._seen(label).colours)
            tries = [(x, True) for x in labels if not is_fine] + [(x, False) for x in plain_first]
            for label, only_better in tries:
                if drawn := self._drawn(label, only_better):
                    return label, drawn
        return None, []

    def _drawn(self, label: int, only_better: bool) -> list[_Drawn]:
        """From small changes to large, the best item of each size that can be shown."""
        slot = self._slots[label]
        if not (options := self.restyling.options(slot, only_better=only_better)):
            return []
        garment = Garment(self._photo, self._labels, label, self.restyling.has_pattern(slot))
        reach = hems.reach(self._labels, label)
        worn = np.median(lab.from_rgb(self._photo[self._labels == label]), axis=0)
        names = {self.name(label)}
        found = []
        by_change = np.argsort([option.change for option in options], stable=True)
        for band in np.array_split(by_change, STEPS):
            for option in sorted((options[at] for at in band), key=lambda x: -x.merit)[:TRIED]:
                if (swatch := self._swatch(option, label)) is None:
                    continue
                cloth = lab.from_rgb(swatch)
                colour = np.median(cloth, axis=(0, 1))
                is_patterned = swatches.is_patterned(cloth, least=PLAINLY_PATTERNED)
                named = colour_names.named(colour)
                words = self.restyling.words(slot, option, named, is_patterned=is_patterned)
                if not words:
                    continue
                name, reason = words
                is_new = is_patterned or option.has_pattern or garment.is_patterned
                if name in names or not (is_new or np.linalg.norm(colour - worn) >= VISIBLE):
                    continue
                names.add(name)
                lower = reach.move(option.hem)
                length = "longer " if lower > hems.SAME / 2 else "shorter " if lower < 0 else ""
                found.append(_Drawn(option, garment.covered(swatch, lower), length + name, reason))
                break
        return found

    def _swatch(self, option: Option, label: int) -> Pixels | None:
        """A plain swatch of a printed item has missed its logo, or a weave too fine to see."""
        picture = pictures.decode(self._shop.thumbnail(option.id))
        swatch = swatches.of_item(picture, cut_outs.KINDS[label])
        if swatch is None or not option.has_pattern:
            return swatch
        return swatch if swatches.is_patterned(lab.from_rgb(swatch), least=swatches.FAINT) else None

    def step(self, label: int, drawn: _Drawn, whole: Pixels) -> Step:
        option, made, name, reason = drawn
        pixels, changed = made.enlarged(whole, self._photo)
        these = "these" if naming.is_plural(name) else "this"
        return Step(
            id=option.id,
            kind=cut_outs.KINDS[label],
            attributes=option.attributes,
            picture=self._shop.thumbnail(option.id),
            sentence=f"Swap the {self.name(label)} for {these} {name}.",
            reason=reason,
            **vars(option.rating),
            edited=Image.fromarray(pixels),
            changed=Image.fromarray(changed).convert("L"),
        )
