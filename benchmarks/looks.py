"""A run's looks as they are served, by the shop's own labels, and how far words tilt its answers.

python benchmarks/looks.py --workdir RUN [--anchors N] [--seed S] [--sheet looks.png] [--json]

Every item is the anchor of three looks. Words are tried on 100 of them.
"""

import collections
import io
import re
import time
from pathlib import Path
from typing import Any

import harness
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxnor import Recommender
from jaxnor.jobs.recommender.sampling import Sample, sampled
from jaxnor.recommend.items.pieces import piece_of
from jaxnor.recommend.reasons.captions import WORDINGS
from jaxnor.recommend.stylist.traits import label

SHEET = 40  # Looks, in two columns.
TILE = (110, 150)
SENTENCES = 1000
# A sentence's words, with the labels that bear them out. Any other word must be in the label.
BORNE_OUT_BY = {
    "off-white": "off white",
    "striped": "strip",
    "checked": "check",
    "dotted": "dot",
    "printed": "print|graphic",
    "patterned": "pattern|jacquard",
    "shorts": "bermuda",
    "trainers": "sneaker|trainer",
    "tank top": "tank",
    "polo shirt": "polo",
}
COLOURS = """black white off-white grey beige brown camel gold silver navy khaki olive blue green
turquoise yellow orange red pink purple lilac""".split()
PATTERNS = "striped checked dotted floral animal-print printed patterned".split()
TYPES = """t-shirt, shirt, blouse, sweater, cardigan, hoodie, sweatshirt, tank top, polo shirt,
bodysuit, trousers, jeans, shorts, skirt, leggings, joggers, jumpsuit, jacket, coat, parka, blazer,
boots, sandals, trainers, heels, loafers, flats, backpack, scarf, belt, necklace, earrings"""

# The words, the kind that is asked for, and the attribute that they should bring.
PHRASES = (
    ("a red bag", "bag", "colour", "red"),
    ("green shoes", "shoes", "colour", "green"),
    ("a blue top", "top", "colour", "blue"),
    ("white trousers or a white skirt", "bottom", "colour", "white"),
    ("boots", "shoes", "type", "boots"),
    ("a skirt", "bottom", "type", "skirt"),
    ("a striped top", "top", "pattern", "striped"),
)


def contradicts(sentence: str, rows: list[dict[str, str]]) -> bool:
    """Whether it names a colour, a pattern or a type that no piece of the look can have.

    This reads the sentence afresh. A piece without the label can have any.
    """
    types = "|".join(name.strip() for name in TYPES.split(","))
    adjectives = "|".join(sorted(COLOURS + PATTERNS, key=len, reverse=True))
    for adjective, noun in re.findall(rf"\b(?:({adjectives}) )?({types})\b", sentence.lower()):
        attribute = "colour" if adjective in COLOURS else "pattern"
        claims = [(noun, "type"), (adjective, attribute)]
        if not any(all(_may_have(row, *claim) for claim in claims) for row in rows):
            return True
    named = re.findall(rf"\b({adjectives}) (?!against)", sentence.lower())
    return not all(
        any(_may_have(row, x, "colour" if x in COLOURS else "pattern") for row in rows)
        for x in named
    )


def _may_have(row: dict[str, str], word: str, attribute: str) -> bool:
    cell = label(row, attribute)
    return not cell or bool(re.search(f"{word}|{BORNE_OUT_BY.get(word, word)}", cell))


def sentences(shop: Recommender, sample: Sample) -> dict[str, Any]:
    """Of the first looks."""
    index = shop.search.index
    firsts = [looks[0] for looks in sample.looks.values() if looks][:SENTENCES]
    forms = [re.sub(r"{\w+}", ".*", x) + r"\." for some in WORDINGS.values() for x in some]
    forms.sort(key=len, reverse=True)
    used = collections.Counter(
        next(x for x in forms if re.fullmatch(x, look.sentence.lower())) for look in firsts
    )
    wrong = [
        look.sentence
        for look in firsts
        if contradicts(look.sentence, [index.attributes_of(index.named[x.id]) for x in look.items])
    ]
    return {
        "sentences": len(firsts),
        "contradictions": wrong,
        "commonest_wording": max(used.values()) / len(firsts),
        "pieces_in_a_first_look": float(np.mean([len(look.items) for look in firsts])),
    }


