"""What an edit changed, measured in the pictures, and a templated sentence that says so."""

import dataclasses

import numpy as np

from jaxnor.data_pipeline.photos.labels import GARMENTS, TOP, Labels
from jaxnor.editing import colour_names
from jaxnor.editing.maps import USUAL_HEIGHT, Pixels, scale_of
from jaxnor.editing.rendering import Rendering
from jaxnor.model import lab

# The least differences that are put in words.
COLOUR = 4.0  # In Lab; about 2.3 can just be seen.
LENGTH = 0.012  # Of the person's height.
WIDTH = 0.05  # Of the garment's width.


@dataclasses.dataclass(frozen=True)
class Difference:
    """The garment's mean Lab colours, and its outline's change."""

    before: np.ndarray
    after: np.ndarray
    outline: float  # One minus the IoU of its old and new regions.
    lower_hem: float
    lower_top: float
    wider: float  # The median over the rows that both regions have.

    @classmethod
    def of(cls, photo: Pixels, labels: Labels, edit: Rendering, garment: int) -> "Difference":
        """Measures a rendering against its photo."""
        old = labels == garment
        new = edit.labels == garment
        ends = [np.percentile(np.nonzero(x)[0], (1, 99)) for x in (old, new)]
        lower_top, lower_hem = (ends[1] - ends[0]) / (USUAL_HEIGHT * scale_of(labels))
        shared = old.any(axis=1) & new.any(axis=1)
        widths = new[shared].sum(axis=1) / old[shared].sum(axis=1)
        return cls(
            before=lab.from_rgb(photo[old]).mean(axis=0),
            after=lab.from_rgb(edit.pixels[new]).mean(axis=0),
            outline=float(1 - (old & new).sum() / (old | new).sum()),
            lower_hem=lower_hem,
            lower_top=lower_top,
            wider=np.median(widths) - 1 if shared.any() else 0.0,
        )

    @property
    def colour(self) -> float:
        """The CIE76 distance between the mean colours."""
        return float(np.linalg.norm(self.after - self.before))


def _either(value: float, least: float, more: str, less: str) -> list[str]:
    return [more if value > 0 else less] * int(abs(value) >= least)


def _colour(change: Difference) -> list[str]:
    """The new colour's name or, where that is the old one's too, how its shade differs."""
    if change.colour < COLOUR:
        return []
    before, after = map(colour_names.named, (change.before, change.after))
    if after != before:
        return [after]
    if after in ("black", "white"):  # These have no shades.
        return []
    shade = _either(change.after[0] - change.before[0], COLOUR, "lighter", "darker")
    return [f"a {shade[0]} {after}" if shade else f"another shade of {after}"]


def sentence(change: Difference, garment: int) -> str:
    """Such as "Make the skirt shorter and navy."."""
    name = GARMENTS[garment - TOP]
    edge = "cut" if name in ("top", "dress") else "waisted"
    words = [
        *_either(change.lower_hem, LENGTH, "longer", "shorter"),
        *_either(change.lower_top, 2 * LENGTH, f"lower-{edge}", f"higher-{edge}"),
        *_either(change.wider, WIDTH, "wider", "slimmer"),
        *_colour(change),
    ]
    if not words:
        return f"Keep the {name}: the edit is too slight to name."
    return f"Make the {name} {' and '.join(filter(None, (', '.join(words[:-1]), words[-1])))}."


def fine(said: str, named: str | None) -> str:
    """The sentence for an edit that gains too little. `named` is the garment asked for, if any."""
    subject = f"The choice of {named}" if named else "This outfit"
    offer = f" For a change, m{said[1:]}" if said.startswith("Make") else ""
    return f"{subject} is fine.{offer}"
