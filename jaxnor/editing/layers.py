"""The parser that ships: any photo's coat, top, skirt and so on, with nothing to train.

scripts/fit_parser.py makes its weights, and credits the data.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.photos.framing import Frame, Pixels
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
    with_true_skirts,
)
from jaxnor.editing import parsing
from jaxnor.model.editor.layer_parser import LayerParser
from jaxnor.model.editor.parser import PatchTokens
from jaxnor.pretrained import weights
from jaxnor.runtime.hardware import default_tuning
from jaxnor.storage import trained

WEIGHTS = Path(__file__).with_name("parser.safetensors")
BACKBONE = "facebook/dinov2-base"
SCENE = (560, 224)  # The height and width of what it sees.
AFTER_BLOCKS = (6, 9, 12)
CLOTHES = (TOP, SKIRT, PANTS, DRESS, OUTERWEAR)
MEASURED = (TOP, OUTERWEAR, SKIRT, PANTS, DRESS, SHOES, BAG)
NETWORK = LayerParser(len(LAYERED.labels), MEASURED)
ALIKE = 0.1  # See `parsing.agreed`.
SURE_FROM = 0.8  # Of garments with a lower mean chance, four in five are far off on `valid`.
NEAR_ENOUGH = 0.45  # A person who fills less of the window's height is sought again, closer up.

Tokens = Float[np.ndarray, "picture row column feature"]


class Seen(NamedTuple):
    """A close-up of the person, and the tokens of it and of its mirror image."""

    frame: Frame
    scene: Pixels
    tokens: Tokens


class Parsed(NamedTuple):
    """A photo's labels, and the garments among them that may well be others, or be two."""

    labels: Labels
    doubted: frozenset[int] = frozenset()


class Backbone:
    """DINOv2's tokens. It is downloaded, read and compiled only when a picture needs it."""

    def __init__(self, name: str = BACKBONE, dtype: str | None = None) -> None:
        self._name = name
        self._dtype = dtype or default_tuning().dtype

    @functools.cached_property
    def _compiled(self) -> Any:
        folder = weights.locate(self._name, default_cache())
        found = weights.load(folder, SCENE[0], self._dtype, close_up_width=SCENE[1])
        apply = jax.jit(PatchTokens(found.spec, AFTER_BLOCKS).apply)
        return functools.partial(apply, {"params": jax.device_put(found.params)})

    def __call__(self, *scenes: Pixels) -> Tokens:
        return np.concatenate([self._compiled(scene[None]) for scene in scenes])


@jax.jit
def _chances(members: Any, tokens: Tokens) -> jax.Array:
    """The mean over several networks, whose weights are stacked."""

    def one(params: Any) -> jax.Array:
        logits: Any = NETWORK.apply({"params": params}, tokens, method="logits")
        return jax.nn.softmax(logits)

    return jax.vmap(one)(members).mean(axis=0)


class Parser:
    """Gives `LAYERED` labels. `members` are stacked weights, by default those that ship."""

    def __init__(self, backbone: Backbone | None = None, members: Any = None) -> None:
        self.backbone = backbone or Backbone()
        members = trained.unpacked(WEIGHTS) if members is None else members
        self.members = jax.tree.map(lambda x: np.asarray(x, np.float32), members)

    def __call__(self, photo: Pixels) -> Parsed:
        """The largest person's labels. All is background if there is no person."""
        seen = self.look(photo)
        return self.parse(seen, photo) if seen else Parsed(np.zeros(photo.shape[:2], np.uint8))

    def look(self, photo: Pixels) -> Seen | None:
        """Finds the person, if there is one."""
        frame = Frame.of_photo(photo)
        for _ in range(2):
            tokens = self.backbone(frame.crop(photo, SCENE))
            rough = np.asarray(_chances(self.members, tokens))[0]
            person = 1 - rough[..., :1]
            figure = parsing.largest_figure(frame.restore(person, photo.shape)[..., 0] > 0.5)
            if not figure.any():
                return None
            if Frame.of_person(figure, SCENE).height >= NEAR_ENOUGH * frame.height:
                break
            frame = Frame.around(figure, frame.width / frame.height, 1.3)
        frame = Frame.of_person(figure, SCENE)
        scene = frame.crop(photo, SCENE)
        return Seen(frame, scene, self.backbone(scene, np.fliplr(scene)))

    def parse(self, seen: Seen, photo: Pixels) -> Parsed:
        """From the chances in both views, drawn to the photo's own edges."""
        plain, mirrored = (np.asarray(_chances(self.members, x[None]))[0] for x in seen.tokens)
        last = np.split(seen.tokens[0], len(AFTER_BLOCKS), axis=-1)[-1]
        both = (plain + np.fliplr(mirrored)) / 2
        chances = parsing.agreed(both, last, CLOTHES, ALIKE)
        labels = parsing.likeliest(parsing.sharpened(chances, seen.scene), seen.frame, photo)
        labels = parsing.without_specks(labels * parsing.largest_figure(labels > 0), CLOTHES)
        labels = with_true_skirts(labels) * parsing.has_body(labels, LAYERED, seen.frame)
        points = seen.frame.crop(labels, both.shape[:2])
        shares = both / both[..., CLOTHES].sum(axis=-1, keepdims=True)
        worn = (label for label in CLOTHES if label in points)
        return Parsed(
            labels, frozenset(x for x in worn if shares[points == x, x].mean() < SURE_FROM)
        )
