"""How sensible and how varied a run's looks are, and how far words tilt its answers.

python benchmarks/looks.py --workdir RUN [--split valid] [--json]

Every item of the split's outfits is the seed of one look. Words are tried on 100 of the seeds.
"""

from pathlib import Path
from typing import Any

import harness
import numpy as np
from tqdm import tqdm

from jaxnor.jobs.recommender.results import holdout
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.sentences import label

# The words, the kind that is asked for, and the attribute that they should bring.
WISHES = (
    ("a red bag", "bag", "colour", "red"),
    ("green shoes", "shoes", "colour", "green"),
    ("a blue top", "top", "colour", "blue"),
    ("white trousers or a white skirt", "bottom", "colour", "white"),
    ("boots", "shoes", "type", "boots"),
    ("a skirt", "bottom", "type", "skirt"),
    ("a striped top", "top", "pattern", "striped"),
)


def variety(engine: Engine, seeds: np.ndarray) -> dict[str, Any]:
    """Of each seed's first look. A seed does not count as used by its own look."""
    own, usual, used = engine.own, [], np.zeros(len(engine.own), int)
    trained = {tuple(sorted(own.kinds[n] for n in row if n >= 0)) for row in engine.trained.outfits}
    for seed in tqdm(seeds, "looks"):
        [look] = engine.looks([piece_of(own, seed)], 1)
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


def _having(engine: Engine, numbers: np.ndarray, kind: str, name: str, value: str) -> np.ndarray:
    """By the catalogue's label or, where it has no such column, by the tagger's."""
    if name in engine.own.attribute_names:
        return np.array([value in label(piece_of(engine.own, n), name) for n in numbers])
    features = engine.trained.features
    tags = features.tagger_of([kind])(features.raw(engine.own.items(numbers)), [kind])
    return np.array([getattr(each, name) == value for each in tags])


def tilt(
    engine: Engine, seeds: np.ndarray, text: str, kind: str, name: str, value: str
) -> dict[str, float]:
    """The top ten's share with the attribute, and how often their mean score beats the median."""
    own, rows = engine.own, []
    numbers = np.flatnonzero(own.kinds.are(kind))
    has = _having(engine, numbers, kind, name, value)
    for seed in seeds[~own.kinds.are(kind, "dress")[seeds]][:100]:
        given = [piece_of(own, seed)]
        queries = [engine.completing(engine.query(given, kind, 10, text=x)) for x in (None, text)]
        plain, tilted = (np.searchsorted(numbers, x) for x, _ in engine.shelf.best(queries))
        scores = engine.shelf.scores(given, kind, numbers)
        rows.append(
            (has[plain].mean(), has[tilted].mean(), scores[tilted].mean() > np.median(scores))
        )
    return dict(
        zip(("without", "with", "above_median"), np.mean(rows, axis=0).tolist(), strict=True)
    )


def run(workdir: Path, split: str) -> dict[str, Any]:
    """Shares, from 0 to 1."""
    engine = Engine(workdir, own_items=True)
    real = holdout(engine, split).questions.real
    seeds = np.random.default_rng(0).permutation(np.unique(real[real >= 0]))
    wishes = WISHES if engine.trained.features.text else ()
    return variety(engine, seeds) | {wish[0]: tilt(engine, seeds, *wish) for wish in wishes}


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run on outfits")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    args = flags.parse_args()
    harness.report(run(args.workdir, args.split), args.json)