def draw_sheet(shop: Recommender, sample: Sample, path: Path) -> None:
    """The first look of the first anchors, each with its sentence. The anchor has a frame."""
    width = 7 * TILE[0]
    height = TILE[1] + 30
    sheet = Image.new("RGB", (2 * width, SHEET // 2 * height), "white")
    pen = ImageDraw.Draw(sheet)
    for at, (anchor, looks) in enumerate(list(sample.looks.items())[:SHEET]):
        left = at % 2 * width
        top = at // 2 * height
        name = shop.search.index.ids[anchor]
        for place, each in enumerate([x.id for x in looks[0].items] if looks else [name]):
            picture = Image.open(io.BytesIO(shop.thumbnail(each)))
            picture.thumbnail((TILE[0] - 4, TILE[1] - 4))
            corner = left + place * TILE[0], top
            sheet.paste(picture, corner)
            if each == name:
                pen.rectangle((corner, tuple(np.add(corner, picture.size))), outline="red", width=2)
        text = f"{at + 1}. {looks[0].sentence if looks else 'No look.'}"
        pen.text((left, top + TILE[1]), text, "black", ImageFont.load_default(15))
    sheet.save(path)


def _having(shop: Recommender, numbers: np.ndarray, kind: str, name: str, value: str) -> np.ndarray:
    """By the catalogue's label or, where it has no such column, by the tagger's."""
    if name in shop.run.items.attribute_names:
        return np.array([value in label(shop.run.items.attributes_of(n), name) for n in numbers])
    features = shop.run.trained.features
    tags = features.tagger_of([kind])(features.raw(shop.run.items.items(numbers)), [kind])
    return np.array([getattr(each, name) == value for each in tags])


def tilt(
    shop: Recommender, seeds: np.ndarray, text: str, kind: str, name: str, value: str
) -> dict[str, float]:
    """The top ten's share with the attribute, and how often their mean score beats the median."""
    own = shop.run.items
    rows = []
    numbers = np.flatnonzero(own.kinds.are(kind))
    has = _having(shop, numbers, kind, name, value)
    for seed in seeds[~own.kinds.are(kind, "dress")[seeds]][:100]:
        given = [piece_of(own, seed)]
        queries = [shop.completion_query(own.ids[seed], kind, 10, None, x) for x in (None, text)]
        plain, tilted = (np.searchsorted(numbers, x) for x, _ in shop.search.best(queries))
        scores = shop.search.ranker(kind).scores(given, numbers)
        rows.append(
            (has[plain].mean(), has[tilted].mean(), scores[tilted].mean() > np.median(scores))
        )
    return dict(
        zip(("without", "with", "above_median"), np.mean(rows, axis=0).tolist(), strict=True)
    )


def run(workdir: Path, anchors: int | None, seed: int, sheet: Path | None) -> dict[str, Any]:
    """Shares, from 0 to 1."""
    shop = Recommender(workdir)
    shop = Recommender.of(shop.run, shop.run.items)
    start = time.perf_counter()
    sample = sampled(shop, anchors, seed)
    seconds = (time.perf_counter() - start) / len(sample.looks)
    if sheet:
        draw_sheet(shop, sample, sheet)
    seeds = np.array(list(sample.looks))
    phrases = [x for x in PHRASES if x[1] in shop.kinds and shop.run.trained.features.text]
    return {
        "anchors": len(seeds),
        "seconds_an_anchor": seconds,
        **sample.figures,
        **sentences(shop, sample),
        **{phrase[0]: tilt(shop, seeds, *phrase) for phrase in phrases},
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run on outfits")
    flags.add_argument("--anchors", type=int, help="draw only so many")
    flags.add_argument("--seed", type=int, default=0, help="of that draw, and of the sheet's")
    flags.add_argument("--sheet", type=Path, help=f"draw {SHEET} first looks into this picture")
    args = flags.parse_args()
    harness.report(run(args.workdir, args.anchors, args.seed, args.sheet), args.json)
