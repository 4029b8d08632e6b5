"""How each sort of garment is worn. Labels are looked up here, and pictures compared with it."""

from typing import NamedTuple

from jaxnor.pretrained.prompts import listed

# What a garment is for. One that is `APART` is no visible part of an outfit.
DAY, SPORT, LOUNGE, APART = range(4)

# By kind: warmth, from high summer (-2) to deep winter (2); formality, from the gym (-2) to an
# evening out (2); the use; and the garments.
_TABLE = {
    "top": (
        (-2, -0.5, DAY, "tank, tank top, bra, crop top, bandeau top, hawaiian shirt"),
        (-1.5, 0.5, DAY, "camisole, linen shirt, sleeveless blouse, off-the-shoulder top"),
        (-0.5, -0.5, DAY, "t-shirt, graphic t-shirt, polo, polo shirt"),
        (0, 0, DAY, "top, long-sleeved top, bodysuit, denim shirt, tunic, henley, jersey"),
        (0, 1, DAY, "shirt, blouse"),
        (0, 2, DAY, "satin blouse, sequin top, corset"),
        (1, 0, DAY, "sweater, cardigan, flannel shirt, turtleneck"),
        (2, 0, DAY, "chunky knit sweater, christmas jumper"),
        (0.5, -1.2, DAY, "sweatshirt, hoodie"),
        (1.5, -1.2, DAY, "fleece"),
        (-1, -2, SPORT, "sports bra, running top, gym tank top"),
        (0, -2, SPORT, "long-sleeved running top"),
        (0, -2, LOUNGE, "pyjama top"),
        (-2, -1, APART, "bikini top, lace bra, long dress"),
    ),
    "bottom": (
        (-2, -0.5, DAY, "shorts, denim shorts"),
        (-1.5, 0, DAY, "linen trousers, floral skirt"),
        (0, 0, DAY, "jeans, denim skirt, chinos"),
        (0, 0.5, DAY, "trousers, skirt, wide-leg trousers"),
        (0, 1.5, DAY, "suit trousers, pencil skirt, pleated skirt, satin skirt"),
        (1, 1, DAY, "wool skirt, leather trousers, leather skirt, corduroy trousers"),
        (0, -0.8, DAY, "leggings, cargo trousers"),
        (0.3, -1.5, DAY, "joggers, sweatpants"),
        (0, -2, SPORT, "sports leggings, running tights"),
        (-2, -2, SPORT, "running shorts, cycling shorts"),
        (0, -2, LOUNGE, "pyjama bottoms"),
        (0, 0, APART, "sheer tights, packet of tights, stockings, briefs"),
    ),
    "dress": (
        (-2, -0.3, DAY, "sundress, beach dress, playsuit"),
        (-1, 0.5, DAY, "sleeveless dress, short-sleeved dress"),
        (-0.5, -0.7, DAY, "t-shirt dress, dungarees"),
        (0, 0.7, DAY, "dress, long-sleeved dress, shirt dress, jumpsuit"),
        (0, 2, DAY, "evening gown, cocktail dress, sequin dress, sheath dress"),
        (1.5, 0.3, DAY, "knit dress"),
        (0.5, -1.2, DAY, "sweatshirt dress"),
        (0, -2, LOUNGE, "nightdress, onesie"),
        (0, 0, APART, "fancy dress costume"),
    ),
    "outerwear": (
        (2, -0.5, DAY, "parka, puffer jacket, puffer coat, padded jacket, teddy jacket"),
        (2, 1, DAY, "coat, wool coat, faux fur coat"),
        (1, 0.8, DAY, "trench coat, poncho, cape"),
        (0.5, 0, DAY, "jacket, leather jacket, overshirt"),
        (0.3, -0.5, DAY, "denim jacket, bomber jacket"),
        (0.2, 1.5, DAY, "blazer, tweed jacket, waistcoat"),
        (1.3, -1, DAY, "quilted gilet, fleece jacket"),
        (0.5, -2, SPORT, "running jacket, track jacket, windbreaker, half-zip running top"),
        (-2, 0, DAY, "kaftan"),
    ),
    "shoes": (
        (-2, -1, DAY, "flip flops, pool slides"),
        (-2, 0, DAY, "sandals, espadrilles"),
        (-1.7, 1.5, DAY, "heeled sandals"),
        (0, -1, DAY, "trainers, canvas sneakers"),
        (0, -2, SPORT, "running shoes"),
        (0, 0.7, DAY, "shoes, loafers, flats, ballet flats, mules"),
        (0, 2, DAY, "heels, court shoes, oxford shoes"),
        (1.2, 0.5, DAY, "boots, ankle boots, knee-high boots"),
        (2, -0.7, DAY, "snow boots, hiking boots"),
        (1, -2, LOUNGE, "slippers, fluffy slippers"),
    ),
    "bag": (
        (-2, 0, DAY, "straw bag, beach bag"),
        (0, 0.7, DAY, "handbag, shoulder bag, crossbody bag"),
        (0, 0, DAY, "bag, tote, tote bag"),
        (0, 2, DAY, "clutch, evening bag"),
        (0, -1, DAY, "backpack, belt bag"),
        (0, -2, SPORT, "duffle, gym bag"),
        (0, 0, APART, "wash bag, suitcase"),
    ),
    "jewellery": (
        (0, 0.7, DAY, "earrings, necklace, bracelet, ring, brooch"),
        (0, 2, DAY, "rhinestone earrings"),
    ),
    "accessory": (
        (2, 0, DAY, "scarf, wool scarf, gloves"),
        (2, -0.7, DAY, "beanie"),
        (-2, 0, DAY, "straw hat, bucket hat"),
        (-1.5, 0, DAY, "sunglasses"),
        (0.7, 0.5, DAY, "hat, felt hat, beret"),
        (-0.5, -1.2, DAY, "cap, baseball cap"),
        (0, 0.5, DAY, "belt, watch, silk neckerchief, headband, hair clip"),
        (0, 2, DAY, "tie, bow tie, braces"),
        (0, 0, APART, "wallet, hair elastics, socks, umbrella, phone case, cosmetic bag"),
    ),
}
# Words in a title or a category that say what an item is for.
USE_WORDS = {
    SPORT: "sport sports sportswear activewear running gym yoga training workout fitness",
    LOUNGE: "pyjama pyjamas pajama pajamas pj nightwear sleepwear slipper slippers",
    APART: "den denier stockings hosiery underwear costume costumes",
}


class Garment(NamedTuple):
    """A row of the table."""

    kind: str
    name: str
    warmth: float
    formality: float
    use: int


GARMENTS = [
    Garment(kind, name, *worn)
    for kind, rows in _TABLE.items()
    for *worn, names in rows
    for name in listed(names)
]
