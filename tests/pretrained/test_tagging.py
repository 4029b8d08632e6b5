import functools
import zlib

import numpy as np
import pytest

from jaxnor import InputError
from jaxnor.model import colours
from jaxnor.pretrained import prompts
from jaxnor.pretrained.tagging import SURE, Tagger


@functools.cache
def direction(phrase):
    return np.random.default_rng(zlib.crc32(phrase.encode())).normal(size=4096) / 64


class Phrases:
    """A text tower for which any two phrases are unrelated."""

    def ensembles(self, *sets):
        return [np.stack([direction(x) for x in phrases]) for phrases, _ in sets]


TAGGER = Tagger(Phrases())


def tags(*shown, **options):
    summary = sum(map(direction, shown))
    raw = {"summary": summary[None], "colours": colours.tally(np.zeros((1, 3), np.uint8))[None]}
    return TAGGER(raw, **options)[0]


def test_a_phrase_gives_its_label():
    found = tags("hoodie", "navy blue", "plaid")
    assert found[::2] == ("top", "blue", "sweatshirt", "checked")
    assert SURE < min(found[1::2]) <= max(found[1::2]) <= 1


def test_every_type_is_of_its_own_kind():
    for kind, types in prompts.TYPES.items():
        for name in types:
            assert tags(name)[::4] == (kind, name)


def test_another_thing_is_refused_whatever_kinds_are_allowed():
    assert tags("a dog")[::2] == (None, None, None, None)
    assert tags("a dog", among=["top"]).kind is None
    assert tags("a face", "an outfit", "an outfit", "skirt").kind == "bottom"


def test_among_restricts_the_kind_and_its_type():
    found = tags("dress", "dress", "skirt", among={"top", "bottom", "swimwear"})
    assert (found.kind, found.type) == ("bottom", "skirt")
    with pytest.raises(InputError, match="only among"):
        tags("dress", among=["swimwear"])


def test_the_pixels_count_towards_the_colour():
    tagger = Tagger(Phrases())
    tagger._shades *= 0
    cloths = [colours.tally(np.array([x], np.uint8)) for x in ((192, 32, 40), (44, 92, 184))]
    red, blue = tagger({"summary": np.stack([direction("skirt")] * 2), "colours": np.stack(cloths)})
    assert (red.colour, blue.colour) == ("red", "blue")
