"""The phrases that pictures are compared with. A label's own name is always among its phrases."""

# By kind, each type and other phrases for it, between commas.
TYPES = {
    "top": {
        "t-shirt": "long-sleeved t-shirt, graphic tee",
        "shirt": "button-up shirt, flannel shirt, denim shirt",
        "blouse": "",
        "polo shirt": "",
        "top": "long-sleeved top, tank top, crop top, camisole, sports bra, bikini top",
        "bodysuit": "",
        "sweater": "knit jumper, turtleneck sweater, sweater vest",
        "cardigan": "",
        "sweatshirt": "hoodie, zip-up hoodie",
    },
    "bottom": {
        "trousers": "pants, wide-leg trousers, sweatpants, cropped trousers, culottes",
        "jeans": "wide-leg jeans, cropped jeans",
        "leggings": "",
        "shorts": "bermuda shorts, denim shorts",
        "skirt": "mini skirt, midi skirt, long skirt, wrap skirt",
    },
    "dress": {
        "dress": "short dress, long dress, shirt dress, knit dress, sleeveless dress, mini dress, "
        "tunic dress, summer dress, girl's dress",
        "jumpsuit": "playsuit, dungarees",
    },
    "outerwear": {
        "jacket": "leather jacket, denim jacket, bomber jacket, rain jacket, tweed jacket, "
        "winter jacket",
        "blazer": "suit jacket",
        "coat": "trench coat, parka, puffer coat",
        "waistcoat": "quilted gilet",
        "poncho": "",
    },
    "shoes": {
        "shoes": "high heels, loafers, flat shoes",
        "trainers": "sneakers",
        "boots": "ankle boots",
        "sandals": "heeled sandals",
    },
    "bag": {
        "handbag": "shoulder bag, crossbody bag, tote bag, clutch bag",
        "backpack": "",
        "duffel bag": "",
    },
    "jewellery": {
        "earrings": "hoop earrings",
        "necklace": "",
        "bracelet": "",
        "ring": "",
        "hair clip": "",
    },
    "accessory": {
        "hat": "baseball cap, beanie",
        "scarf": "printed neckerchief",
        "belt": "",
        "glasses": "sunglasses",
        "gloves": "",
        "wallet": "cosmetic bag",
        "tie": "",
        "socks": "",
        "watch": "",
        "headband": "",
    },
}
TYPE_TEMPLATES = ("a photo of {}.", "a second-hand {} laid flat")

# What else a shop sells, by kind. A phrase that is also among the types has this kind instead.
SOLD = {
    "bottom": "cycling shorts, sports leggings, sweatshirt shorts, joggers",
    "outerwear": "padded jacket",
    "shoes": "slippers, flip-flops, mules",
    "accessory": "hair clip, hair claw, hair elastics, scrunchie, hairband, straw hat, umbrella",
    "other": """bra, lace bra, push-up bra, bralette, briefs, thong, lace knickers, boxer shorts
        underwear, multipack of briefs, lingerie bodysuit, shapewear, socks, multipack of socks,
        liner socks, sheer tights, stockings, bikini top, bikini bottoms, swimsuit, swim shorts,
        pyjamas, pyjama set, nightdress, dressing gown""",
}
# Whether somebody wears a type, or it is shown by itself.
WORN_TEMPLATES = ("a model wearing {}", "a person wearing {}")
ALONE_TEMPLATES = ("{} laid flat on a plain background", "a product photo of {}")

# These say that there is a garment, and not which.
WORN = """
a model wearing a top, a model wearing a jacket, a model wearing trousers, a model wearing a dress,
a model wearing shorts, an outfit
"""
# What a picture with no garment may show.
OTHER_THINGS = """
a dog, a cat, an animal, a bird, a flower, a plant, food, a drink, a landscape, a building,
a street, the sky, a room, a bedroom, a bed, a sofa, furniture, a kitchen, a wooden floor, a carpet,
a wall, a car, a motorbike, a bicycle, a screenshot, a document, a chart, a logo, an icon,
a drawing, a blank image, a plain colour, random noise, an abstract pattern, a blurry image,
a face, a portrait of a person, a crowd, a toy, a book, a phone, a computer, a camera, a tool,
a mug, a bottle, a candle, cosmetics, a cushion, a ball, gym equipment, a yoga mat, a gift card,
an empty floor, floor tiles, a bed sheet, a texture
"""

# Each colour, its shades, and roughly how each looks in a photo.
COLOURS = {
    "black": {"black": "#1c1c1e", "washed black": "#363638", "black and white": "#1c1c1e"},
    "white": {"white": "#f2f2f2", "off-white": "#ece9e2", "ivory": "#f0ece0"},
    "grey": {"grey": "#8c8c8e", "light grey": "#c4c4c4", "charcoal grey": "#48484a"},
    "beige": {"beige": "#d2c2a8"},
    "brown": {"brown": "#75503a", "camel": "#b08458", "chocolate brown": "#46302a"},
    "red": {"red": "#c02028", "burgundy": "#642030"},
    "orange": {"orange": "#e87830"},
    "yellow": {"yellow": "#ecd24a", "pale yellow": "#eee4a8", "mustard yellow": "#c89c30"},
    "green": {
        "green": "#309058",
        "khaki green": "#6a6a48",
        "olive green": "#6c6c38",
        "dark green": "#25402f",
        "mint green": "#b0d4bc",
        "lime green": "#bcd260",
    },
    "blue": {
        "blue": "#2c5cb8",
        "navy blue": "#22283e",
        "light blue": "#aec4dc",
        "denim blue": "#58728f",
        "turquoise": "#38a8b8",
    },
    "purple": {"purple": "#683c8c", "lilac": "#bca8d4"},
    "pink": {
        "pink": "#ec90ac",
        "pale pink": "#e8c8c4",
        "coral pink": "#f08078",
        "fuchsia": "#d42c7c",
    },
}
COLOUR_TEMPLATES = ("{} top", "{} dress", "{} jacket", "{} trousers")

PATTERNS = {
    "plain": "solid colour",
    "striped": "",
    "checked": "plaid",
    "floral": "",
    "dotted": "polka dot",
    "animal print": "",
    "printed": "geometric print",
    "graphic": "logo print",
}
PATTERN_TEMPLATES = ("a photo of a {} garment.", "{} clothing")

_ANY = "classic, everyday, elegant, streetwear, summer, winter, romantic, cotton"
# The scales on which an outfit's items tend to agree, each by the words for its two ends.
STYLES = {
    "season": (
        "summer, beach, resort, linen, lightweight, spring",
        "winter, wool, cosy warm, autumn",
    ),
    "formal": (
        "formal, office, elegant, tailored, business suit",
        "casual, sporty, streetwear, everyday",
    ),
    "evening": (
        "evening party, cocktail, sequin, satin, metallic",
        "everyday, basic, casual, cotton",
    ),
    "lounge": ("pyjama, loungewear", _ANY),
}
# Scales from what goes with anything to what does not.
BASICS = {
    "plain": (
        "basic, everyday, classic, plain, neutral",
        "patterned, floral, colourful, sequin, neon",
    ),
}
STYLE_TEMPLATES = ("{} clothing",)


def listed(phrases: str) -> list[str]:
    """The phrases between commas."""
    return [" ".join(phrase.split()) for phrase in phrases.split(",") if phrase.strip()]
