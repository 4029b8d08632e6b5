"""Whether a run's reasons are true, by checks that use real items and not the explainer's probe.

python benchmarks/reasons.py --workdir RUN [--split valid] [--json]

Each held-out outfit is explained as it is, and again with one item replaced by a random one of its
kind and group. On the demo wardrobe it is also explained with exactly one of its rules broken.
"""

import functools
from pathlib import Path
from typing import Any

import harness
import numpy as np
from tqdm import tqdm

from jaxnor import Recommender
from jaxnor.data_pipeline.demo import look_rules
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.evaluation.holdout import Holdout
from jaxnor.recommend.answers import Reasons
from jaxnor.recommend.reasons.aspects import LABELLED, STYLE
from jaxnor.recommend.run import LoadedRun

NEIGHBOURS = 32  # Real items that stand for a change of one aspect.
BINS = 10


class Checks:
    """A run's own items, with a label for each aspect."""

    def __init__(self, loaded: LoadedRun) -> None:
        self.own = loaded.items
        self.rng = np.random.default_rng(0)
        self._shop = Recommender.of(loaded, loaded.items)
        items = self.own.items(np.arange(len(self.own)))
        self.score = functools.partial(loaded.scorer.score, items)
        columns = self.own.attributes()
        features = loaded.trained.features
        raw = features.raw(items)
        if tagger := features.tagger_of(loaded.kinds):
            tags = tagger(raw)
            columns = {
                x: [str(getattr(each, x)) for each in tags] for x in LABELLED.values()
            } | columns
        self.labels = np.array([columns[name] for name in LABELLED.values()]).T
        groups = columns.get("group", [""] * len(self.own))
        self.pools = np.unique(np.char.add(self.own.kinds.words(), groups), return_inverse=True)[1]
        self.looks = raw["summary"] / np.linalg.norm(raw["summary"], axis=1, keepdims=True)

    def explain(self, outfit: list[int]) -> Reasons:
        """By item numbers."""
        return self._shop.explain_outfit([self.own.ids[number] for number in outfit])

    def others(self, outfit: list[int], slot: int) -> np.ndarray:
        """The items that could stand in a slot."""
        return np.setdiff1d(np.flatnonzero(self.pools == self.pools[outfit[slot]]), outfit)

    def changes(self, outfit: list[int], slot: int) -> dict[str, float]:
        """By aspect, how far the score moves with the most alike items that differ only in that.

        An item that differs in style has all three labels in common with the original.
        """
        item = outfit[slot]
        others = self.others(outfit, slot)
        found = {}
        others = others[np.argsort(-self.looks[others] @ self.looks[item])]
        differs = self.labels[others] != self.labels[item]
        for aspect, wanted in zip((*LABELLED, STYLE), np.eye(4, 3, dtype=bool), strict=True):
            if len(near := others[(differs == wanted).all(axis=1)][:NEIGHBOURS]):
                scores = self.score(packed(_with(outfit, slot, n) for n in (item, *near)))
                found[aspect] = float(np.abs(scores[1:] - scores[0]).mean())
        return found

    def borne_out(self, outfit: list[int], reasons: Reasons) -> list[bool]:
        """Against each other aspect: whether the named one moves the score more."""
        weakest = [item.id for item in reasons.items].index(reasons.weakest)
        slots = [weakest] if reasons.effect == "spoils" else range(len(outfit))
        moved = [self.changes(outfit, slot) for slot in slots]
        named = reasons.aspect
        both = [
            [x[named] - x[other] for x in moved if {named, other} <= x.keys()]
            for other in (*LABELLED, STYLE)
            if other != named
        ]
        return [sum(gaps) > 0 for gaps in both if gaps]

    def breaking(self, outfit: list[int], rule: str) -> list[int] | None:
        """A demo outfit with one item swapped, so that it breaks this rule and no other."""
        for slot in self.rng.permutation(len(outfit)):
            for other in self.rng.permutation(self.others(outfit, slot)):
                if self.broken(changed := _with(outfit, slot, other)) == {rule}:
                    return changed
        return None

    def broken(self, outfit: list[int]) -> set[str]:
        """The demo's rules that an outfit breaks."""
        rows = (
            {"type": x[1], "colour": x[0], "pattern": x[2]} for x in self.labels[outfit].tolist()
        )
        return look_rules.broken_rules([look_rules.garment_of(row) for row in rows])


def _with(outfit: list[int], slot: int, item: int) -> list[int]:
    return [*outfit[:slot], int(item), *outfit[slot + 1 :]]


def calibration_error(probabilities: np.ndarray, is_real: np.ndarray) -> float:
    """The expected calibration error over ten equal bins."""
    bins = np.minimum(probabilities * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - is_real)).sum() / len(bins))


def run(workdir: Path, split: str, most: int | None = None) -> dict[str, Any]:
    """Shares, from 0 to 1."""
    loaded = LoadedRun(workdir)
    checks = Checks(loaded)
    asked = Holdout.load(loaded.trained.folder / f"{split}.json").questions
    real = [row[row >= 0].tolist() for row in asked.real[:most]]
    found = []
    cases = []
    for outfit in tqdm(real, "explaining"):
        slot = checks.rng.integers(len(outfit))
        spoiled = _with(outfit, slot, checks.rng.choice(checks.others(outfit, slot)))
        cases += [(each, checks.explain(each)) for each in (outfit, spoiled)]
        found.append(cases[-1][1].weakest == loaded.items.ids[spoiled[slot]])
    verdicts = [checks.borne_out(*case) for case in tqdm(cases, "checking")]
    aspects = [x.aspect for _, x in cases]
    scores = [checks.score(x) for x in (asked.real, asked.fakes)]
    is_real = np.arange(sum(map(len, scores))) < len(scores[0])
    results = {
        "outfits": len(real),
        "weakest_found": float(np.mean(found)),
        "weakest_by_chance": float(np.mean([1 / len(outfit) for outfit in real])),
        "aspect_borne_out": float(np.concatenate(verdicts).mean()),
        "aspect_beats_all_others": float(np.mean([all(each) for each in verdicts if each])),
        "aspects_named": {x: aspects.count(x) / len(cases) for x in (*LABELLED, STYLE)},
        "real_outfits_called_spoiled": float(
            np.mean([x.effect == "spoils" for _, x in cases[::2]])
        ),
        "praised_below_30_percent": sum(
            x.probability < 0.3 and x.effect == "carries" for _, x in cases
        ),
        "calibration_error": calibration_error(loaded.calibration(np.concatenate(scores)), is_real),
    }
    for rule in LABELLED if loaded.record["data"]["synthetic"] else ():
        broken = filter(
            None, (checks.breaking(x, rule) for x in real[:200] if not checks.broken(x))
        )
        named = [(x.effect, x.aspect) == ("spoils", rule) for x in map(checks.explain, broken)]
        results[f"broken_{rule}_rule_named"] = float(np.mean(named)) if named else None
    return results


if __name__ == "__main__":
    flags = harness.parser(__doc__)
    flags.add_argument("--workdir", type=Path, required=True, help="a finished run on outfits")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    flags.add_argument("--outfits", type=int, help="explain only so many")
    args = flags.parse_args()
    harness.report(run(args.workdir, args.split, args.outfits), args.json)
