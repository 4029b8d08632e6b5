"""How two items' traits go together. The arguments are rows of `TRAITS`, and broadcast."""

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import USUAL
from jaxnor.recommend.stylist import colours
from jaxnor.recommend.stylist.garments import APART, DAY, LOUNGE, SPORT

OUTERWEAR, TOP, DRESS, BOTTOM, SHOES, BAG, JEWELLERY, ACCESSORY = range(len(USUAL))

SEASONS_APART = 2.9  # In warmth: a coat and sandals, or boots and shorts.
FORMALITIES_APART = 2.3  # A blazer and joggers, but not a blouse and trainers.
CASUAL_UP_TO = -0.3  # The formality of what may be worn with sportswear,
HOMELY_UP_TO = 0.0  # and with nightwear.
BELTED_FROM = -0.45  # Joggers and leggings take no belt.
THICK = ("hoodie", "sweatshirt", "fleece", "sweater")  # No light sports jacket goes over these.
BUSY_FROM = 0.6
HUES_JAR_FROM = 0.35  # The product of how vivid two hues are.
TASTE = ("pattern", "colour")  # These give way in a shop that has nothing else, such as all prints.


def is_garment(traits: np.ndarray | np.void) -> np.ndarray:
    """Whether it is clothing, and not shoes or an extra."""
    return (traits["kind"] >= OUTERWEAR) & (traits["kind"] <= BOTTOM)


def has_print(traits: np.ndarray) -> np.ndarray:
    """Whether it has a pattern that a sentence may name."""
    return ~np.isin(traits["pattern"], ("", "plain"))


def clashes(one: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
    """By cause, whether the two cannot be in one look."""
    are_for_day = (one["use"] == DAY) & (other["use"] == DAY)
    are_extras = (one["kind"] >= JEWELLERY) & (other["kind"] >= JEWELLERY)
    are_one_type = (one["type"] == other["type"]) & (one["type"] >= 0)
    ages = one["age"] * other["age"]
    seasons = abs(one["warmth"] - other["warmth"])
    formalities = abs(one["formality"] - other["formality"])
    are_unlike = are_for_day & (formalities >= FORMALITIES_APART)
    are_busy = (one["busy"] >= BUSY_FROM) & (other["busy"] >= BUSY_FROM)
    return {
        "repeat": are_extras & are_one_type,
        "belt": _has_no_loops(one, other) | _has_no_loops(other, one),
        "layers": _is_too_thin(one, other) | _is_too_thin(other, one),
        "age": ages < 0,
        "season": seasons >= SEASONS_APART,
        "use": _is_out_of_place(one, other) | _is_out_of_place(other, one),
        "formality": are_unlike,
        "pattern": are_busy,
        "colour": _jarring(one, other) >= HUES_JAR_FROM,
    }


def may_join(worn: np.ndarray, added: np.ndarray, lenient: bool = False) -> np.ndarray:
    """Whether one may be added beside the other. `lenient` lets matters of taste pass."""
    causes = clashes(worn, added)
    return ~np.any([x for cause, x in causes.items() if not (lenient and cause in TASTE)], axis=0)


def may_be_offered(given: np.ndarray, added: np.ndarray, lenient: bool = False) -> np.ndarray:
    """Nightwear and maternity wear are offered only with their like; underwear if `lenient` too."""
    is_shown = (added["use"] == DAY) | (added["use"] == SPORT)
    is_shown |= np.isin(added["use"], given["use"]) & ((added["use"] != APART) | lenient)
    return is_shown & (~added["maternity"] | given["maternity"].any() | lenient)


def harmony(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """What the pair adds to a look, in standard deviations of a model's fit.

    A model likes what is alike, so garments of one colour lose what it gives them.
    """
    is_same = (one["family"] == other["family"]) & (one["family"] > 0)
    are_garments = is_garment(one) & is_garment(other)
    are_leather = (one["kind"] >= SHOES) & (other["kind"] >= SHOES)
    colour = is_same * (0.8 * are_leather - 1.6 * are_garments)
    vivid = np.minimum(one["vivid"], other["vivid"])
    colour -= 1.5 * is_same * vivid * (are_garments | are_leather)
    colour -= 4.0 * _jarring(one, other) + ~is_same * one["vivid"] * other["vivid"]
    season = 0.25 * one["warmth"] * other["warmth"] - 0.2 * (one["warmth"] - other["warmth"]) ** 2
    formality = -0.35 * (one["formality"] - other["formality"]) ** 2
    sport = 1.0 * ((one["use"] == other["use"]) & (one["use"] != DAY))
    return colour + season + formality + sport - 3.0 * one["busy"] * other["busy"]


def _jarring(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return colours.JARS[one["family"], other["family"]] * one["vivid"] * other["vivid"]


def _has_no_loops(belt: np.ndarray, other: np.ndarray) -> np.ndarray:
    is_at_the_waist = (other["kind"] == DRESS) | (other["kind"] == BOTTOM)
    return (belt["noun"] == "belt") & is_at_the_waist & (other["formality"] < BELTED_FROM)


def _is_too_thin(layer: np.ndarray, top: np.ndarray) -> np.ndarray:
    is_thin = (layer["kind"] == OUTERWEAR) & (layer["formality"] < -0.8) & (layer["warmth"] < 1.3)
    return is_thin & np.isin(top["noun"], THICK)


def _is_out_of_place(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    most = np.where(one["use"] == SPORT, CASUAL_UP_TO, HOMELY_UP_TO)
    return ((one["use"] == SPORT) | (one["use"] == LOUNGE)) & (other["formality"] > most)
