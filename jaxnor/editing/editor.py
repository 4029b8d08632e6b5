"""The public way to edit a photo, and the files of an edit."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import local_path, replacing
from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.data_pipeline.photos import labels as masks
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.editing import rendering
from jaxnor.editing.cut_outs import CutOut
from jaxnor.editing.engine import NEAREST, EditEngine, Step
from jaxnor.editing.painting import Plan
from jaxnor.model.editor.fashionability import STEPS

FILES = ("edited.png", "changed.png", "steps.png", "edit.json")
_PANEL = (400, 200)  # A step's height and width in the strip.

File = str | Path | bytes

log = logging.getLogger("jaxnor")


class Shop(Protocol):
    """What an edit asks of a `Recommender`."""

    @property
    def kinds(self) -> list[str]:
        """The kinds of item that it knows."""

    def similar(self, item: bytes, *, kind: str, k: int, where: Any) -> Sequence[Any]:
        """Its items that look most like a picture."""

    def thumbnail(self, item: str) -> bytes:
        """An item's picture."""


@dataclasses.dataclass(frozen=True)
class Offer:
    """A shop's item that is like the edited garment. `picture` is a small JPEG."""

    id: str
    kind: str
    likeness: float
    attributes: dict[str, str]
    picture: bytes


@dataclasses.dataclass(frozen=True)
class Edit:
    """docs/editing.md describes the fields, most of which `edit.json` holds too."""

    garment: str
    sentence: str
    score_before: float
    score_after: float
    scores: list[float]
    colour_change: float
    outline_change: float
    edited: Image.Image
    changed: Image.Image
    strip: Image.Image
    nearest: dict[str, bytes]
    fine: bool = False
    cloth: str | None = None
    shop: Sequence[Offer] = ()

    def save(self, out: str | Path) -> dict[str, Any]:
        """Writes the files into a folder, over those of an earlier edit. Returns `edit.json`."""
        folder, pictured = local_path(out), (self.edited, self.changed, self.strip)
        for name, picture in zip(FILES, pictured, strict=False):
            with replacing(folder / name) as scratch:
                picture.save(scratch, "PNG")

        def written(name: str, content: bytes) -> dict[str, str]:
            (folder / name).write_bytes(content)
            return {"file": name}

        record: dict[str, Any] = {"format_version": 1}
        record |= {k: v for k, v in vars(self).items() if not isinstance(v, Image.Image)}
        record["nearest"] = [
            {"photo": name} | written(f"nearest-{rank}.jpg", content)
            for rank, (name, content) in enumerate(self.nearest.items(), 1)
        ]
        record["shop"] = [
            {k: v for k, v in vars(offer).items() if k != "picture"}
            | written(f"shop-{rank}.jpg", offer.picture)
            for rank, offer in enumerate(self.shop, 1)
        ]
        write_json(folder / FILES[-1], record)
        return record


def _read(given: File, what: str, decode: Any) -> Any:
    try:
        return decode(given if isinstance(given, bytes) else pictures.read_bytes(local_path(given)))
    except InputError as error:
        raise type(error)(f"{what if isinstance(given, bytes) else given}: {error}") from None


def strip(plan: Plan, steps: dict[int, Step]) -> Image.Image:
    """The person before the edit and after each number of steps, with the scores."""
    (height, width), frame = _PANEL, Frame.of_person(plan.labels, _PANEL)
    panels = {f"Photo: {plan.scores[0]:.1f}": plan.photo}
    panels |= {f"K = {k}: {step.score:.1f}": step.rendering.pixels for k, step in steps.items()}
    whole = Image.new("RGB", (width * len(panels), height + 28), "white")
    for at, (caption, pixels) in enumerate(panels.items()):
        whole.paste(Image.fromarray(frame.pixels(pixels, _PANEL)), (at * width, 0))
        place = (at + 0.5) * width, height + 14
        ImageDraw.Draw(whole).text(place, caption, "black", ImageFont.load_default(17), "mm")
    return whole


class Editor:
    """A finished run of Fashion++, for one thread at a time."""

    def __init__(self, workdir: str | Path) -> None:
        self._edit_engine = EditEngine(workdir)

    def edit(
        self,
        photo: File,
        *,
        mask: File | None = None,
        garment: str | None = None,
        change: str = "both",
        steps: int = STEPS,
        like: str | None = None,
        shop: Shop | None = None,
        where: Any = None,
    ) -> Edit:
        """The edit of one garment that most quickly raises the outfit's score.

        Args:
            photo: A picture of one person: its path, or its file's bytes.
            mask: Its labels, as the run's data set stores them. Without it, the photo is parsed.
            garment: "top", "skirt", "pants" or "dress". By default, the one that matters most.
            change: The garment's "shape", its "texture", or "both".
            steps: How far to go, from 1 to 10.
            like: The name of a training photo. The edit then aims at its garment.
            shop: A `Recommender`, to find its items nearest the edited garment.
            where: Filters for those items.
        """
        if steps not in range(1, STEPS + 1):
            raise InputError(f"the steps must be a whole number from 1 to {STEPS}, not {steps}")
        edit_engine, stored = self._edit_engine, self._edit_engine.stored
        whole, labels = self._opened(photo, mask)
        plan = edit_engine.plan(whole, labels, garment, change, like)
        spectrum = {k: edit_engine.step(plan, k) for k in range(1, STEPS + 1)}
        chosen = spectrum[steps]
        pixels, changed = rendering.enlarged(whole, plan.photo, chosen.rendering)
        return Edit(
            garment=masks.GARMENTS[plan.garment],
            sentence=chosen.sentence,
            score_before=float(plan.scores[0]),
            score_after=chosen.score,
            scores=plan.scores[1:].tolist(),
            colour_change=chosen.difference.colour,
            outline_change=chosen.difference.outline,
            edited=Image.fromarray(pixels),
            changed=Image.fromarray(changed).convert("L"),
            strip=strip(plan, spectrum),
            nearest={stored.names[n]: stored.cut_out(n, plan.garment) for n in chosen.nearest},
            fine=plan.fine,
            cloth=None if chosen.cloth is None else stored.names[chosen.cloth],
            shop=_offers(shop, chosen.cut_out, where) if shop else [],
        )

    def garments(self, photo: File, *, mask: File | None = None) -> list[tuple[str, bytes]]:
        """The kind and the picture of each garment worn, as `Recommender.complete` takes items."""
        return list(self._edit_engine.garments(*self._opened(photo, mask)))

    def _opened(self, photo: File, mask: File | None) -> tuple[np.ndarray, np.ndarray | None]:
        picture, scheme = (
            _read(photo, "the photo", pictures.decode),
            self._edit_engine.stored.scheme,
        )
        if mask is None:
            return np.asarray(picture), None
        labels = _read(mask, "the mask", lambda x: masks.read(x, scheme, picture.size))
        return np.asarray(picture), labels


def _offers(shop: Shop, garment: CutOut, where: Any) -> list[Offer]:
    if garment.kind not in shop.kinds:
        log.warning("The shop has no %s; its kinds are %s.", garment.kind, ", ".join(shop.kinds))
        return []
    found = shop.similar(garment.picture, kind=garment.kind, k=NEAREST, where=where)
    return [Offer(**vars(each), picture=shop.thumbnail(each.id)) for each in found]
