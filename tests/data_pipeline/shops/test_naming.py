import pytest

from jaxnor.data_pipeline.shops.naming import gender, possible_kinds


@pytest.mark.parametrize(
    ("categories", "title", "kinds"),
    [
        ("", "Dress Shirt", "top"),
        ("", "Shirt Dress with Belt", "dress"),
        ("", "Tee Short Sleeve", "top other"),
        ("", "Short-Sleeve Tee (V-neck)", "top"),
        ("", "LED High Tops", "shoes"),
        ("", "Dress Form", "dress other"),
        ("", "Coat Hanger", "other"),
        ("", "Secret Garden", ""),
        ("", "Vest", "top outerwear"),
        ("Top Sellers", "Ava", ""),
        ("Apparel & Accessories", "Ava", ""),
        ("Men>Tops>Jackets", "Summit Pullover", "outerwear"),
        ("Men>Tops>Jackets", "All-Weather Trainer", "outerwear shoes"),
        ("Tops", "Denim Jacket", "outerwear"),
        ("Tops;Tops>Jackets", "Ava", "outerwear"),
        ("Tops>Bras & Tanks", "Cross-Fit Bra", "top"),
        ("Lingerie>Bras", "Lace Bra", "other"),
        ("Bottoms>Pants", "Diana Tights", "bottom"),
        ("Swimwear>Tops", "Halter Top", "other"),
        ("Pet Supplies>Coats", "Rain Coat", "other"),
        ("Dresses & Skirts", "Pleated Skirt", "bottom"),
        ("Dresses & Skirts", "Ava", "dress bottom"),
        ("Accessories", "Canvas Tote", "bag"),
        ("Accessories", "Water Bottle", "other"),
        ("Accessories", "Ava", "accessory bag jewellery shoes other"),
        ("Jewellery", "Charm Watch", "jewellery accessory"),
    ],
)
def test_kinds(categories, title, kinds):
    paths = [path.split(">") for path in categories.split(";") if path]
    assert list(possible_kinds(paths, title)) == kinds.split()


def test_a_type_comes_from_the_title_or_a_category_that_names_one():
    assert possible_kinds([["Tees"]], "Yoga Top") == {"top": "t-shirt"}
    assert possible_kinds([["Tops", "Bras & Tanks"]], "Yoga Top") == {"top": "top"}
    assert possible_kinds([["Pants"]], "Emma Leggings") == {"bottom": "leggings"}


@pytest.mark.parametrize(
    ("stated", "age", "labels", "title", "expected"),
    [
        ("", "", ["Women's Tops"], "Tee", "women"),
        ("", "", ["Men", "Women"], "Tee", "unisex"),
        ("male", "adult", ["Women Sale"], "Tee", "men"),
        ("female", "kids", [], "Tee", "girls"),
        ("", "", ["Herren"], "Hemd", "men"),
        ("", "", ["size M"], "Donna Boy Shorts", ""),
        ("", "", [], "Men\u2019s Tee", "men"),
    ],
)
def test_gender(stated, age, labels, title, expected):
    assert gender(stated, age, labels, title) == expected


FEED = """id,title,image_link,product_type
a,Ava,red.png,
b,Bo,mug.png,
c,Cleo,blue.png,Dresses & Skirts
d,Wool Coat,coat.png,
"""


def test_pictures_settle_only_what_words_do_not_and_only_once(shop):
    asked = []

    def see(paths):
        asked.extend(path.stem for path in paths)
        return [{"red": "top", "blue": "dress"}.get(path.stem) for path in paths]

    for _ in range(2):
        summary = shop.convert(shop.file("feed.csv", FEED), see=see)
    assert asked == ["red", "mug", "blue"]
    assert shop.column("kind") == {"a": "top", "c": "dress", "d": "outerwear"}
    assert shop.column("reason", "left-out.csv") == {"b": "not part of an outfit"}
    assert "chosen by the picture: 2." in summary


def test_without_a_model_unknown_kinds_are_listed(shop):
    shop.convert(shop.file("feed.csv", FEED))
    assert shop.column("reason", "left-out.csv") == dict.fromkeys("ab", "of unknown kind")
