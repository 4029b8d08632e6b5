"""The English words that shops call things by."""

OTHER = "other"  # What is not part of an outfit.
DEPARTMENT = "homeware"  # Its other names count as categories, and not in "Secret garden".

# By kind, each type and then its other names. Plurals need no entry. A name under two kinds may be
# either, and the first is the likelier.
TYPES = {
    "top": """t-shirt, tee, tshirt; shirt; blouse; polo, polo shirt; tank, tank top, singlet;
        camisole, cami; sweater, jumper, pullover, knitwear, turtleneck; hoodie, hoody;
        sweatshirt; cardigan; bodysuit; tunic, kurta; henley; jersey; sports bra, bra top; corset,
        bustier; vest; fleece; top""",
    "bottom": """trousers, trouser, pant, chino, slacks, culottes, capri; jeans, jean; shorts,
        short, bermuda; skirt, miniskirt, skort; leggings, legging, jegging, running tight;
        joggers, jogger, sweatpant, trackpant; bottom""",
    "dress": """dress, gown, sundress, shirtdress, pinafore; jumpsuit, playsuit, romper,
        boilersuit; dungarees, overalls""",
    "outerwear": """jacket, bomber, windbreaker, anorak, shacket, softshell; coat, overcoat,
        raincoat, peacoat, trench, trenchcoat, puffer; parka; blazer, tuxedo; overshirt; cape,
        poncho; vest, gilet, waistcoat; fleece; outerwear""",
    "shoes": """trainers, trainer, sneaker, high top, low top, plimsoll; boots, boot, bootie;
        sandals, sandal, flip flop, slides, espadrille; heels, pumps, stiletto; loafers, loafer,
        moccasin; flats; mules, clog; slippers; shoes, shoe, brogue, footwear""",
    "bag": """handbag, purse; tote, tote bag; backpack, rucksack; clutch; crossbody, satchel;
        duffle, duffel, holdall; belt bag, fanny pack; bag""",
    "jewellery": """earrings, earring, studs, hoops, ear cuff; necklace, pendant, choker; bracelet,
        bangle, anklet; ring; brooch; jewellery, jewelry""",
    "accessory": """hat, fedora, beret; cap; beanie; belt; scarf, scarves, shawl, bandana, snood;
        gloves, glove, mitten; sunglasses, glasses, eyewear; tie, necktie, bowtie; watch; wallet,
        card holder, cardholder; headband, scrunchie, hair clip; braces, suspenders; cufflinks;
        accessory, accessories""",
    OTHER: """underwear, lingerie, boxer, boxer short, briefs, knickers, panties, thong, bra,
        bralette, shapewear, sock, hosiery, stocking, tight; swimwear, swim, swimsuit, bikini,
        bikini top, bikini bottom, swim short, trunks; sleepwear, nightwear, pyjama, pajama,
        pyjama top, pajama top, pyjama bottom, pajama pant, nightdress, nightgown, bathrobe,
        dressing gown; gift card, giftcard, voucher, gift wrap, gift bag, insurance, shipping
        protection; mug, bottle, candle, poster, sticker, book, notebook, towel, blanket, cushion,
        pillow, rug, lamp, vase, mat, keyring, key ring, keychain, phone case, sleeping bag, tea
        bag, bean bag, table top, hanger, rack, cleaner, polish, insole, shoelace, shoe care,
        perfume, fragrance, lipstick, soap, toy; homeware, decor, garden, kitchen, furniture,
        electronics, beauty, cosmetics, skincare, stationery, equipment, pet, pet supplies, dog
        coat, dog sweater, food, video, music""",
}
ALSO = {"bra": "top", "bralette": "top", "tight": "bottom", "tights": "bottom"}
# What these would otherwise find is a detail of a garment, or a theme.
NOT_NAMES = """short sleeve, short sleeved, cap sleeve, boot cut, tie dye, tie front, tie waist,
    tie neck, tie back, side tie, black tie, o ring, d ring, top handle, toe cap, bell bottom"""
# A category of this name may hold the other kinds too, so a title overrules it.
BROAD = {
    "top": ("top", "outerwear", "dress"),
    "accessory": ("accessory", "bag", "jewellery", "shoes", OTHER),
}

GENDERS = {
    "women": "women womens ladies womenswear",
    "men": "men mens menswear",
    "girls": "girls",
    "boys": "boys",
    "unisex": "unisex",
}
# These say a gender in a category or a tag, and anything in a title: "Donna dress", "boy shorts".
GENDER_LABELS = {
    "women": "woman female f damen femme femmes mujer donna dames feminino",
    "men": "man male m gents herren homme hommes hombre uomo heren masculino",
    "girls": "girl mädchen fille niña bambina meisjes",
    "boys": "boy jungen garçon niño bambino jongens",
}
CHILDREN = frozenset("kids children childrens baby babies infant toddler toddlers newborn".split())
