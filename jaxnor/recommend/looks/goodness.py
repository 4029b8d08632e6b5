"""How well an item would follow some pieces: the model's fit, and the stylist's harmony."""

import numpy as np

from jaxnor.data_pipeline.prepare.questions import NONE, Outfits
from jaxnor.model.interface import Items
from jaxnor.recommend.looks.shortlists import Shortlist
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.stylist import matching

# These are in standard deviations of a fit.
ONE_COLOUR = 1.5  # Taken off a piece that leaves a look in one colour from head to foot.
ENOUGH = 2.0  # A fit counts for no more, or the items that are most like all others would win.
TRUST = (0.8, 2.5)  # A fit counts by how far it moves the model's logit, within these bounds.


def goodness_of(
    search: Search, features: Items, traits: np.ndarray, outfits: Outfits, listed: Shortlist
) -> np.ndarray:
    """Of each listed item for each outfit of rows: 0 for an ordinary one, -inf where it clashes."""
    if not len(listed.numbers):
        return np.zeros((len(outfits), 0))
    numbers = np.concatenate([listed.numbers, listed.sample])
    fits = search.ranker(listed.kind).fits(features, outfits, numbers)
    fits, usual = np.hsplit(fits, [len(listed.numbers)])
    spread = usual.std(axis=1, keepdims=True) + 1e-6
    fits = (fits - usual.mean(axis=1, keepdims=True)) / spread
    fits = _trust(search.run, spread) * np.where(fits > 0, ENOUGH * np.tanh(fits / ENOUGH), fits)
    rows, places = np.unique(outfits, return_inverse=True)
    worn = traits[rows][:, None]
    present = (outfits != NONE)[..., None]
    harmony = matching.harmony(worn, listed.traits)[places].mean(axis=1, where=present)
    is_same = (worn["family"] == listed.traits["family"]) & (worn["family"] > 0)
    harmony -= ONE_COLOUR * is_same[places].all(axis=1, where=present)
    may_join = matching.may_join(worn, listed.traits, listed.lenient)
    may_join = may_join[places].all(axis=1, where=present)
    return np.where(may_join, fits + harmony + listed.bonus, -np.inf)


def _trust(run: LoadedRun, spread: np.ndarray) -> np.ndarray | float:
    if run.calibration is None:
        return 1.0
    logits = run.model.score_of_fit(spread) - run.model.score_of_fit(0)
    return np.clip(run.calibration.slope * logits, *TRUST)
