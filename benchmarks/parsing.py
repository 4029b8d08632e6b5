"""The shipped parser's IoU on CCP, that of each of its seeds alone, and how far such figures move.

python benchmarks/parsing.py --data ccp/ [--split valid] [--masks DIR] [--json]

An IoU is pooled over the photos' pixels. In both masks, a dress that starts below the waist is a
skirt. "as_fashionpp" is the measure of a Fashion++ run: four labels, with a coat as a top.
"""

from pathlib import Path
from typing import Any

import harness
import jax
import numpy as np
from PIL import Image
from tqdm import tqdm

from jaxnor.data_pipeline.photos import layouts
from jaxnor.data_pipeline.photos.labels import EDITED, LAYERED, OUTERWEAR, TOP, with_true_skirts
from jaxnor.editing import layers, maps

COUNT = len(LAYERED.labels)
RESAMPLES = 2000


def confusion(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Pixels by their true label and the one found."""
    pairs = true.astype(int) * COUNT + found
    return np.bincount(pairs.ravel(), minlength=COUNT**2).reshape(COUNT, COUNT)


def ious(counts: np.ndarray, labels: Any) -> np.ndarray:
    """Of confusions [..., true, found]."""
    both = np.diagonal(counts, axis1=-2, axis2=-1)
    return (both / np.maximum(counts.sum(axis=-1) + counts.sum(axis=-2) - both, 1))[..., labels]


def summary(counts: np.ndarray, labels: Any) -> dict[str, Any]:
    """Of confusions [parser, photo, true, found], the shipped parser's first."""
    labels = list(labels)
    shipped, *seeds = ious(counts.sum(axis=1), labels)
    photos = counts.shape[1]
    drawn = np.random.default_rng(0).multinomial(photos, np.ones(photos) / photos, RESAMPLES)
    resampled = ious(np.tensordot(drawn, counts[0], 1), labels)
    each = zip(labels, shipped, np.std(seeds, axis=0, ddof=1), resampled.std(axis=0), strict=True)
    return {
        "iou": shipped.mean(),
        "interval": np.percentile(resampled.mean(axis=1), (2.5, 97.5)).tolist(),
        "seeds": np.mean(seeds, axis=1).tolist(),
        "labels": {
            LAYERED.labels[label]: {"iou": iou, "over_seeds": by_seed, "over_photos": by_photo}
            for label, iou, by_seed, by_photo in each
        },
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--data", type=Path, required=True, help="CCP's folder")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    flags.add_argument("--masks", type=Path, help="write the parsed masks into this folder")
    args = flags.parse_args()
    parser = layers.Parser()
    members = range(len(jax.tree.leaves(parser.members)[0]))
    seeds = [
        layers.Parser(None, jax.tree.map(lambda x, n=n: x[[n]], parser.members)) for n in members
    ]
    rows = []
    for source in tqdm(layouts.ccp_split(args.data, args.split)[: 2 if args.tiny else None]):
        photo, true = layouts.read(source, LAYERED)
        small = maps.reduced(photo)
        seen = parser.look(small)  # The seeds share this close-up.
        found = [x.parse(seen, small).labels if seen else 0 * true for x in (parser, *seeds)]
        found = [maps.resized(x, true) for x in found]
        rows.append([confusion(x, with_true_skirts(true)) for x in found])
        if args.masks:
            args.masks.mkdir(exist_ok=True)
            Image.fromarray(found[0]).save(args.masks / f"{source.photo.stem}.png")
    counts = np.swapaxes(rows, 0, 1)
    merge = np.eye(COUNT, dtype=int)[np.where(np.arange(COUNT) == OUTERWEAR, TOP, range(COUNT))]
    results = {
        "photos": len(rows),
        "layers": summary(counts, layers.MEASURED),
        "as_fashionpp": summary(merge.T @ counts @ merge, EDITED),
    }
    harness.report(results, args.json)
