import numpy as np
import pytest

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.evaluation import looks
from jaxnor.pretrained.tagging import Tags
from jaxnor.recommend.reasons import captions, naming
from jaxnor.recommend.stylist import colours, matching
from jaxnor.recommend.stylist.garments import GARMENTS
from jaxnor.recommend.stylist.traits import _add_tags
from tests.recommend.labelled import traits_of


@pytest.mark.parametrize(
    ("label", "family", "name"),
    [
        ("Greyish Beige", "beige", "beige"),
        ("Dark Blue", "navy", "dark blue"),
        ("LIGHT PINK", "pink", "light pink"),
        ("Off White", "white", "off-white"),
        ("Other Pink", "pink", "pink"),
        ("red|blue", "", ""),
        ("Black/White", "", ""),
        ("Nuit", "", ""),
    ],
)
def test_a_shops_colour_gives_a_family_and_a_name(label, family, name):
    assert colours.colour_named(label) == (colours.FAMILIES.index(family), name)


def test_chroma_by_hand():
    histograms = np.zeros((3, 6, 6, 6))
    histograms[0, 5, 0, 0] = 1  # Red.
    histograms[1, 2, 2, 2] = 1  # Grey.
    histograms[2, [5, 0], 0, 0] = 0.5**0.5  # Half red and half black.
    assert colours.chroma(histograms.reshape(3, -1)) == pytest.approx([1, 0, 0.5])


@pytest.mark.parametrize(
    ("one", "other", "causes"),
    [
        ("outerwear: black parka", "bottom: black shorts", {"season"}),
        ("accessory: grey scarf", "shoes: brown sandals", {"season"}),
        ("outerwear: black blazer", "bottom: grey joggers", {"formality"}),
        ("top: red striped shirt", "bottom: red checked skirt", {"pattern"}),
        ("top: red shirt", "bottom: green skirt", {"colour"}),
        ("top: white sports bra", "shoes: black heels", {"use"}),
        ("top: red shirt", "bottom: blue jeans", set()),
        ("top: white blouse", "shoes: white trainers", set()),
        ("outerwear: camel coat", "shoes: black boots", set()),
    ],
)
def test_clashes_by_hand(one, other, causes):
    a, b = traits_of(one, other)
    for pair in ((a, b), (b, a)):
        assert {cause for cause, holds in matching.clashes(*pair).items() if holds} == causes


def test_a_belt_goes_with_trousers_and_not_with_joggers():
    belt, *bottoms = traits_of(
        "accessory: black belt", "bottom: grey trousers", "bottom: grey joggers"
    )[:, None]
    assert [matching.may_join(belt, x).item() for x in bottoms] == [True, False]


def test_a_running_jacket_goes_over_a_t_shirt_and_not_over_a_hoodie():
    worn = "outerwear: black running jacket", "top: grey t-shirt", "top: grey hoodie"
    jacket, *tops = traits_of(*worn)[:, None]
    assert [matching.may_join(x, jacket).item() for x in tops] == [True, False]


@pytest.mark.parametrize(
    ("seen", "confidence", "said"), [("red", 0.9, ""), ("red", 0.5, "navy"), ("blue", 0.9, "navy")]
)
def test_a_colour_that_the_picture_contradicts_is_not_named(seen, confidence, said):
    [shirt] = traits_of("top: navy shirt")
    _add_tags(shirt, "top", {"colour": "navy"}, Tags("top", 1, seen, confidence))
    assert shirt["colour"] == said


@pytest.mark.parametrize(
    ("title", "is_offered"),
    [("Running tights", True), ("2-pack tights", False), ("Maternity leggings", False)],
)
def test_hosiery_and_maternity_wear_are_not_offered_unasked(title, is_offered):
    added = traits_of("bottom: black leggings", title=title)
    assert matching.may_be_offered(traits_of("top: white t-shirt"), added).item() == is_offered
    assert matching.may_be_offered(added, added, lenient=True).item()


