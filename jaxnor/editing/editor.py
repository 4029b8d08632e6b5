"""A trained Fashion++ editor, and its edit of a photo."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxnor import config as configs
from jaxnor.config.compute import use_compilation_cache
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos import cut_outs, framing
from jaxnor.data_pipeline.photos.cut_outs import CutOut
from jaxnor.data_pipeline.photos.labels import GARMENTS, TOP, Labels, areas, worn
from jaxnor.editing import advice, files, gan_renderer, maps, networks
from jaxnor.editing.files import PathOrBytes
from jaxnor.editing.maps import Pixels
from jaxnor.editing.parsing import PhotoParser
from jaxnor.editing.plan import Plan
from jaxnor.editing.rendering import Rendering
from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import OutfitCodes
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder
from jaxnor.storage.trained_editor import TrainedEditor

CHANGES = ("both", "shape", "texture")
NEAREST = files.MOST_LISTED
LEAST_AREA = 0.15  # Of the largest garment. A cut-out of less no longer looks like clothing.
PANEL = (400, 200)  # A step's height and width in the strip.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Step:
    """An edit after some steps, at the working size."""

    rendering: Rendering
    difference: advice.Difference
    sentence: str
    score: float
    nearest: dict[str, bytes]  # A JPEG of each nearest inventory garment, by its photo's name.
    cut_out: CutOut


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
    fine: bool
    shop: Sequence[Offer]

    def save(self, out: str | Path) -> dict[str, Any]:
        """Writes the files into a folder, over those of an earlier edit. Returns `edit.json`."""
        fields = files.without_pictures(self)
        fields["nearest"] = [{"photo": name, "picture": x} for name, x in self.nearest.items()]
        fields["shop"] = [dataclasses.asdict(offer) for offer in self.shop]
        return files.save(out, (self.edited, self.changed, self.strip), fields)


class Editor:
    """A finished run of Fashion++, for one thread at a time."""

    def __init__(self, workdir: str | Path) -> None:
        run = RunFolder(workdir)
        self.config = config = run.config("editor")
        self.is_synthetic = bool(run.record()["data"]["synthetic"])
        start_devices()
        use_compilation_cache(config)
        self.stored = stored = TrainedEditor.load(finished_folder(run))
        self._params = jax.device_put(stored.params)
        modules = networks.build(config, stored.scheme)
        parser, self._vae, self._gan = (
            networks.Network(modules[name], self._params[name]) for name in networks.STAGES
        )
        backbone = networks.Backbone(config, stored.backbone_digest)
        spec = configs.section(framing.PhotoSpec, config.data)
        self.parse = PhotoParser(parser, backbone, stored.scheme, spec)

    def edit(
        self,
        photo: PathOrBytes,
        *,
        mask: PathOrBytes | None = None,
        garment: str | None = None,
        change: str = "both",
        steps: int = STEPS,
        like: str | None = None,
        shop: Any = None,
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
        whole, labels = files.read(photo, mask, self.stored.scheme)
        plan = self.plan(whole, labels, garment, change, like)
        spectrum = list(self.steps(plan))
        chosen = spectrum[int(steps) - 1]
        pixels, changed = chosen.rendering.enlarged(whole, plan.photo)
        return Edit(
            garment=GARMENTS[plan.garment],
            sentence=chosen.sentence,
            score_before=float(plan.scores[0]),
            score_after=chosen.score,
            scores=plan.scores[1:].tolist(),
            colour_change=chosen.difference.colour,
            outline_change=chosen.difference.outline,
            edited=Image.fromarray(pixels),
            changed=Image.fromarray(changed).convert("L"),
            strip=_strip(plan, spectrum),
            nearest=chosen.nearest,
            fine=plan.fine,
            shop=_offers(shop, chosen.cut_out, where) if shop else [],
        )

    def garments(self, photo: PathOrBytes, *, mask: PathOrBytes | None = None) -> list[CutOut]:
        """The kind and the picture of each garment worn, as `Recommender.complete` takes items."""
        pixels, labels = self._labelled(*files.read(photo, mask, self.stored.scheme))
        sizes = areas(labels)
        shown = _choices(worn(labels), None) & (sizes > LEAST_AREA * sizes.max())
        return [_cut_out(pixels, labels, garment) for garment in np.flatnonzero(shown).tolist()]

    def plan(
        self,
        photo: Pixels,
        labels: Labels | None = None,
        garment: str | None = None,
        change: str = "both",
        like: str | None = None,
    ) -> Plan:
        """The first half of `edit`, for a decoded photo: the garment's code after each step."""
        names = self.stored.names
        if garment not in (None, *GARMENTS):
            raise InputError(f"the garment must be one of {', '.join(GARMENTS)}, not {garment!r}")
        if change not in CHANGES:
            raise InputError(f"the change must be one of {', '.join(CHANGES)}, not {change!r}")
        if like is not None and like not in names:
            raise InputError(f"no training photo is named {like!r}; one is named {names[0]!r}")
        photo, labels = self._labelled(photo, labels)
        size = self.parse.spec.size
        view = {name: x[None] for name, x in framing.person(photo, labels, size).items()}
        texture = self._gan("encode", view["pixels"], view["labels"])
        shape = self._vae("encode", view["labels"])
        outfit = OutfitCodes.of(texture, shape, worn(view["labels"]), self.stored.scale)
        free = [change != "shape"] * texture.shape[-1] + [change != "texture"] * shape.shape[-1]
        allowed = np.outer(_choices(outfit.worn[0], garment), free)
        spec = configs.section(fashionability.EditSpec, self.config.edit)
        aim = None if like is None else names.index(like)
        if aim is None:
            given = outfit.codes, allowed[None], self.stored.inventory.typical()
            edits = fashionability.edit(spec, self._params["classifier"], *given)
            [chosen], [path], [scores] = jax.device_get(edits)
        else:
            chosen, path, scores = self._aimed(outfit.codes[0], allowed, aim)
        return Plan(
            stored=self.stored,
            vae=self._vae,
            gan=self._gan,
            size=size,
            photo=photo,
            labels=labels,
            texture=texture,
            shape=shape,
            garment=int(chosen),
            was_named=garment is not None,
            path=path[:, chosen],
            scores=scores,
            fine=aim is None and bool(spec.is_fine(scores)),
        )

    def steps(self, plan: Plan, counts: Sequence[int] = range(1, STEPS + 1)) -> Iterator[Step]:
        """The second half: renders and describes the outfit after each number of steps."""
        stored = self.stored
        for count, made in zip(counts, gan_renderer.render(plan, counts), strict=True):
            difference = advice.Difference.of(plan.photo, plan.labels, made, plan.label)
            sentence = advice.sentence(difference, plan.label)
            if plan.fine:
                sentence = advice.fine(sentence, GARMENTS[plan.garment] if plan.was_named else None)
            [rows] = stored.inventory.nearest(plan.garment, plan.path[count, None], NEAREST)
            nearest = {stored.names[row]: stored.cut_outs[row, plan.garment] for row in rows}
            cut_out = _cut_out(made.pixels, made.labels, plan.garment)
            yield Step(made, difference, sentence, float(plan.scores[count]), nearest, cut_out)

    def _labelled(self, photo: Pixels, labels: Labels | None) -> tuple[Pixels, Labels]:
        """The photo at its working size, and its labels: those given, or else parsed ones."""
        photo = maps.reduced(photo)
        if labels is None:
            labels = self.parse.spec.as_edited(self.parse(photo))
        if not (labels := maps.resized(labels, photo)).any():
            raise InputError("no person was found in the photo")
        return photo, labels

    def _aimed(self, outfit: np.ndarray, allowed: np.ndarray, row: int) -> tuple:
        """Of the straight paths to an inventory outfit's garments, the one that ends best."""
        aim = self.stored.inventory[np.array([row])]
        if not len(shared := np.flatnonzero(allowed.any(axis=1) & aim.worn[0])):
            name = self.stored.names[row]
            found = " and ".join(np.array(GARMENTS)[aim.worn[0]]) or "no garment"
            raise InputError(f"the photo {name} has none of the garments to edit, only: {found}")
        moves = (aim.codes - outfit) * allowed * np.eye(4, dtype=np.float32)[shared, :, None]
        shares = np.linspace(0, 1, STEPS + 1, dtype=np.float32)[:, None, None]
        paths = outfit + shares * moves[:, None]
        scores = np.asarray(fashionability.score(self._params["classifier"], jax.device_put(paths)))
        best = scores[:, -1].argmax()
        return shared[best], paths[best], scores[best]


