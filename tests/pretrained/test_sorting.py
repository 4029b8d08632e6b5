"""The sorter's arithmetic, on a text tower that gives each phrase a direction of its own."""

import numpy as np
import pytest

from jaxnor.pretrained import prompts
from jaxnor.pretrained.sorting import Sorter

WIDTH = 400
WORN = np.eye(WIDTH)[0]


class Text:
    def __init__(self):
        self.places = {}

    def of(self, phrase):
        return np.eye(WIDTH)[self.places.setdefault(phrase, len(self.places) + 1)]

    def ensembles(self, *sets):
        ways = {prompts.WORN_TEMPLATES: WORN, prompts.ALONE_TEMPLATES: -WORN}
        return [np.array([self.of(x) + ways.get(forms, 0) for x in its]) for its, forms in sets]


def test_it_tells_kinds_from_underwear_and_other_things_and_sees_a_wearer():
    text = Text()
    sorter = Sorter(text)
    phrases = ["jeans", "bikini top", "hair clip", "a mug"]
    alone = [text.of(phrase) - WORN for phrase in phrases]
    torn = text.of("jeans") + text.of("blouse") - WORN
    worn = 2 * text.of("a portrait of a person") + text.of("blouse") + WORN
    sights = sorter({"summary": np.array([*alone, torn, worn])})
    sure = [{kind: 1} for kind in ("bottom", "other", "accessory", "other")]
    expected = [*sure, {"top": 0.5, "bottom": 0.5}, {"top": 1}]
    assert [sight.chances for sight in sights] == [pytest.approx(x) for x in expected]
    assert [sight.is_worn for sight in sights] == [False] * 5 + [True]
