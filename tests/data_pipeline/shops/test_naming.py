import pytest

from jaxnor.data_pipeline.shops.naming import possible_kinds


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
        ("Bottoms>Leggings", "Shape Up 30 den Tights", "other"),
        ("Bottoms>Leggings", "2p basic tights", "other"),
        ("", "600 Denier Backpack", "bag"),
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
    assert possible_kinds([["Accessories", "Hair ties"]], "Sally") == {"accessory": "hair tie"}