def _cut_out(photo: Pixels, labels: Labels, garment: int) -> CutOut:
    return CutOut.of(photo, labels == TOP + garment, cut_outs.KINDS[TOP + garment])


def _choices(wearing: np.ndarray, garment: str | None) -> np.ndarray:
    """For each of `GARMENTS`, whether it may be edited."""
    if not wearing.any():
        raise InputError(f"the person wears no garment that can be edited ({', '.join(GARMENTS)})")
    if garment and not wearing[GARMENTS.index(garment)]:
        found = " and ".join(np.array(GARMENTS)[wearing])
        raise InputError(f"the photo shows no {garment}, only: {found}")
    return np.array(GARMENTS) == garment if garment else wearing


def _strip(plan: Plan, steps: list[Step]) -> Image.Image:
    """The person before the edit and after each step, with the scores."""
    height, width = PANEL
    frame = framing.Frame.of_person(plan.labels, PANEL)
    strip = Image.new("RGB", (width * len(plan.scores), height + 28), "white")
    for k, pixels in enumerate([plan.photo, *(step.rendering.pixels for step in steps)]):
        strip.paste(Image.fromarray(frame.crop(pixels, PANEL)), (k * width, 0))
        caption = f"{f'K = {k}' if k else 'Photo'}: {plan.scores[k]:.1f}"
        place = (k + 0.5) * width, height + 14
        ImageDraw.Draw(strip).text(place, caption, "black", ImageFont.load_default(17), "mm")
    return strip


def _offers(shop: Any, garment: CutOut, where: Any) -> list[Offer]:
    if garment.kind not in shop.kinds:
        log.warning("The shop has no %s; its kinds are %s.", garment.kind, ", ".join(shop.kinds))
        return []
    found = shop.similar(garment.picture, kind=garment.kind, k=NEAREST, where=where)
    return [Offer(x.id, x.kind, x.likeness, x.attributes, shop.thumbnail(x.id)) for x in found]
