import types

import pytest

from jaxnor.pretrained.tagging import Tags
from jaxnor.recommend.items.recognition import recognised


def run_that_sees(kind, confidence, type_="", type_confidence=0):
    """A run of tops and bottoms. Held to those kinds, its tagger says the first."""

    def tagger(_, kinds=None):
        named = kinds[0] if kinds else kind
        return [Tags(named, confidence, "red", 0.9, type_, type_confidence, "plain", 0.1)]

    features = types.SimpleNamespace(tagger_of=lambda _: tagger, raw=lambda seen: seen)
    return types.SimpleNamespace(features=features, kinds=("top", "bottom"), backbone=None)


@pytest.mark.parametrize(
    ("kind", "confidence", "taken_for"),
    [("dress", 0.4, "dress"), ("shoes", 0.9, "shoes"), ("outerwear", 0.4, "top")],
)
def test_a_kind_that_the_run_lacks_stands_if_it_is_sure_or_a_dress(kind, confidence, taken_for):
    found = recognised(run_that_sees(kind, confidence), None, None, {}, None)
    assert found == (
        taken_for,
        {"colour": "red"} | ({"gender": "women"} if kind == "dress" else {}),
    )


@pytest.mark.parametrize(("confidence", "gender"), [(0.9, "women"), (0.3, None)])
def test_a_sure_skirt_is_for_women(confidence, gender):
    run = run_that_sees("bottom", 0.99, "skirt", confidence)
    assert recognised(run, None, None, {}, None)[1].get("gender") == gender
