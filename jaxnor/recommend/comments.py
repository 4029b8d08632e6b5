"""The comment that a user sees: the decoder's, unless the match is too poor to praise."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.vocabulary import Vocabulary, sentence
from jaxnor.model.interface import Items
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage.index import Index

POOR = "Poor match"


class Written(NamedTuple):
    """The decoder's words on one pair, and where it looked for each: [word, top's and bottom's]."""

    words: list[str]
    attention: np.ndarray


@dataclasses.dataclass(frozen=True)
class Commentary:
    """Writes and marks comments for one run, whose own `items` these are."""

    scorer: Scorer
    vocabulary: Vocabulary
    items: Index

    @functools.cached_property
    def claims(self) -> ClaimReader:
        """Knows the colours and garment types of the run's catalogue."""
        return ClaimReader(self.items.attributes(), self.items.kinds)

    def write(self, tops: Items, bottoms: Items) -> list[Written]:
        """The decoder's own words; none from a run without one."""
        if not len(self.vocabulary) or not len(tops.vector):
            return [Written([], np.zeros((0, 0))) for _ in tops.vector]
        found = self.scorer.comment(tops, bottoms)
        texts = [self.vocabulary.decode(row) for row in np.asarray(found.words)]
        return [
            Written(words, np.asarray(found.attention[n, : len(words)]))
            for n, words in enumerate(texts)
        ]

    def shown(self, words: list[str], *, poor: bool) -> str | None:
        """The comment. For a poor match, the mark and only the garments that the decoder named."""
        if not poor:
            return sentence(words) or None
        claims = self.claims.claims(sentence(words)) if words else []
        names = []
        for side, kind in enumerate(("top", "bottom")):
            said = {claim.attribute: claim.value for claim in claims if claim.sides == {side}}
            parts = (said.get("colour"), said.get("pattern"), said.get("type", kind))
            names += [" ".join(filter(None, parts))] if said else []
        return f"{POOR}: {' with '.join(names)}." if names else f"{POOR}."