def test_a_childs_item_without_a_gender_is_kept_from_an_adults():
    [child] = traits_of("top: red t-shirt", age="Kids")
    [adult] = traits_of("bottom: blue jeans", gender="women")
    [anyones] = traits_of("bag: black backpack")
    assert not matching.may_join(child, adult)
    assert matching.may_join(child, anyones)


def test_nightwear_is_offered_only_with_nightwear_and_a_wallet_never():
    offered = traits_of("shoes: grey slippers", "accessory: black wallet", "shoes: grey trainers")
    shirt = traits_of("top: white shirt")
    pyjamas = traits_of("top: white shirt", title="Luna PJ top")
    assert matching.may_be_offered(shirt, offered).tolist() == [False, False, True]
    assert matching.may_be_offered(pyjamas, offered).tolist() == [True, False, True]


def test_a_quiet_contrast_is_preferred_to_one_colour_and_to_two_loud_ones():
    [top] = traits_of("top: red shirt")
    bottoms = traits_of("bottom: black skirt", "bottom: red skirt", "bottom: green skirt")
    quiet, same, loud = matching.harmony(top, bottoms)
    assert quiet > max(same, loud)


def test_a_caption_by_hand():
    look = traits_of("outerwear: camel coat", "shoes: black boots", "bag: black bag")
    [finding] = [x for x in captions.findings(look) if x.name == "ground"]
    sentence = captions.worded(captions.WORDINGS["ground"][0], finding, look)
    assert sentence == "Black boots and a black bag ground the camel coat."


def test_a_verb_agrees_with_its_garment():
    look = traits_of("bottom: orange trousers", "dress: orange dress", "shoes: white trainers")
    wording = captions.WORDINGS["echo"][1]
    said = [captions.worded(wording, captions.Finding("echo", [a], [2]), look) for a in (0, 1)]
    assert said == [
        "Orange trousers echo the white trainers and tie the look together.",
        "An orange dress echoes the white trainers and ties the look together.",
    ]


def test_a_garment_is_never_named_by_its_title_or_by_a_label_that_is_not_understood():
    pieces = traits_of("shoes: nuit escarpins", "bottom: red|blue x", title="Emi pump(1)")
    assert [naming.described(x) for x in pieces] == ["shoes", "bottoms"]


@pytest.mark.parametrize("seed", range(3))
def test_every_caption_names_only_pieces_of_its_look_and_the_anchor_among_them(seed):
    rng = np.random.default_rng(seed)
    shades = "black white beige navy red green".split()
    for _ in range(100):
        kinds = rng.permutation(["outerwear", "top", "bottom", "shoes", "bag"])[
            : rng.integers(2, 6)
        ]
        nouns = [rng.choice([x.name for x in GARMENTS if x.kind == kind]) for kind in kinds]
        pieces = [f"{k}: {rng.choice(shades)} {x}" for k, x in zip(kinds, nouns, strict=True)]
        look = traits_of(*pieces)
        sentence = captions.write(look, 1, pieces).lower()
        assert naming.noun(look[0]) in sentence
        for piece in look:
            sentence = sentence.replace(naming.described(piece), "")
        assert not set(shades) & set(sentence.rstrip(".").split())


def test_the_measures_of_looks_by_hand():
    items = [
        ("top", "sweater", "Black"),
        ("bottom", "shorts", "black"),
        ("bottom", "jeans", "blue"),
        ("shoes", "boots", ""),
        ("outerwear", "puffer coat", "black"),
        ("jewellery", "ring", "gold"),
        ("dress", "dress", "red"),
    ]
    kinds, nouns, shades = zip(*items, strict=True)
    served = [
        looks.Served(0, [[1, 3, 5], [2, 3, 4]]),
        looks.Served(4, [[0, 2, 3], [0, 1], [0, 3], [6]]),  # A page has no room for the fourth.
        looks.Served(6, []),
    ]
    found = looks.measure(served, Kinds.of(kinds), {"type": nouns, "color": shades})
    assert found == {
        "answered": 2 / 3,
        "dress_the_body": 4 / 5,
        "have_shoes": 4 / 5,
        "winter_with_summer": 1 / 4,
        "all_black": 1 / 2,
        "commonest_item": 1.0,
        "catalogue_shown": 6 / 7,
    }
