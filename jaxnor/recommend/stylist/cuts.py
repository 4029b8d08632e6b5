"""A garment's cut as its picture shows it: its form, its sleeves and where it ends."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxnor.pretrained import prompts, tagging
from jaxnor.pretrained.text import TextFeatures, unit

UNKNOWN = float("nan")
# By kind: the form; the sleeves, from none (0) to long (1); the hem, as a share of the wearer's
# height from the top; and phrases. No picture can show the form "other" in a garment's place.
_TABLE = {
    "top": (
        ("top", 0, UNKNOWN, "tank top, camisole, sleeveless blouse, sleeveless top, sweater vest"),
        ("top", 0.5, UNKNOWN, "t-shirt, short-sleeved blouse, short-sleeved shirt, polo shirt"),
        ("top", 1, UNKNOWN, "long-sleeved top, long-sleeved shirt, long-sleeved blouse, sweater"),
        ("top", 1, UNKNOWN, "turtleneck, sweatshirt"),
        ("other", 1, UNKNOWN, "hoodie, cardigan, jacket, puffer jacket, parka, dress"),
        ("other", 0, UNKNOWN, "bra, bandeau, bodysuit, off-the-shoulder top"),
    ),
    "outerwear": (
        ("outerwear", 0, 0.52, "waistcoat, sleeveless gilet"),
        ("outerwear", 1, 0.48, "denim jacket, leather jacket, bomber jacket, cropped jacket"),
        ("outerwear", 1, 0.53, "blazer, shirt jacket, puffer jacket, cardigan"),
        ("outerwear", 1, 0.65, "parka, short coat"),
        ("outerwear", 1, 0.75, "long coat, trench coat"),
        ("other", 1, 0.65, "poncho, kaftan"),
    ),
    "dress": (
        *(
            ("dress", sleeves, hem, f"{sleeved} {length} dress")
            for sleeves, sleeved in ((0, "sleeveless"), (0.5, "short-sleeved"), (1, "long-sleeved"))
            for hem, length in (
                (0.63, "mini"),
                (0.72, "knee-length"),
                (0.83, "midi"),
                (0.94, "maxi"),
            )
        ),
        ("other", 0.5, 0.8, "jumpsuit, playsuit, dungarees"),
    ),
    "bottom": (
        ("skirt", 0, 0.62, "mini skirt, short denim skirt, short flared skirt"),
        ("skirt", 0, 0.73, "knee-length skirt, pencil skirt"),
        ("skirt", 0, 0.84, "midi skirt, calf-length pleated skirt"),
        ("skirt", 0, 0.94, "maxi skirt"),
        ("pants", 0, 0.58, "shorts, denim shorts"),
        ("pants", 0, 0.68, "bermuda shorts, cycling shorts"),
        ("pants", 0, 0.86, "culottes, capri leggings"),
        ("pants", 0, 0.93, "jeans, skinny jeans, trousers, wide-leg trousers, joggers, leggings"),
        ("other", 0, 0.93, "sheer tights, briefs"),
    ),
}
_DEPARTMENTS = ("men's {}", "women's {}")


class Cuts(NamedTuple):
    """Of some pictures of one kind. `chances` are those of the table's phrases."""

    form: np.ndarray
    sleeves: Float[np.ndarray, " item"]
    hem: Float[np.ndarray, " item"]
    chances: Float[np.ndarray, "item phrase"]


def read(text: TextFeatures, kind: str, summaries: Float[np.ndarray, "item width"]) -> Cuts:
    """The likeliest form, and the mean sleeves and hem of that form's phrases."""
    rows = [(*row, phrase) for *row, phrases in _TABLE[kind] for phrase in prompts.listed(phrases)]
    forms, sleeves, hems, phrases = map(np.array, zip(*rows, strict=True))
    [vectors] = text.ensembles((phrases.tolist(), prompts.TYPE_TEMPLATES[:1]))
    chances = softmax(tagging.SCALE * unit(summaries) @ vectors.T, axis=1)
    form = forms[(chances @ (forms[:, None] == forms)).argmax(axis=1)]
    own = chances * (form[:, None] == forms)
    own /= own.sum(axis=1, keepdims=True)
    return Cuts(form, own @ sleeves, own @ hems, chances)


def menswear(text: TextFeatures, summary: Float[np.ndarray, " width"]) -> float:
    """How much more a picture of clothes is like men's than like women's, in logits."""
    men, women = text.ensembles(*((["clothing", "fashion"], [form]) for form in _DEPARTMENTS))
    return float(tagging.SCALE * unit(summary[None])[0] @ (men - women).mean(axis=0))
