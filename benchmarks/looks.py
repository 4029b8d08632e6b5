"""How sensible and how varied a run's looks are, and how far words tilt its answers.

python benchmarks/looks.py --workdir RUN [--split valid] [--json]

Every item of the split's outfits is the seed of one look. Words are tried on 100 of the seeds.
"""

from pathlib import Path
from typing import Any

import harness
import numpy as np
from tqdm import tqdm

from jaxnor import Recommender
from jaxnor.evaluation.holdout import Holdout
from jaxnor.recommend.items.pieces import piece_of
from jaxnor.recommend.reasons.sentences import label
from jaxnor.recommend.run import LoadedRun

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


def variety(shop: Recommender, seeds: np.ndarray) -> dict[str, Any]:
    """Of each seed's first look. A seed does not count as used by its own look."""
    own = shop.run.items
    usual = []
    used = np.zeros(len(own), int)
    trained = {
        tuple(sorted(own.kinds[n] for n in row if n >= 0)) for row in shop.run.trained.outfits
    }
    for seed in tqdm(seeds, "looks"):
        [look] = shop.complete(own.ids[seed], k=1)
        usual.append(tuple(sorted(item.kind for item in look.items)) in trained)
        used[[own.numbers[item.id] for item in look.items if item.id != own.ids[seed]]] += 1
    kinds = {"shoes": ["shoes"], "bags": ["bag"], "shoes_and_bags": ["shoes", "bag"]}
    return {
        "seeds": len(seeds),
        "kinds_seen_in_training": float(np.mean(usual)),
        "share_used": {
            name: float((used[own.kinds.are(*x)] > 0).mean()) for name, x in kinds.items()
        },
        "looks_with_the_commonest_item": float(used.max() / len(seeds)),
    }


def _having(shop: Recommender, numbers: np.ndarray, kind: str, name: str, value: str) -> np.ndarray:
    """By the catalogue's label or, where it has no such column, by the tagger's."""
    if name in shop.run.items.attribute_names:
        return np.array([value in label(piece_of(shop.run.items, n), name) for n in numbers])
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


def run(workdir: Path, split: str) -> dict[str, Any]:
    """Shares, from 0 to 1."""
    loaded = LoadedRun(workdir)
    shop = Recommender.of(loaded, loaded.items)
    real = Holdout.load(loaded.trained.folder / f"{split}.json").questions.real
    seeds = np.random.default_rng(0).permutation(np.unique(real[real >= 0]))
    phrases = PHRASES if shop.run.trained.features.text else ()
    return variety(shop, seeds) | {phrase[0]: tilt(shop, seeds, *phrase) for phrase in phrases}


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run on outfits")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    args = flags.parse_args()
    harness.report(run(args.workdir, args.split), args.json)
