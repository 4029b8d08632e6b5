import types

import pytest

from jaxnor.pretrained.tagging import Tags
from jaxnor.recommend.items.recognition import recognised


def run_that_sees(kind, confidence):
    """A run of tops and bottoms. Held to those kinds, its tagger says the first."""

    def tagger(_, kinds=None):
        return [Tags(kinds[0] if kinds else kind, confidence, "red", 0.9, "", 0, "plain", 0.1)]

    features = types.SimpleNamespace(tagger_of=lambda _: tagger, raw=lambda seen: seen)
    return types.SimpleNamespace(features=features, kinds=("top", "bottom"), backbone=None)


@pytest.mark.parametrize(
    ("kind", "confidence", "taken_for"),
    [("dress", 0.4, "dress"), ("shoes", 0.9, "shoes"), ("outerwear", 0.4, "top")],
)
def test_a_kind_that_the_run_lacks_stands_if_it_is_sure_or_a_dress(kind, confidence, taken_for):
    found = recognised(run_that_sees(kind, confidence), None, None, {}, None)
    assert found == (taken_for, {"colour": "red"})
