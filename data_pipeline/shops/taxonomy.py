"""Google's product categories, which a feed or a Shopify export may give as a number."""

from .rows import parts, unescaped

_NUMBERED = {
    "100": "Backpacks",
    "167": "Accessories",
    "169": "Belts",
    "170": "Gloves",
    "173": "Hats",
    "176": "Neckties",
    "177": "Scarves",
    "178": "Sunglasses",
    "187": "Shoes",
    "188": "Jewelry",
    "191": "Bracelets",
    "194": "Earrings",
    "196": "Necklaces",
    "200": "Rings",
    "201": "Watches",
    "203": "Outerwear",
    "204": "Pants",
    "207": "Shorts",
    "208": "Sleepwear",
    "209": "Socks",
    "211": "Swimwear",
    "212": "Shirts & Tops",
    "213": "Underwear & Socks",
    "1581": "Skirts",
    "2271": "Dresses",
    "2562": "Underwear",
    "3032": "Handbags",
    "5250": "Jumpsuits & Rompers",
    "5598": "Coats & Jackets",
}


def paths(*cells: str) -> list[list[str]]:
    """The names from the root to each category. A number that is not known says nothing."""
    named = (_NUMBERED.get(cell, "") if cell.isdigit() else cell for cell in cells)
    return [parts(unescaped(name), ">") for name in named if name]
