"""Every method that `compare` knows by name."""

import dataclasses
from collections.abc import Callable
from typing import Any

from jaxnor.baselines import extractive, pairwise, shortcuts
from jaxnor.data_pipeline.prepare import attributes
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.model.interface import OutfitModel


@dataclasses.dataclass(frozen=True)
class Direct:
    """A method with no training loop. `build` gives a ranker or, if it `writes`, a writer."""

    build: Callable[..., Any]  # From the dataset, a seed and any backbone's summaries.
    writes: bool = False
    seeded: bool = False
    reads_backbone: bool = False


@dataclasses.dataclass(frozen=True)
class Trained:
    """A method that goes through the training loop, with a packaged experiment as its config."""

    experiment: str
    model: type[OutfitModel] | None = None
    is_ablation: bool = False


METHODS: dict[str, Direct | Trained] = {
    "random": Direct(lambda _, seed: shortcuts.random(seed), seeded=True),
    "backdrop": Direct(lambda data, _: shortcuts.backdrop(data)),
    "colour": Direct(lambda data, _: shortcuts.colour_histogram(data)),
    "pop": Direct(lambda data, _: shortcuts.popular(data.popularity)),
    "frequent": Direct(lambda data, _: extractive.most_frequent(data), writes=True),
    "lexrank": Direct(lambda data, _: extractive.lexrank(data), writes=True),
    "ctr": Direct(extractive.ctr, writes=True, seeded=True),
    "rmr": Direct(extractive.rmr, writes=True, seeded=True),
    **{name: Trained(f"baselines:{name}") for name in ("nrt", "dvbpr", "setrnn", "ibr", "bpr_dae")},
    **{
        f"nor_{x}": Trained(f"nor:{x}", is_ablation=True)
        for x in ("cg", "lf", "wlf", "no", "ma", "ca")
    },
    "nor": Trained("nor"),
    "nor_plus": Trained("nor_plus"),
}


def _by_type(data: Dataset, _: int) -> pairwise.Pairwise:
    types = attributes.visible(data.items.attributes).get("type", [""] * len(data.items))
    return pairwise.by_type(types, data.items.kinds, data.outfits["train"])


# For a catalogue of whole outfits. `build` gives a judge of outfits.
OUTFIT_METHODS: dict[str, Direct | Trained] = {
    "random": Direct(lambda data, seed: pairwise.random(len(data.items), seed), seeded=True),
    "backdrop": Direct(lambda data, _: pairwise.near(shortcuts.backdrops(data))),
    "colour": Direct(lambda data, _: pairwise.near(shortcuts.histograms(data))),
    "pop": Direct(lambda data, _: pairwise.popular(data.popularity)),
    "types": Direct(_by_type),
    "features": Direct(
        lambda data, _, summaries: pairwise.alike(summaries, data.items.kinds), reads_backbone=True
    ),
    "outfits": Trained("outfits"),
}
