"""A candidate against the live model: on orders that neither has seen, and by their looks."""

import collections
import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.items import read_items
from jaxnor.data_pipeline.catalogue.reading import Catalogue, read_catalogue
from jaxnor.data_pipeline.prepare.questions import ask
from jaxnor.evaluation import looks
from jaxnor.evaluation.holdout import Holdout, headline
from jaxnor.jobs.recommender import shopper_results
from jaxnor.jobs.recommender.sampling import sampled
from jaxnor.recommend.answers import Look
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.run import LoadedRun
from jaxnor.scoring.judge import model_judge
from jaxnor.storage.index import Index

DRAWS = 10  # Of false outfits and wrong answers, since there may be few real ones.

Ids = tuple[str, ...]  # An outfit's, sorted.


class Showing(NamedTuple):
    """One model's figures, and its looks by their anchors' ids."""

    figures: dict[str, Any]
    looks: dict[str, list[Look]]


@dataclasses.dataclass(frozen=True)
class Trial:
    """`outfits` is the number that both were measured on."""

    outfits: int
    live: Showing
    candidate: Showing
    serves_shoppers_worse: bool = False

    @property
    def objections(self) -> list[str]:
        """Why the candidate should not go live, if there is a reason."""
        old = self.live.figures
        new = self.candidate.figures
        found = [f"its looks fail a check ({x.lower()})" for x in looks.failed(new, old)]
        if self.serves_shoppers_worse:
            found.insert(0, "it does worse with shoppers' histories")
        if new.get("mean", 0) < old.get("mean", 0):
            found.insert(0, "it does worse on the newest orders")
        return found

    def record(self) -> dict[str, Any]:
        """For the candidate's `run.json`."""
        sides = {"live": self.live.figures, "candidate": self.candidate.figures}
        return {"outfits": self.outfits, **sides, "objections": self.objections}


def held(live: LoadedRun, folder: Path, newest: Collection[Ids], candidate: LoadedRun) -> Trial:
    """Both search the catalogue in `folder`. They are asked about the kinds that both know."""
    table = read_items(folder)
    table = table.select(n for n, name in enumerate(table.ids) if name in candidate.items.numbers)
    known = table.select(np.flatnonzero(table.kinds.are(*live.kinds)))
    unknown = set(read_items(folder).ids) - set(known.ids)
    catalogue = read_catalogue(folder, without=unknown, whole_outfits=True)
    asked = {tuple(name for name in ids if name not in unknown) for ids in newest}
    asked = {ids for ids in asked if len(ids) > 1}

    def showing(run: LoadedRun, index: Index) -> Showing:
        sample = sampled(Recommender.of(run, index), candidate.config.evaluation.anchors)
        by_id = {index.ids[anchor]: its for anchor, its in sample.looks.items()}
        return Showing(sample.figures | measured(run, index, catalogue, asked), by_id)

    live_index = live.reader.index(known)
    old = showing(live, live_index)
    new = showing(candidate, candidate.reader.index(table))
    is_worse = False
    if found := shopper_results.compared(live, live_index, candidate):
        old.figures["shoppers"], new.figures["shoppers"], is_worse = found
    return Trial(len(asked), old, new, is_worse)


def measured(
    run: LoadedRun, index: Index, catalogue: Catalogue, outfits: Collection[Ids]
) -> dict[str, float]:
    """The `headline` on some of a catalogue's outfits. The index must have all its items."""
    numbers = catalogue.items.numbers
    splits = {x.items: "train" for x in catalogue.outfits.values()}
    splits |= {tuple(sorted(numbers[name] for name in ids)): "test" for ids in outfits}
    renumber = np.array([index.numbers[name] for name in catalogue.items.ids])
    judge = model_judge(run.scorer, index.items, index.kinds.among(run.kinds), run.model.prior)
    drawn = dataclasses.replace(catalogue, blanks=[], fakes=[])
    found = collections.defaultdict(list)
    for seed in range(DRAWS if outfits else 0):
        questions = ask(drawn, splits, "test", seed, renumber)
        holdout = Holdout({}, np.zeros((0, 2), int), [], np.zeros(len(index)), questions)
        for name, share in headline(holdout.ask(judge).summary).items():
            found[name].append(share)
    return {name: float(np.mean(shares)) for name, shares in found.items()}
