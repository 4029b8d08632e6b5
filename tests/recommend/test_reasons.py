import csv

import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.demo.look_rules import PALETTES
from jaxnor.recommend.answers import Rating
from jaxnor.recommend.reasons import explainer, sentences
from tests.recommend.labelled import piece, traits_of


@pytest.fixture(scope="module")
def shop(outfits_run):
    return jaxnor.Recommender(outfits_run)


@pytest.fixture(scope="module")
def outfits(shop):
    return [
        [shop.run.items.ids[n] for n in row if n >= 0] for row in shop.run.trained.outfits[::60]
    ]


@pytest.fixture(scope="module")
def rows(looks_wardrobe):
    with (looks_wardrobe / "items.csv").open() as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_an_item_from_another_palette_is_the_weakest_and_its_colour_is_blamed(shop, outfits, rows):
    palette = {colour: name for name, colours in PALETTES.items() for colour in colours}
    found = []
    for old, *rest in outfits:
        twins = [
            name
            for name, row in rows.items()
            if (row["type"], row["pattern"]) == (rows[old]["type"], rows[old]["pattern"])
            and palette[row["colour"]] != palette[rows[old]["colour"]]
        ]
        for new in twins[:1]:
            reasons = shop.explain_outfit([*rest, new])
            named = (
                rows[new]["type"].split()[-1].replace("sneakers", "trainers") in reasons.sentence
            )
            found.append(
                (reasons.weakest, reasons.effect, reasons.aspect, named)
                == (new, "spoils", "colour", True)
            )
    assert len(found) >= 6
    assert np.mean(found) >= 0.75


def test_a_contribution_is_the_lead_over_other_items_of_the_kind(shop, outfits):
    outfit, own = outfits[0], shop.run.items
    reasons = shop.explain_outfit(outfit)
    slot = next(n for n, name in enumerate(outfit) if name.startswith("shoes"))
    shoes = [name for name in own.ids if name.startswith("shoes")]
    others = shop.score_outfits([[*outfit[:slot], name, *outfit[slot + 1 :]] for name in shoes])
    expected = reasons.score - np.mean([each.score for each in others])
    assert reasons.items[slot].contribution == pytest.approx(expected, abs=0.15)
    assert reasons.weakest == min(reasons.items, key=lambda item: item.contribution).id


def test_precedents_are_other_outfits_on_sale_the_most_alike_first(shop, outfits):
    [own, *_] = shop.explain_outfit(outfits[1][:2]).precedents
    whole = [item.id for item in own.items]
    first, *_ = shop.explain_outfit(whole[1:]).precedents
    assert {item.id for item in first.items} >= set(whole[1:])
    assert first.likeness == pytest.approx(1, abs=1e-4)
    others = shop.explain_outfit(whole).precedents
    assert len(others) == 3 and own.items not in [each.items for each in others]
    assert others[0].likeness >= others[1].likeness >= others[2].likeness
    assert not any(item.id.endswith("7") for each in others for item in each.items)  # Sold out.


def test_the_replacement_scores_as_promised(shop):
    outfit = ["top-0002", "bottom-0009", "shoes-0015"]
    reasons = shop.explain_outfit(outfit)
    mended = [reasons.replacement.id if name == reasons.weakest else name for name in outfit]
    assert shop.score_outfits([mended])[0].score == pytest.approx(
        reasons.replacement.score, abs=1e-4
    )
    assert reasons.replacement.score > reasons.score


def test_a_pair_model_explains_with_its_decoders_comment_beside(run):
    loaded = jaxnor.Recommender(run)
    [best] = loaded.recommend(top="top-0001", k=1)
    reasons = loaded.explain_outfit([best.id, "top-0001"])
    assert [item.kind for item in reasons.items] == ["top", "bottom"]
    assert (reasons.score, reasons.comment) == (pytest.approx(best.score, abs=1e-4), best.comment)
    assert all(item.contribution > 0 for item in reasons.items)


JEANS = "bottom: blue jeans"
JACKET = "outerwear: red striped jacket"
SHIRT = "top: white shirt"


@pytest.mark.parametrize(
    ("pieces", "found", "better", "expected"),
    [
        (
            [JEANS, JACKET],
            (0.1, "spoils", "pattern", 1),
            "outerwear: camel coat",
            "The pattern of the striped jacket clashes with the blue jeans. "
            "Try the camel coat instead.",
        ),
        (
            [JEANS, JACKET, SHIRT],
            (0.8, "spoils", "season", 0, 2),
            JEANS,
            "Most of this works, but the blue jeans are for another season than the white shirt. "
            "Try other blue jeans instead.",
        ),
        (
            [JEANS, JACKET, SHIRT],
            (0.9, "carries", "pattern", 1),
            SHIRT,
            "The pattern of the striped jacket suits the rest.",
        ),
        (
            [JEANS, SHIRT],
            (0.4, "carries", "colour", 0),
            SHIRT,
            "Nothing clashes, but little ties these pieces together.",
        ),
    ],
)
def test_sentences_by_hand(pieces, found, better, expected):
    outfit = [piece(words, title="Emi pump(1)") for words in pieces]
    finding = sentences.Finding(outfit, traits_of(*pieces), *found, better=traits_of(better)[0])
    assert sentences.write(finding) == expected


def test_a_coat_with_shorts_is_a_fault_and_plain_pieces_have_no_pattern_to_thank(shop, rows):
    def plain(name):
        return [x for x, row in rows.items() if (row["type"], row["pattern"]) == (name, "plain")]

    found = shop.explain_outfit([plain("puffer jacket")[0], plain("shorts")[0]])
    assert (found.effect, found.aspect) == ("spoils", "style")
    assert "for another season" in found.sentence
    pairs = [[top, bottom] for top in plain("shirt") for bottom in plain("trousers")]
    assert len(pairs) >= 4
    assert "pattern" not in {each.aspect for each in shop.explain_outfits(pairs)}


@pytest.mark.parametrize(
    ("other", "probability", "effect"),
    [
        ("bottom: blue checked skirt", 0.6, "spoils"),
        ("bottom: blue checked skirt", 0.95, "carries"),
        ("accessory: blue checked belt", 0.6, "carries"),
    ],
)
def test_two_prints_are_a_fault_unless_one_is_small_or_the_outfit_excellent(
    other, probability, effect
):
    probed = [explainer._Probed(1.0, {"colour": 0.5, "pattern": -0.2}, {})] * 2
    traits = traits_of("top: red striped shirt", other)
    assert explainer._deciding(probed, traits, 0, Rating(0.0, probability))[0] == effect


def test_a_poor_outfit_is_never_praised(shop):
    own, rng = shop.run.items, np.random.default_rng(0)
    kinds = [np.flatnonzero(own.kinds.are(kind)) for kind in ("top", "bottom", "shoes")]
    every = shop.explain_outfits([[own.ids[rng.choice(x)] for x in kinds] for _ in range(20)])
    poor = [each for each in every if each.probability < 0.3]
    assert len(poor) >= 10
    assert all(each.effect == "spoils" and "works" not in each.sentence for each in poor)
