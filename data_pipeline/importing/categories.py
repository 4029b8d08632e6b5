"""The kinds that the data sets' own categories stand for. The groupings are model-labelled."""

from ..catalogue.kinds import BOTTOM, TOP, USUAL, kind_named

OTHER = "other"  # Furniture, beauty, swimwear, underwear, and categories too wide to tell.


def _by_number(numbers: dict[str, str]) -> dict[int, str]:
    """From numbers and inclusive ranges such as "3-6 243"."""
    spans = ((kind, span.split("-")) for kind, text in numbers.items() for span in text.split())
    return {n: kind for kind, ends in spans for n in range(int(ends[0]), int(ends[-1]) + 1)}


# By the numbers in Maryland Polyvore's category_id.txt. Pairs are of women's tops and bottoms.
MARYLAND_PAIRS = _by_number(
    {
        TOP: "11 15 17 19 21 104 252 309 4495 4496",
        BOTTOM: "7-10 27-29 237-241 253-255 310 332 4452",
    }
)
MARYLAND = MARYLAND_PAIRS | _by_number(
    {
        TOP: "18 247 272 273 275 286 341-343 4454 4497 4498",
        BOTTOM: "278-280 287 288 4458 4459",
        "dress": "3-6 243 244 4516",
        "outerwear": "23-26 236 256 276 277 289 4455-4457",
        "shoes": "41-43 46-50 261-268 291-298 4464 4465 4522",
        "bag": "35-39 258-260 290 318 4461 4462 4520 4521",
        "jewellery": "60-62 64 65 67 106 107 305 307 4466 4523-4525",
        "accessory": "40 51-53 55-59 68 69 105 251 299-304 306 1967 4426 4428 4447 4460 4463 "
        "4467 4468 4470 4472 4473 4526",
    }
)

# By `semantic_category`.
POLYVORE = {"all-body": "dress"} | dict.fromkeys(("hats", "scarves", "sunglasses"), "accessory")
# By category or family. One category holds shoes, bags, swimwear and more; the family parts them.
MANGO = {"dresses, jumpsuits and complete set": "dress", "footwear": "shoes"} | dict.fromkeys(
    ("belts and ties", "gadgets", "glasses", "hats, scarves and gloves", "wallets & cases"),
    "accessory",
)


def kind_of(own_words: dict[str, str], *categories: str) -> str:
    """The kind of the first category that is one, or is among a data set's own words for one."""
    kinds = (own_words.get(word, word) for word in map(kind_named, categories))
    return next((kind for kind in kinds if kind in USUAL), OTHER)
